//! `grain = "flow"` gives the figures that single messages give, and advice on a large scenario rests on that.

use crate::help::{Desk, check, run, value};
use crate::random::{Dice, for_each_case};

/// A group that is behind, with one of the features that a flow handles, and a remedy at one minute.
fn incident(seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let text = dice.lines(&[
        &["duration = '30m'\ntopic.u.partitions = 12\n[downstream.db]"],
        &["service = '2ms'", "service.exponential = '2ms'"],
        &[
            "",
            "",
            "failures = '2%'",
            "collapse = { above = '900/s', after = '1m', down_for = '3m' }",
        ],
        &["[topic.t]\npartitions = 12\nbacklog = '150k'\nbacklog_age = '10m'"],
        &["[producer.p]\ntopic = 't'"],
        &[
            "rate = '300/s'",
            "rate = { mean = '300/s', swing = '50%', period = '20m' }",
            "rate = [['8m', '250/s'], ['8m', '700/s'], ['9m', '700/s'], ['9m', '250/s']]",
        ],
        &[
            "",
            "keys = { zipf = 0.3, count = 2000 }",
            "keys.weights = [2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]",
        ],
        &["[group.g]\ntopic = 't'\nconsumers = 3"],
        &["service = '9ms'", "service.exponential = '9ms'", "service = '7ms'\ncall.db = {}"],
        &[
            "",
            "",
            "client = 'librdkafka'",
            "commit = '5s'",
            "commit_time = '300ms'",
            "limit = '650/s'",
        ],
        &[
            "",
            "",
            "errors = { transient = '5%', backoff = '20ms' }",
            "errors = { poison = '0.5%', retries = 2 }",
        ],
        &["", "", "output = 'u'\n[group.next]\ntopic = 'u'\nconsumers = 2\nservice = '3ms'"],
        &["[[event]]\nat = '1m'"],
        &[
            "set.group.g.consumers = 6",
            "set.group.g.consumers = 12",
            "deploy = { group = 'g', max_surge = 1, set.service = '3ms' }",
            "set.group.g.consumers = 4",
        ],
    ]);
    format!("seed = {seed}\n{text}")
}

/// A flow's figure may be 2% outside the range of three seeds, and a few seconds or messages.
fn agrees(_: u64, text: &str) {
    let flow = run(text, &["grain=flow"]);
    let exact = ["seed=1", "seed=2", "seed=3"].map(|seed| run(text, &[seed]));
    for (path, slack) in [
        ("processed", 0.0),
        ("lag.peak", 0.0),
        ("drained_at", 5.0),
        ("backlog.end", 3_000.0),
        ("skipped", 100.0),
        ("consumer_seconds", 0.0),
    ] {
        let figure = |report| {
            Some(value(report, &format!("group.g.{path}")))
                .filter(|value| !value.is_nan())
                .unwrap_or(1_800.0)
        };
        let (low, high) = exact
            .iter()
            .map(figure)
            .fold((f64::MAX, 0.0), |(low, high), one| (one.min(low), one.max(high)));
        let spread = high - low;
        let range = 0.98 * low - spread - slack..=1.02 * high + spread + slack;
        assert!(
            range.contains(&figure(&flow)),
            "{path} is {} as a flow, and {low} to {high} otherwise",
            figure(&flow)
        );
    }
}

