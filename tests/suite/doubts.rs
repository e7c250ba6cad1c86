//! `[uncertain]`, in sweeps, advice, imports and fits.

use serde_json::Value;

use crate::help::{Desk, project, refusal};

/// The group is always busy, so it finishes 10 s ÷ its service time.
const BUSY: &str = r#"
    duration = "10s"
    topic.t.backlog = "1M"
    group.g = { topic = "t", service = "10ms" }
"#;

/// N pods are enough for a service time of up to N × 2 ms.
const UNSURE: &str = r#"
    duration = "2m"
    checks = ["group.g.backlog.end < 200"]
    uncertain.group.g.service = "±30%"
    topic.t.partitions = 210
    producer.p = { topic = "t", rate = "500/s", arrivals = "even", keys = "round-robin" }
    group.g = { topic = "t", consumers = 5, service = "10ms" }
"#;

fn column(desk: &Desk, name: &str) -> Vec<f64> {
    let text = desk.read("o/results.csv");
    let mut rows = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let place = rows.next().unwrap().iter().position(|head| *head == name).unwrap();
    rows.map(|row| row[place].parse().unwrap()).collect()
}

/// The milliseconds that a message takes in each of five cases of the last variant, the least first.
fn service_times(more: &str, flags: &str) -> Vec<f64> {
    let desk =
        Desk::with(&[("s.toml", &format!("{BUSY}{more}")), ("times.csv", "took\n10ms\n10ms\n")]);
    desk.ok(&format!("sweep s.toml --cases 5 --out o {flags}"));
    let processed = column(&desk, "group.g.processed");
    let mut times: Vec<_> =
        processed.iter().rev().take(5).map(|count| (1e5 / count).round() / 10.0).collect();
    times.sort_by(f64::total_cmp);
    times
}

#[test]
fn cases_are_spread_evenly_over_a_range_however_it_is_written() {
    for range in ["±50%", "+-50%", "+/- 50 %", "5ms..15ms"] {
        for path in ["group.g.service", "'group.g.service'"] {
            assert_eq!(
                service_times(&format!("uncertain.{path} = '{range}'"), ""),
                [6.0, 8.0, 10.0, 12.0, 14.0]
            );
        }
    }
}

#[test]
fn a_time_scales_as_a_whole() {
    for time in [
        r#"{ uniform = ["10ms", "10ms"] }"#,
        r#"{ mix = [{ weight = 2, time = "10ms" }] }"#,
        r#"{ samples = "times.csv" }"#,
    ] {
        for range in ["±50%", "5ms..15ms"] {
            let flags =
                format!("--set 'group.g.service={time}' --set uncertain.group.g.service={range}");
            assert_eq!(service_times("", &flags), [6.0, 8.0, 10.0, 12.0, 14.0], "{time}");
        }
    }
}

#[test]
fn a_range_moves_with_what_changes_its_setting_later() {
    let range = "uncertain.group.g.service = '5ms..15ms'\n";
    for (more, flags) in [
        ("variant.quick.group.g.service = '5ms'", ""),
        ("", "--set group.g.service=5ms"),
        ("", "--vary group.g.service=5ms"),
        ("event.e = { at = '0s', set.group.g.service = '5ms' }", ""),
    ] {
        assert_eq!(service_times(&format!("{range}{more}"), flags), [3.0, 4.0, 5.0, 6.0, 7.0]);
    }
}

#[test]
fn run_takes_the_values_as_written_and_rivals_meet_the_same_cases() {
    let desk = Desk::with(&[(
        "s.toml",
        &format!("{BUSY}[uncertain]\ngroup.g.service = '20ms..30ms'\ngroup.g.concurrency = '1..4'"),
    )]);
    assert_eq!(desk.json("run s.toml --json")["group"]["g"]["processed"], 1_000);
    desk.ok("sweep s.toml --cases 8 --vary topic.t.partitions=4,8 --out o");
    for name in ["seed", "uncertain.group.g.service", "uncertain.group.g.concurrency"] {
        let values = column(&desk, name);
        assert_eq!(values[..8], values[8..]);
    }
    let members = column(&desk, "uncertain.group.g.concurrency");
    assert!(
        (1..=4).all(|count| members.iter().filter(|&&own| own == f64::from(count)).count() == 4)
    );
}

#[test]
fn a_sweep_ranks_by_the_cases_that_pass_and_names_the_doubt_that_matters() {
    let desk = Desk::with(&[("s.toml", UNSURE)]);
    let flags = "--vary group.g.consumers=5..7 --set uncertain.topic.t.message_size=±90% --out o";
    let printed = desk.ok(&format!("sweep s.toml {flags} --junit j.xml"));
    assert!(
        printed.contains("consumers = 7 ranks first: it passes in 50 of 50 cases"),
        "{printed}"
    );
    let ranking = desk.json(&format!("sweep s.toml {flags} --json"));
    let shares = [1, 2].map(|row| ranking["ranking"][row]["pass_share"].as_f64().unwrap());
    assert!((shares[0] - 0.833).abs() < 0.04 && (shares[1] - 0.5).abs() < 0.04, "{shares:?}");
    assert_eq!(desk.read("j.xml").matches("<failure").count(), 2);

    let printed = desk.ok("sweep s.toml --set uncertain.topic.t.message_size=±90% --out p");
    assert!(
        printed.contains("Measure the service time of g first") && desk.has("p/doubt.png"),
        "{printed}"
    );
}

