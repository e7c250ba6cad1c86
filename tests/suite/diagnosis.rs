//! Each diagnosis on the scenario built for it.

use lagsim::{Report, Scenario};

use crate::help::{run, summary};

const BASE: &str = r#"
    duration = "10m"
    topic.t = { partitions = 4, retention = "1h" }
    producer.p = { topic = "t", rate = "300/s" }
    group.g = { topic = "t", consumers = 4, service = { exponential = "10ms" } }
"#;

fn findings(report: &Report) -> Vec<String> {
    let brief = |finding: &serde_json::Value| {
        format!(
            "{} {}",
            finding["kind"].as_str().unwrap(),
            finding["setting"].as_str().unwrap_or("-")
        )
    };
    summary(report)["diagnosis"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn healthy_runs_raise_nothing() {
    for set in [
        "seed=1",
        "seed=2",
        "step=100ms",
        "step=1m",
        "group.g.commit=5s",
        "group.g.consumers=9",
        "producer.p.rate=0/s",
        "group.g={ service = '1ms', batch_service = '50ms', linger = '3s' }",
    ] {
        assert_eq!(findings(&run(BASE, &[set])), ["healthy -"], "{set}");
    }
}

#[test]
fn each_trouble_is_named_with_its_setting() {
    for (sets, expected) in [
        (&["topic.t.backlog=20k"][..], "burst group.g.service"),
        (&["topic.t.backlog=200k"], "still-draining group.g.service"),
        (&["group.g.consumers=2"], "structural-imbalance group.g.consumers"),
        (&["group.g.consumers=6", "producer.p.rate=500/s"], "partition-cap topic.t.partitions"),
        (&["producer.p.keys={ weights = [7, 1, 1, 1] }"], "hot-partition producer.p.keys"),
        (
            &[
                "group.g.errors={ poison = '0.1%', retries = 'forever', backoff = '1s' }",
                "group.g.max_poll_interval=1h",
            ],
            "poison-message group.g.errors.retries",
        ),
        (
            &["group.g.errors={ poison = '0.1%', retries = 'forever', backoff = '1s' }"],
            "poison-message group.g.errors.retries",
        ),
        (&["group.g.errors={ poison = '0.1%', retries = 0 }"], "loss group.g.errors.dead_letter"),
        (
            &["downstream.db={ service = '10ms', connections = 1 }", "group.g.call.db={}"],
            "downstream downstream.db.connections",
        ),
        (
            &[
                "group.g.errors={ poison = '0.01%', retries = 'forever', retry = 'requeue', backoff = '5s' }",
            ],
            "poison-message group.g.errors.retries",
        ),
        (
            &["downstream.db.service=1s", "group.g.call.db={ timeout = '1ms', optional = true }"],
            "failing group.g.call.db.timeout",
        ),
        (&["event.e={ at = '1m', crash.group = 'g' }"], "burst group.g.session_timeout"),
        (
            &["group.g.consumers=1", "producer.p.keys={ weights = [7, 1, 1, 1] }"],
            "structural-imbalance group.g.consumers",
        ),
        (&["group.g.consumers=2", "step=10m"], "structural-imbalance group.g.consumers"),
        (&["group.g.paused=true"], "stopped group.g.paused"),
        (
            &["topic.t.backlog=20k", "event.off={ at = '9m', set.group.g.consumers = 0 }"],
            "stopped group.g.consumers",
        ),
        (&["group.g.start=1h"], "loss group.g.start_from"),
        (&["group.g={ service = '14ms', limit = '270/s' }"], "structural-imbalance group.g.limit"),
        (&["group.g={ consumers = 2, limit = '400/s' }"], "structural-imbalance group.g.consumers"),
        (&["group.g.limit_per_consumer=20/s"], "structural-imbalance group.g.limit_per_consumer"),
        (
            &["group.g={ consumers = 2, autoscale.max = 2 }"],
            "structural-imbalance group.g.autoscale.max",
        ),
        (&["group.g.batch_service=4m"], "structural-imbalance group.g.max_poll_records"),
        (
            &["group.g.errors={ transient = '100%', retries = 'forever' }"],
            "failing group.g.errors.retries",
        ),
        (&["producer.p.limit=100/s"], "refused producer.p.over_limit"),
    ] {
        assert_eq!(findings(&run(BASE, sets)), [expected]);
    }
}

#[test]
fn the_shipped_incidents_get_their_diagnosis() {
    for (name, expected) in [
        ("conveyor", "structural-imbalance group.packer.consumers"),
        ("burst-67k", "burst group.writer.consumers"),
        ("hot-partition", "hot-partition producer.terminals.salt"),
        ("rebalance-storm", "rebalance-storm group.mailer.max_poll_records"),
        ("replay-stampede", "downstream group.replay.limit"),
        ("autoscale", "flapping group.workers.autoscale.min"),
        ("stuck-pod", "slow-pod group.billing.pod.hung.speed"),
        ("drop-block-store", "broker-memory broker.shed_above"),
    ] {
        assert_eq!(findings(&Scenario::open(name).unwrap().simulate().unwrap())[0], expected);
    }
}

#[test]
fn the_threads_time_is_measured() {
    let even = ["group.g.service=10ms", "topic.t.backlog=500k"];
    for (sets, time) in [
        (
            &["downstream.db.service=30ms", "group.g.call.db={}"][..],
            "75% calling db, 25% processing messages",
        ),
        // Each of four threads has the one connection for a quarter of its time.
        (
            &[
                "downstream.db={ service = '20ms', connections = 1 }",
                "group.g={ service = '8ms', call.db = {} }",
            ],
            "65% waiting for a connection to db, 25% calling db, 10% processing messages",
        ),
        (
            &["group.g.limit=100/s"],
            "75% waiting at the group's rate limit, 25% processing messages",
        ),
        (
            &["group.g.limit_per_consumer=20/s"],
            "80% waiting at their pods' rate limit, 20% processing messages",
        ),
        (
            &["group.g={ commit = 'record', commit_time = '30ms' }"],
            "75% committing, 25% processing messages",
        ),
        (
            &["group.g={ max_poll_records = 10, poll_time = '400ms' }"],
            "80% polling, 20% processing messages",
        ),
        (
            &["group.g={ max_poll_records = 10, batch_service = '25ms' }"],
            "80% processing messages, 20% ending batches",
        ),
        (&["group.g.consumers=8"], "50% processing messages, 50% idle"),
    ] {
        let evidence = summary(&run(BASE, &[&even[..], sets].concat()))["diagnosis"][0]["evidence"]
            .to_string();
        let time = time.replacen('%', "% of their time", 1);
        assert!(evidence.contains(&format!("threads spend {time}.")), "{evidence}");
    }
}

#[test]
fn a_cause_is_named() {
    let event = |body: &str| format!("event.boom={{ at = '2m', {body} }}");
    for (sets, words) in [
        (&["producer.p.keys={ shares = { whale = 9, a = 1 } }"][..], "`whale` is 90%"),
        (
            &[&event("lasts = '1m', set.broker.up = false"), "producer.p.on_outage=buffer"],
            "as the event `boom` fires, at 2 min",
        ),
        (
            &["topic.t.backlog=9k", "group.g={ service = '1s', max_poll_interval = '100s' }"],
            "a poll of 500 messages still has 40",
        ),
        (
            &[
                "group.g={ errors = { slow = '0.01%', slow_service = '2m' }, max_poll_interval = '1m' }",
            ],
            "one message takes longer",
        ),
        // Pod b takes minutes over one message, and the rest wait for it.
        (
            &[
                "producer.p.rate=40/s",
                "group.g={ pod = { a = {}, b = {} }, consumers = 3 }",
                "event.hang={ at = '119s', lasts = '1s', set.group.g.pod.b.speed = '0.01%' }",
                &event("set.group.g.consumers = 4"),
            ],
            "pod b is the last to rejoin",
        ),
        (
            &[
                "producer.p.rate=[['3m', '20/s'], ['3m', '300/s']]",
                "group.g={ consumers = 1, startup = '1m', autoscale = { min = 1, lag_threshold = 100, scale_down_select_policy = 'disabled' } }",
            ],
            "before its autoscaler acts",
        ),
    ] {
        let diagnosis = summary(&run(BASE, sets))["diagnosis"].to_string();
        assert!(diagnosis.contains(words), "{words}: {diagnosis}");
    }
}

/// Segments are short here, so the first loss of a longer run comes soon after the forecast.
#[test]
fn an_imbalance_says_when_retention_bites() {
    let slow = [
        "group.g={ consumers = 2, service = '10ms' }",
        "producer.p={ arrivals = 'even', keys = 'round-robin' }",
        "topic.t={ retention = '20m', segment_time = '10s', retention_check = '10s' }",
    ];
    let forecast = |more: &[&str]| {
        let evidence =
            summary(&run(BASE, &[&slow, more].concat()))["diagnosis"][0]["evidence"].to_string();
        let (_, rest) = evidence.split_once("unread messages at ").expect(&evidence);
        let (number, unit) = rest.split_once(' ').unwrap();
        number.parse::<f64>().unwrap() * if unit.starts_with('h') { 3_600.0 } else { 60.0 }
    };
    // A third of each second goes unworked, so the oldest message is 20 minutes old after an hour.
    assert!((forecast(&[]) / 3_600.0 - 1.0).abs() < 0.02, "{}", forecast(&[]));
    let others: [&[&str]; 6] = [
        &["group.g.stuck_on=['t/0']", "producer.p.rate=100/s"],
        &["topic.t={ backlog = '150k', backlog_age = '1m' }"],
        &["topic.t={ backlog = '40k', backlog_age = '15m' }"],
        &["producer.p.keys={ weights = [5, 1, 1, 1] }"],
        &["group.g.pod.stuck={ speed = '0%' }", "producer.p.rate=100/s"],
        &["topic.t.retention_bytes=40MB"],
    ];
    for more in others {
        let longer = run(BASE, &[&slow, more, &["duration=2h"]].concat());
        let lost_at = longer.value("group.g.first_loss_at").unwrap().unwrap();
        let told = forecast(more);
        assert!(
            (0.9 * lost_at..=lost_at).contains(&told),
            "{more:?}: {told}, for a loss at {lost_at}"
        );
    }
}

#[test]
fn partitions_that_are_noticed_late_are_no_lack_of_capacity() {
    let sets = [
        "group.g.service=1ms",
        "producer.p.metadata_max_age=10s",
        "event.e={ at = '4m', set.topic.t.partitions = 8 }",
    ];
    assert_eq!(
        findings(&run(BASE, &sets)),
        ["burst group.g.metadata_max_age", "loss group.g.auto_offset_reset"]
    );
}

#[test]
fn the_verdict_owns_up_to_a_coarse_step_and_to_sends_that_wait() {
    assert!(run(BASE, &["step=1h"]).to_json().contains("Shorten `step`"));
    let limited = run(BASE, &["producer.p={ limit = '100/s', over_limit = 'wait' }"]);
    assert!(limited.to_json().contains("sends still held back"));
}

#[test]
fn partitions_that_divide_unevenly_are_named() {
    // Five members could do 500 a second, but those with three of the twelve partitions get 120 each.
    let text = |pods: u32| {
        let scenario = format!(
            "duration = '10m'\ntopic.t.partitions = 12\nproducer.p = {{ topic = 't', rate = '480/s' }}\n\
             group.g = {{ topic = 't', consumers = {pods}, service = '10ms' }}"
        );
        run(&scenario, &[]).to_json()
    };
    assert!(text(5).contains("12 partitions do not divide evenly among 5 members"), "{}", text(5));
    assert!(!text(4).contains("divide evenly"));
}

#[test]
fn a_group_that_never_starts_is_not_said_to_keep_up() {
    let text = "duration = '1m'\ntopic.t = {}\nproducer.p = { topic = 't', rate = '5/s' }\n\
        group.g = { topic = 't', service = '1ms' }\ngroup.h = { topic = 't', service = '1ms' }";
    assert!(run(text, &[]).to_json().contains("Every group keeps up"));
    let late = run(text, &["group.h.start=2m"]).to_json();
    assert!(late.contains("Every group that starts keeps up"), "{late}");
}

#[test]
fn a_few_random_keys_make_no_hot_partition() {
    let slow = [
        "duration=5m",
        "topic.t.partitions=3",
        "producer.p.rate=3.3/min",
        "group.g={ consumers = 3, service = '1m' }",
    ];
    for seed in 1..=10 {
        let found = findings(&run(BASE, &[&slow[..], &[&format!("seed={seed}")]].concat()));
        assert!(found[0].starts_with("structural-imbalance"), "seed {seed}: {found:?}");
    }
}

#[test]
fn a_backlog_that_drains_too_slowly_is_warned_of_retention() {
    // Each second the group reads 10 of the 20 messages that were written in a second, so their age gains half a second.
    let sets = [
        "topic.t={ partitions = 1, backlog = 60000, backlog_age = '50m' }",
        "producer.p.rate=8/s",
        "group.g={ consumers = 1, service = '100ms' }",
    ];
    let finding = &summary(&run(BASE, &sets))["diagnosis"][0];
    assert_eq!(finding["kind"], "still-draining");
    assert!(finding["evidence"].to_string().contains("unread messages at 20 min"), "{finding}");
}

#[test]
fn a_group_that_keeps_up_by_dead_letters_is_not_healthy() {
    let with = |share: &str| {
        let errors =
            format!("group.g.errors={{ poison = '{share}', retries = 0, dead_letter = 'dead' }}");
        findings(&run(BASE, &["topic.dead={}", &errors]))
    };
    assert_eq!(with("90%"), ["failing group.g.errors.retries"]);
    assert!(with("0.1%")[0].starts_with("healthy"));
}

#[test]
fn workers_that_wait_for_connections_are_bound_by_the_downstream_though_others_are_free() {
    let sets = [
        "producer.p.rate=30/s",
        "downstream.db={ connections = 4, service = '200ms' }",
        "group.g={ call.db = {}, queue.workers = 2000 }",
    ];
    assert_eq!(findings(&run(BASE, &sets)), ["downstream downstream.db.connections"]);
}

#[test]
fn an_overloaded_group_is_told_of_a_loss_unless_retention_caused_it() {
    let overloaded = "structural-imbalance group.g.consumers";
    let reset = "event.e={ at = '2m', reset = { group = 'g', to = 'latest' } }";
    assert_eq!(
        findings(&run(BASE, &["group.g.consumers=2", reset])),
        [overloaded, "loss event.e.reset"]
    );
    let deleted = run(
        BASE,
        &[
            "group.g={ consumers = 2, auto_offset_reset = 'earliest' }",
            "topic.t={ retention = '1m', segment_time = '10s', retention_check = '10s' }",
        ],
    );
    assert!(deleted.value("group.g.lost").unwrap().unwrap() > 0.0);
    assert_eq!(findings(&deleted), [overloaded]);
}

#[test]
fn one_stuck_partition_among_hundreds_is_a_growing_backlog() {
    let sets = [
        "topic.t.partitions=240",
        "producer.p.rate=2400/s",
        "group.g={ consumers = 30, service = '2ms', stuck_on = ['t/7'] }",
    ];
    let summary = summary(&run(BASE, &sets));
    assert!(summary["verdict"].to_string().contains("still growing"), "{}", summary["verdict"]);
}

#[test]
fn many_short_rebalances_in_a_long_run_are_not_one_long_wait() {
    // A pod joins every 40 s, and a row of this run's gauges spans over a minute.
    let mut sets = vec![
        "duration=9d".to_owned(),
        "step=2s".to_owned(),
        "topic.t={ partitions = 64, backlog = '40k', retention = '30d' }".to_owned(),
        "producer.p.rate=0/s".to_owned(),
        "group.g={ consumers = 1, service = '1s', max_poll_records = 10 }".to_owned(),
    ];
    sets.extend((2..40).map(|pods| {
        format!("event.e{pods}={{ at = '{}s', set.group.g.consumers = {pods} }}", 40 * pods)
    }));
    let report = run(BASE, &sets.iter().map(String::as_str).collect::<Vec<_>>());
    let diagnosis = summary(&report)["diagnosis"].to_string();
    assert!(!diagnosis.contains("wait for a rebalance"), "{diagnosis}");
}
