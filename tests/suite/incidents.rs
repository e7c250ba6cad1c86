//! Snapshots of a random incident lead `status` and `advise` to the incident's cause.

use std::sync::Mutex;

use lagsim::Report;
use serde_json::Value;

use crate::help::{Desk, run, value};
use crate::random::{Dice, cases, for_each_case};

/// The eight causes, by the kind that a diagnosis gives each. A stuck pod is a `slow-pod` that does nothing.
const CAUSES: [(&str, &str); 8] = [
    ("capacity", "structural-imbalance"),
    ("hot partition", "hot-partition"),
    ("slow pod", "slow-pod"),
    ("stuck pod", "slow-pod"),
    ("stuck record", "poison-message"),
    ("rebalance loop", "rebalance-storm"),
    ("stopped", "stopped"),
    ("expiry", "loss"),
];

struct Incident {
    cause: &'static str,
    kind: &'static str,
    text: String,
    each: usize,
    retention: Option<u64>,
    /// The times at which the snapshots are taken.
    seconds: Vec<usize>,
}

impl Incident {
    fn new(seed: u64) -> Incident {
        let dice = &mut Dice::new(seed);
        let (cause, kind) = CAUSES[seed as usize % 8];
        let pods = 3 + dice.below(4);
        let each = 1 + dice.below(3) + usize::from(cause == "stuck record");
        let millis = if cause == "rebalance loop" {
            700 + 100 * dice.below(4)
        } else {
            [10, 20, 50, 100][dice.below(4)]
        };
        let pace = 1e3 / millis as f64;
        let mut between = |low: f64, high: f64| low + (high - low) * dice.below(101) as f64 / 100.0;
        let load = match cause {
            "capacity" | "expiry" => between(1.2, 2.5),
            "slow pod" => between(0.6, 0.8),
            _ => between(0.3, 0.7),
        };
        let mut rates: Vec<_> =
            (0..pods * each).map(|_| load * pace / each as f64 * between(0.92, 1.08)).collect();
        if cause == "hot partition" {
            rates[seed as usize % (pods * each)] = pace * between(1.5, 2.5);
        }
        let rate: f64 = rates.iter().sum();
        let age = if cause == "expiry" { between(3_600.0, 5_400.0).round() } else { 0.0 };
        let retention = (cause == "expiry").then(|| (age + between(1_200.0, 1_500.0)) as u64);
        let slow = between(20.0, 45.0).round();
        let topic = match retention {
            Some(seconds) => format!(
                "backlog = {}\nbacklog_age = '{age}s'\nretention = '{seconds}s'\nsegment_time = '1m'\nretention_check = '1m'",
                (rate * age).round()
            ),
            None if cause == "rebalance loop" => format!("backlog = {}", 600 * pods * each),
            None => String::new(),
        };
        let fault = match cause {
            "slow pod" => format!("pod.a.speed = '{slow}%'"),
            "stuck pod" => {
                "pod.a = {}\n[[event]]\nat = '2m'\nset.group.g.pod.a.speed = '0%'".to_owned()
            }
            "stuck record" => format!(
                "[[event]]\nat = '2m'\nset.group.g.stuck_on = ['t/{}']",
                dice.below(pods * each)
            ),
            "stopped" => "[[event]]\nat = '2m'\nset.group.g.consumers = 0".to_owned(),
            _ => String::new(),
        };
        let service =
            dice.pick(&["'Nms'", "{ exponential = 'Nms' }"]).replace('N', &millis.to_string());
        let more = if cause == "rebalance loop" {
            String::new()
        } else {
            dice.lines(&[
                &["", "commit = '5s'", "commit = 'record'"],
                &["", "max_poll_records = 100"],
            ])
        };
        // A loop with Kafka's deadline of 5 minutes shows only in snapshots that span more than one round.
        let apart = if cause == "rebalance loop" {
            200 + 10 * dice.below(10)
        } else {
            60 + 10 * dice.below(7)
        };
        let count = 3 + dice.below(3) + usize::from(cause == "rebalance loop");
        let first = 420 + dice.below(180);
        let text = format!(
            "seed = {seed}\nduration = '{}'\nstep = '1s'\ngroup.end = {{ topic = 't', service = '1s', paused = true }}\n\
             producer.p = {{ topic = 't', rate = '{rate}/s', keys.weights = {rates:?} }}\n[topic.t]\npartitions = {}\n{topic}\n\
             [group.g]\ntopic = 't'\nconsumers = {pods}\nservice = {service}\n{more}{fault}\n",
            if cause == "rebalance loop" { "40m" } else { "20m" },
            pods * each
        );
        Incident {
            cause,
            kind,
            text,
            each,
            retention,
            seconds: (0..count).map(|nth| first + nth * apart).collect(),
        }
    }

