//! Sweeps, shards, resuming, ranking and `plan`.

use crate::help::{Desk, project};

const RIVALS: &str = r#"duration = "100s"
checks = ["work.g.drained_at < 90s"]
topic.t = { partitions = 12, backlog = 12000 }
producer.p = { topic = "t", rate = "60/s" }
group.g = { topic = "t", service = { exponential = "10ms" } }
variant.six.group.g.consumers = 6
variant.seven.group.g.consumers = 7
variant.skip.event = [{ at = "1s", reset = { group = "g", to = "latest" } }]
variant.pool.group.g.queue.workers = 12
sweep.seeds = 3
"#;

#[test]
fn results_are_the_same_bytes_however_they_are_made() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    let sweep = "sweep s.toml --vary group.g.max_poll_records=50,500";
    desk.ok(&format!("{sweep} --jobs 1 --out one"));
    desk.ok(&format!("{sweep} --jobs 2 --out two"));
    (0..3).for_each(|index| drop(desk.ok(&format!("{sweep} --shard {index}/3 --out s{index}"))));
    desk.ok("merge s2 s0 s1 --out merged");
    // A kill leaves the file of runs cut off anywhere.
    let runs = desk.read("one/runs.jsonl");
    desk.write("resumed/.lagsim-files", "runs.jsonl\n");
    desk.write("resumed/runs.jsonl", &runs[..runs.len() / 2]);
    assert!(desk.lagsim(&format!("{sweep} --out resumed")).err.starts_with("Resuming: 1"));
    for other in ["two", "merged", "resumed"] {
        for name in ["results.csv", "report.html"] {
            assert_eq!(
                desk.read(&format!("one/{name}")),
                desk.read(&format!("{other}/{name}")),
                "{other}/{name}"
            );
        }
    }
    let results = desk.read("one/results.csv");
    assert!(
        results.starts_with("variant,group.g.max_poll_records,seed,group.g.lag.peak,")
            && results.lines().count() == 31
    );
    assert!(!desk.lagsim("sweep s.toml --out one").err.contains("Resuming"));
}

#[test]
fn a_row_is_the_run_that_it_names_and_rivals_meet_the_same_traffic() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    desk.ok("compare s.toml --out o");
    let text = desk.read("o/results.csv");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let column =
        reader.headers().unwrap().iter().position(|name| name == "producer.p.offered").unwrap();
    let offered: Vec<_> = reader
        .records()
        .map(Result::unwrap)
        .filter(|row| &row[1] == "2")
        .map(|row| row[column].to_owned())
        .collect();
    assert_eq!(
        offered,
        vec![
            desk.json("run s.toml --seed 2 --variant six --json")["producer"]["p"]["offered"]
                .to_string();
            5
        ]
    );
}

#[test]
fn draining_by_loss_ranks_last_and_equals_are_marked() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    let order = |line: &str| {
        let rows = desk.json(line)["ranking"].as_array().unwrap().clone();
        rows.iter()
            .map(|row| {
                format!(
                    "{}{}",
                    row["variant"].as_str().unwrap(),
                    if row["tied_with_above"] == true { "=" } else { "" }
                )
            })
            .collect::<Vec<_>>()
    };
    // With seven consumers five still hold two partitions each, as all do with six.
    let ranked = order("compare s.toml --json --out o");
    assert!(
        ranked == ["pool", "six", "seven=", "baseline", "skip"]
            || ranked == ["pool", "seven", "six=", "baseline", "skip"],
        "{ranked:?}"
    );
    assert_eq!(
        order("compare s.toml --json --out o --rank-by -group.g.consumer_seconds")[..2],
        ["seven", "six"]
    );
    assert!(
        desk.ok("compare s.toml --out o --format markdown --junit j.xml")
            .contains("| not in 100 s |")
    );
    // The baseline does not drain, and `skip` drains only by losing the backlog.
    assert_eq!(desk.read("j.xml").matches("<failure").count(), 2);
    assert!(desk.ok("compare s.toml --out o --format csv").starts_with("rank,variant,"));
}

#[test]
fn starting_after_the_backlog_is_no_way_to_win() {
    let desk = Desk::with(&[("s.toml", &format!("{RIVALS}variant.late.group.g.start = '1s'"))]);
    let rows = desk.json("compare s.toml --json --variant late")["ranking"].take();
    assert!(rows[1]["variant"] == "late" && rows[1]["lost"].as_f64().unwrap() > 12_000.0, "{rows}");
}

