//! `lagsim import`, against the right reading of each sample, and the reader of time series.

use serde_json::{Value, json};

use crate::help::{Desk, project, value};

/// The imported scenario's settings, and all that the command printed.
fn import(desk: &Desk, arguments: &str) -> (Value, String) {
    let done = desk.lagsim(&format!(
        "import {}",
        arguments.replace('@', &format!("'{}'/tests/samples/", project().display()))
    ));
    assert_eq!(done.code, 0, "{arguments}: {}", done.err);
    desk.write("s.toml", &done.out);
    (desk.json("check s.toml --json"), done.out + &done.err)
}

fn read(arguments: &str) -> (Value, String) {
    import(&Desk::with(&[]), arguments)
}

fn expected() -> Value {
    serde_json::from_slice::<Value>(
        &std::fs::read(project().join("tests/samples/expected.json")).unwrap(),
    )
    .unwrap()["files"]
        .take()
}

#[track_caller]
fn assert_near(found: &Value, wanted: f64) {
    assert!((found.as_f64().unwrap() / wanted - 1.0).abs() < 1e-3, "{found} is not {wanted}");
}

#[test]
fn every_snapshot_gives_its_partitions_backlog_and_consumers() {
    let mut groups = 0;
    for (file, truth) in expected().as_object().unwrap() {
        for group in truth["groups"].as_array().into_iter().flatten() {
            let name = group["group"].as_str().unwrap_or("consumers");
            let (settings, printed) = read(&format!("@{file} --group {name}"));
            for row in group["partitions"].as_array().unwrap() {
                let backlog = &settings["topic"][row["topic"].as_str().unwrap()]["backlog"]
                    [row["partition"].as_u64().unwrap() as usize];
                assert_eq!(
                    backlog.as_u64(),
                    row.get("readable_backlog").unwrap_or(&row["lag"]).as_u64().or(Some(0)),
                    "{file}"
                );
            }
            match group["consumers_with_partitions"]
                .as_u64()
                .filter(|_| group["state"] != "rebalancing")
            {
                Some(count) => assert_eq!(
                    settings["group"][name]["consumers"],
                    count + group["idle_consumers"].as_u64().unwrap_or(0),
                    "{file}"
                ),
                None => assert!(printed.contains("--consumers N"), "{file}"),
            }
            groups += 1;
        }
    }
    assert_eq!(groups, 9);
    let (rocket, _) = read("@rocketmq-consumer-progress.txt --consumers 2");
    assert_eq!(
        rocket["topic"]["coupon-claims"]["backlog"],
        json!([183784, 179721, 181997, 178664])
    );
    assert_near(&rocket["group"]["coupon-issuer"]["service"], 40.0 / 386.42);
}

#[test]
fn histories_give_rates_skew_and_service_times() {
    let (settings, _) = read("@kafka-describe-repeated-with-date.txt");
    assert_eq!(settings["topic"]["stock.moves"]["backlog"], json!([68215, 65009, 69235, 97827]));
    assert_near(&settings["producer"]["stock.moves"]["rate"], 914.428);
    assert_near(&settings["producer"]["stock.moves"]["keys"]["weights"][3], 315.34);
    assert_near(&settings["group"]["stock-ledger"]["service"], 2.0 / 601.72);

    let (settings, _) = read("@prometheus-kafka-exporter-lag.json --rate 500/s --consumers 2");
    assert_eq!(
        settings["topic"]["seat.holds"]["backlog"],
        json!([5103, 4962, 4923, 5213, 5108, 4728, 4851, 4786, 4575, 4632, 0])
    );
    assert_near(&settings["group"]["seat-allocator"]["service"], 2.0 / (500.0 - 71.496));

    let (settings, printed) = read("@prometheus-kminion-offsets.json --partitions 3");
    assert_eq!(
        (
            &settings["topic"]["ride.pings"]["backlog"],
            &settings["topic"]["ride.pings"]["partitions"]
        ),
        (&json!(70186), &json!(3))
    );
    // The burst is over. The log ends rose by 53,416 in the last minute, and commits by 1,500 a second.
    assert_near(&settings["producer"]["ride.pings"]["rate"], 53_416.0 / 60.0);
    assert_near(&settings["group"]["eta-model"]["service"], 3.0 / 1500.0);
    assert!(printed.contains("for the last 60 s, and is taken to stay so"));
}

#[test]
fn tables_give_lag_and_traffic() {
    let (settings, _) = read("@grafana-excel-formatted.csv");
    assert_eq!(
        (&settings["topic"]["topic"]["backlog"], &settings["producer"]["topic"]["rate"]),
        (&json!(834200), &json!(340))
    );
    let desk = Desk::with(&[]);
    let levels = |arguments: &str| {
        let points =
            import(&desk, arguments).0["producer"]["topic"]["rate"].as_array().unwrap().clone();
        points.iter().step_by(2).map(|point| point[1].as_f64().unwrap().round()).collect::<Vec<_>>()
    };
    assert_eq!(levels("@k6-results.csv"), [1.0, 2.0, 4.0, 0.0, 3.0, 0.0]);
    assert_eq!(
        levels("@grafana-utf16-tabs.csv --column köln --per 1s"),
        [100.0, 115.0, 118.0, 102.0, 104.0, 102.0, 99.0, 116.0, 0.0]
    );
}

