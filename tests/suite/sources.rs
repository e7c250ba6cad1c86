//! What import names, what it refuses to guess, and the other commands that read its files.

use serde_json::Value;

use crate::command_cases::with_cases;
use crate::help::{Desk, check, run, summary, value};
use crate::status::snapshots;

fn advice(desk: &Desk, files: &str) -> (Value, i32) {
    let done = desk.lagsim(&format!("advise {files} --seeds 1 --set uncertain=none --json"));
    (serde_json::from_str(&done.out).expect(&done.err), done.code)
}

fn settings(desk: &Desk, files: &str) -> Value {
    desk.write("made.toml", desk.ok(&format!("import {files}")));
    desk.json("check made.toml --json")
}

#[test]
fn a_guess_that_decides_the_answer_gives_no_verdict_until_it_is_replaced() {
    let desk = Desk::with(&[("one.txt", &snapshots("g", &[(1, &[(0, 5_000)])]))]);
    for (flags, missing) in
        [("", "come in"), ("--service 5ms", "come in"), ("--rate 9/s", "one message takes")]
    {
        let (advice, code) = advice(&desk, &format!("one.txt {flags}"));
        let verdict = advice["verdict"].as_str().unwrap();
        assert!(
            code == 1 && verdict.starts_with("Lag is 5,000") && verdict.contains(missing),
            "{verdict}"
        );
        assert_eq!(
            (&advice["diagnosis"][0]["kind"], &advice["remedies"]),
            (&"undecided".into(), &Value::Array(Vec::new()))
        );
    }
    assert_eq!(advice(&desk, "one.txt --rate 9/s --service 5ms").1, 0);
    let text = desk.ok("import one.txt");
    assert!(!run(&text, &[]).passed() && !text.contains("[slo") && !text.contains("[variant"));
    assert!(run(&text, &["producer.t.rate=9/s", "group.g.service=5ms"]).passed());
}

#[test]
fn a_scenario_that_fails_its_own_replay_gives_no_verdict() {
    let desk = Desk::with(&[(
        "lag.txt",
        &snapshots("g", &[(1, &[(0, 90_000), (6_000, 102_000), (12_000, 114_000)])]),
    )]);
    let text = desk.ok("import lag.txt --service 1ms");
    assert_eq!(summary(&run(&text, &[]))["diagnosis"][0]["kind"], "undecided");
    assert!(!run(&text, &[]).passed() && run(&text, &["unexplained=none"]).passed());
}

#[test]
fn a_loop_that_slow_polls_cannot_explain_is_named_and_gets_no_remedy() {
    let (advice, code) = advice(&with_cases("sources"), "loop.txt --service 5ms");
    assert!(
        code == 1
            && advice["remedies"][0].is_null()
            && advice["diagnosis"].to_string().contains("rebalance loop"),
        "{advice}"
    );
}

#[test]
fn a_stuck_record_is_passed_by_its_real_offset() {
    let (advice, _) = advice(&with_cases("sources"), "poison.txt");
    assert!(advice.to_string().contains("--to-offset 40001"), "{advice}");
}

#[test]
fn client_ids_bring_their_frameworks_defaults() {
    let table = snapshots("g", &[(1, &[(0, 5_000)])]);
    for (id, commit) in [("app-1f-StreamThread-1-consumer", 30), ("connector-consumer-sink-0", 60)]
    {
        let desk = Desk::with(&[("lag.txt", &table.replace(" c\n", &format!(" {id}\n")))]);
        assert_eq!(settings(&desk, "lag.txt")["group"]["g"]["commit"], commit);
    }
}

const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: StatefulSet
metadata: { name: ledger, namespace: shop }
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
          env:
            - { name: SPRING_KAFKA_LISTENER_CONCURRENCY, value: '1' }
";

#[test]
fn commands_use_the_manifests_names() {
    let behind: &[(u64, u64)] = &[(0, 9_000), (600, 9_900), (1_200, 10_800)];
    let lag = snapshots("g", &[(1, behind), (1, behind), (2, behind), (2, behind)]);
    let (advice, _) =
        advice(&Desk::with(&[("lag.txt", &lag), ("k.yaml", DEPLOYMENT)]), "lag.txt k.yaml");
    let text = advice["remedies"].to_string();
    assert!(text.contains("statefulset/ledger") && text.contains("shop"), "{text}");
}

#[test]
fn a_manifest_gives_the_pods_unless_the_snapshots_show_others() {
    let three = snapshots("g", &[(1, &[(0, 5)]), (2, &[(0, 5)]), (3, &[(0, 5)]), (3, &[(0, 5)])]);
    let desk = Desk::with(&[("k.yaml", DEPLOYMENT), ("lag.txt", &three)]);
    assert_eq!(settings(&desk, "k.yaml")["group"]["consumers"]["consumers"], 2);
    let both = settings(&desk, "lag.txt k.yaml");
    assert!(
        both["group"]["g"]["consumers"] == 3
            && both["caveats"].to_string().contains("Are all pods up"),
        "{both}"
    );
}

