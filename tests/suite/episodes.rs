//! `drained_at`, `episodes` and `utilisation`, against arithmetic.

use crate::help::{check, run, summary};

/// 30,000 messages wait, and the backlog falls by 600 a second.
const BASE: &str = r#"
    duration = "10m"
    topic.t = { backlog = "30k" }
    producer.p = { topic = "t", rate = "400/s", arrivals = "even" }
    group.g = { topic = "t", service = "1ms" }
"#;
const EMPTY: &str = "topic.t.backlog=0";

fn verdict(sets: &[&str]) -> String {
    summary(&run(BASE, sets))["verdict"].as_str().unwrap().to_owned()
}

fn burst(name: &str, start: u32, rate: u32) -> String {
    let stop = start + 10;
    format!(
        "producer.{name}={{ topic = 't', rate = '{rate}/s', arrivals = 'even', start = '{start}s', stop = '{stop}s' }}"
    )
}

#[test]
fn a_drain_is_timed_whatever_level_the_group_settles_at() {
    for (way, drained_at) in [
        ("commit = '5s'", "50 0.1%"),
        ("linger = '10s'", "48..52"),
        // A fetch of 1,048 takes three polls, and 1.348 s: 777 a second.
        ("poll_time = '100ms'", "79.5 2%"),
        ("batch_service = '100ms'", "79.5 2%"),
        // A poll of 10,000 takes 15 s, and the group settles at polls of 3,333 every 8.3 s.
        (
            "batch_service = '5s', max_poll_records = 10000, max_partition_fetch_bytes = '10MB'",
            "75..130",
        ),
        ("service = '8ms', queue.workers = 8", "50 0.2%"),
    ] {
        for more in ["step=1s", "step=10m", "grain=auto", "grain=100"] {
            let claims = format!("group.g.drained_at {drained_at}; group.g.episodes 1");
            check(BASE, &[&format!("group.g={{ {way} }}"), more], &claims);
            check(
                BASE,
                &[&format!("group.g={{ {way} }}"), more, EMPTY],
                "group.g.drained_at 0; group.g.episodes 0",
            );
        }
    }
}

#[test]
fn short_slow_and_uneven_drains_are_timed_too() {
    check(BASE, &["topic.t.backlog=60"], "group.g.drained_at 0.1 2%");
    check(BASE, &["topic.t.backlog=6000", "producer.p.rate=980/s"], "group.g.drained_at 300 0.5%");
    check(BASE, &["duration=30d", "step=1d", "producer.p.stop=1h"], "group.g.drained_at 50 1%");
    let skip = "event.skip={ at = '12300ms', reset = { group = 'g', to = 'latest' } }";
    check(BASE, &[skip], "group.g.drained_at 12.3");
    // The second partition gains 1,000 - 950 a second, long after the first is empty.
    let uneven = [
        "topic.t={ partitions = 2, backlog = [90000, 10000] }",
        "producer.p={ rate = '950/s', keys.weights = [0, 1] }",
        "group.g.consumers=2",
    ];
    check(BASE, &uneven, "group.g.drained_at 200 0.5%");
}

#[test]
fn slow_messages_are_no_episode_unless_they_pile_up() {
    let slow = ["duration=2h", EMPTY, "producer.p={ rate = '0.1/s', arrivals = 'poisson' }"];
    let with = |set: &str, claims: &str| check(BASE, &[&slow[..], &[set]].concat(), claims);
    with("group.g.service={ exponential = '5s' }", "group.g.episodes 0");
    with("group.g={ service = '5m', queue.workers = 60 }", "group.g.episodes 0");
    with("group.g.service=12s", "group.g.drained_at null");
    with("group.g={ service = '5s', paused = true }", "group.g.drained_at null");
}

#[test]
fn the_worst_episode_is_the_one_that_is_told() {
    // Bursts of 2,600, 3,600 and 1,600 a second leave 20,000, 30,000 and 10,000.
    let bursts = [burst("a", 60, 2_600), burst("b", 200, 3_600), burst("c", 400, 1_600)];
    let sets = [EMPTY, &bursts[0], &bursts[1], &bursts[2]];
    for step in ["step=1s", "step=100s"] {
        let claims = "group.g.episodes 3; group.g.drained_at 260 0.1%";
        check(BASE, &[&sets[..], &[step]].concat(), claims);
    }
    let told = verdict(&[&sets[..], &["group.g.commit=record"]].concat());
    assert!(told.starts_with("Lag peaks at 30,00"), "{told}");
    assert!(told.ends_with("has drained by 4.33 min, in the worst of 3 episodes"), "{told}");

    let late = burst("late", 580, 2_600);
    check(BASE, &[&late], "group.g.drained_at null; group.g.episodes 2");
    let told = verdict(&[&late]);
    assert!(told.contains("in the last of 2 episodes; an earlier backlog of 30,000"), "{told}");
}