#[test]
fn settings_combine_with_lag_and_keep_their_secrets() {
    let of = |settings: &Value, group: &str, keys: &[&str]| {
        keys.iter().map(|key| settings["group"][group][key].clone()).collect::<Value>()
    };
    let keys = [
        "max_poll_records",
        "max_poll_interval",
        "session_timeout",
        "assignor",
        "auto_offset_reset",
        "concurrency",
    ];
    let (settings, printed) = read("@consumer.properties");
    assert_eq!(
        of(&settings, "invoice-mailer", &keys),
        json!([150, 120, 30, "cooperative-sticky", "latest", 1])
    );
    assert!(!printed.contains("placeholder"));
    assert_eq!(
        of(&read("@spring-application.yml").0, "booking-sync", &keys),
        json!([200, 90, 20, "range", "earliest", 3])
    );
    assert_eq!(
        of(&read("@spring-application.yml --profile prod").0, "booking-sync", &keys),
        json!([400, 90, 20, "range", "earliest", 6])
    );

    let (settings, _) = read(
        "@kafka-describe-hot-partition.txt @spring-application.yml @keda-scaledobject.yaml --service 2ms",
    );
    // The three members are on three hosts, whatever the settings say of threads.
    assert_eq!(
        of(&settings, "parcel-router", &["consumers", "concurrency", "service"]),
        json!([3, 1, 0.002])
    );
    // The ScaledObject is for the group `thumbnailer`.
    assert!(settings["group"]["parcel-router"]["autoscale"].is_null());
    let (settings, _) = read("@keda-scaledobject.yaml");
    let autoscale = &settings["group"]["thumbnailer"]["autoscale"];
    assert_eq!(
        [
            &autoscale["min"],
            &autoscale["max"],
            &autoscale["lag_threshold"],
            &autoscale["scale_down_stabilization"]
        ],
        [2, 30, 750, 180]
    );
    assert_eq!(autoscale["scale_up_policies"], json!([{ "pods": 3, "period": 60 }]));

    let desk = Desk::with(&[
        ("a.yml", "spring:\n  password: \"hunter2\n"),
        ("b.properties", "pw=hunter2\nmax.poll.records=${pw}"),
    ]);
    for file in ["a.yml", "b.properties"] {
        let done = desk.lagsim(&format!("import {file}"));
        assert!(done.code == 2 && !done.err.contains("hunter2"), "{}", done.err);
    }
}

#[test]
fn a_verdict_says_when_it_rests_on_an_assumption() {
    let desk = Desk::with(&[]);
    import(&desk, "@kafka-describe-squeezed-paste.txt --rate 10/s --consumers 2");
    let rests_on_it = |flags: &str| {
        let caveats = desk.lagsim(&format!("run s.toml --json {flags}")).out;
        caveats
            .lines()
            .any(|line| line.contains("assumed values") && line.contains("refund-checker.service"))
    };
    assert!(rests_on_it("") && !rests_on_it("--set group.refund-checker.service=5ms"));
}

#[test]
fn snapshots_without_times_are_put_in_order_and_need_an_interval() {
    let table = |committed, end| {
        format!("TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET\nt 0 {committed} {end}\n")
    };
    let desk = Desk::with(&[("1.txt", &table(0, 90_000)), ("2.txt", &table(18_000, 99_000))]);
    assert!(import(&desk, "1.txt 2.txt").1.contains("--interval"));
    assert_near(&import(&desk, "2.txt 1.txt --interval 3m").0["producer"]["t"]["rate"], 50.0);
}