#[test]
fn a_metric_of_type_value_multiplies_the_pods_that_run() {
    // Lag stays at 200 against a threshold of 100. That asks for 2 pods as an average, and for twice as many each time as a value.
    let text = "duration = '20m'\ntopic.t = { partitions = 16, backlog = 200 }\n\
                group.g = { topic = 't', service = '1s', paused = true, autoscale = { min = 1, max = 16, lag_threshold = 100 } }";
    check(text, &[], "group.g.consumers.peak 2");
    check(text, &["group.g.autoscale.metric_type=value"], "group.g.consumers.peak 16");
}

#[test]
fn a_replayed_incident_misses_its_goal_and_a_calm_replay_does_not() {
    let desk = with_cases("sources");
    let day = desk.read("day.csv");
    desk.write("calm.csv", day.lines().take(20).collect::<Vec<_>>().join("\n"));
    let replay = |file: &str| {
        run(&desk.ok(&format!("import {file} --replay --per 1s --partitions 4 --consumers 4")), &[])
    };
    assert!(!replay("day.csv").passed() && replay("calm.csv").passed());
}

#[test]
fn a_spike_survives_in_more_rows_than_a_scenario_can_hold() {
    let row = |nth: u64| format!("{},{}\n", 60 * nth, if nth == 9_001 { 100 } else { 1 + nth % 3 });
    let desk = Desk::with(&[(
        "in.csv",
        &format!("time,in\n{}", (0..12_000).map(row).collect::<String>()),
    )]);
    let text = desk.ok("import in.csv --per 1s --partitions 1 --consumers 1 --service 20ms");
    assert!(
        (2_700.0..3_600.0).contains(&value(&run(&text, &[]), "group.consumers.lag.peak"))
            && text.contains("are joined into")
    );
}

#[test]
fn run_and_fit_take_snapshots_as_measured_lag() {
    let desk = with_cases("sources");
    let observed = &desk
        .json("run verify.toml --variant more-pods --observed after-good.txt --json")["observed"];
    assert!(
        observed["peak"]["measured"] == 184_000 && observed["error"].as_f64().unwrap() < 0.02,
        "{observed}"
    );
    let fit = desk.json("fit verify.toml --observed before.txt --vary group.g.service=2ms..9ms --set 'producer.p.rate=640/s' --json");
    assert!(
        (fit["values"]["group.g.service"]["value"].as_f64().unwrap() / 0.004 - 1.0).abs() < 0.05,
        "{fit}"
    );
}

#[test]
fn advise_reads_a_pipe_and_refuses_a_flag_that_would_do_nothing() {
    let desk = with_cases("sources");
    let piped = desk.piped(&desk.read("slow-pod.txt"), "advise --seeds 1 --cases 2");
    assert!(
        piped.out.contains("192.0.2.12") && desk.has("output/g-advice/advice.toml"),
        "{}",
        piped.err
    );
    desk.refuses("advise verify.toml --rate 5/s", "change a scenario with --set");
    desk.refuses("import poison.txt verify.toml", "this is a scenario");
}

#[test]
fn the_scaled_object_of_another_group_is_not_used() {
    let scaler = "kind: ScaledObject\nmetadata: { name: other-scaler }\nspec:\n  scaleTargetRef: { name: other-app }\n  \
                  triggers: [{ type: kafka, metadata: { consumerGroup: other } }]";
    let lag = snapshots("g", &[(1, &[(0, 5_000)])]);
    let desk = Desk::with(&[("lag.txt", &lag), ("k.yaml", scaler), ("g.properties", "group.id=g")]);
    for files in ["lag.txt", "lag.txt g.properties"] {
        let with = settings(&desk, &format!("{files} k.yaml"));
        assert_eq!(with["group"], settings(&desk, files)["group"]);
        assert!(with["caveats"].to_string().contains("are not used for `g`"), "{with}");
    }
}

#[test]
fn verify_allows_for_the_work_between_two_slow_commits() {
    // A member that does 200 messages a second does 12,000 between two commits.
    let scenario = "duration = '20m'\nstarts_at = '2026-12-29 02:50 UTC'\ntopic.t.backlog = '100k'
        producer.p = { topic = 't', rate = '200/s', arrivals = 'even' }
        group.g = { topic = 't', service = '5ms', commit = '60s' }";
    let verified = |lag: u64| {
        let desk =
            Desk::with(&[("s.toml", scenario), ("lag.txt", &snapshots("g", &[(1, &[(0, lag)])]))]);
        let done = desk.lagsim("verify s.toml lag.txt --json");
        serde_json::from_str::<Value>(&done.out).expect(&done.err)
    };
    let expected = verified(100_000)["expected"].as_f64().unwrap() as u64;
    assert_eq!(verified(expected + 10_000)["on_track"], true);
    assert_eq!(verified(expected + 20_000)["on_track"], false);
}
