//! `lagsim verify`, held to arithmetic.

use serde_json::Value;

use crate::help::Desk;
use crate::status::{Partition, snapshots};

/// 100/s come into each partition, and a pod does 200/s. From 02:51 on, each partition has a pod, and falls by 100/s.
const FORECAST: &str = "
    duration = '30m'
    starts_at = '2026-12-29 02:50 UTC'
    topic.t = { partitions = 2, backlog = 200000 }
    producer.p = { topic = 't', rate = '200/s' }
    group.g = { topic = 't', consumers = 1, service = '5ms' }
    variant.more.event = [{ at = '1m', set.group.g.consumers = 2 }]
    variant.faster.event = [{ at = '1m', set.group.g.service = '2.5ms' }]
";
/// At 03:00, after 540 s at that pace, 46,000 messages are left.
const FALLS: &[(u64, u64)] = &[(0, 46_000), (12_000, 52_000)];
const LEVEL: &[(u64, u64)] = &[(0, 100_000), (6_000, 106_000)];

fn verified(variant: &str, text: &str) -> Value {
    let desk = Desk::with(&[("s.toml", FORECAST), ("after.txt", text)]);
    let done = desk.lagsim(&format!("verify s.toml --variant {variant} after.txt --json"));
    let json: Value = serde_json::from_str(&done.out).expect(&done.err);
    assert!(json["on_track"] == (done.code == 0) && desk.has("output/s-verify/verify.png"));
    json
}

fn says(json: &Value, words: &str) -> bool {
    json["verdict"].as_str().unwrap().contains(words)
}

#[test]
fn a_remedy_that_was_not_applied_is_named() {
    let text = snapshots("g", &[(1, LEVEL), (1, LEVEL)]);
    for (variant, words) in [("more", "has 1 member, and should have 2"), ("faster", "not applied")]
    {
        let json = verified(variant, &text);
        assert!(
            json["on_track"] == false
                && json["applied"] == false
                && json["drains_in"].is_null()
                && says(&json, words),
            "{json}"
        );
    }
    assert_eq!(verified("baseline", &text)["on_track"], true);
}

#[test]
fn a_remedy_that_adds_no_pod_shows_in_the_trend() {
    let json = verified("faster", &snapshots("g", &[(1, FALLS), (1, FALLS)]));
    assert!(
        json["on_track"] == true && json["applied"] == true && json["drains_in"] == 400,
        "{json}"
    );
}

#[test]
fn a_good_total_does_not_hide_a_pod_that_stands() {
    let twice_as_fast: Partition = (1, &[(0, 72_000), (24_000, 78_000)]);
    let json =
        verified("more", &snapshots("g", &[twice_as_fast, (2, &[(0, 20_000), (0, 26_000)])]));
    assert_eq!(json["seen"], 78_000 + 2_000);
    assert!(json["on_track"] == false && says(&json, "pod 192.0.2.2 made no commit"), "{json}");
}

#[test]
fn snapshots_are_placed_by_the_clock_in_any_zone_and_past_the_end() {
    let text = snapshots("g", &[(1, FALLS), (2, FALLS)]);
    let in_paris = text.replace("Tue Dec 29 03:", "2026-12-29T04:").replace(" UTC 2026", "+01:00");
    assert_eq!(verified("more", &in_paris), verified("more", &text));
    let calm: &[(u64, u64)] = &[(0, 5), (6_000, 6_005)];
    let json = verified("more", &snapshots("g", &[(1, calm), (2, calm)]).replace(" 03:", " 05:"));
    assert!(json["on_track"] == true && json["drains_in"] == 0, "{json}");
}

#[test]
fn what_cannot_be_placed_is_refused_with_the_fix() {
    let text = snapshots("g", &[(1, FALLS), (2, FALLS)]);
    let undated: String = text
        .lines()
        .filter(|line| !line.starts_with("Tue"))
        .map(|line| format!("{line}\n"))
        .collect();
    let desk = Desk::with(&[
        ("s.toml", FORECAST),
        ("after.txt", &text),
        ("early.txt", &text.replace(" 03:", " 01:")),
        ("undated.txt", &undated),
        ("other.txt", &snapshots("h", &[(1, FALLS), (2, FALLS)])),
    ]);
    desk.refuses("verify s.toml early.txt", "the forecast begins at 2026-12-29 02:50 UTC");
    desk.refuses("verify s.toml undated.txt", "with `date` before each");
    desk.refuses("verify s.toml other.txt", "the files show `h`, and the scenario has `g`");
    desk.refuses("verify s.toml after.txt --set starts_at=none", "has no `starts_at`");
    desk.ok("verify s.toml other.txt --group h --variant more");
}
