//! `lagsim status`, held to arithmetic.

use serde_json::Value;

use crate::help::Desk;

/// A partition's owner, and its commit and log end in each snapshot. An owner of 0 is none.
pub type Partition<'a> = (usize, &'a [(u64, u64)]);

/// Snapshots of one group on the topic `t`, a minute apart from 03:00 on.
pub fn snapshots(group: &str, partitions: &[Partition<'_>]) -> String {
    let mut text = String::new();
    for nth in 0..partitions[0].1.len() {
        text += &format!("Tue Dec 29 03:{nth:02}:00 UTC 2026\n");
        if partitions.iter().all(|partition| partition.0 == 0) {
            text += &format!("Consumer group '{group}' has no active members.\n");
        }
        text +=
            "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n";
        for (number, (pod, offsets)) in partitions.iter().enumerate() {
            let (committed, end) = offsets[nth];
            let owner =
                if *pod == 0 { "- - -".to_owned() } else { format!("c-{pod} /192.0.2.{pod} c") };
            text += &format!("{group} t {number} {committed} {end} {} {owner}\n", end - committed);
        }
    }
    text
}

fn status_of(text: &str) -> (Value, i32) {
    let done = Desk::with(&[("lag.txt", text)]).lagsim("status lag.txt --json");
    (serde_json::from_str::<Value>(&done.out).expect(&done.err)["groups"][0].take(), done.code)
}

#[test]
fn markers_timed_commits_and_an_idle_group_are_no_trouble() {
    let marker: Partition = (1, &[(9, 10), (9, 10), (9, 10)]);
    let saw_tooth: Partition =
        (1, &[(5_800, 6_000), (9_100, 12_000), (17_500, 18_000), (18_600, 24_000)]);
    let in_step_with_commits: Partition = (1, &[(3_000, 6_000), (9_010, 12_000), (14_980, 18_000)]);
    let scaled_to_zero: Partition = (0, &[(10, 10), (10, 10)]);
    for partition in [marker, saw_tooth, in_step_with_commits, scaled_to_zero] {
        let (group, code) = status_of(&snapshots("g", &[partition]));
        assert!(group["state"] == "ok" && code == 0, "{group}");
    }
}

#[test]
fn one_pod_that_falls_behind_is_trouble_though_total_lag_falls() {
    let drains: Partition = (1, &[(0, 90_000), (30_000, 96_000), (60_000, 102_000)]);
    let grows: Partition = (2, &[(0, 90_000), (5_400, 96_000), (10_800, 102_000)]);
    let (group, code) = status_of(&snapshots("g", &[drains, grows]));
    assert_eq!(
        (&group["state"], &group["trend"], &group["drains_in"], code),
        (&"growing".into(), &(-390).into(), &Value::Null, 1)
    );
    assert!(group["reason"].as_str().unwrap().starts_with("pod 192.0.2.2 is slow"));
}

#[test]
fn a_group_that_reads_too_slowly_loses_data_later_than_one_that_stands() {
    // 300,000 at 100/s are 3,000 s old, so 600 s of the hour are left. At 40/s out, the oldest ages by 0.6 s a second.
    let text = snapshots("g", &[(1, &[(0, 296_400), (2_400, 302_400)])]);
    let topic = |millis: i64| {
        format!(
            "Topic: t\tPartitionCount: 1\tReplicationFactor: 3\tConfigs: retention.ms={millis}\n"
        )
    };
    assert_eq!(status_of(&(text.clone() + &topic(3_600_000))).0["loses_in"], 1_000);
    assert_eq!(status_of(&(text + &topic(-1))).0["loses_in"], Value::Null);
}

#[test]
fn one_snapshot_gives_no_trend_and_no_all_clear() {
    let (group, code) = status_of(&snapshots("g", &[(1, &[(0, 5_000)])]));
    assert!(group["state"] == "unknown" && group["trend"].is_null() && code == 0, "{group}");
}

#[test]
fn a_dashboard_export_has_a_status() {
    let (group, _) = status_of("time,lag,in\n0,60000,100/s\n60,57000,100/s\n120,54000,100/s\n");
    assert_eq!(
        (&group["state"], &group["drains_in"], &group["age"]),
        (&"draining".into(), &1_080.into(), &540.into())
    );
}

#[test]
fn the_table_fits_folds_healthy_groups_and_ends_with_a_command_that_works() {
    let long = format!("it's-$HOME-{}-end", "x".repeat(150));
    let mut text = snapshots(&long, &[(1, &[(0, 9_000), (600, 9_900), (1_200, 10_800)])]);
    text.extend(
        (0..30)
            .map(|nth| snapshots(&format!("calm-{nth}"), &[(1, &[(0, 0), (60, 60), (120, 120)])])),
    );
    let desk = Desk::with(&[("my lag.txt", &text)]);
    let out = desk.lagsim("status 'my lag.txt'").out;
    let (table, command) = out.trim_end().rsplit_once("\n    lagsim ").unwrap();
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{out}");
    assert!(table.contains("30 other groups keep up.") && !table.contains("calm-"), "{out}");
    let advice = desk.json(&format!("{command} --seeds 1 --cases 2 --json"));
    assert_eq!(advice["diagnosis"][0]["kind"], "structural-imbalance");
}

#[test]
fn settings_alone_are_refused_with_what_to_add() {
    Desk::with(&[("c.properties", "max.poll.records=5\n")])
        .refuses("status c.properties", "the files show no lag");
}

#[test]
fn an_empty_group_whose_polls_miss_their_deadline_is_in_a_loop_if_its_pods_run() {
    let snapshot = |minute: u32| {
        let rows: String =
            (0..2).map(|nth| format!("g t {nth} 0 {0} {0} - - -\n", 900 + 60 * minute)).collect();
        format!(
            "2026-12-29 03:0{minute}:00 UTC\nGROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n{rows}"
        )
    };
    let manifest = "apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: g }\nspec: { replicas: 2, template: { spec: { containers: [{ name: app }] } } }\n";
    let desk =
        Desk::with(&[("lag.txt", &(0..3).map(snapshot).collect::<String>()), ("d.yaml", manifest)]);
    // 500 messages take 350 s at 700 ms each, and 50 s at 100 ms. The deadline is 300 s.
    let looping = desk.ok("import lag.txt d.yaml --service 700ms");
    assert!(
        looping.contains("consumers = 2")
            && looping.contains("rebalance loop")
            && !looping.contains("pods up"),
        "{looping}"
    );
    assert!(desk.ok("import lag.txt d.yaml --service 100ms").contains("consumers = 0"));
    assert!(desk.ok("import lag.txt --service 700ms").contains("consumers = 0"));
}

#[test]
fn a_limit_on_a_topics_size_is_said_not_to_be_counted() {
    let lag = snapshots("g", &[(1, &[(0, 296_400), (2_400, 302_400)])]);
    for (bytes, is_set) in [(1_000_000, true), (-1, false)] {
        let text = format!("{lag}Topic: t\tPartitionCount: 1\tConfigs: retention.bytes={bytes}\n");
        let out = Desk::with(&[("lag.txt", &text)]).lagsim("status lag.txt").out;
        assert_eq!(out.contains("`retention.bytes`"), is_set, "{out}");
    }
}
