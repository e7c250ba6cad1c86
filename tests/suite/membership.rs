//! Rebalances, crashes, deploys and added partitions, against the protocols' own timers.

use crate::help::{check, run, summary, value};

/// Each member is caught up, so the longest latency is the time for which a partition stood still.
const LIVE: &str = r#"
    duration = "200s"
    topic.t = { partitions = 6 }
    producer.p = { topic = "t", rate = "600/s", arrivals = "even", keys = "round-robin" }
    group.g = { topic = "t", consumers = 2, service = "10us" }
"#;
const CRASH: &str = "event.crash={ at = '10s', crash.group = 'g' }";

#[test]
fn an_eager_group_waits_for_its_slowest_poll_and_a_cooperative_one_works_on() {
    // One member is 10 s into a batch of 100 s. The other has a live partition, which it keeps.
    let text = r#"
        duration = "150s"
        topic.t = { partitions = 2, backlog = [500, 0] }
        producer.p = { topic = "t", rate = "1/s", arrivals = "even", keys = { weights = [0, 1] } }
        group.g = { topic = "t", consumers = 2, service = "200ms" }
        event = [{ at = "10s", set.group.g.consumers = 3 }]
    "#;
    for (assignor, longest) in [
        ("range", "87..89"),
        ("round-robin", "87..89"),
        ("sticky", "87..89"),
        ("cooperative-sticky", "0.2"),
        ("uniform", "0.2"),
    ] {
        check(
            text,
            &[&format!("group.g.assignor={assignor}")],
            &format!("group.g.by_producer.p.latency.max {longest}; group.g.duplicates 0"),
        );
    }
}

#[test]
fn moving_a_partition_takes_two_cooperative_rounds_or_a_heartbeat() {
    let grow = "event.grow={ at = '11s', set.group.g.consumers = 3 }";
    check(LIVE, &[grow], "group.g.rebalances 1; group.g.latency.max 0..0.01");
    check(
        LIVE,
        &[grow, "group.g.assignor=cooperative-sticky"],
        "group.g.rebalances 2; group.g.idle.end 0",
    );
    // The first owner hears at 11.25 s, and the newcomer's next heartbeat is at 16 s.
    check(
        LIVE,
        &[grow, "group.g.assignor=uniform"],
        "group.g.rebalances 1; group.g.latency.max 4.7..4.8",
    );
}

#[test]
fn under_kip_848_a_busy_owner_frees_a_partition_a_poll_after_it_stops_reading() {
    // Polls take 10 s, all on the first partition. The owner hears at 12.5 s, and stops reading
    // the second at 20 s. The newcomer's heartbeats are at 11 s, 16 s and so on.
    let text = r#"
        duration = "100s"
        topic.t = { partitions = 2, backlog = [1000, 1] }
        group.g = { topic = "t", service = "100ms", max_poll_records = 100, assignor = "uniform" }
        event = [{ at = "11s", set.group.g.consumers = 2 }]
    "#;
    let read_at = |commit: &str| {
        let report = run(text, &[&format!("group.g.commit={commit}")]);
        let lags = report.series("group.g.by_partition.t.1.lag").unwrap();
        lags.iter().find(|row| row.1 == 0.0).unwrap().0
    };
    assert_eq!([read_at("batch"), read_at("50ms")], [32.0, 42.0]);
}

#[test]
fn a_crashed_member_holds_its_partitions_until_its_session_ends() {
    // The pod's last heartbeat was at 9 s, and its last commit just before the crash.
    check(LIVE, &[CRASH, "group.g.commit=1h"], "group.g.age.peak 43..44.1");
    check(LIVE, &[CRASH], "group.g.age.peak 44..45.1; group.g.crashes 1; group.g.lost 0");
    check(LIVE, &[CRASH, "group.g.session_timeout=10s"], "group.g.age.peak 9..10.1");
    check(
        LIVE,
        &[CRASH, "group.g={ static_membership = true, startup = '20s' }"],
        "group.g.age.peak 19..20; group.g.rebalances 0",
    );
    check(
        LIVE,
        &[CRASH, "group.g={ static_membership = true, startup = '100s' }"],
        "group.g.rebalances 2",
    );
}

#[test]
fn a_killed_rocketmq_consumers_queues_move_at_once_from_its_last_commit() {
    let rocket = "group.g={ client = 'rocketmq', startup = '20s' }";
    let crash = "event.crash={ at = '12s', crash.group = 'g' }";
    // The pod does 300 messages a second, and last committed at 10 s.
    check(LIVE, &[rocket, crash], "group.g.latency.max 0..0.01; group.g.duplicates 600 1%");
    let caveats = |sets: &[&str]| summary(&run(LIVE, sets))["caveats"].to_string();
    assert_eq!(caveats(&[rocket]), "[]");
    assert!(caveats(&[rocket, "group.g.session_timeout=9s"]).contains("do nothing"));
}

#[test]
fn a_crash_repeats_what_was_not_committed() {
    let sets = [CRASH, "topic.out={}", "group.g={ commit = '8s', output = 'out' }"];
    // The duplicates are two seconds of one member's 300 messages a second.
    check(
        LIVE,
        &sets,
        "group.g.duplicates 600 1%; group.g.double_effects 600 1%; topic.out.written 120600 0.01%",
    );
    check(
        LIVE,
        &[&sets[..], &["group.g.idempotent=true"]].concat(),
        "group.g.duplicates 600 1%; group.g.double_effects 0; topic.out.written 120000 0.01%",
    );
    check(LIVE, &[CRASH, "group.g.commit=record"], "group.g.duplicates 0");
}

