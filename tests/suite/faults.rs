//! What breaks in a group: stuck records, stalled pods, restores, fatal failures, and pods short of CPU or memory.

use serde_json::Value;

use crate::advice_holds::advised;
use crate::help::{Desk, check, refusal, run, summary};

/// Each of four partitions gets 100 a second, and each of two pods can do 500 a second.
const STEADY: &str = r#"
    duration = "10m"
    topic.t = { partitions = 4 }
    producer.p = { topic = "t", rate = "400/s", arrivals = "even", keys = "round-robin" }
    group.g = { topic = "t", consumers = 2, service = "2ms", max_poll_records = 50 }
"#;
const STUCK: &str = "group.g.stuck_on=['t/3']";
const SHORT_OF_CPU: [&str; 2] = ["group.g.cpu=2ms", "group.g.cpu_limit=300m"];

fn finding(sets: &[&str], setting: &str) -> String {
    let diagnosis = summary(&run(STEADY, sets))["diagnosis"].take();
    let found = diagnosis.as_array().unwrap().iter().find(|finding| finding["setting"] == setting);
    found.unwrap_or_else(|| panic!("{diagnosis:#}")).to_string()
}

fn advice(sets: &[&str]) -> Value {
    let sets: Vec<_> =
        sets.iter().map(|set| format!("--set {}", shlex::try_quote(set).unwrap())).collect();
    advised(&Desk::with(&[("s.toml", STEADY)]), &format!("s.toml {}", sets.join(" ")))
}

#[test]
fn a_stuck_record_stops_its_partition_at_every_grain_and_for_a_helper_too() {
    for grain in ["grain=1", "grain=100", "grain=auto", "grain=flow"] {
        check(STEADY, &[STUCK, grain], "group.g.backlog.end 60000 0.5%; group.g.drained_at null");
    }
    let helper = "group.h={ topic = 't', helps = 'g', service = '1ms', start = '1m', start_from = 'group.g' }";
    check(STEADY, &[STUCK, helper], "work.g.backlog.end 60000 0.5%");
}

#[test]
fn a_group_is_stuck_from_the_event_on_and_until_it_is_undone() {
    let event = "event.bad={ at = '1m', lasts = '2m', set.group.g.stuck_on = ['t/3'] }";
    // 12,000 messages wait, and their pod has 300 a second to spare.
    check(
        STEADY,
        &[event],
        "group.g.backlog.peak 12000 1%; group.g.drained_at 220 2%; group.g.lost 0",
    );
}

#[test]
fn retention_takes_a_stuck_record_away() {
    let short = "topic.t={ retention = '2m', segment_time = '30s', retention_check = '30s' }";
    check(
        STEADY,
        &[STUCK, short, "group.g.auto_offset_reset=earliest"],
        "group.g.lost 1..9000; group.g.backlog.end 0..10",
    );
}

#[test]
fn a_reset_by_a_count_moves_only_its_partitions() {
    // Each of two pods may still finish the message that it has in hand.
    let reset = |to: &str| {
        format!(
            "event.e={{ at = '1m', reset = {{ group = 'g', partitions = [0, 3], to = '{to}' }} }}"
        )
    };
    check(
        STEADY,
        &["topic.t.backlog=1M", "group.g.commit=record", &reset("+250")],
        "group.g.lost 498..500",
    );
    check(
        STEADY,
        &["group.g.commit=record", &reset("-250")],
        "group.g.duplicates 500 1%; group.g.lost 0",
    );
}

#[test]
fn a_stalled_partition_is_read_again_once_it_has_another_process() {
    let stalled = "group.g.pod.a.stalled=['t/3']";
    check(STEADY, &[stalled], "group.g.backlog.end 60000 0.5%");
    let crash = "event.e={ at = '1m', crash = { group = 'g', pod = 'a' } }";
    check(STEADY, &[stalled, crash], "group.g.backlog.end 0..10; group.g.lost 0");
    let named = finding(&[stalled], "group.g.pod.a.stalled");
    assert!(named.contains("pod a holds partition t/3"), "{named}");
}