#[test]
fn shards_and_resuming_cover_cases() {
    let desk = Desk::with(&[("s.toml", UNSURE)]);
    let sweep = "sweep s.toml --vary group.g.consumers=5,6 --cases 15";
    desk.ok(&format!("{sweep} --out whole"));
    for shard in 0..2 {
        desk.ok(&format!("{sweep} --shard {shard}/2 --out shard-{shard}"));
    }
    desk.ok("merge shard-0 shard-1 --out merged");
    let runs = desk.read("whole/runs.jsonl");
    desk.write("whole/runs.jsonl", &runs[..runs.len() / 2]);
    assert!(desk.lagsim(&format!("{sweep} --out whole")).err.contains("Resuming"));
    for file in ["runs.jsonl", "results.csv", "ranking.json", "doubt.svg"] {
        assert!(
            desk.read(&format!("whole/{file}")) == desk.read(&format!("merged/{file}")),
            "{file}"
        );
    }
    desk.ok("sweep s.toml --vary group.g.consumers=5,6 --cases 16 --shard 1/2 --out other");
    desk.refuses("merge shard-0 other --out mixed", "of another sweep");
}

#[test]
fn advice_holds_in_nine_cases_of_ten_though_the_values_as_written_need_none() {
    let desk = Desk::with(&[("s.toml", &UNSURE.replace("consumers = 5", "consumers = 6"))]);
    let advice = desk.json("advise s.toml --cases 20 --out a --json");
    let ranking = desk.json("sweep a/advice.toml --cases 20 --json");
    let share_of = |name: &Value| {
        let rows = ranking["ranking"].as_array().unwrap();
        rows.iter().find(|row| row["variant"] == *name).unwrap()["pass_share"].as_f64().unwrap()
    };
    let remedies = advice["remedies"].as_array().unwrap();
    assert!(share_of(&"baseline".into()) < 0.9 && !remedies.is_empty());
    assert!(remedies.iter().all(|remedy| share_of(&remedy["name"]) >= 0.9));
}

#[test]
fn an_import_writes_its_start_and_the_range_of_what_it_could_not_tell() {
    let sample = project().join("tests/samples/kafka-describe-repeated-with-date.txt");
    let desk = Desk::with(&[("lag.txt", &std::fs::read_to_string(sample).unwrap())]);
    let imported = desk.ok("import lag.txt");
    assert!(imported.contains(r#"starts_at = "2025-03-09 00:01:51 UTC""#), "{imported}");

    // The group keeps up with 100 messages a second, so a message takes 10 ms at most.
    let table = |time: &str, offset: u64| {
        format!(
            "Tue Jul  7 {time} CEST 2026\nGROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG\ng t 0 {offset} {offset} 0\n"
        )
    };
    desk.write("well.txt", table("10:00:00", 0) + &table("10:01:00", 6_000));
    let imported = desk.ok("import well.txt");
    assert!(imported.contains(r#"starts_at = "2026-07-07 10:01:00""#), "{imported}");
    assert!(imported.contains(r#"group.g.service = "1ms..10ms""#), "{imported}");
}

#[test]
fn mistakes_in_ranges_get_their_fix_before_anything_runs() {
    for (line, words) in [
        ("group.g.servise = '±30%'", "did you mean `group.g.service`?"),
        ("group.g.limit = '1/s..9/s'", "give it a value"),
        ("group.g.service = '30%'", "like \"±30%\""),
        ("group.g.service = '±130%'", "goes below zero"),
        ("group.g.service = '0.8..1.5'", "the setting is a time"),
        ("group.g.service = '9ms..5ms'", "does not go upward"),
        ("group.g.commit = '±10%'", "as variants"),
        ("group.g.concurrency = '0..4'", "at the low end of its range"),
        ("duration = '±10%'", "about the run"),
    ] {
        let message = refusal(&format!("{BUSY}uncertain.{line}"));
        assert!(message.contains(words) && message.contains("scenario:5: uncertain."), "{message}");
    }
    let desk = Desk::with(&[("s.toml", UNSURE), ("sure.toml", BUSY)]);
    desk.refuses("sweep sure.toml --cases 5", "nothing is uncertain");
    desk.refuses("sweep s.toml --vary group.g.consumers=1..3000", "fewer --cases");
    desk.refuses("sweep s.toml --set group.g.errors.poison=10% --set uncertain.group.g.errors.poison=±50% --vary group.g.errors.poison=10%,80%", "high end");
}
