//! What the broker costs a group, against arithmetic.

use crate::help::{check, run, summary};

const TRICKLE: &str = r#"
    duration = "100s"
    topic.t = {}
    producer.p = { topic = "t", rate = "100/s", arrivals = "even" }
    group.g = { topic = "t", service = "1us" }
"#;
const BACKLOG: &str = r#"
    duration = "100s"
    topic.t = { backlog = "5M", backlog_age = "10h" }
    group.g = { topic = "t", service = "1us", max_partition_fetch_bytes = "100kB" }
"#;

#[test]
fn the_broker_holds_a_fetch_for_its_bytes_or_its_wait() {
    // Under a limit the members take turns, and under `max_backlog` the producer does too.
    let in_turns = ["group.g={ limit = '1G/s', idempotent = true }", "producer.p.max_backlog=1G"];
    for more in ["step=1s", "step=70ms", "group.g.client=librdkafka", in_turns[0], in_turns[1]] {
        // The first of 20 messages waits for 19 more.
        let sets = [more, "group.g.fetch_min_bytes=20kB"];
        check(TRICKLE, &sets, "group.g.latency.mean 0.095 1%; group.g.latency.max 0.19 1%");
        let sets = [more, "group.g={ fetch_min_bytes = '1MB', fetch_max_wait = '2s' }"];
        check(TRICKLE, &sets, "group.g.latency.mean 1 1%; group.g.episodes 0");
    }
}

#[test]
fn a_round_trip_adds_to_latency_and_caps_throughput() {
    check(TRICKLE, &["group.g.fetch_time=4ms"], "group.g.latency.mean 0.004 1%");
    // A message waits half a round trip for the next fetch to start, and then for that fetch to return.
    check(TRICKLE, &["group.g.fetch_time=303ms"], "group.g.latency.mean 0.4545 2%");
    for more in [
        "grain=1",
        "grain=auto",
        "grain=1000",
        "group.g.client=librdkafka",
        "group.g.client=rocketmq",
    ] {
        check(
            BACKLOG,
            &["group.g={ fetch_time = '100ms', max_poll_records = 100 }", more],
            "group.g.processed 100000 1%",
        );
    }
    // The next fetch is under way while the last one's messages are worked on.
    check(
        BACKLOG,
        &["group.g={ fetch_time = '90ms', service = '1ms' }"],
        "group.g.processed 100000 1%",
    );
}

#[test]
fn cold_reads_are_capped_for_each_member_and_a_quota_for_the_group() {
    let cold = "topic.t={ partitions = 4, cold_after = '1h', cold_read_rate = '1MB/s' }";
    check(BACKLOG, &[cold], "group.g.processed 100000 1%");
    check(BACKLOG, &[cold, "group.g.consumers=4"], "group.g.processed 400000 1%");
    for consumers in ["group.g.consumers=1", "group.g.consumers=4"] {
        // The group gets no more than the quota and its first burst, and refused fetches waste a little.
        let sets = ["topic.t.partitions=4", "group.g.quota=1MB/s", consumers];
        check(BACKLOG, &sets, "group.g.processed 85000..110000");
        assert_eq!(summary(&run(BACKLOG, &sets))["diagnosis"][0]["kind"], "quota");
    }
}

#[test]
fn a_blocking_commit_is_paid_for_each_poll_and_a_timed_one_never() {
    let costs = "group.g={ service = '1ms', commit_time = '100ms' }";
    check(BACKLOG, &[costs], "group.g.processed 50000 0.5%; group.g.utilisation 1 0.1%");
    check(BACKLOG, &[costs, "group.g.commit=5s"], "group.g.processed 100000 0.5%");
    let caveats = summary(&run(BACKLOG, &[costs, "group.g.commit=5s"]))["caveats"].to_string();
    assert!(caveats.contains("commit_time"), "{caveats}");
}

#[test]
fn a_fetch_stops_at_the_end_of_its_segment() {
    // Each segment of 150 takes a fetch of 100 and one of 50.
    let sets = ["group.g.fetch_time=100ms", "topic.t.segment_bytes=150kB"];
    check(BACKLOG, &sets, "group.g.processed 75000 0.5%");
    // 300 messages in segments of 2 take 150 fetches, however small they are.
    let small = "topic.t={ backlog = 300, segment_bytes = '2kB' }";
    for client in ["kafka", "librdkafka", "share"] {
        let group = format!(
            "group.g={{ fetch_time = '80ms', client = '{client}', max_partition_fetch_bytes = 'none' }}"
        );
        check(
            BACKLOG,
            &[small, &group],
            "group.g.latency.mean 18000..18010; group.g.drained_at 12 2%",
        );
    }
    check(BACKLOG, &[small, "group.g.batch_service=80ms"], "group.g.drained_at 12 2%");
}

#[test]
fn librdkafka_fetches_no_more_than_its_queue_holds_unless_it_is_told_to() {
    // A fetch of 1,024 messages fills the queue, and the fetching thread then rests for a second.
    let small =
        "group.g={ client = 'librdkafka', queued_max_messages_kbytes = 1000, service = '100us' }";
    let sets = ["topic.t.partitions=40", small];
    check(BACKLOG, &sets, "group.g.processed 102400 2%");
    check(BACKLOG, &[sets[0], small, "group.g.fetch_max_bytes=3MB"], "group.g.processed 300000 2%");
    // librdkafka never asks for less than `message.max.bytes`.
    let tiny = "group.g.queued_max_messages_kbytes=10";
    check(BACKLOG, &[sets[0], small, tiny], "group.g.processed 100000 2%");
}
