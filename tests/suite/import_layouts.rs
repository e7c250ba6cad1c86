//! Each layout as people really save it, and the causes that refusals name.

use serde_json::{Value, json};

use crate::command_cases::with_import_cases;
use crate::help::Desk;

fn settings(desk: &Desk, arguments: &str) -> Value {
    desk.write("s.toml", desk.ok(&format!("import {arguments}")));
    desk.json("check s.toml --json")
}

fn of_text(text: &str, flags: &str) -> Value {
    settings(&Desk::with(&[("in", text)]), &format!("in {flags}"))
}

#[test]
fn line_ends_titles_quotes_and_fences_change_nothing() {
    let desk = with_import_cases();
    let tables = [
        "kaf.txt",
        "lag-by-topic.txt",
        "members-then-offsets.txt",
        "real-share-group.txt",
        "real-state.txt",
        "real-topics.txt",
        "metrics.txt",
        "logged-config.txt",
    ];
    for name in tables.into_iter().chain([
        "burrow.json",
        "strimzi-topic.yaml",
        "quarkus.properties",
        "cloud-stream.yml",
    ]) {
        let text = desk.read(name);
        let quoted: String = text.lines().map(|line| format!("> {line}\n")).collect();
        let mut forms = vec![
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            format!("```text\n{text}\n```\n"),
            quoted,
        ];
        forms.extend(
            tables
                .contains(&name)
                .then(|| format!("Here is what I get on prod:\n\n{text}\nAny ideas?")),
        );
        let plain = settings(&desk, name);
        forms.iter().for_each(|form| assert_eq!(of_text(form, ""), plain, "{form}"));
    }
}

#[test]
fn a_table_is_read_by_its_headings_whatever_parts_them() {
    for text in [
        "topic partition lag\nt 0 300\nt 1 4,000",
        "Topic;Partition;Consumer Lag\nt;0;300\nt;1;4000\nTotal;;4300",
        "| Topic | Partition | Lag |\n|---|---|---|\n| t | 0 | 300 |\n| t | 1 | 4000 |",
        "│ TOPIC │ PARTITION │ END OFFSET │ COMMITTED OFFSET │\n│ t │ 0 │ 400 │ 100 │\n│ t │ 1 │ 4100 │ 100 │",
        "Group Topic Pid Offset logSize Lag Owner\ng t 0 100 400 300 none\ng t 1 100 4100 4000 none",
        "topic\tpartition\tlogEndOffset\tcurrentOffset\nt\t0\t400\t100\nt\t1\t4100\t100",
        "time,topic,partition,lag\n10:00,t,0,1\n10:00,t,1,2\n10:01,t,0,300\n10:01,t,1,4000",
    ] {
        assert_eq!(of_text(text, "")["topic"]["t"]["backlog"], json!([300, 4000]), "{text}");
    }
}

#[test]
fn two_scrapes_give_rates() {
    let scrape = |committed: u64, end: u64| {
        format!(
            "kafka_consumergroup_current_offset{{consumergroup=\"g\",partition=\"0\",topic=\"t\"}} {committed}\n\
             kafka_topic_partition_current_offset{{partition=\"0\",topic=\"t\"}} {end}\ngo_goroutines 12\n"
        )
    };
    let (first, second) = (scrape(0, 90_000), scrape(6_000, 93_000));
    for (text, flags) in [
        (format!("10:00:00\n{first}10:01:00\n{second}"), ""),
        (format!("{first}{second}"), "--interval 1m"),
    ] {
        let found = of_text(&text, flags);
        assert_eq!(
            (&found["producer"]["t"]["rate"], &found["group"]["g"]["service"]),
            (&json!(50), &json!(0.01))
        );
    }
}

#[test]
fn a_label_chooses_among_clusters_and_two_scrapers_count_once() {
    let desk = with_import_cases();
    assert_eq!(
        settings(&desk, "two-clusters.json --label cluster_name=staging")["topic"]["t"]["backlog"],
        5
    );
    let scraped_twice = desk.read("two-clusters.json").replace("cluster_name", "instance");
    desk.write("far.json", &scraped_twice);
    desk.refuses("import far.json", "`instance`");
    assert_eq!(
        of_text(&scraped_twice.replace("\"5\"", "\"90000\""), "")["topic"]["t"]["backlog"],
        90_000
    );
}