#[test]
fn values_come_as_lists_and_ranges_and_skip_variants_that_lack_the_path() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    for (vary, runs) in [
        ("group.g.consumers=1..4", 20),
        ("producer.p.rate=1,600/s,2,000/s", 10),
        ("topic.t.retention=30m..2h:30m,1d", 25),
        ("group.g.service=1ms,{ p50 = \"1ms\", p99 = \"5ms\" }", 10),
        ("group.g.queue.workers=1,2,3", 7),
    ] {
        assert_eq!(
            desk.ok(&format!("sweep s.toml --dry-run --seeds 1 --vary '{vary}'")),
            format!("{runs} runs\n")
        );
    }
    desk.refuses("sweep s.toml --vary topic.t.partitions=12,0", "too small");
    desk.refuses("sweep s.toml --vary group.h.consumers=1,2", "group.h");
    desk.refuses(
        "sweep s.toml --vary group.g.consumers=1..1000 --vary topic.t.partitions=1..1000",
        "the limit is 100,000",
    );
    assert!(!desk.has("output"));
    desk.ok("sweep s.toml --variant baseline --out o --vary group.g.consumers=3,6 --vary group.g.service=1ms,2ms");
    assert!(desk.has("o/heat-map.png") && desk.has("o/cost.svg") && !desk.has("o/varied.png"));
}

#[test]
fn merge_names_missing_repeated_and_foreign_shards() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    for line in [
        "--shard 0/2 --out a",
        "--shard 0/2 --out again",
        "--shard 1/2 --out b",
        "--shard 1/2 --out foreign --set seed=9",
    ] {
        desk.ok(&format!("sweep s.toml {line}"));
    }
    desk.refuses("merge a --out m", "missing: `1/2`");
    desk.refuses("merge a b again --out m", "again: shard 0/2 is repeated");
    desk.refuses("merge a foreign --out m", "foreign: this shard is of another sweep");
    desk.refuses("merge a b --out a", "holds one of the shards");
    desk.write("b/runs.jsonl", desk.read("b/runs.jsonl").lines().next().unwrap());
    desk.refuses("merge a b --out m", "lacks 7 runs");
}

#[test]
fn shards_of_format_1_still_merge() {
    let (desk, stored) = (Desk::with(&[]), project().join("tests/stored/format-1"));
    desk.ok(&format!("merge '{0}/shard-0' '{0}/shard-1' --out m", stored.display()));
    assert_eq!(
        desk.read("m/results.csv"),
        std::fs::read_to_string(stored.join("results.csv")).unwrap()
    );
}

#[test]
fn runs_of_an_earlier_model_are_set_aside_and_not_resumed() {
    let stored = project().join("tests/stored/format-1/shard-0/runs.jsonl");
    let old = std::fs::read_to_string(stored).unwrap();
    let head: serde_json::Value = serde_json::from_str(old.lines().next().unwrap()).unwrap();
    let desk = Desk::with(&[
        ("stored.toml", head["text"].as_str().unwrap()),
        ("o/runs.jsonl", &old),
        ("o/.lagsim-files", "runs.jsonl\n"),
    ]);
    let line =
        "sweep stored.toml --vary group.g.max_poll_records=5,50 --seeds 2 --shard 0/2 --out o";
    assert!(!desk.lagsim(line).err.contains("Resuming"));
    assert_eq!(desk.read("o/runs.previous.jsonl"), old);
    assert!(desk.lagsim(line).err.contains("Resuming: 4 of 4"));
}

const PLAN: &str = r#"duration = "300s"
checks = ["group.g.drained_at < 130s"]
topic.t = { partitions = 12, backlog = 48000 }
downstream.db = { service = "10ms", collapse = { above = "650/s", after = "5s", down_for = "1h" } }
group.g = { topic = "t", call.db = {}, errors = { retries = "forever", backoff = "1s" } }
"#;

#[test]
fn plan_finds_a_narrow_band_that_bisection_would_miss() {
    // Four consumers take 120 s, and seven or more bring the database down.
    let desk = Desk::with(&[("s.toml", PLAN)]);
    let least = desk.json("plan s.toml --least group.g.consumers=1..24 --json");
    assert_eq!(
        (&least["path"], &least["value"], &least["nearest_failing"]["value"]),
        (&"group.g.consumers".into(), &4.into(), &3.into())
    );
    assert_eq!(desk.json("plan s.toml --most group.g.consumers=1..24 --json")["value"], 6);
    let nothing = desk.lagsim("plan s.toml --least group.g.consumers=7..9");
    assert!(nothing.code == 1 && nothing.out.starts_with("Nothing passes"));
    desk.refuses("plan s.toml --set checks=none --least group.g.consumers=1..2", "no `checks`");
}

