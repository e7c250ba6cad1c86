//! Several brokers, of which some fail. The times follow from Kafka's defaults: a killed broker is fenced after 7 to
//! 10.1 s, and a silent one is given up after 30 s.

use lagsim::Report;

use crate::help::{Desk, check, refusal, run, summary, value};

/// Each of six partitions gets 100 a second, and the group can do 1,000 a second.
const THREE: &str = r#"
    duration = "10m"
    broker.count = 3
    topic.t = { partitions = 6, replicas = 3, min_insync_replicas = 2 }
    producer.p = { topic = "t", rate = "600/s", arrivals = "even", keys = "round-robin" }
    group.g = { topic = "t", consumers = 2, service = "2ms", max_poll_records = 50 }
    event.lost = { at = "1m", fail = { brokers = [1], down_for = "3m" } }
"#;
/// With one partition to a pod, no message waits for the turn of its partition.
const A_POD_EACH: &str = "group.g.consumers=6";
const TWO_LOST: &str = "event.lost.fail.brokers=[1, 2]";

fn at(report: &Report, gauge: &str, second: usize) -> f64 {
    report.series(gauge).unwrap()[second].1
}

#[test]
fn lag_looks_flat_while_a_killed_follower_holds_the_high_watermark_and_then_jumps() {
    // Broker 1 does not lead the only partition.
    let report = run(THREE, &["topic.t.partitions=1", "producer.p.rate=300/s"]);
    assert!(at(&report, "group.g.lag", 66) < 60.0);
    assert!((at(&report, "group.g.backlog", 66) - 1_800.0).abs() < 60.0);
    assert!((1_700.0..3_030.0).contains(&at(&report, "group.g.lag", 70)));
}

#[test]
fn the_way_in_which_a_broker_fails_sets_the_stall() {
    check(THREE, &["event.lost.fail.how=stop"], "group.g.latency.max 0..0.1");
    check(THREE, &[A_POD_EACH], "group.g.latency.max 8.5..9.2; producer.p.failed 0");
    check(
        THREE,
        &[A_POD_EACH, "event.lost.fail.how=hang"],
        "group.g.latency.max 29.9..30.2; producer.p.failed 0",
    );
    // A broker that wakes within its session is never fenced.
    check(
        THREE,
        &[A_POD_EACH, "event.lost.fail.how=hang", "event.lost.fail.down_for=4s"],
        "group.g.latency.max 3.9..4.2",
    );
}

#[test]
fn over_random_phases_the_fencing_takes_seven_to_ten_seconds() {
    let stall = |seed: u64| {
        let sets = [
            &format!("seed={seed}"),
            "phases=random",
            "topic.t.partitions=1",
            "producer.p.rate=50/s",
            "duration=2m",
        ];
        value(&run(THREE, &sets), "group.g.latency.max")
    };
    let stalls: Vec<_> = (1..=30).map(stall).collect();
    assert!(stalls.iter().all(|stall| (6.95..10.2).contains(stall)), "{stalls:?}");
    assert!(
        stalls.iter().any(|&stall| stall < 8.0) && stalls.iter().any(|&stall| stall > 9.0),
        "{stalls:?}"
    );
}

#[test]
fn a_broker_that_holds_nothing_of_a_pipeline_stalls_nothing() {
    // The partition is on the brokers 0 to 2, and the group's coordinator on 3 to 5.
    let sets = [
        "broker.count=8",
        "topic.t.partitions=1",
        "producer.p.rate=50/s",
        "event.lost.fail.brokers=[7]",
    ];
    check(THREE, &sets, "group.g.latency.max 0..0.1; group.g.drained_at 0");
}

#[test]
fn under_the_minimum_sends_time_out_unless_the_leader_alone_acknowledges_them() {
    // The buffer holds all that is sent in the 180 s, and what has waited for 120 s fails.
    let roomy = "producer.p.buffer_memory=1GB";
    check(THREE, &[TWO_LOST, roomy], "producer.p.failed 36000 2%; group.g.lost 0");
    check(
        THREE,
        &[TWO_LOST, roomy, "producer.p.delivery_timeout=170s"],
        "producer.p.failed 6000 2%",
    );
    check(
        THREE,
        &[TWO_LOST, roomy, A_POD_EACH, "topic.t.min_insync_replicas=1"],
        "producer.p.failed 0; group.g.latency.max 8.5..9.2",
    );
    // The leader accepts writes with `acks = 1`, but nobody can read them until the brokers are back.
    check(
        THREE,
        &[TWO_LOST, roomy, "producer.p.acks=1"],
        "producer.p.failed 0; group.g.latency.max 180..200",
    );
}