#[test]
fn a_stuck_partition_is_named_beside_a_larger_backlog() {
    let named =
        finding(&[STUCK, "topic.t.partitions=40", "topic.t.backlog=10M"], "group.g.stuck_on");
    assert!(named.contains("partition t/3"), "{named}");
}

#[test]
fn only_a_partition_that_changes_its_disk_is_restored() {
    let sets = ["group.g.restore_time=1m", "event.e={ at = '1m', deploy.group = 'g' }"];
    check(STEADY, &sets[..1], "group.g.latency.max 0..0.1");
    check(STEADY, &sets, "group.g.latency.max 60..140");
    check(
        STEADY,
        &[sets[0], sets[1], "group.g.static_membership=true"],
        "group.g.latency.max 0..5",
    );
    assert!(finding(&sets, "group.g.restore_time").contains("\"restore\""));
}

#[test]
fn the_members_of_a_pod_share_its_cores_and_more_pods_bring_more() {
    let sets = [&SHORT_OF_CPU[..], &["topic.t.backlog=10M", "duration=100s"]].concat();
    for (more, processed) in [
        ("seed=1", 30_000),
        ("group.g.concurrency=2", 30_000),
        ("group.g.consumers=4", 60_000),
        ("grain=flow", 30_000),
    ] {
        check(STEADY, &[&sets[..], &[more]].concat(), &format!("group.g.processed {processed} 1%"));
    }
    let in_threads =
        ["group.g.concurrency=2", "grain=flow", "group.g.service={ exponential = '3ms' }"];
    check(STEADY, &[&sets[..], &in_threads].concat(), "group.g.processed 30000 1%");
    assert!(finding(&sets, "group.g.cpu_limit").contains("a pod can do 150/s"));
}

#[test]
fn a_range_of_cores_may_be_in_thousandths() {
    // Each pod gets 200 messages a second, which take 0.4 cores.
    let desk = Desk::with(&[("s.toml", STEADY)]);
    let flags =
        "--set group.g.cpu=2ms --set group.g.cpu_limit=1 --set 'checks=group.g.lag.peak < 100'";
    let plan = desk.ok(&format!("plan s.toml {flags} --least group.g.cpu_limit=150m..1:100m"));
    assert!(plan.contains("450m") && plan.contains("350m"), "{plan}");
}

#[test]
fn a_pod_that_is_out_of_cpu_is_offered_cores_or_pods_and_no_threads() {
    let advice = advice(&SHORT_OF_CPU);
    let names = format!("{} {}", advice["remedies"], advice["rejected"]);
    assert!(
        names.contains("more-cpu") && !names.contains("workers") && !names.contains("more-threads"),
        "{advice:#}"
    );
}

#[test]
fn a_pods_memory_counts_the_fetches_of_all_its_members() {
    // A member holds a fetch of 1 MiB from each of its partitions.
    let sets = ["topic.t.backlog=1M", "duration=1m", "group.g.concurrency=2"];
    check(STEADY, &[&sets[..], &["group.g.memory_limit=1.5MB"]].concat(), "group.g.crashes 2..20");
    check(
        STEADY,
        &[
            &sets[..],
            &["group.g.memory_limit=1.5MB", "group.g.consumers=4", "group.g.concurrency=1"],
        ]
        .concat(),
        "group.g.crashes 0",
    );
    check(STEADY, &[&sets[..], &["group.g.memory_limit=5MB"]].concat(), "group.g.crashes 0");
}

