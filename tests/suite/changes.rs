//! Settings that change mid-run take effect on work that is under way, against arithmetic.

use crate::help::check;

const BASE: &str = r#"
    duration = "100s"
    topic.t = { backlog = 10000 }
    group.g = { topic = "t", service = "1ms" }
"#;

fn at_10s(set: &str) -> String {
    format!("event.e={{ at = '10s', set.{set} }}")
}

#[test]
fn a_raised_limit_does_not_wait_for_turns_booked_under_the_old_one() {
    for key in ["limit", "limit_per_consumer"] {
        let (low, raise) =
            (format!("group.g.{key}=1/h"), at_10s(&format!("group.g.{key} = '100/s'")));
        check(BASE, &[&low, "group.g.queue.workers=4", &raise], "group.g.processed 9000 0.1%");
    }
}

#[test]
fn a_limit_that_is_out_of_reach_binds_once_the_work_is_quick_enough() {
    // The group does 100 messages a second for 10 s, and then keeps to the limit for 90 s.
    let slow = ["topic.t.backlog=10M", "group.g={ service = '10ms', limit = '50k/s' }"];
    check(BASE, &slow, "group.g.processed 10000");
    let quicker = at_10s("group.g.service = '1us'");
    check(BASE, &[slow[0], slow[1], &quicker], "group.g.processed 4501000 0.01%");
}

#[test]
fn a_shorter_commit_interval_does_not_wait_for_the_old_timer() {
    let event = at_10s("group.g.commit = '1s'");
    check(BASE, &["group.g.commit=1h", &event], "group.g.lag.end 0; group.g.lag.mean 1000..1100");
}

#[test]
fn what_was_committed_at_the_poll_stays_committed() {
    let event = at_10s("group.g.queue.commit_on = 'finish'");
    check(
        BASE,
        &["group.g={ service = '1s', queue.commit_on = 'poll' }", &event],
        "group.g.lag.end 0; group.g.processed 100",
    );
}

#[test]
fn a_breaker_whose_trials_are_changed_closes_again() {
    let breaker = "{ sliding_window_size = 1, wait_duration_in_open_state = '1s', permitted_number_of_calls_in_half_open_state = 8 }";
    let call = format!(
        "group.g={{ service = '0s', errors = {{ retries = 'forever', backoff = '1s' }}, call.d.breaker = {breaker} }}"
    );
    let outage = "event.down={ at = '0s', lasts = '4500ms', set.downstream.d.failures = '100%' }";
    let event = at_10s("group.g.call.d.breaker.permitted_number_of_calls_in_half_open_state = 20");
    let sets = ["downstream.d.service=1s", "topic.t.backlog=50", &call, outage, &event];
    check(BASE, &sets, "group.g.processed 50");
}

#[test]
fn an_added_partition_stays_stuck_under_none_through_a_rebalance() {
    let sets = [
        "topic.t.backlog=0",
        "producer.p={ topic = 't', rate = '10/s', arrivals = 'even', keys = 'round-robin', metadata_max_age = '10s' }",
        "group.g={ auto_offset_reset = 'none', metadata_max_age = '10s' }",
        &at_10s("topic.t.partitions = 2"),
        "event.scale={ at = '50s', set.group.g.consumers = 2 }",
    ];
    check(BASE, &sets, "group.g.backlog.end 450 1%");
}

#[test]
fn members_that_leave_together_share_one_rebalance() {
    let sets = [
        "topic.t={ partitions = 10, backlog = 0 }",
        "group.g={ consumers = 10, assignor = 'uniform' }",
        &at_10s("group.g.consumers = 2"),
    ];
    check(BASE, &sets, "group.g.rebalances 1");
}

/// Forty workers call a database that serves one call a second.
const QUEUED: [&str; 2] = [
    "downstream.db={ service = '1s', connections = 1 }",
    "group.g={ service = '0s', queue.workers = 40, call.db = {} }",
];

#[test]
fn a_waiting_call_gets_the_settings_in_force_when_it_is_served() {
    for (change, claims) in [
        ("connections = 40", "downstream.db.calls 3610"),
        // The call that began at 10 s keeps its length.
        ("service = '100ms'", "downstream.db.calls 901"),
        ("failures = '100%'", "downstream.db.failed 89; group.g.processed 11"),
    ] {
        let event = at_10s(&format!("downstream.db.{change}"));
        check(BASE, &[QUEUED[0], QUEUED[1], &event], claims);
    }
}

#[test]
fn a_crash_frees_its_places_in_the_queues_and_its_calls_in_flight_are_counted() {
    let crash = "event.e={ at = '10500ms', crash.group = 'g' }";
    check(BASE, &[QUEUED[0], QUEUED[1], crash, "group.g.startup=1h"], "downstream.db.calls 11");
    // The pod is back at once, and does not wait for the permits that its dead process had asked for.
    let back = "group.g={ static_membership = true, commit = 'record' }";
    check(BASE, &[QUEUED[0], QUEUED[1], crash, back], "group.g.processed 99");
    for key in ["limit", "limit_per_consumer"] {
        let limit = format!("group.g={{ {key} = '1/s', queue.workers = 40 }}");
        check(BASE, &[&limit, crash, back], "group.g.processed 100..101");
    }
}

#[test]
fn a_call_that_times_out_in_the_queue_never_reaches_the_downstream() {
    let impatient = "group.g.call.db={ timeout = '2500ms', optional = true }";
    check(BASE, &[QUEUED[0], QUEUED[1], impatient], "downstream.db.calls 100");
}