#[test]
fn members_of_one_host_are_a_pod_and_a_partition_can_be_stuck_alone() {
    let table = |minute: u64, owner: fn(u64) -> String, moves: fn(u64) -> bool| {
        let row = |p| {
            format!(
                "g t {p} {} {} 0 {}\n",
                if moves(p) { 6_000 * minute } else { 0 },
                6_000 * minute + 20,
                owner(p)
            )
        };
        format!(
            "10:0{minute}:00\nGROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST\n{}",
            (0..4).map(row).collect::<String>()
        )
    };
    let both = |owner, moves| {
        of_text(&(table(0, owner, moves) + &table(1, owner, moves)), "")["group"]["g"].take()
    };
    let threads = both(|p| format!("c{p} /h{}", p / 2), |_| true);
    assert_eq!((&threads["consumers"], &threads["concurrency"]), (&json!(2), &json!(2)));
    let stuck = both(|p| format!("c{0} /h{0}", p / 2), |p| p != 3);
    assert_eq!((&stuck["stuck_on"], &stuck["consumers"]), (&json!(["t/3@0"]), &json!(2)));
}

#[test]
fn settings_follow_their_frameworks_rules() {
    for (text, key, wanted) in [
        ("SPRING_KAFKA_CONSUMER_MAX_POLL_RECORDS=7", "max_poll_records", json!(7)),
        ("spring.kafka.consumer.maxPollInterval=PT10M", "max_poll_interval", json!(600)),
        ("spring.kafka.consumer.fetch-min-size=2KB", "fetch_min_bytes", json!(2048)),
        ("spring.kafka.consumer.fetch-min-size=1GB", "fetch_min_bytes", json!(1 << 30)),
        ("spring.kafka.consumer.properties.max-poll-records=7", "max_poll_records", json!(500)),
        (
            "spring.kafka.properties.max.poll.records=8\nspring.kafka.consumer.max-poll-records=7",
            "max_poll_records",
            json!(7),
        ),
        (
            "%prod.mp.messaging.incoming.a.max.poll.records=7\nmp.messaging.incoming.a.max.poll.records=8",
            "max_poll_records",
            json!(7),
        ),
        ("billing:\n  kafka:\n    max.poll.records: 7", "max_poll_records", json!(7)),
        ("billing.kafka.max.poll.records=7", "max_poll_records", json!(7)),
        (
            "kind: ConfigMap\ndata:\n  a.properties: |\n    spring.kafka.consumer.max-poll-records=7\n",
            "max_poll_records",
            json!(7),
        ),
        (
            "kind: ConfigMap\ndata:\n  a.yml: |\n    spring:\n      kafka.consumer.max-poll-records: 7\n",
            "max_poll_records",
            json!(7),
        ),
        (
            "kind: ConfigMap\ndata:\n  SPRING_KAFKA_LISTENER_CONCURRENCY: '3'",
            "concurrency",
            json!(3),
        ),
        (
            &format!("x:\n  a: &a 7\nb: [{}]\nmax.poll.records: *a", "*a, ".repeat(300)),
            "max_poll_records",
            json!(7),
        ),
        ("application.id=consumers\nprocessing.guarantee=exactly_once_v2", "commit", json!(0.1)),
        (
            "metadata.broker.list=k\nfetch.message.max.bytes=2000",
            "max_partition_fetch_bytes",
            json!(2000),
        ),
    ] {
        assert_eq!(of_text(text, "")["group"]["consumers"][key], wanted, "{text}");
    }
}

#[test]
fn of_cloudwatchs_columns_the_total_is_the_lag() {
    let text = "Time,MaxOffsetLag,EstimatedMaxTimeLag,SumOffsetLag\n0,400,7,1000\n60,800,9,2000";
    assert_eq!(of_text(text, "")["topic"]["topic"]["backlog"], 2000);
}

