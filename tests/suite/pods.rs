//! Pods that differ, rollouts and timers, against arithmetic.

use crate::help::{check, refusal, run, summary, value};

const BACKLOG: &str = r#"
    duration = "100s"
    topic.t = { partitions = 4, backlog = "400k" }
    group.g = { topic = "t", consumers = 2, service = "10ms", max_poll_records = 10, pod.a = {} }
"#;

#[test]
fn a_pod_does_all_its_own_work_at_its_speed() {
    check(BACKLOG, &["group.g.pod.a.speed=25%"], "group.g.processed 12500 0.1%");
    check(BACKLOG, &["group.g.pod.a.speed=200%"], "group.g.processed 30000 0.1%");
    let slow = "group.g.pod.a.speed=50%";
    check(BACKLOG, &[slow, "grain=1000"], "group.g.processed 15000 0.1%");
    check(BACKLOG, &[slow, "group.g.batch_service=100ms"], "group.g.processed 7500 0.2%");
    check(BACKLOG, &[slow, "group.g.concurrency=2"], "group.g.processed 30000 0.1%");
    // A downstream is as quick for the slow pod: 30 ms a message, against 20.
    let call = [slow, "downstream.db.service=10ms", "group.g.call.db={}"];
    check(BACKLOG, &call, "group.g.processed 8333 0.1%");
}

#[test]
fn a_pod_gets_stuck_mid_run_and_is_cured_by_a_new_process() {
    let stuck = "event.stuck={ at = '20s', set.group.g.pod.a.speed = '0%' }";
    check(
        BACKLOG,
        &[stuck],
        "group.g.processed 12000..12010; group.g.evictions 0; group.g.rebalances 0",
    );
    let report = run(BACKLOG, &[stuck]);
    assert_eq!(summary(&report)["diagnosis"][0]["kind"], "slow-pod");
    // Each cure takes up to two heartbeats, and a crash also the session's 6 s.
    let deploy = "event.cure={ at = '60s', deploy = { group = 'g', pod = 'a' } }";
    check(BACKLOG, &[stuck, deploy], "group.g.processed 15400..16010");
    let crash = "event.cure={ at = '60s', crash = { group = 'g', pod = 'a' } }";
    check(BACKLOG, &[stuck, crash, "group.g.session_timeout=6s"], "group.g.processed 14600..15600");
}

#[test]
fn only_the_named_pod_is_replaced() {
    let pods = "group.g.pod={ a.speed = '0%', b.speed = '0%' }";
    let deploy = "event.cure={ at = '0s', deploy = { group = 'g', pod = 'b' } }";
    check(BACKLOG, &[pods, deploy], "group.g.processed 9400..10000");
}

#[test]
fn a_pod_starts_with_the_partitions_that_it_lists() {
    let sets = ["topic.t.backlog=[100, 200, 400, 800]", "group.g.pod.a.speed=0%"];
    check(BACKLOG, &sets, "group.g.backlog.end 300");
    check(
        BACKLOG,
        &[sets[0], sets[1], "group.g.pod.a.partitions=['t/3']"],
        "group.g.backlog.end 800",
    );
    check(
        BACKLOG,
        &[sets[0], sets[1], "group.g.pod.a.partitions=[0, 2, 3]"],
        "group.g.backlog.end 1300",
    );
}

#[test]
fn a_pod_reads_only_its_own_topics_under_every_assignor_and_after_a_rebalance() {
    for assignor in ["range", "round-robin", "sticky", "cooperative-sticky", "uniform"] {
        let assignor = format!("group.g.assignor={assignor}");
        let sets = [
            "topic.t.backlog=4000",
            "topic.u={ backlog = 7 }",
            "group.g={ topic = ['t', 'u'], pod = { a = { topic = 'u', speed = '0%' }, b.topic = 't', c.topic = 't' }, consumers = 3 }",
            "event.e={ at = '5s', set.group.g.consumers = 2 }",
            &assignor,
        ];
        check(BACKLOG, &sets, "group.g.backlog.end 7");
    }
}

