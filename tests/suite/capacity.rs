//! Groups whose capacity is known by arithmetic: an overload is never healthy, and chance is never a burst.

use crate::help::{check, run, summary};
use crate::random::{Dice, cases, for_each_seed};

/// A run is cut short once it has this many messages.
const MOST_MESSAGES: f64 = 100_000.0;

fn time(seconds: f64) -> String {
    format!("'{:.0}ns'", seconds * 1e9)
}

/// A duration with this mean, in a random shape.
fn distribution(mean: f64, dice: &mut Dice) -> String {
    match dice.below(4) {
        0 => time(mean),
        1 => format!("{{ exponential = {} }}", time(mean)),
        2 => format!("{{ uniform = [{}, {}] }}", time(mean * 0.2), time(mean * 1.8)),
        _ => format!(
            "{{ mix = [{{ weight = 9, time = {} }}, {{ weight = 1, time = {} }}] }}",
            time(mean * 0.5),
            time(mean * 5.5)
        ),
    }
}

/// The settings of a pod whose threads spend `seconds` on a message, and the messages a second that it can do.
fn pod(seconds: f64, dice: &mut Dice) -> (String, f64) {
    let service = format!("service = {}", distribution(seconds, dice));
    let half = distribution(seconds / 2.0, dice);
    // A group that misses its poll deadline is in trouble at any load.
    let patient = "max_poll_interval = '30d'";
    let (settings, threads) = match dice.below(10) {
        0 => (format!("{service}\n{patient}\nmax_poll_records = 1"), 1.0),
        1 => (format!("{service}\n{patient}\nqueue.workers = 4"), 4.0),
        2 => (format!("{service}\n{patient}\nclient = 'librdkafka'"), 1.0),
        3 => (format!("{service}\nclient = 'rocketmq'"), 20.0),
        4 => (format!("{service}\n{patient}\ncommit = '5s'"), 1.0),
        5 => (
            format!(
                "service = {half}\n{patient}\ncall.db = {{}}\n[downstream.db]\nservice = {half}"
            ),
            1.0,
        ),
        6 => (
            format!("service = {half}\n{patient}\nlimit_per_consumer = '{}/s'", 1.0 / seconds),
            1.0,
        ),
        _ => (format!("{service}\n{patient}"), 1.0),
    };
    (settings, threads / seconds)
}

/// A group that is offered a steady load between `low` and `high` times its capacity.
fn group_under(low: f64, high: f64, seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let (settings, of_a_pod) = pod(dice.between(0.001, 60.0), dice);
    let pods = [1, 2, 3, 6, 12, 24][dice.below(6)];
    let partitions = pods * (1 + dice.below(4));
    // Half of the groups have the load in the range that is nearest to full load.
    let edge = if low > 1.0 { low } else { high };
    let load = if dice.below(2) == 0 { edge } else { dice.between(low, high) };
    let rate = load * of_a_pod * pods as f64;
    let duration = dice.between(300.0, 14_400.0).min(MOST_MESSAGES / rate).max(20.0).round();
    let traffic = dice.lines(&[&["", "arrivals = 'even'"], &["", "keys = 'round-robin'"]]);
    format!(
        "seed = {seed}\nduration = '{duration}s'\ntopic.t.partitions = {partitions}\n\
         [producer.p]\ntopic = 't'\nrate = '{rate}/s'\n{traffic}\
         [group.g]\ntopic = 't'\nconsumers = {pods}\n{settings}\n"
    )
}

fn seeds() -> Vec<u64> {
    // In the group of this seed, chance makes waits grow all through the second half of the run.
    (0..cases(300)).chain([2226]).collect()
}

#[test]
fn a_group_at_105_percent_load_or_more_is_never_healthy() {
    for_each_seed(
        &seeds(),
        |seed| group_under(1.05, 2.0, seed),
        |_, text| {
            let all = summary(&run(text, &[]));
            let told = format!("{} {}", all["verdict"], all["diagnosis"]);
            assert!(all["group"]["g"]["drained_at"].is_null(), "{told}");
            assert!(!told.contains("healthy") && !told.contains("keeps up"), "{told}");
        },
    );
}

#[test]
fn a_group_at_a_steady_80_percent_load_or_less_never_falls_behind() {
    for_each_seed(
        &seeds(),
        |seed| group_under(0.1, 0.8, seed),
        |_, text| {
            let all = summary(&run(text, &[]));
            assert_eq!(all["group"]["g"]["drained_at"], 0.0, "{}", all["verdict"]);
            assert_eq!(all["diagnosis"][0]["kind"], "healthy", "{}", all["diagnosis"]);
        },
    );
}