#[test]
fn what_is_left_out_or_taken_on_trust_is_a_caveat() {
    let rebalancing =
        "Warning: Consumer group 'g' is rebalancing.\nGROUP TOPIC PARTITION LAG\ng t 0 900";
    let heading = "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG";
    let grown = format!(
        "10:00:00\n{heading}\ng t 0 0 900 900\n10:01:00\n{heading}\ng t 0 300 990 690\ng t 1 0 40 40"
    );
    let cut_short = format!("{grown}\n10:02:00\n{heading}\ng t 0 600 1080 480");
    let limited = "kind: ScaledObject\nspec:\n  triggers:\n  - { type: kafka, metadata: { partitionLimitation: '1,2' } }";
    for (text, words) in [
        ("a.max.poll.records=7\nb.max.poll.records=8", "left out: `a.max.poll.records`"),
        ("spring.kafka.consumer.group-id=g\napp.max-poll-records=7", "`app.max-poll-records`"),
        ("app.max.poll.records=7", "under `app.` are taken to reach"),
        (rebalancing, "rebalancing in the last snapshot"),
        (&grown, "traffic to 1 of the partitions of `t` is unknown"),
        (&cut_short, "lacks 1 of the partitions"),
        (limited, "partitionLimitation is left out"),
        ("Time,MaxOffsetLag\n0,400\n60,800", "may be that of one partition"),
    ] {
        let caveats = of_text(text, "")["caveats"].to_string();
        assert!(caveats.contains(words), "{text}: {caveats}");
    }
}

#[test]
fn an_import_lists_its_guesses_in_a_key_that_works_without_any_comment() {
    let desk = with_import_cases();
    let text = desk.ok("import slow-pod-all-behind.txt");
    let bare: Vec<_> = text.lines().map(|line| line.split("  # ").next().unwrap()).collect();
    let guesses = |text: &str| {
        let caveats = crate::help::summary(&crate::help::run(text, &[]))["caveats"].clone();
        caveats
            .as_array()
            .unwrap()
            .iter()
            .find(|line| line.to_string().contains("assumed values"))
            .cloned()
    };
    assert!(guesses(&text).is_some() && guesses(&text) == guesses(&bare.join("\n")));
    assert!(!text.contains("[variant"));
    let misspelt = crate::help::refusal(
        "duration = '1m'\nassumed = ['topic.t.partition']\ntopic.t.partitions = 2",
    );
    assert!(misspelt.contains("does not set `topic.t.partition`"), "{misspelt}");
}

#[test]
fn a_refusal_names_the_cause() {
    let two_groups = "10:00:00\nGROUP TOPIC LAG\na t 9000\nb t 100\n10:01:00\nGROUP TOPIC LAG\na t 6000\nb t 700";
    let bomb = (1..30).fold("spring:\na0: &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
    });
    for (text, words) in [
        (two_groups, "there are 2 groups: `a`, `b`"),
        ("Error: Consumer group 'g' does not exist.", "does not exist"),
        ("Warning: Consumer group 'g' is rebalancing.", "no table"),
        (
            "Tue Mar 3 09:00:00 UTC 2026\nNAME READY STATUS RESTARTS\na 1 Running 0\nb 1 Running 4",
            "`READY`",
        ),
        ("<html><body>Sign in</body></html>", "web page"),
        ("{\"panels\": []}", "no answer of Prometheus"),
        (
            "{\"error\": true, \"message\": \"cluster not found\", \"request\": {}}",
            "cluster not found",
        ),
        ("kafka_consumergroup_group_lag_seconds{group=\"g\"} 90", "as a time"),
        ("Time,EstimatedMaxTimeLag\n0,10\n60,11", "no count of messages"),
        ("time,lag (seconds)\n0,10\n60,11", "no count of messages"),
        (&bomb, "aliases"),
    ] {
        Desk::with(&[("in", text)]).refuses("import in", words);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_answer_takes_a_few_times_its_size() {
    let points: Vec<_> =
        (0..10_000).map(|nth| format!("[{},\"{}\"]", 1_700_000_000 + 15 * nth, nth % 90)).collect();
    let points = points.join(",");
    let series = |p| {
        format!(
            r#"{{"metric":{{"__name__":"kafka_consumergroup_lag","group":"g","topic":"t","partition":"{p}"}},"values":[{points}]}}"#
        )
    };
    let text = format!(
        r#"{{"data":{{"result":[{}]}}}}"#,
        (0..250).map(series).collect::<Vec<_>>().join(",")
    );
    // The program itself takes up to 100 MB of address space.
    let megabytes = 100 + 5 * text.len() as u64 / 1_000_000;
    assert!(
        Desk::with(&[("in.json", &text)])
            .capped(megabytes, "import in.json")
            .output()
            .unwrap()
            .status
            .success()
    );
}
