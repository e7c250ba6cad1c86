//! Errors, retries, downstreams and breakers, against arithmetic.

use crate::help::check;

const BASE: &str = r#"
    duration = "100s"
    topic.t = { partitions = 4, backlog = "1M" }
    topic.dlq = {}
    downstream.db = { service = "9ms" }
    group.g = { topic = "t", consumers = 4, service = "1ms" }
"#;
const CALL: &str = "group.g.call.db={}";

#[test]
fn faults_cost_what_they_should() {
    check(
        BASE,
        &["group.g.errors={ slow = '10%', slow_service = '11ms' }"],
        "group.g.processed 200000 2%",
    );
    check(
        BASE,
        &["group.g.errors.transient=20%"],
        "group.g.processed 320000 1%; group.g.retries 80000 2%",
    );
    check(BASE, &["group.g.errors.poison=100%"], "group.g.skipped 40000");
    check(
        BASE,
        &["group.g.errors={ poison = '100%', retries = 3, backoff = ['6ms', '20ms'] }"],
        "group.g.skipped 8000",
    );
}

#[test]
fn a_requeued_message_lets_the_others_pass() {
    let errors = "group.g.errors={ poison = '1%', retries = 1, backoff = '60s', retry = 'requeue', dead_letter = 'dlq' }";
    check(
        BASE,
        &[errors],
        "group.g.processed 394400 0.3%; topic.dlq.written 1580 10%; group.g.age.peak 100",
    );
}

#[test]
fn one_bad_record_leaves_its_batch_alone() {
    let sets = [
        "topic.t.backlog=40000",
        "group.g={ batch_service = '50ms', errors = { poison = '1%', retries = 0, dead_letter = 'dlq' } }",
    ];
    check(BASE, &sets, "group.g.dead_lettered 400 15%; group.g.processed 39600 0.2%");
}

#[test]
fn free_retries_cannot_hang_a_run() {
    for retry in ["in-place", "requeue"] {
        let errors = format!(
            "group.g={{ service = '0s', errors = {{ poison = '100%', retries = 'forever', retry = '{retry}' }} }}"
        );
        check(BASE, &["topic.t.backlog=4", &errors], "group.g.retries 400000 0.1%");
    }
}

#[test]
fn a_downstream_slows_fails_and_batches() {
    check(BASE, &[CALL], "downstream.db.calls 40000");
    check(
        BASE,
        &[CALL, "group.g.call.db.enabled=false"],
        "downstream.db.calls 0; group.g.processed 400000",
    );
    check(
        BASE,
        &[CALL, "group.g.service=0s", "downstream.db.slowdown=100%"],
        "downstream.db.calls 11111 0.1%",
    );
    check(
        BASE,
        &[CALL, "downstream.db.failures=25%"],
        "downstream.db.failed 10000 3%; group.g.processed 30000 1%",
    );
    let batches = "group.g={ max_poll_records = 8, call.db.per = 'batch' }";
    check(
        BASE,
        &[batches, "downstream.db.service_per_row=1ms"],
        "downstream.db.calls 16000; group.g.processed 128000",
    );
}

#[test]
fn a_downstream_collapses_and_recovers() {
    let sets = [
        CALL,
        "group.g.call.db.optional=true",
        "downstream.db.collapse={ above = '300/s', after = '10s', down_for = '40s' }",
    ];
    check(
        BASE,
        &sets,
        "downstream.db.collapsed_at 10; downstream.db.calls 8000 0.2%; downstream.db.failed 32000 0.2%",
    );
}

#[test]
fn a_breaker_opens_waits_and_tries_again() {
    let broken = [
        "downstream.db.failures=100%",
        "group.g={ consumers = 1, call.db = { defer_to = 'dlq', breaker = {} } }",
    ];
    let with = |breaker: &str, claims: &str| {
        check(
            BASE,
            &[broken[0], broken[1], &format!("group.g.call.db.breaker={{ {breaker} }}")],
            claims,
        )
    };
    // 100 calls open the breaker after a second, and 10 more calls are tried a minute later.
    with(
        "",
        "downstream.db.calls 110; group.g.deferred 99010 0.01%; topic.dlq.written 99010 0.01%",
    );
    with(
        "wait_duration_in_open_state = '30s', permitted_number_of_calls_in_half_open_state = 2",
        "downstream.db.calls 106",
    );
    with("minimum_number_of_calls = 20", "downstream.db.calls 30");
    with("sliding_window_size = 5", "downstream.db.calls 15");
    let flaky = ["downstream.db.failures=20%", broken[1]];
    check(BASE, &flaky, "downstream.db.calls 10000");
    check(
        BASE,
        &[flaky[0], flaky[1], "group.g.call.db.breaker.failure_rate_threshold=5%"],
        "downstream.db.calls 100..400",
    );
    let slow = "group.g.call.db.breaker={ slow_call_duration_threshold = '10ms', slow_call_rate_threshold = '10%' }";
    check(
        BASE,
        &[broken[1], slow, "downstream.db.service={ exponential = '9ms' }"],
        "downstream.db.calls 100..400",
    );
}

#[test]
fn rocketmq_caps_its_cache_and_retries_by_levels() {
    let rocket = "group.g={ client = 'rocketmq', consumers = 1, service = '1s' }";
    check(BASE, &[rocket], "group.g.queue.peak 3950..4128; group.g.processed 2000");
    // The message has 17 deliveries of a second each, and 17,140 s of delays.
    let poison = [
        rocket,
        "topic.t.backlog=1",
        "group.g.errors={ poison = '100%', dead_letter = 'dlq' }",
        "duration=5h",
    ];
    check(BASE, &poison, "group.g.retries 16; topic.dlq.rate.peak_at 17157; group.g.lag.end 0");
}

#[test]
fn a_pipeline_keeps_keys_and_producers() {
    let text = r#"
        duration = "100s"
        topic = { raw.partitions = 2, clean.partitions = 6 }
        producer.p = { topic = "raw", rate = "100/s", arrivals = "even", keys = { shares = { tenant-0 = 1 } } }
        group.first = { topic = "raw", service = "2ms", output = "clean", limit = "1000/s" }
        group.second = { topic = "clean", service = "1ms", consumers = 6, limit = "1000/s" }
    "#;
    check(
        text,
        &[],
        "group.second.end_to_end.max 0.003; group.second.by_producer.p.latency.max 0.001",
    );
    let report = crate::help::run(text, &["group.second.paused=true"]);
    assert_eq!(report.series("group.second.by_partition.clean.4.lag").unwrap()[100].1, 10_000.0);
}

#[test]
fn each_message_of_a_requeued_batch_keeps_its_own_count() {
    let sets = [
        "topic.t={ partitions = 1, backlog = 0 }",
        "producer.p={ topic = 't', rate = '100/s', arrivals = 'even', stop = '90s' }",
        "downstream.db={ service = '50ms', failures = '100%' }",
        "group.g={ service = '0s', call.db.per = 'batch', max_poll_records = 100000 }",
        "group.g.errors={ retry = 'requeue', retries = 2, backoff = '1s', dead_letter = 'dlq' }",
    ];
    // Two backoffs of a second hold about 200 messages, though fresh ones join every batch.
    check(BASE, &sets, "group.g.dead_lettered 9000; group.g.backlog.peak 200..240");
}