#[test]
fn an_idempotent_group_pays_only_duplicate_service_for_a_replay() {
    let text = r#"
        duration = "30s"
        topic.t = { backlog = 1000 }
        group.g = { topic = "t", service = "10ms", idempotent = true, duplicate_service = "1ms" }
        event = [{ at = "29.5s", reset = { group = "g", to = "earliest" } }]
    "#;
    check(text, &[], "group.g.duplicates 500; group.g.backlog.end 0");
    check(text, &["group.g.idempotent=false"], "group.g.duplicates 50");
}

#[test]
fn committing_at_the_poll_turns_a_crash_into_loss() {
    let text = r#"
        duration = "200s"
        topic.t = { backlog = 5000 }
        group.g = { topic = "t", service = "10ms", queue = { workers = 1 } }
        event = [{ at = "10s", crash.group = "g" }]
    "#;
    check(text, &[], "group.g.lost 0; group.g.processed 5000");
    check(text, &["group.g.queue.commit_on=poll"], "group.g.lost 4000; group.g.first_loss_at 10");
    // The pod is killed at once, and again after each session timeout or back-off: at 0, 45, 90, 135 s.
    check(
        text,
        &["event=none", "group.g.queue.memory_limit=1MB"],
        "group.g.crashes 4..5; group.g.processed 0",
    );
}

#[test]
fn a_pod_that_runs_out_of_memory_restarts_at_once_and_then_backs_off() {
    let text = r#"
        duration = "5s"
        topic.t.backlog = "100k"
        group.g = { topic = "t", service = "10ms", static_membership = true, queue.memory_limit = "1MB" }
    "#;
    // The pod dies at 0, 0, 10, 30 and 70 s.
    for (duration, crashes) in [(9, 2), (11, 3), (29, 3), (31, 4), (69, 4), (71, 5)] {
        check(text, &[&format!("duration={duration}s")], &format!("group.g.crashes {crashes}"));
    }
    check(text, &["group.g.startup=4s"], "group.g.crashes 2; group.g.consumers.mean 0");
}

#[test]
fn a_deploy_restarts_one_pod_at_a_time() {
    let sets = [
        "event.deploy={ at = '10s', deploy.group = 'g' }",
        "group.g={ consumers = 3, startup = '20s' }",
    ];
    check(
        LIVE,
        &sets,
        "group.g.rebalances 6; group.g.duplicates 0; group.g.consumer_seconds 600; group.g.consumers.mean 2.7 1%",
    );
    check(
        LIVE,
        &[sets[0], sets[1], "group.g.static_membership=true"],
        "group.g.rebalances 0; group.g.age.peak 19..21",
    );
    check(LIVE, &["event.more={ at = '10s', set.group.g.concurrency = 4 }"], "group.g.idle.end 2");
}

#[test]
fn added_partitions_are_noticed_at_a_metadata_refresh() {
    let sets = [
        "event.grow={ at = '10s', set.topic.t.partitions = 12 }",
        "producer.p.metadata_max_age=20s",
        "group.g.metadata_max_age=60s",
    ];
    // Half the traffic goes unseen for 40 s, which `latest` skips.
    check(LIVE, &sets, "group.g.lost 12000 1%; group.g.rebalances 1");
    check(
        LIVE,
        &[&sets[..], &["group.g.auto_offset_reset=earliest"]].concat(),
        "group.g.lost 0; group.g.age.peak 39..41",
    );
    check(
        LIVE,
        &[&sets[..], &["group.g.assignor=uniform"]].concat(),
        "group.g.lost 0; group.g.age.peak 0..1",
    );
}

#[test]
fn a_late_group_starts_from_its_position() {
    let given = |position: &str| {
        let report = run(
            LIVE,
            &[
                "group.late={ topic = 't', service = '100us', start = '100s' }",
                &format!("group.late.start_from={position}"),
            ],
        );
        assert_eq!(report.series("group.late.lag").unwrap()[0].0, 101.0);
        (value(&report, "group.late.given") / 600.0).round()
    };
    assert_eq!(
        ["none", "latest", "earliest", "30s ago", "group.g"].map(given),
        [100.0, 100.0, 200.0, 130.0, 100.0]
    );
}

#[test]
fn a_temporary_group_stops_once_it_has_caught_up() {
    // The group joins after 3 s, and then cuts the backlog of 13,800 by 400 a second.
    let late = "group.late={ topic = 't', service = '1ms', start = '20s', start_from = 'earliest', stop_at = 'caught-up' }";
    check(
        LIVE,
        &[late],
        "group.late.consumer_seconds 37..41; group.late.backlog.end 0; group.late.consumers.end 0",
    );
}

#[test]
fn the_audit_of_a_hand_over_finds_double_effects() {
    let text = r#"
        duration = "100s"
        topic.t = { backlog = 5000 }
        group.main = { topic = "t", service = "10ms" }
        group.shadow = { topic = "t", service = "1ms", helps = "main", stop_at = "snapshot" }
    "#;
    check(
        text,
        &[],
        "work.main.double_effects 5000; work.main.drained_at 5; work.main.latency.max 5",
    );
    check(
        text,
        &["group.main.idempotent=true"],
        "work.main.double_effects 0; work.main.duplicates 5000",
    );
}

#[test]
fn a_crash_of_a_share_follows_the_groups_size_and_rounds_up() {
    let text = "duration = '1m'
        topic.t.partitions = 12
        group.g = { topic = 't', service = '1ms' }
        event.zone = { at = '10s', crash = { group = 'g', consumers = '33%', down_for = 'forever' } }";
    for (pods, left) in [(3, 2), (8, 5), (12, 8)] {
        check(
            text,
            &[&format!("group.g.consumers={pods}")],
            &format!("group.g.consumers.end {left}"),
        );
    }
    assert!(crate::help::refusal(&text.replace("33%", "0%")).contains("would kill no pod"));
}
