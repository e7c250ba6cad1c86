//! librdkafka and share groups, against their documented rules.

use crate::help::{check, refusal};

const LIBRDKAFKA: &str = r#"
    duration = "100s"
    topic.t = { backlog = "1M" }
    group.g = { topic = "t", service = "10ms", client = "librdkafka" }
"#;

#[test]
fn librdkafka_commits_in_the_background_what_it_has_handed_over() {
    let slow = ["duration=59s", "group.g.service=40s"];
    check(LIBRDKAFKA, &slow, "group.g.processed 1; group.g.lag.end 999998");
    let later = "group.g.enable_auto_offset_store=false";
    check(LIBRDKAFKA, &[slow[0], slow[1], later], "group.g.lag.end 999999");
    let crash = "event.e={ at = '12s', crash.group = 'g' }";
    check(LIBRDKAFKA, &[slow[1], crash], "group.g.lost 1");
    check(LIBRDKAFKA, &[slow[1], crash, later], "group.g.lost 0");
    // Two seconds' work since the commit at 10 s is done again.
    check(LIBRDKAFKA, &[crash], "group.g.duplicates 199..200; group.g.lost 0");
}

#[test]
fn a_small_prefetch_queue_starves_a_quick_consumer_for_each_back_off() {
    // One fetch of 1,048 fills the queue, and the next is sent after the back-off.
    let quick = "group.g={ service = '10us', queued_min_messages = 1000 }";
    check(LIBRDKAFKA, &[quick], "group.g.processed 104800 1%");
    check(LIBRDKAFKA, &[quick, "group.g.fetch_queue_backoff=200ms"], "group.g.processed 524000 1%");
    let by_size = "group.g={ service = '10us', queued_max_messages_kbytes = 2000 }";
    check(LIBRDKAFKA, &[by_size], "group.g.processed 209600 1%");
}

#[test]
fn prefetched_messages_outlive_their_deletion_unless_a_pause_drops_them() {
    let sets =
        ["topic.t={ backlog = 9000, retention = '10s' }", "group.g.auto_offset_reset=earliest"];
    check(LIBRDKAFKA, &sets, "group.g.processed 9000; group.g.lost 0");
    let pause = "event.e={ at = '40s', lasts = '1s', set.group.g.paused = true }";
    check(LIBRDKAFKA, &[sets[0], sets[1], pause], "group.g.lost 4999..5000");
}

#[test]
fn a_rebalance_waits_for_one_message_and_not_for_a_poll_of_500() {
    let sets = [
        "topic.t.partitions=2",
        "group.g.service=100ms",
        "event.e={ at = '10s', set.group.g.consumers = 2 }",
    ];
    // The second pod starts at the heartbeat of 12 s, or in Java at the poll of 50 s.
    check(LIBRDKAFKA, &sets, "group.g.processed 1880 0.2%");
    check(
        LIBRDKAFKA,
        &[&sets[..], &["group.g.client=kafka"]].concat(),
        "group.g.processed 1500 0.2%",
    );
}

const SHARE: &str = r#"
    duration = "100s"
    topic.t = { backlog = "1M" }
    group.g = { topic = "t", consumers = 4, service = "10ms", max_poll_records = 50, client = "share" }
"#;

#[test]
fn members_share_partitions_only_when_there_are_more_of_them() {
    check(SHARE, &[], "group.g.processed 40000; group.g.idle.peak 0; group.g.duplicates 0");
    // With four partitions each has one member, so the backlog of one gets no help.
    check(
        SHARE,
        &["topic.t={ partitions = 4, backlog = ['1M', 0, 0, 0] }"],
        "group.g.processed 10000",
    );
    let scale = "event.e={ at = '50s', set.group.g.consumers = 8 }";
    check(SHARE, &[scale], "group.g.processed 60000 0.1%");
    check(SHARE, &["group.g.fetch_time=500ms"], "group.g.processed 20000 1%");
    check(
        SHARE,
        &["group.g={ fetch_time = '100ms', fetch_max_bytes = '10kB' }"],
        "group.g.processed 20000 1%",
    );
}

#[test]
fn one_slow_poll_stalls_a_partition_a_window_later_and_lag_leaves_out_what_is_done() {
    let sets = ["duration=20s", "group.g.pod.a.speed=2%", "group.g.consumers=9"];
    // Pod `a` holds the first 50 records for 25 s. The other pods finish the rest of the lock window.
    check(SHARE, &sets, "group.g.processed 1990; group.g.lag.end 998050");
    let narrow = [&sets[..], &["group.g.partition_max_record_locks=500"]].concat();
    check(SHARE, &narrow, "group.g.processed 490; group.g.lag.end 999550");
}

#[test]
fn a_lapsed_lock_is_delivered_again_until_the_limit() {
    // Each poll of the one record takes 40 s, and its lock lapses after 30.
    let sets = ["duration=10m", "topic.t.backlog=1", "group.g.service=40s"];
    check(SHARE, &sets, "group.g.processed 1; group.g.duplicates 4; group.g.lag.end 0");
    check(
        SHARE,
        &[&sets[..], &["group.g.delivery_count_limit=3"]].concat(),
        "group.g.duplicates 2",
    );
    check(
        SHARE,
        &[&sets[..], &["group.g.record_lock_duration=60s"]].concat(),
        "group.g.duplicates 0",
    );
}

#[test]
fn a_released_record_is_archived_at_the_limit() {
    let sets = ["topic.t.backlog=100", "group.g.errors={ poison = '100%', retry = 'requeue' }"];
    // Each record gets five attempts of 10 ms, and four threads work for 100 s.
    check(SHARE, &sets, "group.g.skipped 100; group.g.lag.end 0; group.g.utilisation 0.0125 0.1%");
}

#[test]
fn a_crash_releases_a_members_records_at_once() {
    let sets = [
        "topic.t.backlog=200",
        "group.g.startup=1h",
        "event.e={ at = '205ms', crash.group = 'g' }",
    ];
    check(SHARE, &sets, "group.g.duplicates 20; group.g.processed 200; group.g.latency.max 1 1%");
}

#[test]
fn a_setting_that_a_client_lacks_is_refused_with_the_reason() {
    for (text, more, words) in [
        (SHARE, "commit = '5s'", "commits nothing"),
        (SHARE, "assignor = 'range'", "the broker assigns"),
        (SHARE, "queue.workers = 2", "before it polls again"),
        (SHARE, "queued_min_messages = 5", "belongs to `client = \"librdkafka\"`"),
        (LIBRDKAFKA, "delivery_count_limit = 3", "belongs to `client = \"share\"`"),
        (LIBRDKAFKA, "assignor = 'sticky'", "no eager `sticky`"),
    ] {
        let message = refusal(&text.replace("client =", &format!("{more}, client =")));
        assert!(message.contains(words), "{message}");
    }
}
