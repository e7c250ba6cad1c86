//! From snapshots of a group with one bad pod to advice.

use serde_json::Value;

use crate::help::{Desk, run, value};

/// Four pods with two partitions each, which get 10 messages a second. `done` is the pace on each partition,
/// where that is less.
fn snapshots(count: u64, done: impl Fn(u64) -> u64) -> String {
    let snapshot = |nth: u64| {
        let row = |partition: u64| {
            let seconds = 600 + 60 * nth;
            let (end, committed) = (10 * seconds, done(partition).min(10) * seconds);
            let pod = partition / 2;
            format!(
                "g t {partition} {committed} {end} {} c-{pod} /10.0.0.{pod} c\n",
                end - committed
            )
        };
        let header =
            "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID";
        format!("2026-03-02 10:0{nth}:00\n{header}\n{}\n", (0..8).map(row).collect::<String>())
    };
    (0..count).map(snapshot).collect()
}

fn imported(snapshots: &str, flags: &str) -> String {
    Desk::with(&[("lag.txt", snapshots)]).ok(&format!("import lag.txt {flags}"))
}

fn advice(scenario: &str) -> Value {
    serde_json::from_str(&Desk::with(&[]).piped(scenario, "advise - --json --cases 20").out)
        .unwrap()
}

#[test]
fn a_slow_pod_is_found_with_or_without_the_service_time() {
    let slow = snapshots(5, |partition| if partition / 2 == 2 { 3 } else { 10 });
    for flags in ["", "--service 10ms", "--service 40ms"] {
        let report = run(&imported(&slow, flags), &["duration=1h"]);
        // The slow pod does 6 of its 20 messages a second, and starts 840 s behind at that pace.
        let left = value(&report, "group.g.backlog.end") / (14.0 * (840.0 + 3_600.0));
        assert!((left - 1.0).abs() < 0.02, "{left} with {flags}");
    }
}

#[test]
fn a_stuck_pod_is_replaced_even_where_that_alone_is_not_sure_to_be_enough() {
    let advice =
        advice(&imported(&snapshots(5, |partition| if partition / 2 == 2 { 0 } else { 10 }), ""));
    let first = &advice["remedies"][0];
    assert!(
        first["passed"] == true && first["do"].to_string().contains("podIP=10.0.0.2"),
        "{advice:#}"
    );
}

#[test]
fn a_partition_that_is_stuck_alone_is_stuck_on_a_record_and_slows_no_pod() {
    let scenario = imported(&snapshots(5, |partition| if partition == 5 { 0 } else { 10 }), "");
    assert!(
        scenario.contains(r#"stuck_on = ["t/5@0"]"#) && !scenario.contains("speed ="),
        "{scenario}"
    );
    assert!(scenario.contains("though `10.0.0.2` committed elsewhere"));
    let advice = advice(&scenario);
    assert!(advice["diagnosis"].to_string().contains("next record of partition t/5"), "{advice}");
    // A stalled pod would look the same, so a restart comes first. But the cure is for the record.
    let first = &advice["remedies"][0];
    assert!(first["steps"][0]["do"].to_string().contains("kubectl delete"), "{first}");
    assert!(first["name"].to_string().contains("handle"), "{first}");
}

#[test]
fn one_snapshot_names_the_member_that_holds_the_lag_and_blames_no_key() {
    let one = snapshots(1, |partition| if partition / 2 == 2 { 0 } else { 10 });
    let summary = run(&imported(&one, "--rate 80/s --service 10ms"), &[]).to_json();
    assert!(summary.contains("Member 10.0.0.2 holds 100% of the lag"), "{summary}");
    assert!(
        summary.contains("has an uneven backlog") && !summary.contains("has a hot partition"),
        "{summary}"
    );
}

#[test]
fn a_snapshot_without_a_time_leaves_the_others_theirs() {
    let timed = snapshots(3, |_| 5);
    let untimed = snapshots(1, |_| 5).split_once('\n').unwrap().1.to_owned();
    let scenario = Desk::with(&[("a.txt", &timed), ("b.txt", &untimed)]).ok("import a.txt b.txt");
    assert!(
        scenario.contains("rate = \"80/s\"") && scenario.contains("1 snapshot without a time"),
        "{scenario}"
    );
}

#[test]
fn a_slow_pod_is_as_slow_in_bundles() {
    let text = "duration = '20m'\ntopic.t = { partitions = 2, backlog = '4M' }\n\
        group.g = { topic = 't', consumers = 2, service = { exponential = '1ms' }, pod.a.speed = '10%' }";
    for grain in ["grain=1", "grain=auto", "grain=1000"] {
        let processed = value(&run(text, &[grain]), "group.g.processed");
        assert!((processed / (1_100.0 * 1_200.0) - 1.0).abs() < 0.005, "{processed} at {grain}");
    }
}
