//! What a playbook promises: its timing, its limits, its way back, and its commands in each framework's words.

use serde_json::{Value, json};

use crate::advice_holds::advised;
use crate::help::Desk;
use crate::random::{Dice, for_each_case};

/// A pod does 100/s, and 380/s come in.
const BEHIND: &str = "
    duration = '10m'
    starts_at = '2026-12-29 03:00 UTC'
    topic.t = { partitions = 12, backlog = 60000 }
    producer.p = { topic = 't', rate = '380/s' }
    group.g = { topic = 't', consumers = 3, service = '10ms' }
";
/// A poll of 500 takes 400 s, and so misses its deadline. More pods do no good until the polls are smaller.
const LOOP: &str =
    "--set group.g.service=800ms --set producer.p.rate=1/s --set topic.t.backlog=12000";

fn advice(flags: &str) -> Value {
    advised(&Desk::with(&[("s.toml", BEHIND)]), &format!("s.toml --seeds 1 {flags}"))
}

fn first_step(flags: &str) -> Value {
    advice(flags)["remedies"][0]["steps"][0].take()
}

#[test]
fn a_deploy_takes_its_time_unless_all_changes_act_at_once() {
    for (flags, at) in [("", 900), ("--deploy-time 5m", 300), ("--at 2m", 120)] {
        let step = first_step(&format!("{LOOP} {flags}"));
        assert_eq!(
            (&step["effort"], &step["at"], &step["when"]),
            (&"deploy".into(), &at.into(), &"now".into()),
            "{step}"
        );
    }
}

#[test]
fn a_steps_check_is_what_verify_then_expects() {
    let desk = Desk::with(&[("s.toml", BEHIND)]);
    let check = advised(&desk, "s.toml --seeds 1 --set topic.t.backlog=600k")["remedies"][0]["steps"][0]["check"].take();
    // Lag grows by 80/s for a minute, and falls by 220/s for five.
    assert!(
        check["at"] == 360 && (check["lag"].as_f64().unwrap() / 538_800.0 - 1.0).abs() < 0.01,
        "{check}"
    );
    let rows: String =
        (0..12).map(|nth| format!("g t {nth} 0 44900 44900 c{0} /h{0} c\n", nth / 2)).collect();
    desk.write("after.txt", format!("2026-12-29T03:06:00Z\nGROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n{rows}"));
    assert!(
        desk.ok(check["do"].as_str().unwrap().strip_prefix("lagsim ").unwrap())
            .contains("g is on track")
    );
}

#[test]
fn extra_pods_are_paid_for_only_until_they_are_taken_back() {
    // 65,000 messages at 820/s are gone by 140 s, and the extra pods go a minute later. Six pods are left.
    let advice = advice("--by 150s");
    let hours = advice["remedies"][0]["results"]["consumer_hours"].as_f64().unwrap();
    let seconds = advice["each"][0]["duration"].as_f64().unwrap();
    assert!(
        (hours * 3_600.0 / (3.0 * 60.0 + 12.0 * 140.0 + 6.0 * (seconds - 200.0)) - 1.0).abs()
            < 0.05,
        "{hours} in {seconds}"
    );
}

#[test]
fn a_rate_is_a_ceiling_too() {
    let advice = advice("--by 150s --max-load 650/s");
    assert!(
        advice["exit"] == 1 && advice["each"][0]["group"]["g"]["consumers"]["peak"] == 6,
        "{}",
        advice["verdict"]
    );
}

#[test]
fn a_ceiling_below_the_traffic_is_named_as_the_obstacle() {
    let printed =
        Desk::with(&[("s.toml", BEHIND)]).lagsim("advise s.toml --seeds 1 --max-load 350/s").out;
    assert!(
        printed.contains("--max-load lets g finish 350/s, and its traffic is 380/s"),
        "{printed}"
    );
}

