//! The poll loop, service times, batches, pools and grain, against arithmetic.

use crate::help::{Desk, check, run, value};

const BASE: &str = r#"
    duration = "100s"
    topic.t = { partitions = 2, backlog = "1M" }
    group.g = { topic = "t", service = "10ms" }
"#;

#[test]
fn every_distribution_has_its_mean() {
    for service in [
        "{ exponential = '1ms' }",
        "{ uniform = ['500us', '1500us'] }",
        "{ normal = '1ms', sd = '200us' }",
        "{ pareto = '750us', shape = 4 }",
        "{ p50 = '956.4us', p99 = '1.9191ms' }",
        "{ mix = [{ weight = 9, time = '500us' }, { weight = 1, time = { exponential = '5500us' } }] }",
    ] {
        for grain in ["grain=1", "grain=100"] {
            check(
                BASE,
                &[&format!("group.g.service={service}"), grain],
                "group.g.processed 100000 2%",
            );
        }
    }
    let scenario = BASE.replace(r#""10ms""#, r#"{ samples = "times.csv", unit = "ms" }"#);
    let summary = Desk::with(&[("s.toml", &scenario), ("times.csv", "took\n1\n1\n4\n")])
        .json("run s.toml --json");
    assert!((49_000..51_000).contains(&summary["group"]["g"]["processed"].as_u64().unwrap()));
}

#[test]
fn a_member_drains_one_partitions_chunk_before_the_next() {
    let done = |sets: &[&str]| {
        let report = run(BASE, &[&["group.g.commit=record"], sets].concat());
        [0, 1].map(|partition| {
            500_000.0
                - report.series(&format!("group.g.by_partition.t.{partition}.lag")).unwrap()[12].1
        })
    };
    assert_eq!(done(&[]), [1048.0, 152.0]);
    assert_eq!(done(&["group.g.max_partition_fetch_bytes=500kB"]), [700.0, 500.0]);
    assert_eq!(done(&["group.g.fetch_max_bytes=400kB"]), [800.0, 400.0]);
    assert_eq!(done(&["topic.t.message_size=100B"]), [1200.0, 0.0]);
}

#[test]
fn lag_trails_the_backlog_by_the_commit_mode() {
    for (commit, lag) in [("record", "999280"), ("batch", "999500"), ("20s", "1000000")] {
        check(
            BASE,
            &["duration=7.2s", &format!("group.g.commit={commit}")],
            &format!("group.g.backlog.end 999280; group.g.lag.end {lag}"),
        );
    }
}

#[test]
fn polls_and_limits_cost_time() {
    check(
        BASE,
        &["group.g={ max_poll_records = 8, poll_time = '20ms' }"],
        "group.g.processed 8000 0.1%",
    );
    check(BASE, &["group.g={ consumers = 2, limit = '30/s' }"], "group.g.processed 3000 0.1%");
    check(
        BASE,
        &["group.g={ consumers = 2, limit_per_consumer = '30/s' }"],
        "group.g.processed 6000 0.1%",
    );
    check(
        BASE,
        &["group.g={ concurrency = 2, limit_per_consumer = '30/s' }"],
        "group.g.processed 3000 0.1%",
    );
}

#[test]
fn linger_waits_for_a_full_batch_or_its_time() {
    let sets = [
        "topic.t.backlog=0",
        "producer.p={ topic = 't', rate = '100/s', arrivals = 'even' }",
        "group.g={ service = '0s', batch_service = '1ms', linger = '995ms' }",
    ];
    check(BASE, &sets, "group.g.latency.mean 0.501 0.1%");
    check(
        BASE,
        &[&sets[..], &["group.g.max_poll_records=11"]].concat(),
        "group.g.latency.mean 0.051 0.1%",
    );
}

#[test]
fn a_group_reads_several_topics_and_groups_do_not_disturb_each_other() {
    let sets = ["topic.u.backlog=300", "topic.t.backlog=200", "group.g.topic=['t', 'u']"];
    check(BASE, &sets, "group.g.processed 500; group.g.drained_at 5");
    let random = [
        "group.g.service={ exponential = '10ms' }",
        "group.first={ topic = 't', service = { exponential = '1ms' } }",
    ];
    assert_eq!(
        value(&run(BASE, &random[..1]), "group.g.latency.mean"),
        value(&run(BASE, &random), "group.g.latency.mean")
    );
}

#[test]
fn a_full_queue_blocks_pauses_or_is_never_filled() {
    let pool = [
        "group.g={ service = '1s', max_poll_interval = '30s', queue = { workers = 2, capacity = 100 } }",
        "duration=60s",
    ];
    check(BASE, &pool, "group.g.evictions 1; group.g.queue.peak 100; group.g.processed 120");
    check(
        BASE,
        &[pool[0], pool[1], "group.g.queue.demand=true"],
        "group.g.evictions 0; group.g.queue.peak 100; group.g.pauses 0",
    );
    // The queue swings between 58 and about 9 messages, every 25 s.
    let marks =
        "group.g={ max_poll_records = 10, queue = { pause_above = 50, resume_below = 10 } }";
    check(BASE, &[pool[0], pool[1], marks], "group.g.evictions 0; group.g.pauses 3");
}

#[test]
fn a_deep_backlog_keeps_its_times_and_its_producers() {
    // Message n arrives at n / 20,000 s and finishes at n / 5,000 s, long after the log has dropped its exact time.
    let text = r#"
        duration = "1000s"
        topic.t = {}
        producer.a = { topic = "t", rate = "19000/s", stop = "200s" }
        producer.b = { topic = "t", rate = "1000/s", stop = "100s" }
        producer.c = { topic = "t", rate = "1000/s", start = "100s", stop = "200s" }
        group.g = { topic = "t", service = "200us" }
    "#;
    check(
        text,
        &[],
        "group.g.latency.mean 300 0.3%; group.g.by_producer.b.latency.mean 150 1%; group.g.by_producer.c.latency.mean 450 1%",
    );
}

#[test]
fn grain_keeps_peak_drain_and_loss() {
    let text = r#"
        duration = "3h"
        topic.t = { partitions = 6, retention = "20m", segment_time = "2m", retention_check = "10s" }
        producer.p = { topic = "t", rate = [["1h", "2000/s"], ["1h", "600/s"]] }
        group.g = { topic = "t", consumers = 3, service = { p50 = "2ms", p99 = "9ms" }, auto_offset_reset = "earliest" }
    "#;
    let (exact, coarse) = (run(text, &[]), run(text, &["grain=1000"]));
    for path in ["group.g.lag.peak", "group.g.drained_at", "group.g.lost"] {
        assert!((value(&coarse, path) / value(&exact, path) - 1.0).abs() < 0.02, "{path}");
    }
    assert!(coarse.to_json().contains("bundles of up to 1,000"));
}

#[test]
fn a_hot_key_stays_hot_down_a_pipeline_at_any_grain() {
    let text = r#"
        duration = "100s"
        topic.t.partitions = 4
        topic.u.partitions = 7
        producer.p = { topic = "t", rate = "4000/s", keys.shares = { hot = 1 } }
        group.g = { topic = "t", consumers = 4, service = "10us", output = "u" }
        group.h = { topic = "u", consumers = 7, service = "1ms" }
    "#;
    for grain in ["grain=1", "grain=100"] {
        check(text, &[grain], "group.h.backlog.end 300000 1%");
    }
}
