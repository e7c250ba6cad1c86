//! Snapshots of a run, imported, forecast the rest of that run.

use std::sync::atomic::{AtomicU64, Ordering};

use lagsim::Report;
use serde_json::json;

use crate::help::{Desk, run, summary, value};
use crate::random::{Dice, cases, for_each_case};

/// What `date` and `kafka-consumer-groups` print at these seconds. The group `end` never reads, so its
/// lag is the log's end.
fn snapshots(report: &Report, seconds: &[usize], owner: impl Fn(usize) -> usize) -> String {
    let lag = |group: &str, partition: usize, second: usize| {
        Some(
            report.series(&format!("group.{group}.by_partition.t.{partition}.lag")).ok()?[second].1,
        )
    };
    let mut text = String::new();
    for &second in seconds {
        text += &format!(
            "{}\nGROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n",
            1_800_000_000 + second
        );
        for (partition, end) in
            (0..).map_while(|partition| Some((partition, lag("end", partition, second)?)))
        {
            let (lag, pod) = (lag("g", partition, second).unwrap(), owner(partition));
            text +=
                &format!("g t {partition} {} {end} {lag} c-{pod} /192.0.2.{pod} c\n", end - lag);
        }
    }
    text
}

const NEVER_READS: &str = "group.end = { topic = 't', service = '1s', paused = true }";

fn incident(seed: u64) -> String {
    let dice = &mut Dice::new(seed);
    let pods = 1 + dice.below(4);
    let partitions = pods * (1 + dice.below(3));
    let millis = [5, 10, 20, 50][dice.below(4)];
    let capacity = (pods * 1_000 / millis) as f64;
    let rate = capacity * [0.2, 0.4, 0.6][dice.below(3)];
    let backlog = ((capacity - rate) * (900 + 100 * dice.below(8)) as f64).round();
    let service =
        dice.pick(&["'Nms'", "{ exponential = 'Nms' }"]).replace('N', &millis.to_string());
    let weights: Vec<_> = (0..partitions).map(|_| 8 + dice.below(5)).collect();
    let more = dice.lines(&[
        &["", "commit = '5s'", "commit = 'record'"],
        &["", "max_poll_records = 100"],
        &["", "", "pod.a.speed = '80%'"],
    ]);
    format!(
        "seed = {seed}\nduration = '100m'\n{NEVER_READS}\ntopic.t = {{ partitions = {partitions}, backlog = {backlog} }}\n\
         producer.p = {{ topic = 't', rate = '{rate}/s', keys.weights = {weights:?} }}\n\
         [group.g]\ntopic = 't'\nconsumers = {pods}\nservice = {service}\n{more}"
    )
}

#[test]
fn nine_in_ten_drain_within_a_twentieth_and_the_rest_have_a_caveat() {
    let [close, doubted] = [0, 0].map(AtomicU64::new);
    for_each_case(30, incident, |seed, text| {
        let report = run(text, &[]);
        let count = |key: &str| {
            text.split(key)
                .nth(1)
                .unwrap()
                .split([',', '\n'])
                .next()
                .unwrap()
                .parse::<usize>()
                .unwrap()
        };
        let each = count("partitions = ") / count("consumers = ");
        let seconds =
            [&[30, 330][..], &[20, 200, 380], &[60, 180, 300, 420, 540]][seed as usize % 3];
        let desk =
            Desk::with(&[("lag.txt", &snapshots(&report, seconds, |partition| partition / each))]);
        let forecast = run(&desk.ok("import lag.txt"), &[]);
        let real = value(&report, "group.g.drained_at") - seconds[seconds.len() - 1] as f64;
        let predicted = value(&forecast, "group.g.drained_at");
        let is_close =
            (predicted / real - 1.0).abs() <= 0.05 || real.is_nan() && predicted.is_nan();
        let has_caveat =
            summary(&forecast)["caveats"].to_string().contains("Commits move in steps");
        close.fetch_add(is_close.into(), Ordering::Relaxed);
        doubted.fetch_add(has_caveat.into(), Ordering::Relaxed);
        assert!(is_close || has_caveat, "{predicted} against {real}");
    });
    let [close, doubted] = [close, doubted].map(AtomicU64::into_inner);
    println!("{close} are close, and {doubted} have the caveat");
    assert!(10 * close >= 9 * cases(30));
}

const STEADY: &str = "
    duration = '20m'
    topic.t = { partitions = 4, backlog = 200000 }
    producer.p = { topic = 't', rate = '200/s' }
    group.g = { topic = 't', consumers = 2, service = '4ms', max_poll_records = 50, pod.a = {} }
";

fn imported(sets: &[&str], seconds: &[usize], flags: &str) -> (String, Report) {
    let real = run(&format!("{STEADY}{NEVER_READS}"), sets);
    let desk = Desk::with(&[("lag.txt", &snapshots(&real, seconds, |partition| partition / 2))]);
    (desk.ok(&format!("import lag.txt {flags}")), real)
}

#[test]
fn a_pod_that_has_just_got_stuck_is_stuck_and_advice_replaces_it() {
    let (text, _) = imported(
        &["event.e={ at = '2m', set.group.g.pod.a.speed = '0%' }"],
        &[0, 60, 130, 190],
        "",
    );
    assert!(
        value(&run(&text, &[]), "group.g.drained_at").is_nan()
            && !text.contains("does not explain"),
        "{text}"
    );
    let advice = Desk::with(&[("s.toml", &text)]).json("advise s.toml --seeds 1 --json");
    assert_eq!(
        advice["remedies"][0]["do"],
        "kubectl delete pod --field-selector=status.podIP=192.0.2.0"
    );
}

