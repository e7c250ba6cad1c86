//! A pod keeps the settings that it started with, and `deploy.set` gives new pods new ones.

use crate::help::{check, refusal, run, summary, value};
use crate::random::{Dice, for_each_case};

/// Two pods do 100 a second each, and never run out of messages.
const BUSY: &str = "duration = '5m'
topic.t = { partitions = 2, backlog = '1M' }
group.g = { topic = 't', consumers = 2, service = '10ms', max_poll_records = 10, pod.a = {} }";

#[test]
fn an_old_pod_keeps_its_code_until_it_is_replaced() {
    // The new pods take two minutes to start, so they do 400/s for only the last two.
    let deploy = "event.d={ at = '1m', deploy = { group = 'g', max_surge = 2, max_unavailable = 0, set.service = '5ms' } }";
    check(BUSY, &[deploy, "group.g.startup=2m"], "group.g.processed 84000 1%");
}

#[test]
fn a_canary_outlasts_a_crash_and_a_plain_deploy_takes_it_back() {
    let canary = "event.d={ at = '1m', deploy = { group = 'g', pod = 'a', set.service = '5ms' } }";
    let quick = "group.g.session_timeout=1s";
    check(
        BUSY,
        &[canary, quick, "event.c={ at = '2m', crash = { group = 'g', pod = 'a' } }"],
        "group.g.processed 84000 2%",
    );
    check(
        BUSY,
        &[canary, "event.b={ at = '3m', deploy = { group = 'g', pod = 'a' } }"],
        "group.g.processed 72000 2%",
    );
}

#[test]
fn a_later_set_reaches_old_pods_and_new_ones_and_is_undone_for_each() {
    let canary = "event.d={ at = '1m', deploy = { group = 'g', pod = 'a', set.service = '5ms' } }";
    // The group does 200/s for a minute, 300/s for one, 100/s for one, and 300/s for two.
    check(
        BUSY,
        &[canary, "event.s={ at = '2m', lasts = '1m', set.group.g.service = '20ms' }"],
        "group.g.processed 72000 2%",
    );
}

#[test]
fn members_that_a_deploy_makes_static_ride_out_a_crash_with_no_rebalance() {
    let crash = "event.c={ at = '3m', crash.group = 'g' }";
    let rebalances = |set: &str| {
        let deploy =
            format!("event.d={{ at = '1m', deploy = {{ group = 'g', set = {{ {set} }} }} }}");
        value(&run(BUSY, &[&deploy, crash]), "group.g.rebalances")
            - value(&run(BUSY, &[&deploy]), "group.g.rebalances")
    };
    assert_eq!(rebalances("static_membership = true"), 0.0);
    assert!(rebalances("static_membership = false") > 0.0);
}

#[test]
fn a_pod_joins_only_if_it_shares_an_assignor_with_the_old_pods() {
    let owners = |assignor: &str, client: &str| {
        let canary = format!(
            "event.d={{ at = '1m', deploy = {{ group = 'g', pod = 'a', set.assignor = '{assignor}' }} }}"
        );
        2.0 - value(&run(BUSY, &[&canary, &format!("group.g.client={client}")]), "group.g.idle.end")
    };
    let of_java =
        ["cooperative-sticky", "uniform", "round-robin"].map(|assignor| owners(assignor, "kafka"));
    let of_librdkafka = ["cooperative-sticky", "uniform", "round-robin"]
        .map(|assignor| owners(assignor, "librdkafka"));
    assert_eq!((of_java, of_librdkafka), ([2.0, 2.0, 1.0], [1.0, 2.0, 2.0]));
}

#[test]
fn a_new_client_brings_its_own_defaults() {
    // librdkafka commits every 5 s, so lag runs up to 1,000 ahead of the backlog. Java commits after each poll of 10.
    let deploy = "event.d={ at = '1m', deploy = { group = 'g', set.client = 'librdkafka' } }";
    let ahead = |sets: &[&str]| {
        let report = run(BUSY, sets);
        value(&report, "group.g.lag.mean") - value(&report, "group.g.backlog.mean")
    };
    assert!(ahead(&[]) < 20.0 && (300.0..500.0).contains(&ahead(&[deploy])));
}

