//! Workers that keep order, and stages that write more or fewer messages than they read.

use crate::help::{check, refusal, run, summary, value};

const WORKERS: &str = r#"
    duration = "100s"
    topic.t.partitions = 1
    producer.p = { topic = "t", rate = "1000/s", arrivals = "even" }
    group.g = { topic = "t", service = "10ms", queue = { workers = 32, order = "key" } }
"#;
const HOT: &str = "producer.p.keys={ shares = { hot = 94, a = 2, b = 2, c = 2 } }";

#[test]
fn random_keys_never_collide_and_messages_without_keys_always_do() {
    check(WORKERS, &[], "group.g.latency.max 0.01 1%");
    check(WORKERS, &["producer.p.keys=round-robin"], "group.g.processed 10000 0.1%");
    check(
        WORKERS,
        &["group.g.queue.order=partition", "topic.t.partitions=3"],
        "group.g.processed 30000 0.1%",
    );
}

#[test]
fn a_hot_key_holds_up_the_others_only_once_it_fills_the_queue() {
    // The workers do 100 messages a second of the hot key, and all 60 of the other keys.
    check(WORKERS, &[HOT], "group.g.processed 16000 2%");
    assert_eq!(summary(&run(WORKERS, &[HOT]))["diagnosis"][0]["kind"], "order");
    check(WORKERS, &[HOT, "group.g.queue.capacity=50"], "group.g.processed 10638 1%");
    check(WORKERS, &[HOT, "producer.p.salt=16"], "group.g.processed 100000 0.1%");
}

#[test]
fn a_backlog_has_its_producers_keys() {
    let sets = [HOT, "topic.t.backlog=5000", "producer.p.stop=1ms"];
    check(WORKERS, &sets, "group.g.latency.max 47 2%");
    check(WORKERS, &sets[1..], "group.g.latency.max 1.57 1%");
}

#[test]
fn neither_salt_nor_other_keys_reach_a_backlog_that_is_already_written() {
    // 4,700 of the 5,000 messages have the hot key, and go one at a time.
    let hot = WORKERS.replace("arrivals = \"even\"", "keys.shares = { hot = 94, a = 6 }");
    let written = ["topic.t.backlog=5000", "producer.p.stop=1ms"];
    for change in ["producer.p.salt=16", "producer.p.keys=random"] {
        check(&hot, &[written[0], written[1], change], "group.g.drained_at 47 2%");
    }
    let stated = [written[0], written[1], "producer.p.backlog_keys=random"];
    check(&hot, &stated, "group.g.latency.max 1.57 1%");
}

#[test]
fn ordered_workers_drop_the_queued_work_of_a_revoked_partition() {
    // At the rebalance nearly all 2,000 messages are in the queue, and 1,400 are still to do.
    let sets = [
        "topic.t={ partitions = 2, backlog = 2000 }",
        "producer.p.stop=1ms",
        "group.g={ queue = { workers = 2, order = 'partition' }, commit = 'record' }",
        "event.more={ at = '1s', set.group.g.consumers = 2 }",
    ];
    check(WORKERS, &sets, "group.g.duplicates 0..2; group.g.drained_at 10 1%");
    let unordered = [&sets[..], &["group.g.queue.order=none"]].concat();
    check(WORKERS, &unordered, "group.g.duplicates 500..2000");
}

const STAGES: &str = r#"
    duration = "200s"
    topic = { a.partitions = 2, b.partitions = 3, c = {} }
    producer.p = { topic = "a", rate = "1000/s", arrivals = "even", stop = "100s", keys = "round-robin" }
    group.g = { topic = "a", service = "500us", output = { b = 2.5, c = "20%" } }
    group.h = { topic = "b", consumers = 3, service = "100us" }
"#;

#[test]
fn outputs_multiply_and_filter_at_every_grain() {
    for grain in ["grain=1", "grain=auto", "grain=1000"] {
        check(
            STAGES,
            &[grain],
            "topic.b.written 250000 0.5%; topic.c.written 20000 2%; group.h.backlog.end 0",
        );
    }
    let report = run(STAGES, &[]);
    let [first, second, whole] = ["g.latency", "h.latency", "h.end_to_end"]
        .map(|path| value(&report, &format!("group.{path}.mean")));
    assert!((first + second - whole).abs() < 1e-6);
}

#[test]
fn a_fan_out_counts_towards_the_limit_on_work() {
    let vast = STAGES
        .replace("2.5", "10000")
        .replace("\"100us\"", "\"0s\"")
        .replace("200s", "24h")
        .replace("100s", "24h");
    assert!(refusal(&vast).contains("the run would move"));
    assert!(refusal(&STAGES.replace("c = \"20%\"", "d = 1")).contains("output.d"));
}

#[test]
fn an_event_changes_the_keys_of_later_messages_only() {
    // Messages with no key go one at a time, at 100 a second. The others never wait.
    let change = |keys: &str| format!("event.e={{ at = '50s', set.producer.p.keys = '{keys}' }}");
    check(WORKERS, &[&change("round-robin")], "group.g.processed 55000 0.1%");
    check(
        WORKERS,
        &["producer.p.keys=round-robin", &change("random")],
        "group.g.processed 60000 0.1%",
    );
}
