//! Traffic, keys, limits, outages, retention and broker memory, against arithmetic.

use crate::help::{Desk, check, run, value};

const BASE: &str = r#"
    duration = "100s"
    topic.t = { partitions = 4 }
    producer.p = { topic = "t", rate = "1000/s", arrivals = "even" }
    group.g = { topic = "t", consumers = 4, service = "1ms" }
"#;
const OUTAGE: &str = r#"event.down={ at = "10s", lasts = "70s", set.broker.up = false }"#;
const USERS: [&str; 2] =
    ["producer.p=none", r#"producer.p={ topic = "t", users = 50, request_time = "100ms" }"#];

#[test]
fn a_producer_sends_from_start_to_stop_times_its_scale() {
    check(
        BASE,
        &["producer.p={ start = '10s', stop = '30s', scale = 2.5 }"],
        "producer.p.accepted 50000",
    );
    check(BASE, &["producer.p.messages=1234"], "topic.t.written 1234");
    check(
        BASE,
        &["producer.p.messages=1234", "event.more={ at = '90s', set.producer.p.messages = '1M' }"],
        "topic.t.written 11234",
    );
    check(
        BASE,
        &["producer.p={ rate = '1G/s', messages = 1000 }", "duration=1d"],
        "topic.t.written 1000",
    );
    check(
        BASE,
        &["event.go.at=20s", "producer.p.start=event.go.at + 30s"],
        "topic.t.written 50000",
    );
    check(
        BASE,
        &["event.surge={ at = '10s', lasts = '10s', set.producer.p.rate = '3000/s' }"],
        "topic.t.written 120000",
    );
}

#[test]
fn poisson_counts_vary_as_much_as_their_mean() {
    let report =
        run(BASE, &["producer.p.arrivals=poisson", "duration=2000s", "producer.p.rate=100/s"]);
    let counts = report.series("topic.t.rate").unwrap();
    let variance = counts[1..].iter().map(|row| (row.1 - 100.0).powi(2)).sum::<f64>() / 2000.0;
    assert!((90.0..110.0).contains(&variance), "{variance}");
}

#[test]
fn users_follow_their_curve_and_stall_with_the_broker() {
    check(
        BASE,
        &[USERS[0], USERS[1], "producer.p.users=[['0s', 0], ['100s', 100]]"],
        "producer.p.accepted 50000 1%",
    );
    // Each of the 50 blocked sends fails after a minute, and the next 50 get through at the end.
    check(
        BASE,
        &[USERS[0], USERS[1], OUTAGE],
        "producer.p.failed 50; producer.p.accepted 15050 1%; broker.restarts 1",
    );
    check(
        BASE,
        &[USERS[0], USERS[1], "producer.p={ limit = '100/s', over_limit = 'wait' }"],
        "producer.p.offered 10150 0.2%",
    );
}

#[test]
fn an_outage_fails_what_waits_too_long() {
    check(
        BASE,
        &[OUTAGE],
        "producer.p.failed 10000 0.1%; producer.p.blocked_seconds 70 0.1%; topic.t.written 90000 0.1%",
    );
    check(BASE, &[OUTAGE, "producer.p.max_block=20s"], "producer.p.failed 50000 0.1%");
    // The buffer takes 33.6 s of traffic, and the rest block for less than a minute.
    check(
        BASE,
        &[OUTAGE, "producer.p.on_outage=buffer"],
        "producer.p.failed 0; producer.p.blocked_seconds 36.4 1%",
    );
    let roomy =
        "producer.p={ on_outage = 'buffer', buffer_memory = '1GB', delivery_timeout = '30s' }";
    check(BASE, &[OUTAGE, roomy], "producer.p.failed 40000 0.1%; producer.p.blocked_seconds 0");
}

#[test]
fn a_limit_rejects_or_delays() {
    check(
        BASE,
        &["producer.p.limit=400/s"],
        "producer.p.accepted 40400 0.01%; producer.p.rejected 59600 0.01%",
    );
    check(
        BASE,
        &["producer.p={ limit = '400/s', over_limit = 'wait', stop = '10s' }"],
        "producer.p.accepted 10000; producer.p.waiting.peak 5600 0.1%",
    );
}

#[test]
fn a_topics_limit_serves_the_higher_priority_first() {
    let sets =
        ["topic.t.limit=1200/s", "producer.q={ topic = 't', rate = '1000/s', priority = 1 }"];
    check(BASE, &sets, "producer.q.rejected 0; producer.p.accepted 20600 3%");
}

#[test]
fn max_backlog_holds_a_producer_to_the_slowest_group() {
    let sets = ["producer.p.max_backlog=200", "group.slow={ topic = 't', service = '10ms' }"];
    check(BASE, &sets, "group.slow.backlog.peak 199..200; producer.p.accepted 10200 0.1%");
}

#[test]
fn keys_decide_the_spread() {
    let share = |keys: &str, salt: &str| {
        let report = run(
            BASE,
            &[
                "group.g.paused=true",
                &format!("producer.p.keys={keys}"),
                &format!("producer.p.salt={salt}"),
            ],
        );
        let lag = |partition| {
            report.series(&format!("group.g.by_partition.t.{partition}.lag")).unwrap()[100].1
        };
        (0..4).map(lag).fold(0.0, f64::max) / 1e5
    };
    assert_eq!(share("round-robin", "1"), 0.25);
    assert_eq!(share("{ shares = { only = 1 } }", "1"), 1.0);
    assert!(share("{ shares = { only = 1 } }", "1000") < 0.29);
    // The first of 100 keys has 1 / 1.635 of the weight.
    assert!((0.61..0.9).contains(&share("{ zipf = 2, count = 100 }", "1")));
}

#[test]
fn keyless_messages_come_in_runs_of_one_batch() {
    // 17 messages in 17 ms go to one consumer, which takes 34 ms over them.
    let latency =
        |keys: &str| value(&run(BASE, &["group.g.service=2ms", keys]), "group.g.latency.mean");
    assert_eq!(latency("producer.p.keys=round-robin"), 0.002);
    assert!(latency("producer.p.keys=sticky") > 0.010);
}

#[test]
fn a_trace_sends_its_sum() {
    let scenario =
        BASE.replace(r#""1000/s""#, r#"{ trace = "traffic.csv", column = "b", per = "10s" }"#);
    let desk = Desk::with(&[
        ("in/s.toml", &scenario),
        ("in/traffic.csv", "time,a,b\n0,1,100\n10,1,250\n20,1,\n30,1,50\n40,1,7\n"),
    ]);
    assert_eq!(desk.json("run in/s.toml --json")["producer"]["p"]["accepted"], 407);
}

#[test]
fn retention_by_size_keeps_whole_segments() {
    let sets = [
        "producer.p.keys=round-robin",
        "group.g.paused=true",
        "topic.t={ retention_bytes = '5MB', segment_bytes = '2MB', retention_check = '60s' }",
    ];
    // At 90 s each partition holds 22,500, and keeps the segments from 16,000 on.
    check(
        BASE,
        &sets,
        "group.g.lost 64000; topic.t.bytes.end 36000000; group.g.first_loss_at 30; group.g.lag.end 100000",
    );
}

#[test]
fn an_overtaken_group_resets_or_stops() {
    // Four members that start together get their partitions 6 s later, at 46 s.
    let old = [
        "topic.t={ backlog = 40000, backlog_age = '2h', retention = '1h', segment_time = '10m' }",
        "group.g.consumers=0",
        "event.up={ at = '40s', set.group.g.consumers = 4 }",
    ];
    let with = |reset: &'static str| [&old[..], &[reset, "group.g.service=100us"]].concat();
    check(
        BASE,
        &with("group.g.auto_offset_reset=earliest"),
        "group.g.lost 20000 0.1%; group.g.lag.end 0..5",
    );
    check(BASE, &with("group.g.auto_offset_reset=latest"), "group.g.lost 86000 0.1%");
    check(
        BASE,
        &with("group.g.auto_offset_reset=none"),
        "group.g.processed 0; group.g.lost 20000 0.1%",
    );
}

#[test]
fn broker_memory_adds_its_terms() {
    check(
        BASE,
        &["broker={ memory_base = '1MB', memory_per_client = '1kB' }"],
        "broker.memory.end 1005000",
    );
    check(
        BASE,
        &["broker={ memory_per_write = '1kB', memory_release = '400kB/s' }"],
        "broker.memory.end 60000000",
    );
    // The broker is killed at 31 s, and again a second after the 20,000 blocked sends and 11,000 more.
    let sets = [
        "broker={ memory_per_write = '1kB', memory_limit = '30MB', restart_after = '20s' }",
        "duration=70s",
    ];
    check(BASE, &sets, "broker.oom_at 31; broker.restarts 1; producer.p.accepted 62000");
}
