//! No goal is met by leaving messages out, and a run that misses a goal is never called healthy.

use crate::help::{Desk, check, run, summary, value};

const CALM: &str = "duration = '15m'
topic.t.partitions = 2
producer.p = { topic = 't', rate = '100/s', arrivals = 'even', keys = 'round-robin' }
group.g = { topic = 't', consumers = 2, service = '2ms' }
";
const DIES: &str = "event.off={ at = '1m', set.group.g.consumers = 0 }";

fn passes(sets: &[&str], checks: &str) -> bool {
    run(CALM, &[sets, &[&format!("checks=[{checks}]")]].concat()).passed()
}

#[test]
fn an_unfinished_message_counts_in_a_latency_check_at_its_age() {
    for latency in
        ["group.g.latency", "group.g.end_to_end", "work.g.latency", "group.g.by_producer.p.latency"]
    {
        assert!(passes(&[], &format!("'{latency}.max < 10ms'")));
        assert!(value(&run(CALM, &[DIES]), &format!("{latency}.p99")) < 0.01);
        // The ages of 14 minutes of messages are spread evenly, so the median of all 15 is 6.5 minutes.
        for (part, seconds) in [("p50", 390.0), ("max", 840.0), ("mean", 392.0)] {
            let within = |share: f64| format!("'{latency}.{part} < {}s'", seconds * share);
            assert!(
                !passes(&[DIES], &within(0.98)) && passes(&[DIES], &within(1.02)),
                "{}",
                within(1.0)
            );
        }
    }
    // The unfinished messages of three seconds are under 1% of all messages.
    let late = "event.off={ at = '897s', set.group.g.consumers = 0 }";
    assert!(passes(&[late], "'group.g.latency.p99 < 10ms'"));
    assert!(!passes(&[late], "'group.g.latency.p999 < 10ms'"));
}

#[test]
fn a_message_that_an_earlier_stage_or_its_producer_holds_counts_too() {
    let next = [
        "topic.next={}",
        "group.g.output=next",
        "group.h={ topic = 'next', service = '1ms' }",
        DIES,
    ];
    assert!(passes(&next, "'group.h.latency.p99 < 1s'"));
    assert!(!passes(&next, "'group.h.end_to_end.p99 < 1s'"));
    let held = ["producer.p={ limit = '50/s', over_limit = 'wait' }"];
    assert!(!passes(&held, "'group.g.latency.p99 < 1s'"));
    let down = ["event.down={ at = '2m', set.broker.up = false }", "producer.p.max_block=1ms"];
    for refused in [&down[..], &["producer.p.limit=20/s"]] {
        assert!(!passes(refused, "'group.g.end_to_end.p50 < 1s'"), "{refused:?}");
    }
    // The send that is offered at t is written at 2 t, so the last to be written has waited half the run.
    check(CALM, &held, "group.g.end_to_end.max 450 1%");
}

#[test]
fn a_backlog_that_is_passed_over_has_not_drained_unless_a_check_allows_the_loss() {
    let drains = "'group.g.drained_at < 5m'";
    let reset =
        ["topic.t.backlog=1M", "event.skip={ at = '1m', reset = { group = 'g', to = 'latest' } }"];
    let poison = ["topic.t.backlog=10k", "group.g.errors={ poison = '50%', retries = 0 }"];
    for (sets, count, other) in [(&reset, "lost", "skipped"), (&poison, "skipped", "lost")] {
        assert!(value(&run(CALM, sets), "group.g.drained_at") < 300.0);
        assert!(!passes(sets, drains));
        assert!(!passes(sets, &format!("{drains}, 'group.g.{other} == 0'")));
        assert!(passes(sets, &format!("{drains}, 'group.g.{count} < 1M'")));
        assert!(passes(sets, &format!("'group.g.drained_at < 5m and group.g.{count} < 1M'")));
        assert!(!passes(sets, &format!("'group.g.drained_at < 5m or group.g.{count} < 5'")));
    }
    assert!(passes(&["topic.t.backlog=10k"], drains));
    let late = ["topic.t.backlog=10k", "group.g.start=10s"];
    assert!(!passes(&late, drains) && !passes(&[late[0], "group.g.start_from=latest"], drains));
    assert!(passes(&[late[0], late[1], "group.g.start_from=earliest"], drains));
}