#[test]
fn work_that_a_storm_does_twice_counts_as_todays_load() {
    // Three pods work nearly all the time in the storm, and finish nothing new. The cure adds little to that work.
    let advice = advice(
        "--set group.g.service=50ms --set group.g.max_poll_interval=8s --set producer.p.rate=30/s --max-load 2x",
    );
    let first = &advice["remedies"][0];
    assert!(advice["exit"] == 0 && first["name"] == "smaller-polls", "{}", advice["verdict"]);
    assert!((1.0..1.3).contains(&first["load"].as_f64().unwrap()), "{first}");
}

#[test]
fn a_backlog_that_drains_by_itself_after_the_run_needs_nothing() {
    let advice = advice("--set group.g.consumers=4");
    assert!(
        advice["remedies"] == json!([])
            && (advice["baseline"]["drained_at"].as_f64().unwrap() / 3_000.0 - 1.0).abs() < 0.2,
        "{advice}"
    );
}

#[test]
fn goals_that_are_met_while_lag_grows_get_a_word_on_that() {
    let verdict = advice("--set 'checks=group.g.lost == 0'")["verdict"].to_string();
    assert!(
        verdict.contains("has not drained") && !verdict.contains("Nothing needs doing"),
        "{verdict}"
    );
}

#[test]
fn one_record_is_passed_first_only_with_leave() {
    let stuck = "--set group.g.consumers=6 --set group.g.stuck_on=t/3@70";
    let safe = advice(stuck);
    assert!(
        safe["remedies"][0]["name"] == "handle-record"
            && safe["remedies"].to_string().contains(r#""needs":["loss"]"#)
    );
    let step = first_step(&format!("{stuck} --allow loss"));
    assert!(
        step["do"].to_string().contains("--topic=t:3 --to-offset 71")
            && step["undo"].to_string().contains("--from-file"),
        "{step}"
    );
}

#[test]
fn a_property_has_the_prefix_of_its_framework() {
    for (set, prefix) in [
        ("client=kafka", ""),
        ("framework=spring", "spring.kafka.consumer.properties."),
        ("framework=connect", "consumer.override."),
        ("property_prefix=mp.messaging.incoming.orders.", "mp.messaging.incoming.orders."),
    ] {
        let step = first_step(&format!("{LOOP} --set group.g.{set}"));
        assert!(
            step["do"].as_str().unwrap().starts_with(&format!("{prefix}max.poll.records=")),
            "{step}"
        );
    }
}

#[test]
fn keda_is_changed_through_its_own_object() {
    let held = first_step("--set group.g.kubernetes.paused_replicas=true");
    assert_eq!(
        held["do"],
        "kubectl annotate scaledobject/g autoscaling.keda.sh/paused-replicas=6 --overwrite"
    );
    let asleep = "--set group.g.consumers=0 --set producer.p.rate=0/s --set topic.t.backlog=9 --set 'group.g.autoscale={ activation_lag_threshold = 20 }' \
                  --set 'group.g.kubernetes={ trigger = 2, trigger_type = \"prometheus\" }'";
    assert!(
        advice(asleep)["remedies"]
            .to_string()
            .contains("/spec/triggers/2/metadata/activationThreshold")
    );
}

#[test]
fn a_plans_answer_comes_as_a_patch_or_a_rule() {
    let desk = Desk::with(&[("s.toml", BEHIND)]);
    desk.ok("plan s.toml --set 'group.g.autoscale={ max = 3, scale_down_stabilization = \"1h\" }' --set 'checks=group.g.drained_at < 8m' --least group.g.autoscale.max=3..12 --out k");
    assert_eq!(
        serde_json::from_str::<Value>(&desk.read("k/scaledobject-patch.json")).unwrap(),
        json!({ "spec": { "maxReplicaCount": 6 } })
    );
    desk.ok("plan s.toml --set 'event.page.when=group.g.lag > 50k' --set 'checks=event.page.at <= 2m' --most event.page.for=0s..5m --out a");
    let rules = desk.read("a/alert-rules.yaml");
    assert!(
        rules.contains(r#"(sum(kafka_consumergroup_lag{consumergroup=\"g\"}) > 50000)"#)
            && rules.contains("for: 120s"),
        "{rules}"
    );
}

#[test]
fn terms_that_make_no_sense_are_refused() {
    let desk = Desk::with(&[("s.toml", BEHIND)]);
    for (flags, words) in [
        ("--max-load fast", "a multiple of today's throughput"),
        ("--allow chaos", "order, loss, refusals"),
        ("--by soon", "--by soon"),
        ("--by 04:00 --set starts_at=none", "has no clock"),
        ("--at 1m --code-time 1h", "cannot be used with"),
    ] {
        desk.refuses(&format!("advise s.toml {flags}"), words);
    }
}

/// An incident under way, with one or two of the usual troubles.
fn incident(seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let pods = 1 + dice.below(4);
    let partitions = pods * (1 + dice.below(4));
    let millis = [20, 50, 100, 200][dice.below(4)];
    let rate = (pods * 1_000 / millis) as f64 * [0.5, 0.8, 1.1, 1.4, 2.5][dice.below(5)];
    let backlog = (rate * [120.0, 600.0, 1_800.0][dice.below(3)]).round();
    let hot = format!(
        "keys.weights = {:?}",
        Vec::from_iter((0..partitions).map(|nth| if nth == 0 { 4 } else { 1 }))
    );
    let keys = dice.pick(&["", "", hot.as_str()]).to_owned();
    let topic =
        dice.lines(&[&["", "", "", "backlog_age = '20m'\nretention = '40m'\nsegment_time = '1m'"]]);
    let group = dice.lines(&[
        &[
            "",
            "",
            "",
            "pod.a.speed = '0%'",
            "pod.a.speed = '30%'",
            "stuck_on = ['t/0']",
            "paused = true",
            "max_poll_interval = '8s'",
            "limit = '4/s'",
        ],
        &[
            "",
            "",
            "",
            "autoscale = { min = 1, max = 4 }",
            "client = 'librdkafka'",
            "startup = '30s'",
            "commit = '5s'",
        ],
    ]);
    format!(
        "seed = {seed}\nduration = '20m'\n[topic.t]\npartitions = {partitions}\nbacklog = {backlog}\n{topic}[producer.p]\ntopic = 't'\nrate = '{rate}/s'\n{keys}\n\
         [group.g]\ntopic = 't'\nconsumers = {pods}\nservice = '{millis}ms'\n{group}"
    )
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn the_first_playbook_keeps_order_data_and_the_ceiling_and_ends_with_a_group_that_keeps_up() {
    for_each_case(10, incident, |seed, text| {
        let desk = Desk::with(&[("s.toml", text)]);
        let ceiling = [2.0, 3.0, 100.0][seed as usize % 3];
        let advice = advised(
            &desk,
            &format!("s.toml --seeds 1 --jobs 1 --size 400x300 --max-load {ceiling}x"),
        );
        let (first, run, nothing) =
            (&advice["remedies"][0], &advice["each"][0], &advice["baseline"]);
        println!("seed {seed}: exit {}", advice["exit"]);
        if advice["exit"] == 1 {
            assert!(
                advice["verdict"].to_string().contains("that was tried is enough"),
                "{}",
                advice["verdict"]
            );
        }
        if first.is_null() || first["needs"] != json!([]) {
            return assert!(advice["exit"] == 1 || !nothing["drained_at"].is_null());
        }
        let figure = |results: &Value, name: &str| results[name].as_f64().unwrap();
        assert!(!first["risks"].to_string().contains("order"));
        assert!(
            ["lost", "refused"]
                .iter()
                .all(|name| figure(&first["results"], name) <= figure(nothing, name))
        );
        assert!(
            first["load"].as_f64().is_none_or(|load| load <= 1.03 * ceiling),
            "{}",
            first["load"]
        );
        assert!(advice["exit"] == 1 || !run["work"]["g"]["drained_at"].is_null());
    });
}
