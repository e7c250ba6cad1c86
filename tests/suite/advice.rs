//! `lagsim advise` on incidents whose cure follows from arithmetic.

use serde_json::Value;

use crate::advice_holds::advised;
use crate::help::{Desk, project};

/// 290 messages a second come in, and each pod does 100.
const SHORT: &str = r#"
    duration = "10m"
    topic.t = { partitions = 12 }
    producer.p = { topic = "t", rate = "290/s", arrivals = "even", keys = "round-robin" }
    group.g = { topic = "t", consumers = 2, service = "10ms" }
"#;

/// Each of the `sets` is a flag, or else the value of a `--set`.
fn on_short(sets: &[&str]) -> Value {
    let flag = |set: &&str| match set.starts_with("--") {
        true => set.to_string(),
        false => format!("--set {}", shlex::try_quote(set).unwrap()),
    };
    let sets: Vec<_> = sets.iter().map(flag).collect();
    advised(&Desk::with(&[("s.toml", SHORT)]), &format!("s.toml {}", sets.join(" ")))
}

fn names(advice: &Value, list: &str) -> Vec<String> {
    let all = advice[list].as_array().unwrap().iter();
    all.map(|one| one["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_remedy_is_the_least_that_has_headroom() {
    // Three pods carry 290 a second, but not 319.
    let advice = on_short(&[]);
    assert_eq!(advice["remedies"][0]["set"], serde_json::json!({ "group.g.consumers": 4 }));
    assert!(advice["at"].is_null() && advice["remedies"][0]["has_headroom"] == true);
    assert_eq!(on_short(&["producer.p.rate=250/s"])["remedies"][0]["set"]["group.g.consumers"], 3);
}

#[test]
fn with_a_backlog_a_remedy_pays_for_its_delay_and_its_start() {
    // Until 12 pods run, the backlog grows by 90 a second. Then it falls by 910, after a rebalance.
    let text = SHORT.replace("partitions = 12", "partitions = 12, backlog = 200000");
    let desk = Desk::with(&[("s.toml", &text)]);
    for (flags, ready_at) in [("", 60.0), ("--at 2m --set group.g.startup=30s", 150.0)] {
        let advice = advised(&desk, &format!("s.toml --by 9m {flags}"));
        let remedy = &advice["remedies"][0];
        let at_best = ready_at + (200_000.0 + 90.0 * ready_at) / 910.0;
        assert_eq!(remedy["set"]["group.g.consumers"], 12);
        assert!(
            (0.0..10.0).contains(&(remedy["results"]["drained_at"].as_f64().unwrap() - at_best))
        );
    }
    desk.refuses("advise s.toml --at 10m", "no remedy would act");
}

#[test]
fn two_limits_that_bind_alike_get_a_pair() {
    let advice = on_short(&[
        "downstream.db={ service = '10ms', connections = 2 }",
        "group.g.service=0s",
        "group.g.call.db={}",
    ]);
    assert_eq!(names(&advice, "remedies")[0], "more-connections-and-more-pods");
    assert!(advice["remedies"][0]["set"]["downstream.db.connections"].as_u64().unwrap() <= 5);
    assert!(names(&advice, "rejected").contains(&"more-pods".to_owned()));
}

#[test]
fn a_remedy_that_swamps_the_next_stage_is_rejected_alone_and_paired() {
    let advice = on_short(&[
        "topic.u.partitions=4",
        "group.h={ topic = 'u', service = '4.5ms' }",
        "group.g.output=u",
        "checks=group.g.backlog.end < 100",
    ]);
    assert_eq!(names(&advice, "remedies")[0], "more-pods-g-and-more-pods-h");
    assert!(
        advice["rejected"][0]["why"].as_str().unwrap().contains("h ends"),
        "{}",
        advice["rejected"]
    );
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn each_trouble_finds_its_remedy() {
    let (roomy, mut missed) = (["group.g.consumers=6"], Vec::new());
    let event = |body: &str| format!("event.e={{ at = '2m', {body} }}");
    for (sets, remedy) in [
        (&["group.g.paused=true"][..], "resume"),
        (&[&event("set.group.g.paused = true")], "resume"),
        (&[&event("set.group.g.consumers = 0")], "start-again"),
        (&["group.g.pod={ a.speed = '0%', b.speed = '1%' }"], "replace-pod"),
        (&["group.g.commit=record", "group.g.commit_time=20ms"], "fewer-commits"),
        (&["group.g={ max_poll_records = 1, poll_time = '20ms' }"], "larger-polls"),
        (
            &["group.g={ fetch_time = '500ms', max_partition_fetch_bytes = '5kB' }"],
            "larger-fetches",
        ),
        (&["group.g.quota=100kB/s"], "higher-quota"),
        (&["group.g.limit=100/s"], "higher-limit"),
        (&["group.g.errors={ poison = '0.01%', retries = 'forever' }"], "dead-letters"),
        (&["group.g.errors={ transient = '5%', backoff = '1s' }"], "shorter-backoff"),
        (&["group.g.errors={ transient = '5%', backoff = '1s' }"], "retry-queue"),
        (&["group.g.autoscale={ max = 2 }"], "higher-maximum"),
        (&["group.g={ service = '50ms', consumers = 12 }"], "more-partitions"),
        (&["group.g={ service = '60ms', batch_service = '1ms', consumers = 12 }"], "share-group"),
        (
            &["group.g={ service = '80ms', queue = { workers = 8, order = 'partition' } }"],
            "looser-order",
        ),
        (&["group.g.service=40ms", "producer.p.keys={ zipf = 0.1, count = 500 }"], "keyed-workers"),
        (&["producer.p.keys={ weights = [30, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1] }"], "spread-keys"),
        (&[&event("crash.group = 'g'"), "checks=group.g.age.peak < 20s"], "shorter-session"),
        (&[&event("deploy.group = 'g'"), "checks=group.g.rebalances == 0"], "static-members"),
        (&["group.g.linger=5s", "checks=group.g.latency.p99 < 3s"], "shorter-linger"),
        (&["group.g.fetch_min_bytes=1MB", "checks=group.g.latency.p99 < 200ms"], "sooner-fetches"),
        (&["downstream.db.service=3ms", "group.g.call.db.timeout=1ms"], "longer-timeout"),
        (
            &[
                "group.g.paused=false",
                &event("lasts = '1m', set.group.g.paused = true"),
                "event.x={ at = '150s', reset = { group = 'g', to = 'latest' } }",
            ],
            "keep-offsets",
        ),
    ] {
        let found = names(&on_short(&[&roomy[..], sets].concat()), "remedies");
        missed.extend((!found.iter().any(|name| name == remedy)).then_some((remedy, found)));
    }
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn skipping_to_the_end_is_the_last_resort() {
    let sets = [
        "group.g={ consumers = 12, service = '1s' }",
        "producer.p.rate=5/s",
        "topic.t.backlog=20k",
        "--at=1m",
    ];
    let allowed = "checks=['group.g.drained_at < 61s', 'group.g.lost < 30k']";
    let advice = on_short(&[&sets[..], &[allowed]].concat());
    let passing = advice["remedies"].as_array().unwrap().iter().filter(|one| one["passed"] == true);
    assert_eq!(Vec::from_iter(passing.map(|one| &one["name"])), ["skip-to-end"]);
    // A backlog that is skipped has not drained, unless a check allows the loss.
    let advice = on_short(&[&sets[..], &["checks=group.g.drained_at < 61s"]].concat());
    assert!(advice["exit"] == 1 && !names(&advice, "remedies").concat().contains("skip"));
    // Without checks losing nothing is a goal, and this loss comes before any remedy.
    let early = "event.e={ at = '10s', reset = { group = 'g', to = '5s ago' } }";
    let advice = on_short(&[&sets[..], &[early, "producer.p.rate=20/s"]].concat());
    assert!(advice["exit"] == 1 && advice["remedies"][0]["passed"] == false);
    assert!(!names(&advice, "remedies")[0].contains("skip"));
}

#[test]
fn with_nothing_to_do_it_gives_the_headroom() {
    // Twelve pods carry 1,200 a second, which is 4.1 times the load.
    assert_eq!(on_short(&["group.g.consumers=12", "duration=3m"])["headroom"], 4);
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn it_cures_drain_strategies_as_well_as_the_best_variant_without_reading_them() {
    let text = std::fs::read_to_string(project().join("scenarios/drain-strategies.toml")).unwrap();
    let desk = Desk::with(&[("s.toml", text.split("[sweep]").next().unwrap())]);
    let advice = advised(&desk, "s.toml --seeds 1 --at 1m --allow order");
    let results = &advice["remedies"][0]["results"];
    assert!(
        results["drained_at"].as_f64().unwrap() <= 13.5 * 60.0
            && results["lost"] == 0
            && results["refused"] == 0
    );
}

fn cure(cases: &[(&str, &str, &str)]) {
    let desk = Desk::with(&[]);
    for (name, flags, first) in cases {
        let advice = advised(&desk, &format!("{name} {flags} --seeds 1"));
        assert!(
            advice["exit"] == 0 && names(&advice, "remedies")[0].contains(first),
            "{name}: {}",
            advice["verdict"]
        );
    }
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn each_built_in_scenario_that_fails_a_check_gets_a_remedy() {
    cure(&[
        ("oom-cliff", "--set grain=100", "broker-memory"),
        ("drop-block-store", "", "broker-memory"),
        ("noisy-tenant", "--allow order", "workers"),
        ("hot-partition", "--set grain=100 --allow order", "workers"),
        ("replay-stampede", "--at 0s", "fewer-pods"),
        ("rebalance-storm", "", "smaller-polls"),
        ("stuck-pod", "--set grain=100", "replace-pod"),
        ("past-the-partitions", "--at 1m", "keyed-workers"),
        ("stored-before-work", "--at 1m", "commit-after-work"),
    ]);
}

#[test]
#[ignore = "it takes a minute in a release build"]
fn so_do_the_large_ones() {
    cure(&[
        ("retention-loss", "--set grain=10000 --set step=1m", "more-pods"),
        ("rocketmq-flash-sale", "--set duration=45m", "more-pods"),
        ("cold-replay", "--set grain=1000", "more-pods"),
    ]);
    let desk = Desk::with(&[]);
    // The scenario's database is down before a remedy can act.
    let late = desk.lagsim("advise replay-stampede --seeds 1");
    assert!(late.code == 1 && late.out.contains("--at 0s"), "{}", late.out);
}

#[test]
fn advice_is_the_same_on_any_number_of_threads_and_fits_a_terminal() {
    let desk = Desk::with(&[("s.toml", &SHORT.replace("12 }", "12, backlog = 20000 }"))]);
    let [one, four] = [1, 4].map(|jobs| {
        (desk.ok(&format!("advise s.toml --jobs {jobs} --out o")), desk.read("o/advice.json"))
    });
    assert_eq!(one, four);
    assert!(one.0.lines().all(|line| line.chars().count() <= 100), "{}", one.0);
    insta::assert_snapshot!(one.0);
}

#[test]
fn names_stay_single_words_in_commands_and_text_in_reports() {
    let name = "a b'; $(x) <i>";
    let desk = Desk::with(&[("s.toml", &SHORT.replace("group.g ", &format!("group.\"{name}\" ")))]);
    let advice = advised(&desk, "s.toml --junit o.xml");
    let words = shlex::split(advice["remedies"][0]["do"].as_str().unwrap()).unwrap();
    assert_eq!(words, ["kubectl", "scale", &format!("deployment/{name}"), "--replicas=4"]);
    assert!(
        !desk.read("o/report.html").contains("<i>") && desk.read("o.xml").contains("more-pods")
    );
}

#[test]
fn advice_toml_keeps_overrides_data_files_and_assumptions() {
    let text = SHORT.replace("rate = \"290/s\"", "rate = { trace = 'in.csv', per = '1s' }")
        + "\n[broker]\nup = true\n[topic.u]\npartitions = 2 # assumed: a guess";
    let desk = Desk::with(&[("in/s.toml", &text), ("in/in.csv", "time,in\n0,290\n300,290\n")]);
    let advice = advised(&desk, "in/s.toml --set group.g.service=20ms --seed 7");
    assert_eq!(advice["remedies"][0]["set"]["group.g.consumers"], 12);
    let run = &advice["each"][0];
    assert!(run["seed"] == 7 && run["caveats"].to_string().contains("topic.u.partitions"));
}

#[test]
fn a_scenario_can_come_from_standard_input() {
    let desk = Desk::with(&[("s.toml", SHORT)]);
    for command in ["check -", "run -", "sweep -", "advise -"] {
        assert!(desk.piped(SHORT, command).code == 0, "{command}");
    }
    assert!(desk.piped("", "advise -").err.contains("stdin: the file is empty"));
}