#[test]
fn with_one_replica_a_lost_broker_takes_its_partitions_away() {
    let sets =
        ["topic.t.min_insync_replicas=1", "topic.t.replicas=1", "producer.p.buffer_memory=1GB"];
    // A third of the traffic goes to broker 1, and 60 s of that outlasts the delivery timeout.
    check(THREE, &sets, "producer.p.failed 12000 2%");
    let first = &summary(&run(THREE, &sets))["diagnosis"][0];
    assert_eq!(
        (&first["kind"], &first["setting"]),
        (&"broker-failure".into(), &"topic.t.replicas".into())
    );
    assert!(
        first["evidence"].as_str().unwrap().contains("broker 1 stops partitions 1 and 4 of t"),
        "{first}"
    );
    // A message with no key goes to a partition that has a leader.
    check(THREE, &[&sets[..], &["producer.p.keys=sticky"]].concat(), "producer.p.failed 0..3000");
}

#[test]
fn the_loss_of_the_coordinator_stops_only_the_members_that_wait_for_their_commits() {
    let draining = [
        "topic.t.backlog=1M",
        "duration=70s",
        "event.lost.fail.brokers=[0]",
        "topic.t.partitions=2",
    ];
    // The partitions are on the brokers 0 to 3, and the group's coordinator on 3 to 5.
    let sets = [&draining[..], &["broker.count=8", "event.lost.fail.brokers=[5]"]].concat();
    check(THREE, &sets, "group.g.processed 61400 2%");
    check(THREE, &[&sets[..], &["group.g.commit=5s"]].concat(), "group.g.processed 70000 0.1%");
}

#[test]
fn the_diagnosis_names_the_broker_and_the_event() {
    let first = &summary(&run(THREE, &[]))["diagnosis"][0];
    assert_eq!(
        (&first["kind"], &first["setting"]),
        (&"broker-failure".into(), &"event.lost.fail".into())
    );
    assert!(
        first["evidence"]
            .as_str()
            .unwrap()
            .contains("the loss of broker 1 stops every partition of t"),
        "{first}"
    );
}

#[test]
fn sends_that_time_out_are_not_nothing_to_do() {
    let done =
        Desk::with(&[("s.toml", THREE)]).lagsim(&format!("advise s.toml --set '{TWO_LOST}'"));
    assert!(done.code == 1 && !done.out.contains("Nothing needs doing"), "{}", done.out);
}

#[test]
fn brokers_that_make_no_sense_are_refused_with_a_fix() {
    for (from, to, words) in [
        ("count = 3", "count = 2", "3 replicas need 3 brokers"),
        ("min_insync_replicas = 2", "min_insync_replicas = 4", "raise `replicas`"),
        ("brokers = [1]", "brokers = [3]", "numbered from 0"),
        ("brokers = [1]", "brokers = []", "names no broker"),
        ("brokers = [1]", "brokers = [1], how = 'freeze'", "hang"),
        ("arrivals = \"even\"", "acks = 2", "write \"all\", 1 or 0"),
        ("replicas = 3,", "'replication.factor' = 3,", "`replicas`"),
    ] {
        let message = refusal(&THREE.replacen(from, to, 1));
        assert!(message.contains(words), "{to}: {message}");
    }
}

#[test]
fn hangs_that_overlap_are_fenced_as_one_long_hang_is() {
    // Broker 1 only follows, so the partition stalls until the broker is fenced or back.
    let stall = |more: &[&str]| {
        let sets = ["topic.t.partitions=1", "producer.p.rate=50/s", "event.lost.fail.how=hang"];
        value(&run(THREE, &[&sets, more].concat()), "group.g.latency.max")
    };
    let again =
        "event.again={ at = '65s', fail = { brokers = [1], how = 'hang', down_for = '6s' } }";
    let (two, one) =
        (stall(&["event.lost.fail.down_for=6s", again]), stall(&["event.lost.fail.down_for=11s"]));
    assert!((two - one).abs() < 0.1, "{two} against {one}");
}

#[test]
fn a_send_keeps_its_deadline_when_only_some_brokers_return() {
    let text = "duration = '200s'
        broker.count = 2
        topic.t = { partitions = 2, replicas = 1 }
        producer.p = { topic = 't', rate = '10/s', arrivals = 'even', keys = 'round-robin', on_outage = 'buffer' }
        group.g = { topic = 't', service = '1ms' }
        event.short = { at = '10s', fail = { brokers = [0], how = 'stop', down_for = '100s' } }
        event.long = { at = '10s', fail = { brokers = [1], how = 'stop', down_for = '180s' } }";
    // Broker 1's partition gets 5 a second, and is away for 60 s longer than `delivery_timeout`.
    check(text, &[], "producer.p.failed 300 2%");
    check(text, &["topic.t.limit=1G/s"], "producer.p.failed 300 2%");
}