#[test]
fn a_trace_reads_the_same_however_it_is_saved_or_names_what_is_in_doubt() {
    let scenario = "duration = '3d'\ntopic.t = {}\nproducer.p = { topic = 't', arrivals = 'even', rate = { trace = 't.csv', per = '5m' MORE } }";
    let sent = |table: &str, more: &str| {
        let desk = Desk::with(&[("s.toml", &scenario.replace("MORE", more)), ("t.csv", table)]);
        let done = desk.lagsim("check s.toml");
        if done.code != 0 {
            done.err
        } else {
            value(
                &lagsim::Scenario::open(desk.0.path().join("s.toml")).unwrap().simulate().unwrap(),
                "topic.t.written",
            )
            .to_string()
        }
    };
    for table in [
        "time,n\n2026-03-01T23:55:00Z,1200\n2026-03-02T01:00:00+01:00,34.5\n2026-03-02 00:05,0.5\n",
        "Traffic, March 2026\n\nZeit;Anzahl\n01.03.2026 23:55;1.200,0\n;\n02.03.2026 00:00;34,5\n02.03.2026 00:05;0,5\nTotal;1235\n",
        "n\tts\n0.5\t1772409900000\n34.5\t1772409600000\n1.2 K\t1772409300000\n",
        "date,time,n\n\"Mar 1, 2026\",11:55 PM,\"1,200\"\n\"Mar 2, 2026\",12:00 AM,34.5\n\"Mar 2, 2026\",12:05 AM,.5\n",
        "t,n\n2026-03-01 23:50:00,\n2026-03-01 23:55:00,1234.5\n2026-03-02 00:00:00,0.5\n",
        "23:55 1200\n00:00 34.5\n00:05 0.5\n00:10 -\n",
    ] {
        assert_eq!(sent(table, ""), "1235", "{table}");
    }
    let dated = "t,n\n01/02/2026 23:55,1\n02/02/2026 00:00,2\n";
    assert!(
        sent(dated, "").contains("dates = \"day-first\"")
            && sent(dated, ", dates = 'day-first'") == "3"
    );
    let marked = "t;n\n0;1.200\n300;34\n";
    assert!(
        sent(marked, "").contains("decimal = \",\"") && sent(marked, ", decimal = ','") == "1234"
    );
    assert!(
        sent("t,n\n2026-10-25 02:00,1\n2026-10-25 02:30,2\n2026-10-25 02:00,3\n", "")
            .contains("line 4: its time repeats")
    );
    assert!(sent("t,a,b\n0,1,2\n300,1,2\n", "").contains("column = \"a\""));
    assert!(sent("t,a\n0,1\n300,1x\n600,1\n", "").contains("line 3: `1x` is not a number"));
}

#[test]
fn throughput_in_a_file_of_its_own_is_not_taken_for_traffic() {
    let table =
        |name: &str, value: &str| format!("time,{name}\n0,{value}\n60,{value}\n120,{value}\n");
    let files = [
        ("lag.csv", &*table("lag", "9000")),
        ("in.csv", &table("incoming", "100/s")),
        ("out.csv", &table("consumed", "8/s")),
    ];
    let (settings, _) = import(&Desk::with(&files), "lag.csv in.csv out.csv --consumers 1");
    assert_near(&settings["producer"]["topic"]["rate"], 100.0);
    assert_near(&settings["group"]["consumers"]["service"], 1.0 / 8.0);
}

#[test]
fn a_paste_reads_the_same_with_hard_spaces_trailing_spaces_or_quotes() {
    let sample =
        |name: &str| std::fs::read_to_string(project().join("tests/samples").join(name)).unwrap();
    let (plain, wrapped) =
        (sample("kafka-describe-hot-partition.txt"), sample("kafka-describe-wrapped-80.txt"));
    let quoted = |line: &str| {
        line.split_whitespace().map(|cell| format!("\"{cell}\"")).collect::<Vec<_>>().join(",")
            + "\n"
    };
    for (before, after) in [
        (&plain, plain.replace(' ', "\u{a0}")),
        (&plain, plain.lines().map(quoted).collect()),
        (&wrapped, wrapped.replace('\n', "  \n")),
    ] {
        let topics =
            |text: &str| import(&Desk::with(&[("in.txt", text)]), "in.txt").0["topic"].take();
        assert_eq!(topics(&after), topics(before));
    }
}

#[test]
fn a_flag_that_the_files_overrule_is_pointed_out() {
    let (_, printed) = read("@kafka-describe-repeated-with-date.txt --partitions 3");
    assert!(printed.contains("--partitions is not used"), "{printed}");
}

#[test]
fn a_fetch_that_is_held_for_bytes_and_an_idle_count_reach_the_scenario() {
    let scaled = "kind: ScaledObject\nspec:\n  minReplicaCount: 2\n  idleReplicaCount: 0\n  advanced:\n    horizontalPodAutoscalerConfig:\n      behavior:\n        scaleDown:\n          selectPolicy: Disabled\n  triggers:\n    - type: kafka\n";
    let properties = "group.id=g\nfetch.min.bytes=65536\nfetch.max.wait.ms=250\n";
    let desk = Desk::with(&[("keda.yaml", scaled), ("consumer.properties", properties)]);
    desk.write("s.toml", desk.ok("import keda.yaml consumer.properties"));
    let group = &desk.json("check s.toml --json")["group"]["g"];
    assert_eq!(
        (&group["fetch_min_bytes"], &group["fetch_max_wait"]),
        (&65_536.into(), &0.25.into())
    );
    assert_eq!(group["autoscale"]["idle_replica_count"], 0);
    assert_eq!(group["autoscale"]["scale_down_select_policy"], "disabled");
}