/// Each of these settings caps the group at 2 messages a second, by something other than its threads' service time.
#[test]
fn an_overload_is_seen_whatever_holds_the_group_back() {
    let base = "duration = '1h'
        topic.t.partitions = 4
        producer.p = { topic = 't', rate = '1/s' }
        group.g = { topic = 't', consumers = 4, service = '1ms', max_poll_records = 5 }";
    let pool = "downstream.db={ service = '2s', connections = 4 }";
    let bottlenecks: [&[&str]; 12] = [
        &["group.g.limit=2/s"],
        &["downstream.db={ service = '500ms', connections = 1 }", "group.g.call.db={}"],
        // Spare threads must not hide a full pool, with a timeout or without.
        &[pool, "group.g={ call.db = {}, queue.workers = 200 }"],
        &[pool, "group.g={ call.db.timeout = '1h', queue.workers = 200 }"],
        &[
            "downstream.db={ service = '2s', connections = 8 }",
            "group.g={ call.db = {}, queue.workers = 200 }",
            "topic.other={}",
            "producer.other={ topic = 'other', rate = '2/s', arrivals = 'even' }",
            "group.other={ topic = 'other', call.db = {}, queue.workers = 4000 }",
        ],
        &["group.g.quota=2MB/s", "topic.t.message_size=1MB"],
        &["group.g.batch_service=10s"],
        &["group.g={ commit = 'record', commit_time = '2s' }"],
        &[
            "group.g={ service = '1s', errors = { transient = '50%', retries = 50, backoff = '0s' } }",
        ],
        &["group.g={ service = '2s', client = 'share' }"],
        &["group.g.service=1s", "producer.p.keys.weights=[3, 1, 1, 1]"],
        &[
            "group.g={ service = '1s', queue = { workers = 8, order = 'key', pause_above = 500 } }",
            "producer.p.keys.shares={ a = 1, b = 1 }",
        ],
    ];
    for sets in bottlenecks {
        let drained_at =
            |rate: &str| run(base, &[sets, &[rate]].concat()).value("group.g.drained_at").unwrap();
        assert_eq!(drained_at("producer.p.rate=2.2/s"), None, "{sets:?}");
        assert_eq!(drained_at("producer.p.rate=1.4/s"), Some(0.0), "{sets:?}");
    }
}

#[test]
fn an_overload_is_seen_in_a_later_stage() {
    let text = "duration = '10m'
        topic = { t = {}, next.partitions = 6 }
        producer.p = { topic = 't', rate = '1/s' }
        group.first = { topic = 't', service = '1ms', output.next = 2 }
        group.g = { topic = 'next', consumers = 6, service = '1s' }";
    let drained_at = |service| run(text, &[service]).value("group.g.drained_at").unwrap();
    assert_eq!(drained_at("group.g.service=3.2s"), None);
    assert_eq!(drained_at("group.g.service=2.2s"), Some(0.0));
}

#[test]
fn rare_slow_messages_retries_and_clumps_are_matters_of_chance() {
    let base = "duration = '1h'
        topic.t.partitions = 6
        producer.p = { topic = 't', rate = '10/s' }
        group.g = { topic = 't', consumers = 6, service = '10ms' }";
    let ways: [&[&str]; 5] = [
        &["group.g.errors={ transient = '1%', backoff = '10s' }"],
        &["group.g.errors={ poison = '0.1%', retries = 3, backoff = '5s' }"],
        &["group.g.errors={ slow = '0.5%', slow_service = '30s' }"],
        &[
            "topic.first={}",
            "producer.p.topic=first",
            "group.first={ topic = 'first', batch_service = '1s', linger = '30s', output = 't' }",
            "group.g.service=300ms",
        ],
        &[
            "topic={ first = {}, t.partitions = 1 }",
            "producer.p={ topic = 'first', rate = '2/min' }",
            "group.first={ topic = 'first', service = '1ms', output.t = 1000 }",
        ],
    ];
    for sets in ways {
        check(base, sets, "group.g.episodes 0");
        // A pause is still seen.
        let pause = "event.pause={ at = '10m', lasts = '5m', set.group.g.paused = true }";
        check(base, &[sets, &[pause]].concat(), "group.g.drained_at 900..1500");
    }
}