#[test]
fn a_flow_agrees_with_single_messages() {
    for_each_case(8, incident, agrees);
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn a_flow_agrees_with_single_messages_in_many_more_incidents() {
    for_each_case(30, |seed| incident(seed + 1_000), agrees);
}

const LARGE: &str = "duration = '14h'
topic.t = { partitions = 200, backlog = '400M', backlog_age = '167m' }
producer.p = { topic = 't', rate = '40k/s' }
group.g = { topic = 't', consumers = 50, service = '1ms' }";

#[test]
fn a_flow_of_billions_matches_arithmetic() {
    // 50,000 messages a second go out, so the backlog of 400M takes 40,000 s. Under a limit of 48,000 it takes 50,000 s.
    check(LARGE, &["grain=flow"], "group.g.drained_at 40000 0.5%");
    check(LARGE, &["grain=flow", "group.g.limit=48k/s"], "group.g.drained_at 50000 0.5%");
    // 100 connections of 2 ms serve 50,000 a second, however many pods call.
    let calls = [
        "grain=flow",
        "downstream.d={ connections = 100, service = '2ms' }",
        "group.g.call.d={}",
        "group.g.consumers=200",
    ];
    check(LARGE, &calls, "group.g.drained_at 40000 0.5%; downstream.d.rate.peak 50000 1%");
    // A producer that is throttled to 30,000 a second has 10,000 a second refused.
    check(
        LARGE,
        &["grain=flow", "producer.p.limit=30k/s"],
        "group.g.drained_at 20000 0.5%; producer.p.rejected 504000000 0.5%",
    );
    // Messages that are 3 h old are deleted. Each pod then resets to the end, so the whole backlog is lost.
    check(
        LARGE,
        &[
            "grain=flow",
            "group.g.consumers=10",
            "topic.t.retention=3h",
            "topic.t.segment_time=5m",
            "duration=1h",
        ],
        "group.g.first_loss_at 780..1700; group.g.lost 400000000..460000000",
    );
}

#[test]
fn advice_on_billions_of_messages_is_sized_by_a_flow_and_says_so() {
    let desk = Desk::with(&[(
        "s.toml",
        &format!("checks = 'group.g.drained_at < 6h'\nuncertain.group.g.service = '±2%'\n{LARGE}"),
    )]);
    let advice = desk.json("advise s.toml --json");
    let first = &advice["remedies"][0];
    // With fewer than 67 pods, some pod keeps 4 of the 200 partitions. With 3, it clears 6M at 1,000 - 600 a second.
    assert_eq!(
        (&advice["grain"], &first["set"]["group.g.consumers"]),
        (&"flow".into(), &67.into())
    );
    assert!(
        (first["results"]["drained_at"].as_f64().unwrap() / 15_000.0 - 1.0).abs() < 0.02,
        "{first}"
    );
    assert_eq!((&first["cases_run"], &first["pass_share"]), (&10.into(), &1.into()));
    assert!(advice["caveats"].to_string().contains("--set grain=flow"));
}

#[test]
fn ten_groups_that_share_nothing_all_get_the_remedy_that_each_would_get_alone() {
    let part = |nth: u64| {
        format!(
            "topic.t{nth} = {{ partitions = 24, backlog = '200k' }}\nproducer.p{nth} = {{ topic = 't{nth}', rate = '600/s' }}\n\
             group.g{nth} = {{ topic = 't{nth}', consumers = 2, service = '{}ms' }}\n",
            4 + nth
        )
    };
    let first_remedy = |parts: String| {
        let desk = Desk::with(&[("s.toml", &format!("duration = '90m'\n{parts}"))]);
        desk.json("advise s.toml --json --seeds 1")["remedies"][0]["set"].clone()
    };
    let together = first_remedy((0..10).map(part).collect());
    assert_eq!(together.as_object().unwrap().len(), 10);
    for nth in [0, 9] {
        let path = format!("group.g{nth}.consumers");
        assert_eq!(together[&path].as_u64().unwrap(), first_remedy(part(nth))[&path]);
    }
}

#[test]
fn poison_that_is_in_hand_when_a_flow_begins_is_not_processed() {
    // The rebalance at one minute is left to the poll loop, and the flow begins again after it.
    let text = "duration = '5m'
        grain = 'flow'
        topic.t = { partitions = 4, backlog = 100000 }
        group.g = { topic = 't', consumers = 2, service = '10ms', errors = { poison = '100%', retries = 0 } }
        event.more = { at = '1m', set.group.g.consumers = 4 }";
    check(text, &[], "group.g.processed 0; group.g.skipped 100000");
}

#[test]
fn a_week_long_flow_shows_each_days_backlog_at_its_time() {
    let text = "duration = '7d'
        grain = 'flow'
        topic.t.partitions = 4
        producer.p = { topic = 't', rate = { mean = '300/s', swing = '60%', period = '24h' } }
        group.g = { topic = 't', consumers = 4, service = '10ms' }";
    let last_hour_behind = |sets: &[&str]| {
        let lag = run(text, sets).series("group.g.lag").unwrap();
        lag.iter().rfind(|point| point.1 > 100_000.0).unwrap().0 / 3_600.0
    };
    let (flow, bundles) = (last_hour_behind(&[]), last_hour_behind(&["grain=1000", "step=1m"]));
    assert!((flow - bundles).abs() < 0.25, "{flow} against {bundles}");
}