#[test]
fn a_replay_is_told_with_its_own_peak_and_drain() {
    // 30,000 and five minutes of traffic are read again, in 150,000 / 600 = 250 s.
    let replay = "event.replay={ at = '5m', reset = { group = 'g', to = 'earliest' } }";
    let sets = [replay, "topic.t.backlog=120k", "producer.p.rate=100/s"];
    let told = verdict(&sets);
    assert!(told.contains("peaks at 149,") && told.contains("drained by 7.78 min"), "{told}");
    check(BASE, &sets, "group.g.drained_at 133.3 0.1%");
}

#[test]
fn a_higher_backlog_that_is_gone_at_once_is_told_beside_the_episode() {
    // 1,500 messages wait for 2.5 s. Later 5,000 come at once, and take half a second.
    let faster = "event.faster={ at = '1m', set.group.g.service = '100us' }";
    let dump = "producer.dump={ topic = 't', start = '119990ms', rate = '1M/s', messages = 5000 }";
    let caveats = |sets: &[&str]| summary(&run(BASE, sets))["caveats"].to_string();
    let sets = ["topic.t.backlog=1500", faster, dump];
    check(BASE, &sets, "group.g.episodes 1; group.g.drained_at 2.5 5%");
    assert!(caveats(&sets).contains("higher at 2 min, with 4,9"), "{}", caveats(&sets));
    assert_eq!(caveats(&[faster, dump]), "[]");
}

#[test]
fn a_stuck_message_is_never_drained_however_well_the_rest_go() {
    for way in ["retry = 'in-place'", "retry = 'requeue'"] {
        for workers in ["", "queue.workers = 50,"] {
            let errors = format!(
                "errors = {{ poison = '0.01%', retries = 'forever', backoff = '1s', {way} }}"
            );
            let sets = [&format!("group.g={{ {workers} {errors} }}"), EMPTY];
            check(BASE, &sets, "group.g.drained_at null");
            assert!(!verdict(&sets).contains("keeps up"));
        }
    }
    // The first backlog is the larger, and was worked off.
    let dies = "event.off={ at = '9m', set.group.g.consumers = 0 }";
    check(BASE, &[dies], "group.g.drained_at null; group.g.episodes 2");
    // Retries that come to an end are a usual part of a message's life.
    let retried = "group.g.errors={ transient = '1%', retry = 'requeue', backoff = '20s' }";
    check(BASE, &[retried, EMPTY], "group.g.episodes 0");
}

#[test]
fn utilisation_is_time_in_use_over_time_there() {
    let used = |sets: &[&str], claims: &str| check(BASE, &[&[EMPTY], sets].concat(), claims);
    used(&[], "group.g.utilisation 0.4 0.01%");
    used(&["grain=100"], "group.g.utilisation 0.4 0.2%");
    used(&["group.g.service={ exponential = '1ms' }"], "group.g.utilisation 0.4 1%");
    used(&["group.g={ consumers = 2, concurrency = 2 }"], "group.g.utilisation 0.1 0.01%");
    used(&["group.g={ queue.workers = 4, poll_time = '1ms' }"], "group.g.utilisation 0.1 0.01%");
    used(&["group.g.poll_time=5ms"], "group.g.utilisation 1 0.01%");
    used(&["group.g.limit=100/s"], "group.g.utilisation 0.1 0.01%");
    used(&["group.g={ service = '1h', max_poll_interval = '2h' }"], "group.g.utilisation 1 0.01%");
    used(&["group.g.consumers=0"], "group.g.utilisation null");
    // One thread for half of the run and three for the rest are two on average.
    let more = "event.more={ at = '5m', set.group.g.queue.workers = 3 }";
    used(&["group.g.queue.workers=1", more], "group.g.utilisation 0.2 0.01%");
    // A crash ends the hour's message after a minute, and its pod is back for the last minute, idle.
    let crash = "event.crash={ at = '1m', crash.group = 'g' }";
    let dies = "group.g={ service = '1h', startup = '8m' }";
    used(
        &[crash, dies, "event.pause={ at = '2m', set.group.g.paused = true }"],
        "group.g.utilisation 0.5 0.01%",
    );

    let call = ["downstream.db={ service = '1ms', connections = 4 }", "group.g.call.db={}"];
    used(&call, "group.g.utilisation 0.8 0.01%; downstream.db.utilisation 0.1 0.01%");
    let fewer = "event.fewer={ at = '5m', set.downstream.db.connections = 1 }";
    used(&[call[0], call[1], fewer], "downstream.db.utilisation 0.16 0.01%");
    used(&[call[0], call[1], "downstream.db.service=1h"], "downstream.db.utilisation 0.25 0.01%");
    used(&["downstream.db.service=1ms", call[1]], "downstream.db.utilisation null");
}
