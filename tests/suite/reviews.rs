//! `plan --cheapest`, and the reports that a review reads.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;

use crate::help::Desk;

/// A pod does 100 messages a second, and a connection serves 200.
const SIZING: &str = r#"
    duration = "2m"
    slo.s = { group = "g", within = "2s", window = "30s" }
    topic.t.partitions = 60
    producer.p = { topic = "t", rate = "460/s", arrivals = "even", keys = "round-robin" }
    group.g = { topic = "t", service = "5ms", call.db = {}, price = "1/h" }
    downstream.db = { connections = 1, service = "5ms", price = "0.3/h" }
"#;
const GRID: &str = "--vary group.g.consumers=4,5,6,10 --vary downstream.db.connections=2,5,6";

#[test]
fn the_cheapest_comes_with_its_runner_up_what_fails_below_and_its_headroom() {
    let desk = Desk::with(&[("s.toml", SIZING)]);
    let plan = desk.json(&format!("plan s.toml --cheapest {GRID} --out o --json"));
    let values = |design: &Value| {
        ["group.g.consumers", "downstream.db.connections"]
            .map(|path| design["values"][path].as_u64().unwrap())
    };
    assert_eq!((values(&plan), &plan["cost"]["per_hour"]), ([5, 5], &6.5.into()));
    assert_eq!(values(&plan["runner_up"]), [5, 6]);
    let failing: Vec<_> = plan["failing"].as_array().unwrap().iter().map(values).collect();
    assert_eq!(failing, [[4, 6], [5, 2], [4, 5]]);
    // Traffic of 460 messages a second may grow by 8.7%.
    assert_eq!(plan["headroom"], 1.05);
    assert!(plan["tried"].as_u64() < plan["points"].as_u64());
    assert!(
        desk.read("o/report.html")
            .contains("<h1>The cheapest design that passes costs 6.50 an hour</h1>")
    );
    assert!(desk.has("o/pipeline.png") && desk.has("o/plan.json"));

    let done = desk.lagsim("plan s.toml --cheapest --vary group.g.consumers=1..3");
    assert!(done.code == 1 && done.out.starts_with("Nothing passes"));
    desk.ok(
        "plan s.toml --set downstream.db.connections=9 --least group.g.consumers=3..6 --out least",
    );
    assert!(desk.read("least/report.md").contains("Set the number of pods of g to 5, the least"));
}

/// Two stages under a spike, sometimes with an autoscaler, an event or an uncertain setting.
fn random_problem(seed: u64) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut pick = |low: u32, high: u32| random.random_range(low..=high);
    let mut text = format!(
        r#"
        duration = "3m"
        seed = {seed}
        checks = ["group.b.backlog.peak < {}"]
        slo.s = {{ group = "b", within = "{}s", share = "{}%", window = "{}" }}
        topic = {{ t = {{ partitions = 12, price = "0.01/h" }}, u.partitions = 12 }}
        producer.p = {{ topic = "t", rate = [["0s", "10/s"], ["1m", "{}/s"], ["2m", "10/s"]] }}
        group.a = {{ topic = "t", service = {{ exponential = "{}ms" }}, output.u = {}, price = "0.{}/h" }}
        group.b = {{ topic = "u", service = "{}ms", price = "0.{}/h" }}
        "#,
        pick(100, 2_000),
        pick(2, 15),
        pick(90, 100),
        ["30s", "1m", "none"][pick(0, 2) as usize],
        pick(30, 80),
        pick(15, 50),
        pick(1, 2),
        pick(1, 9),
        pick(10, 35),
        pick(1, 9),
    );
    text += [
        "",
        "variant.v.group.b.autoscale = { min = 1, max = 8, lag_threshold = 20, polling_interval = '5s' }\n",
        "event.e = { at = '90s', set.group.a.consumers = 3 }\n",
        "event.e = { at = '50s', lasts = '20s', set.producer.p.scale = 2 }\n",
    ][seed as usize % 4];
    if !seed.is_multiple_of(3) {
        text += "uncertain = { group.a.service = '±30%', producer.p.scale = '0.8..1.2' }\n";
    }
    text
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn the_cheapest_is_that_of_the_full_grid() {
    let mut answered = 0;
    let problems = crate::random::cases(12);
    for seed in 0..problems {
        let text = random_problem(seed);
        let desk = Desk::with(&[("s.toml", &text)]);
        let variant = if text.contains("variant.v") { "v" } else { "baseline" };
        let (cases, wanted) =
            if text.contains("uncertain") { ("--cases 10", 0.9) } else { ("--seeds 2", 1.0) };
        let grid = format!(
            "s.toml --variant {variant} --vary group.a.consumers=1..4 --vary group.b.consumers=1,2,4 {cases} --json"
        );
        let ranking = desk.json(&format!("sweep {grid}"));
        let rows = ranking["ranking"].as_array().unwrap().iter();
        let passing = rows
            .filter(|row| row["variant"] == variant && row["pass_share"].as_f64() >= Some(wanted));
        let mut costs: Vec<_> = passing.map(|row| row["cost_per_hour"].as_f64().unwrap()).collect();
        costs.sort_by(f64::total_cmp);
        costs.truncate(2);

        let plan: Value =
            serde_json::from_str(&desk.lagsim(&format!("plan --cheapest {grid}")).out).unwrap();
        let found: Vec<_> = [&plan, &plan["runner_up"]]
            .iter()
            .filter_map(|design| design["cost"]["per_hour"].as_f64())
            .collect();
        assert_eq!(found, costs, "seed {seed}");
        answered += found.len().min(1) as u64;
    }
    assert!(answered > problems / 2);
}