#[test]
fn a_deploy_refuses_what_no_pod_can_bring() {
    for (set, words) in [
        ("consumers = 3", "move it to the event's own `set`, as `group.g.consumers`"),
        ("topic = 't'", "start a second group"),
        ("client = 'share'", "only between `kafka` and `librdkafka`"),
        ("servise = '1ms'", "did you mean `service`"),
        ("service = 'fast'", "`fast`"),
    ] {
        let refusal = refusal(&format!(
            "{BUSY}\n[[event]]\nat = '1m'\ndeploy = {{ group = 'g', set = {{ {set} }} }}"
        ));
        assert!(refusal.contains(words), "{set}: {refusal}");
    }
    assert!(
        refusal(&format!("{BUSY}\n[[event]]\nat = '1m'\nset.group.g.queue.workers = 2"))
            .contains("the `set` of a `deploy`")
    );
}

fn with_two_deploys(seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let assignors: &[&str] = &[
        "",
        "assignor = 'round-robin'",
        "assignor = 'cooperative-sticky'",
        "assignor = 'uniform'",
        "assignor = 'range'",
    ];
    let statics: &[&str] = &["", "", "static_membership = true", "static_membership = false"];
    let ways: &[&str] = &["", "max_surge = 1", "max_surge = 0\nmax_unavailable = '100%'"];
    let code: &[&str] = &[
        "service = '4ms'",
        "queue = { workers = 3, pause_above = 100 }",
        "queue = { workers = 2, order = 'key', capacity = 200 }",
        "call.d = {}",
        "concurrency = 2",
        "commit = '2s'",
        "limit_per_consumer = '90/s'",
        "output = 'u'",
    ];
    let text = dice.lines(&[
        &["duration = '12m'\ntopic.t = { partitions = 6, backlog = 9000 }\ntopic.u = {}\ndownstream.d = { service = '1ms', connections = 2 }"],
        &["grain = 1", "grain = 1", "grain = 'flow'"],
        &["producer.p = { topic = 't', rate = '60/s', keys = { zipf = 0.5, count = 300 } }"],
        &["[group.g]\ntopic = 't'\nconsumers = 3\nservice = '12ms'\nmax_poll_records = 40\nsession_timeout = '10s'"],
        &["", "startup = '4s'"],
        &["", "", "client = 'librdkafka'"],
        assignors,
        &["[[event]]\nat = '20s'\n[event.deploy]\ngroup = 'g'"], ways, &["[event.deploy.set]"], assignors, statics, code,
        &["[[event]]\nat = '23s'\n[event.deploy]\ngroup = 'g'", "[[event]]\nat = '3m'\n[event.deploy]\ngroup = 'g'"], ways, &["[event.deploy.set]"], assignors, statics,
        &["", "[[event]]\nat = '26s'\ncrash.group = 'g'"],
    ]);
    format!("seed = {seed}\n{text}")
}

#[test]
fn after_any_two_deploys_every_partition_is_read_and_nothing_was_changed_before_the_first() {
    for_each_case(60, with_two_deploys, |_, text| {
        let report = run(text, &[]);
        assert!(!summary(&report)["group"]["g"]["drained_at"].is_null());
        assert_eq!(value(&report, "group.g.idle.end"), 0.0);
        if text.contains("grain = 1") {
            let early =
                |report: &lagsim::Report| report.series("group.g.lag").unwrap()[..=20].to_vec();
            assert_eq!(early(&report), early(&run(text, &["event=none"])));
        }
    });
}

#[test]
fn the_client_that_a_deploy_brings_decides_which_assignors_may_join() {
    let canary = "event.c={ at = '3m', deploy = { group = 'g', pod = 'a', set.assignor = 'cooperative-sticky' } }";
    let idle = |first: &str| {
        let deploy = "event.d={ at = '1m', deploy = { group = 'g', set.client = 'librdkafka' } }";
        value(&run(BUSY, &[&format!("group.g.client={first}"), deploy, canary]), "group.g.idle.end")
    };
    assert_eq!([idle("kafka"), idle("librdkafka")], [1.0, 1.0]);
}