#[test]
fn mistakes_in_pods_are_named() {
    for (more, words) in [
        ("pod = { a = {}, b = {}, c = {} }", "3 pods are named"),
        ("pod.a.partitions = ['t/4']", "choose from 0 to 3"),
        ("pod = { a.partitions = [1], b.partitions = ['t/1'] }", "listed twice"),
        ("pod.a.partitions = ['t']", "is not a partition"),
    ] {
        assert!(refusal(&BACKLOG.replace("pod.a = {}", more)).contains(words), "{more}");
    }
    let event = "event.e = { at = '1s', deploy = { group = 'g', pod = 'aa' } }";
    assert!(refusal(&format!("{BACKLOG}{event}")).contains("`a`"));
}

const ROLLOUT: &str = r#"
    duration = "5m"
    topic.t.partitions = 20
    group.g = { topic = "t", consumers = 10, service = "1ms", startup = "20s" }
    event.deploy = { at = "10s", deploy = { group = "g", max_surge = "25%" } }
"#;

#[test]
fn a_rolling_update_keeps_within_its_surge_and_its_unavailable() {
    let running = |sets: &[&str]| {
        let rows = run(ROLLOUT, sets).series("group.g.consumers").unwrap();
        [15, 35, 55, 299].map(|second| rows[second].1)
    };
    // Two pods stop at once and five start. Then five stop and five start, and the last three stop.
    assert_eq!(running(&[]), [8.0, 8.0, 10.0, 10.0]);
    check(ROLLOUT, &[], "group.g.consumer_seconds 3120 0.01%");
    let no_surge = ["event.deploy.deploy={ max_surge = 0, max_unavailable = 4 }"];
    assert_eq!(running(&no_surge), [6.0, 6.0, 8.0, 10.0]);
    check(ROLLOUT, &no_surge, "group.g.consumer_seconds 3000 0.01%");
    // The surge and the unavailable share both round to zero pods, so Kubernetes lets one pod be missing.
    let rounded = ["event.deploy.deploy={ max_surge = 0, max_unavailable = '5%' }"];
    assert_eq!(running(&rounded), [9.0, 9.0, 9.0, 10.0]);
}

#[test]
fn a_pod_that_outlasts_its_grace_in_a_deploy_is_killed_and_replaced() {
    let sets = [
        "group.g={ consumers = 1, max_poll_records = 500, service = '100ms', termination_grace = '4s', session_timeout = '6s' }",
        "event.e={ at = '10s', deploy.group = 'g' }",
    ];
    check(BACKLOG, &sets, "group.g.crashes 1; group.g.duplicates 140; group.g.consumers.end 1");
}

#[test]
fn random_phases_show_the_spread_of_duplicates_that_aligned_ones_hide() {
    let duplicates = |phases: &str| {
        let of_seed = |seed: u64| {
            let sets = [
                "group.g.commit=5s",
                "group.g.session_timeout=6s",
                "event.e={ at = '21s', crash.group = 'g' }",
            ];
            let more = [format!("seed={seed}"), format!("phases={phases}")];
            value(&run(BACKLOG, &[&sets[..], &[&more[0], &more[1]]].concat()), "group.g.duplicates")
        };
        (1..=60).map(of_seed).collect::<Vec<_>>()
    };
    assert!(duplicates("aligned").iter().all(|&count| count == 100.0));
    // The last commit is evenly from 0 to 5 s ago, at 100 a second.
    let random = duplicates("random");
    let mean = random.iter().sum::<f64>() / 60.0;
    assert!((200.0..310.0).contains(&mean), "{mean}");
    assert!(random.iter().any(|&count| count < 100.0) && random.iter().any(|&count| count > 400.0));
}

#[test]
fn a_rebalance_restarts_the_timer_of_the_java_client() {
    // The group is formed anew at 9 s, so it next commits at 19 s, and not at 10 s.
    let sets =
        ["duration=18s", "group.g.commit=10s", "event.e={ at = '7s', set.group.g.consumers = 1 }"];
    check(BACKLOG, &sets, "group.g.lag.end 398400 0.01%");
}

#[test]
fn a_scenarios_own_caveats_are_repeated() {
    let report = run(BACKLOG, &["caveats=['No replication.']"]);
    assert!(summary(&report)["caveats"].to_string().contains("No replication."));
}

#[test]
fn an_initial_delay_with_no_classic_group_is_pointed_out() {
    for (assignor, is_idle) in
        [("group.g.assignor=range", false), ("group.g.assignor=uniform", true)]
    {
        let report = run(BACKLOG, &["broker.initial_rebalance_delay=0s", assignor]);
        assert_eq!(
            summary(&report)["caveats"].to_string().contains("initial_rebalance_delay"),
            is_idle
        );
    }
}