#[test]
fn a_plan_that_cannot_be_made_is_refused_before_anything_runs() {
    let desk = Desk::with(&[("s.toml", SIZING)]);
    desk.refuses(
        &format!(
            "plan s.toml --cheapest {GRID} --set group.g.price=none --set downstream.db.price=none"
        ),
        "nothing has a price",
    );
    desk.refuses("plan s.toml --cheapest", "--vary group.billing.consumers");
    desk.refuses(&format!("plan s.toml --cheapest {GRID} --set slo=none"), "no `checks` to pass");
    desk.refuses(&format!("plan s.toml --cheapest {GRID} --seeds 10000"), "the limit is 100,000");
    desk.refuses(&format!("plan s.toml --cheapest {GRID} --confidence 90"), "90%");
    desk.refuses("plan s.toml --cheapest --vary downstream.db.connections=0,1", "too small");
}

#[test]
fn a_report_begins_with_the_answer_and_shows_no_green_under_a_failed_goal() {
    let desk = Desk::with(&[]);
    desk.lagsim("run black-friday --set slo.fresh.within=50ms --out o");
    let page = desk.read("o/report.html");
    assert!(page.contains("<h1>This design misses 1 of its 2 goals, at $1.71 an hour</h1>"));
    assert!(!page.contains("finding well") && !page.contains("Healthy"));
    assert!(page.contains("What the model leaves out") && !page.contains("fetch_min_bytes"));
    assert!(page.find("slo.fresh.worst") > page.find("<h2>Assumptions"));

    desk.lagsim("run black-friday --variant small-pool --out o");
    assert!(desk.read("o/pipeline.svg").contains("The bottleneck is postgres"));
    desk.lagsim("run black-friday --set group.enrich.consumers=3 --out o");
    assert!(desk.read("o/pipeline.svg").contains("The bottleneck is enrich"));
}

#[test]
fn a_short_spike_gets_a_closer_look_and_times_read_as_clock_times() {
    let day = r#"
        duration = "24h"
        starts_at = 2026-03-01T22:00:00Z
        slo.s = { group = "g", within = "30s", window = "5m" }
        topic.t = {}
        producer.p = { topic = "t", rate = "1/s" }
        group.g = { topic = "t", service = "100ms" }
        event = [{ at = "12h", lasts = "12m", set.group.g.paused = true }]
    "#;
    let desk = Desk::with(&[("s.toml", day)]);
    let printed = desk.lagsim("run s.toml --out o").out;
    assert!(
        printed.replace('\n', " ").replace("     ", " ").contains("from Mar 2 10:00 on"),
        "{printed}"
    );
    assert!(
        desk.read("o/lag-zoom.svg").contains("Mar 2 10:10") && desk.has("o/objective-zoom.svg")
    );
    desk.lagsim("run s.toml --set duration=13h --set event.event-1.at=1h --set event.event-1.lasts=10h --out o");
    assert!(desk.has("o/objective.svg") && !desk.has("o/lag-zoom.svg"));
}

#[test]
fn a_lost_zone_does_not_lower_a_designs_price() {
    let zone = "event.zone = { at = '1m', crash = { group = 'g', consumers = '33%', down_for = 'forever' } }";
    let desk = Desk::with(&[("s.toml", &format!("{SIZING}{zone}"))]);
    let sets = "--set downstream.db.connections=10 --set group.g.session_timeout=6s --set slo.s.within=15s";
    let plan = desk
        .json(&format!("plan s.toml --cheapest {sets} --vary group.g.consumers=3,4,9,12 --json"));
    // Of 9 pods, 6 are left to do 600 messages a second. Nine pods and ten connections cost 12 an hour.
    assert_eq!(plan["cost"]["per_hour"], 12.0);
    assert_eq!(plan["failing"][0]["values"]["group.g.consumers"], 4);
}