#[test]
fn a_flag_that_contradicts_the_files_is_caught_by_the_replay() {
    let (honest, _) = imported(&[], &[0, 120], "");
    assert!(
        honest.contains("# Replayed over the last 2 min") && !honest.contains("does not explain"),
        "{honest}"
    );
    assert!(
        imported(&[], &[0, 120], "--service 8ms").0.contains("does not explain the lag of `t/0`")
    );
}

#[test]
fn a_short_interval_gives_a_range_and_a_long_one_does_not() {
    assert!(imported(&[], &[0, 15], "").0.contains("give the service time only as"));
    assert!(!imported(&[], &[0, 400], "").0.contains("give the service time only as"));
}

#[test]
fn a_group_that_keeps_up_is_forecast_to_keep_up() {
    let (text, _) = imported(&["topic.t.backlog=0"], &[60, 120], "");
    assert!(value(&run(&text, &[]), "group.g.age.peak") < 1.0);
    assert!(text.contains("only an upper bound"));
}

#[test]
fn a_replay_has_the_incident_in_it() {
    let sets =
        ["topic.t.backlog=0", "event.e={ at = '4m', lasts = '5m', set.group.g.paused = true }"];
    let (text, real) =
        imported(&sets, &(0..40).map(|nth| 30 * nth).collect::<Vec<_>>(), "--replay");
    let replay = run(&text, &[]);
    for path in ["group.g.lag.peak", "group.g.drained_at"] {
        assert!((value(&replay, path) / value(&real, path) - 1.0).abs() < 0.05, "{path}\n{text}");
    }
}

/// A day whose noon outruns 8 pods, at 40 messages a second for each pod.
const SCALED_DAY: &str = "
    duration = '12h'
    step = '15s'
    topic.t.partitions = 24
    producer.p = { topic = 't', rate = [['0s', '60/s'], ['3h', '130/s'], ['5h', '380/s'], ['7h', '370/s'], ['9h', '110/s'], ['12h', '50/s']] }
    group.g = { topic = 't', consumers = 2, service = '25ms', commit = '5s' }
";
const KEDA: &str = "group.g.autoscale={ policy = 'keda', min = 2, max = 8, lag_threshold = 3000 }";
const SCALED_OBJECT: &str = "kind: ScaledObject\nmetadata: { name: g }\nspec:\n  scaleTargetRef: { name: g }\n  minReplicaCount: 2\n  \
    maxReplicaCount: 8\n  triggers:\n  - type: kafka\n    metadata: { consumerGroup: g, topic: t, lagThreshold: '3000' }\n";

/// Imports a replay from Prometheus's samples of a run of `SCALED_DAY`, five minutes apart.
fn replayed_day(sets: &[&str], has_members: bool, files: &str) -> (String, Report) {
    let real = run(&format!("{SCALED_DAY}{NEVER_READS}"), sets);
    let series = |name: &str, partition: Option<usize>, path: String| {
        let points = real.series(&path).unwrap().into_iter().step_by(20);
        let values = points.map(|(at, value)| json!([1.8e9 + at, value.to_string()]));
        let mut metric = json!({ "__name__": name });
        if name.contains("group") {
            metric["consumergroup"] = "g".into();
        }
        if let Some(partition) = partition {
            (metric["topic"], metric["partition"]) = ("t".into(), partition.to_string().into());
        }
        json!({ "metric": metric, "values": values.collect::<Vec<_>>() })
    };
    let mut all = Vec::new();
    for (name, group) in
        [("kafka_consumergroup_lag", "g"), ("kafka_topic_partition_current_offset", "end")]
    {
        all.extend(
            (0..24).map(|nth| {
                series(name, Some(nth), format!("group.{group}.by_partition.t.{nth}.lag"))
            }),
        );
    }
    if has_members {
        all.push(series("kafka_consumergroup_members", None, "group.g.consumers".to_owned()));
    }
    let answer = json!({ "status": "success", "data": { "resultType": "matrix", "result": all } });
    let desk = Desk::with(&[("day.json", &answer.to_string()), ("keda.yaml", SCALED_OBJECT)]);
    (desk.ok(&format!("import {files} --replay")), real)
}

fn assert_replays(text: &str, real: &Report, slowdowns: bool) {
    let replay = run(text, &[]);
    assert_eq!(text.contains("slowdown"), slowdowns, "{text}");
    assert!(!text.contains("unexplained"), "{text}");
    for path in ["group.g.lag.peak", "group.g.consumers.mean"] {
        assert!((value(&replay, path) / value(real, path) - 1.0).abs() < 0.1, "{path}\n{text}");
    }
}

#[test]
fn a_replay_does_not_take_an_autoscalers_few_pods_for_slow_ones() {
    for has_members in [true, false] {
        let (text, real) = replayed_day(&[KEDA], has_members, "day.json keda.yaml");
        assert_replays(&text, &real, false);
    }
}

#[test]
fn a_replay_finds_a_real_slowdown_under_an_autoscaler() {
    let slow = "event.e={ at = '10h', lasts = '40m', set.group.g.service = '400ms' }";
    let (text, real) = replayed_day(&[KEDA, slow], true, "day.json keda.yaml");
    assert_replays(&text, &real, true);
}

#[test]
fn a_replay_scales_the_group_when_it_was_scaled_by_hand() {
    let scaled = "event.e={ at = '272m', set.group.g.consumers = 12 }";
    let (text, real) = replayed_day(&[scaled], true, "day.json");
    assert_replays(&text, &real, false);
}