#[test]
fn each_fault_finds_the_remedy_that_cures_it() {
    let prefetch = [
        "topic.t.backlog=100k",
        "group.g.client=librdkafka",
        "group.g.max_poll_records=1",
        "group.g.memory_limit=20MB",
    ];
    for (sets, remedy) in [
        (&[STUCK][..], "handle-record"),
        (&[STUCK, "checks=['group.g.lost <= 1', 'group.g.drained_at < 5m']"], "pass-record"),
        (&["group.g.pod.a.stalled=['t/3']"], "replace-pod"),
        (&["group.g.pod.a.service=20ms"], "replace-pod"),
        (&["group.g.errors={ poison = '0.01%', retry = 'crash' }"], "dead-letters"),
        (&prefetch, "smaller-prefetch"),
    ] {
        let advice = advice(sets);
        // A remedy that loses a message never comes first.
        let found = &advice["remedies"][usize::from(remedy == "pass-record")];
        assert_eq!(
            (&found["name"], &found["passed"]),
            (&remedy.into(), &true.into()),
            "{advice:#}"
        );
    }
}

#[test]
fn an_autoscaled_group_is_not_stopped_by_a_command_that_its_autoscaler_would_undo() {
    let goals = "checks=['group.g.lost <= 1', 'group.g.drained_at < 5m']";
    let advice = advice(&[STUCK, goals, "group.g.autoscale={ min = 2, max = 4 }"]);
    let remedies = advice["remedies"].as_array().unwrap();
    let steps = remedies.iter().find(|one| one["name"] == "pass-record").unwrap()["do"].to_string();
    assert!(steps.contains("paused-replicas=0") && !steps.contains("kubectl scale"), "{steps}");
}

#[test]
fn pods_that_stay_away_are_still_paid_for_and_are_named() {
    let away = [
        "group.g.service=4ms",
        "event.zone={ at = '1m', crash = { group = 'g', down_for = 'forever' } }",
    ];
    // One pod does 250 of the 400 a second, but only its own 200 until the session of 45 s has ended.
    check(
        STEADY,
        &away,
        "group.g.consumers.end 1; group.g.backlog.end 83250 1%; group.g.consumer_seconds 1200 1%",
    );
    assert!(
        finding(&away, "group.g.consumers").contains("takes 1 pod away for the rest of the run")
    );
}

#[test]
fn faults_that_make_no_sense_are_refused_with_a_fix() {
    for (keys, words) in [
        ("cpu = '3ms', cpu_limit = 1", "lower `cpu`, or raise `service`"),
        ("cpu_limit = '500m'", "add `cpu`"),
        ("cpu = '1ms', cpu_limit = 0", "cpu_limit"),
        ("stuck_on = ['t/4']", "choose from 0 to 3"),
        ("stuck_on = ['orders/1']", "orders"),
        ("stuck_on = ['t-1']", "write a topic and a number"),
        ("pod.a = { partitions = [0], stalled = [1] }", "add it to `partitions`"),
        (
            "errors = { poison = '1%', retry = 'crash', retries = 3 }",
            "the first failure kills the process",
        ),
        ("client = 'share', stuck_on = [1]", "share group"),
    ] {
        let message = refusal(&STEADY.replace("max_poll_records = 50", keys));
        assert!(message.contains(words), "{keys}: {message}");
    }
}

#[test]
fn a_sweep_over_faults_says_which_are_survived_and_names_no_winner() {
    let variants = r#"
        variant.stuck.group.g.stuck_on = ["t/3"]
        variant.crash.event = [{ at = "1m", crash.group = "g" }]
    "#;
    let desk = Desk::with(&[("s.toml", &format!("{STEADY}{variants}"))]);
    let sweep = desk.json("sweep s.toml --json");
    assert_eq!(sweep["verdict"], "The design survives 1 of 2 faults, but not stuck");
    let rows = sweep["ranking"].as_array().unwrap().iter();
    let rows: Vec<_> =
        rows.map(|row| format!("{} {} {}", row["variant"], row["survives"], row["rank"])).collect();
    assert_eq!(rows, [r#""baseline" true null"#, r#""stuck" false null"#, r#""crash" true null"#]);
    // Remedies for one fault are still rivals.
    let verdict = desk.json("sweep poisoned-partition --json")["verdict"].to_string();
    assert!(verdict.contains("ranks first"), "{verdict}");
}