#[test]
fn plan_narrows_a_quantity_to_three_figures() {
    // To finish 48,000 messages in under 130 s, the group must do 369.2 a second.
    let answer = Desk::with(&[("s.toml", PLAN)])
        .json("plan s.toml --set group.g.consumers=6 --least group.g.limit=10/s..2000/s --json");
    assert!(["370/s", "371/s"].contains(&answer["text"].as_str().unwrap()), "{answer}");
}

#[test]
fn finished_runs_are_never_dropped() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    let sweep = "sweep s.toml --variant six --out o";
    desk.ok(sweep);
    let runs = desk.read("o/runs.jsonl");
    desk.ok("run s.toml --variant six --out o");
    assert!(desk.lagsim(&format!("{sweep} --seeds 1")).err.contains("kept in"));
    assert_eq!(desk.read("o/runs.previous.jsonl"), runs);
    assert!(desk.lagsim(sweep).err.contains("Resuming: 6 of 6"));

    desk.ok("sweep s.toml --shard 0/2 --out s0");
    desk.refuses("sweep s.toml --shard 1/2 --out s0", "holds shard 0/2");
    desk.ok("sweep s.toml --shard 1/2 --out s1");
    desk.refuses("merge s0 s1 --out o --rank-by typo", "typo");
    assert!(desk.has("o/report.html"));
    desk.write("o/runs.jsonl", runs.replacen("\"format\":1", "\"format\":2", 1));
    desk.refuses(sweep, "a newer lagsim");
}

#[test]
fn a_drain_that_does_not_last_is_no_drain() {
    let text = r#"
        duration = "10m"
        topic.t.backlog = 1000
        producer.p = { topic = "t", rate = [["5m", "0/s"], ["5m", "102/s"]], arrivals = "even" }
        group.g = { topic = "t", service = "10ms" }
        variant.steady.producer.p.rate = "50/s"
    "#;
    let shown = Desk::with(&[("s.toml", text)]).ok("sweep s.toml");
    assert!(
        shown.contains("steady ranks first") && shown.contains("falls behind again"),
        "{shown}"
    );
}

#[test]
fn a_negated_ranking_shows_the_greatest_as_it_is() {
    let desk = Desk::with(&[(
        "s.toml",
        "duration = '10s'\ntopic.t.backlog = 900\ngroup.g = { topic = 't', service = '1s' }",
    )]);
    let shown = desk
        .ok("sweep s.toml --vary group.g.service=1s,100ms --rank-by=-group.g.processed --out o");
    assert!(shown.contains("has the greatest group.g.processed: 100"), "{shown}");
    assert!(desk.read("o/varied.svg").contains("is greatest"));
    desk.ok("sweep s.toml --vary group.g.service=1s,2s --rank-by='5e-324 * group.g.processed'");
}

#[test]
fn tables_fit_a_terminal_and_show_only_what_differs() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    let flags = "--vary group.g.max_poll_records=100,200 --vary topic.t.message_size=2kB --seeds 2";
    let printed = desk.ok(&format!("sweep s.toml --out o {flags}"));
    assert!(printed.lines().all(|line| line.chars().count() <= 100), "{printed}");
    let heading = printed.lines().find(|line| line.contains("variant")).unwrap();
    assert!(heading.contains("max_poll_records") && !heading.contains("message_size"), "{heading}");
    assert!(
        printed.contains("message_size (2kB)") && !desk.read("o/lag.svg").contains("message_size")
    );
}

#[test]
fn a_variant_keeps_its_colour_and_the_cost_chart_keeps_rows_that_do_not_drain() {
    let desk = Desk::with(&[("s.toml", RIVALS)]);
    let colour_before = |chart: &str, label: &str| {
        let svg = desk.read(chart);
        let above = &svg[..svg.find(&format!(">\n{label}")).unwrap()];
        above[above.rfind("stroke=\"#").unwrap()..][..16].to_owned()
    };
    desk.ok("sweep s.toml --out a --vary group.g.max_poll_records=100,200");
    desk.ok("sweep s.toml --out b --rank-by group.g.consumer_seconds");
    assert_eq!(colour_before("a/varied.svg", "six\n"), colour_before("b/lag.svg", "six\n"));
    assert_ne!(colour_before("b/lag.svg", "seven\n"), colour_before("b/lag.svg", "six\n"));
    let cost = desk.read("b/cost.svg");
    assert!(
        cost.contains("does not drain")
            && cost.contains("baseline")
            && cost.contains("a cross fails")
    );
}