    /// What `date` and Kafka's tools print. The group `end` never reads, so its lag is the log's end.
    fn snapshots(&self, report: &Report, events: &str) -> String {
        let lag = |group: &str, partition: usize, second: usize| {
            let rows =
                report.series(&format!("group.{group}.by_partition.t.{partition}.lag")).ok()?;
            Some(rows[rows.partition_point(|row| row.0 < second as f64)].1)
        };
        let mut text = String::new();
        for &second in &self.seconds {
            let so_far = events.lines().skip(1).filter(|line| {
                line.split(',').next().unwrap().parse::<f64>().unwrap() <= second as f64
            });
            let kinds: Vec<_> = so_far.map(|line| line.split(',').nth(1).unwrap()).collect();
            let generation = kinds.iter().filter(|&&kind| kind == "rebalance").count();
            let notice = match kinds.last() {
                Some(&"eviction") => "Warning: Consumer group 'g' is rebalancing.\n",
                _ if self.cause == "stopped" => "Consumer group 'g' has no active members.\n",
                _ => "",
            };
            text += &format!(
                "{}\n{notice}GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n",
                1_800_000_000 + second
            );
            for (partition, end) in
                (0..).map_while(|partition| Some((partition, lag("end", partition, second)?)))
            {
                let (lag, pod) = (lag("g", partition, second).unwrap(), partition / self.each);
                let owner = if notice.is_empty() {
                    format!("c-{pod}-{generation} /192.0.2.{pod} c")
                } else {
                    "- - -".to_owned()
                };
                text += &format!("g t {partition} {} {end} {lag} {owner}\n", end - lag);
            }
        }
        text
    }

    /// Whether `status` names the cause, and whether `advise` does.
    fn judge(&self) -> [bool; 2] {
        let desk = Desk::with(&[("s.toml", &self.text)]);
        desk.lagsim("run s.toml --out run");
        let report = run(&self.text, &["topic.t.retention=forever"]);
        let retention = self.retention.map_or(String::new(), |seconds| {
            format!(
                "Topic: t\tPartitionCount: 1\tReplicationFactor: 3\tConfigs: retention.ms={}\n",
                1_000 * seconds
            )
        });
        desk.write("lag.txt", self.snapshots(&report, &desk.read("run/events.csv")) + &retention);
        let json = |line: &str| {
            let done = desk.lagsim(line);
            serde_json::from_str::<Value>(&done.out)
                .unwrap_or_else(|_| panic!("{line}: {}", done.err))
        };
        let status = &json("status lag.txt --json")["groups"][0];
        let advice = json("advise lag.txt --seeds 1 --jobs 1 --json");
        let verdict = advice["verdict"].as_str().unwrap().to_lowercase();
        assert!(
            status["state"] != "ok" && !verdict.contains("nothing needs doing"),
            "{status}\n{verdict}"
        );
        let names_the_cause = advice["diagnosis"][0]["kind"] == self.kind;
        let right = match self.cause {
            "expiry" => {
                let real = value(&run(&self.text, &["duration=5h"]), "group.g.first_loss_at")
                    - self.seconds[self.seconds.len() - 1] as f64;
                let is_close = status["loses_in"]
                    .as_f64()
                    .is_some_and(|seconds| (seconds - real).abs() < 0.25 * real + 300.0);
                [
                    is_close,
                    ["retention can delete", "are lost"]
                        .iter()
                        .any(|words| advice["diagnosis"].to_string().contains(words)),
                ]
            }
            cause => [
                status["cause"] == self.kind
                    && (status["state"] == "stuck") == cause.starts_with("stuck"),
                names_the_cause,
            ],
        };
        if right.contains(&false) {
            println!(
                "{}\n{status}\n{}\n{}\n{}",
                self.cause,
                advice["diagnosis"],
                self.text,
                desk.read("lag.txt")
            );
        }
        right
    }
}

#[test]
#[ignore = "long, so left to .ci/run"]
fn nineteen_in_twenty_get_their_cause_and_none_passes_for_healthy() {
    let verdicts = Mutex::new(Vec::new());
    let judge = |seed, _: &str| {
        let verdict = Incident::new(seed).judge();
        verdicts.lock().unwrap().push(verdict)
    };
    for_each_case(24, |seed| Incident::new(seed).text, judge);
    let verdicts = verdicts.into_inner().unwrap();
    let [by_status, by_advise] =
        [0, 1].map(|nth| verdicts.iter().filter(|verdict| verdict[nth]).count() as u64);
    println!("of {}, status is right in {by_status}, and advise in {by_advise}", verdicts.len());
    assert!(20 * by_status.min(by_advise) >= 19 * cases(24));
}