#[test]
fn run_sweep_plan_and_advise_judge_alike() {
    let latency =
        "checks = ['group.g.latency.p99 < 1s']\nevent = [{ at = '1m', set.group.g.paused = true }]";
    let drain = "checks = ['group.g.drained_at < 5m']\ntopic.t.backlog = '1M'
        event = [{ at = '1m', reset = { group = 'g', to = 'latest' } }]";
    for (more, why) in [(latency, "unfinished"), (drain, "goes away")] {
        let desk = Desk::with(&[("s.toml", &format!("{CALM}{more}").replace("15m", "6m"))]);
        for command in ["run s.toml", "plan s.toml --least group.g.consumers=1..2"] {
            let done = desk.lagsim(command);
            assert!(done.code == 1 && done.out.contains(why), "{command}: {}", done.out);
        }
        assert_eq!(desk.json("sweep s.toml --json")["ranking"][0]["pass_share"], 0.0);
        assert!(!desk.lagsim("advise s.toml").out.contains("Nothing needs doing"));
    }
}

#[test]
fn a_send_that_is_refused_fails_or_is_held_is_late() {
    let objective = "slo.s={ group = 'g', within = '30s' }";
    // Sends of the first 870 s are judged, and the broker is down for 780 s of those.
    let down = "event.down={ at = '1m', lasts = '13m', set.broker.up = false }";
    check(CALM, &[objective, down, "producer.p.max_block=1ms"], "slo.s.share 0.1034 1%");
    // A producer that holds its sends can save at most those of the outage's last 30 s.
    check(CALM, &[objective, down], "slo.s.share 0.1034..0.138");
    check(CALM, &[objective, down, "producer.p.on_outage=buffer"], "slo.s.share 0.1034..0.138");
    check(CALM, &[objective, "producer.p.limit=40/s"], "slo.s.share 0.4 1%");
    check(CALM, &[objective, "topic.t.limit=40/s"], "slo.s.share 0.4 1%");
    // The send that is offered at t is written at 2 t, so those of the first 30 s are on time.
    let held = "producer.p={ limit = '50/s', over_limit = 'wait' }";
    check(CALM, &[objective, held], "slo.s.share 0.0345 8%");
    check(CALM, &[objective], "slo.s.share 1");
}

#[test]
fn a_missed_goal_gets_its_cause_and_is_never_healthy() {
    for (set, goal, setting) in [
        ("group.g.linger=3s", "group.g.latency.p99 < 1s", "group.g.linger"),
        (
            "group.g={ fetch_min_bytes = '1MB', fetch_max_wait = '3s' }",
            "group.g.latency.p99 < 1s",
            "group.g.fetch_min_bytes",
        ),
        ("group.g.fetch_min_bytes=1MB", "group.g.latency.p99 < 100ms", "group.g.fetch_min_bytes"),
        ("group.g.linger=500ms", "group.g.latency.p99 < 100ms", "group.g.linger"),
        ("group.g.service=5ms", "group.g.latency.p99 < 1ms", "group.g.service"),
        ("group.g.commit=60s", "group.g.lag.peak < 1k", "group.g.commit"),
        ("group.g.price=1/h", "cost.per_hour < 1", ""),
    ] {
        assert_eq!(summary(&run(CALM, &[set]))["diagnosis"][0]["kind"], "healthy", "{set}");
        let finding = &summary(&run(CALM, &[set, &format!("checks={goal}")]))["diagnosis"][0];
        assert_ne!(finding["kind"], "healthy", "{set}");
        assert_eq!(finding["setting"].as_str().unwrap_or(""), setting, "{finding}");
    }
}

/// One pod does 100 a second. The autoscaler adds another only once lag passes 2,200, and by then messages
/// have waited 22 s. From 125 a second on, that happens before the objective begins to count.
#[test]
fn headroom_ends_at_the_first_load_that_fails_though_a_higher_one_passes() {
    let text = "duration = '10m'
        slo.s = { group = 'g', within = '10s', from = '5m' }
        topic.t.partitions = 12
        producer.p = { topic = 't', rate = '92/s', arrivals = 'even', keys = 'round-robin' }
        [group.g]
        topic = 't'
        service = '10ms'
        price = '1/h'
        autoscale = { min = 1, max = 12, lag_threshold = 2000, scale_down_stabilization = '1h' }";
    let passes = |load: f64| run(text, &[&format!("producer.p.scale={load:.2}")]).passed();
    let first_failure =
        (1..20).map(|step| 1.0 + 0.05 * f64::from(step)).find(|&load| !passes(load)).unwrap();
    assert!(first_failure < 1.2 && passes(1.75));
    let desk = Desk::with(&[("s.toml", text)]);
    for command in
        ["plan s.toml --cheapest --vary group.g.consumers=1 --json", "advise s.toml --json"]
    {
        let headroom = desk.json(command)["headroom"].as_f64().unwrap();
        assert!((headroom + 0.05 - first_failure).abs() < 1e-9, "{command}: {headroom}");
    }
}
