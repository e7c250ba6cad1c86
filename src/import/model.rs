//! The pipeline that the files describe, before it is written as a scenario.

use super::caveats::Caveats;
use super::known::Known;
use super::observed::Settings;
use super::traffic::Traffic;

const HOUR: f64 = 3_600.0;
/// The threads in a RocketMQ consumer's default pool.
const ROCKETMQ_THREADS: f64 = 20.0;

/// The index of one of the model's topics, and an index into that topic's `backlog` and `rates`.
pub type Place = (usize, usize);

#[derive(Clone)]
pub struct Model {
    pub group: String,
    pub topics: Vec<Topic>,
    pub members: Known<u64>,
    /// The service time of one message, in seconds.
    pub service: Known<f64>,
    /// The lowest and the highest plausible service time, if the files give it only roughly.
    pub service_range: Option<[f64; 2]>,
    /// The wall clock when the run starts.
    pub starts_at: Option<String>,
    pub settings: Settings,
    pub brokers: Option<u64>,
    /// The members that are written as named pods.
    pub pods: Vec<Pod>,
    /// The partitions that stand still while their owners read others, each with its offset.
    pub stuck_on: Option<Known<Vec<(Place, u64)>>>,
    /// Traffic to replay from its start.
    pub trace: Option<Traffic>,
    /// The goal of a replay: the most lag that the group may have.
    pub most_lag: Option<f64>,
    /// The seconds that a run needs to show what is wrong.
    pub shortest_run: f64,
    /// Whether the answer depends on a guessed rate in, and whether it depends on a guessed service time.
    pub needs_the_rate: bool,
    pub needs_the_service: bool,
    /// A description of what the files show and the model cannot reproduce.
    pub unexplained: Option<String>,
    /// When the group was stopped or slower, in a replay.
    pub slowdowns: Vec<Slowdown>,
    /// When the group was scaled by hand, in a replay.
    pub scalings: Vec<Scaling>,
    pub evidence: Evidence,
    /// How well a run agrees with the `evidence`.
    pub agreement: Option<String>,
    pub caveats: Caveats,
    /// The flags that would supply what is assumed.
    pub hints: Vec<String>,
}

#[derive(Clone)]
pub struct Topic {
    pub name: String,
    pub partitions: Known<u64>,
    /// The messages that wait in each partition, or a single total.
    pub backlog: Known<Vec<f64>>,
    /// The messages a second into each partition, or a single total.
    pub rates: Known<Vec<f64>>,
    pub settings: Settings,
}

#[derive(Clone)]
pub struct Pod {
    pub name: String,
    pub speed: Known<f64>,
    pub places: Vec<Place>,
    /// Whether the pod subscribes only to the topics of its partitions.
    pub has_own_topics: bool,
}

/// A period of a replay in which the group was slow.
/// `at` and `lasts` are in seconds, and `speed` is a share of the usual pace.
#[derive(Clone, Copy)]
pub struct Slowdown {
    pub at: f64,
    pub lasts: f64,
    pub speed: f64,
}

/// A change of the group's size, `at` seconds into a replay.
#[derive(Clone, Copy)]
pub struct Scaling {
    pub at: f64,
    pub members: u64,
}

/// Measured lag that a run of the model can be checked against.
#[derive(Clone, Default)]
pub enum Evidence {
    #[default]
    Nothing,
    /// Each topic's `backlogs`, as they were `seconds` before the forecast starts,
    /// and each member's partitions.
    Earlier { seconds: f64, backlogs: Vec<Vec<f64>>, members: Vec<Vec<Place>> },
    /// Total lag over a replay, by seconds from its start.
    Totals(Vec<(f64, f64)>),
}

pub fn threads_of_a_member(settings: &Settings) -> f64 {
    if settings.get("client") == Some("rocketmq") { ROCKETMQ_THREADS } else { 1.0 }
}

impl Topic {
    pub fn rate(&self) -> f64 {
        self.rates.value.iter().sum()
    }

    pub fn total_backlog(&self) -> f64 {
        self.backlog.value.iter().sum()
    }

    /// One partition's value in `values`, or an even share of the total if `values` is a single total.
    fn part(&self, values: &[f64], partition: usize) -> f64 {
        match values {
            [total] => total / self.partitions.value as f64,
            _ => values.get(partition).copied().unwrap_or(0.0),
        }
    }
}

impl Model {
    pub fn concurrency(&self) -> u64 {
        self.settings.amount("concurrency").map_or(1, |count| count as u64).max(1)
    }

    pub fn is_shared(&self) -> bool {
        self.settings.get("client") == Some("share")
    }

    pub fn rate_in(&self) -> f64 {
        self.topics.iter().map(Topic::rate).sum()
    }

    pub fn partitions(&self) -> u64 {
        self.topics.iter().map(|topic| topic.partitions.value).max().unwrap_or(1)
    }

    /// The run's length in seconds: a replay's whole trace, or else long enough for the slowest member to
    /// drain. If that member never drains, the run is long enough for a remedy to drain it.
    pub fn duration(&self) -> f64 {
        if let Some(trace) = &self.trace {
            return (trace.seconds() + 60.0).ceil();
        }
        let usual = threads_of_a_member(&self.settings) / self.service.value;
        let needs = |load: Load| {
            let spare = [usual * load.speed, usual]
                .map(|pace| pace - load.rate)
                .into_iter()
                .find(|&spare| spare > 0.0);
            1.5 * load.backlog / spare.unwrap_or(usual / 2.0)
        };
        let seconds = self.loads().into_iter().map(needs).fold(self.shortest_run, f64::max);
        let unit = if seconds > 2.0 * HOUR { HOUR } else { 600.0 };
        ((seconds / unit).ceil() * unit).clamp(600.0, 168.0 * HOUR)
    }

    /// Whether the group, or a part of it, reads nothing whatever its service time is.
    pub fn stands_still(&self) -> bool {
        self.members.value == 0
            || self.settings.get("paused").is_some()
            || self.stuck_on.is_some()
            || self.pods.iter().any(|pod| pod.speed.value == 0.0)
    }

    /// Whether by arithmetic some member never catches up.
    pub fn falls_behind(&self) -> bool {
        let usual = threads_of_a_member(&self.settings) / self.service.value;
        let is_stopped = self.members.value == 0 || self.settings.get("paused").is_some();
        self.stuck_on.is_some()
            || self
                .loads()
                .iter()
                .any(|load| load.rate > 0.0 && (is_stopped || load.rate >= usual * load.speed))
    }

    /// Each member's load: the named pods with their own partitions,
    /// and the others as `range` would assign them.
    fn loads(&self) -> Vec<Load> {
        let load = |places: &[Place], speed| {
            let sum = |of: fn(&Topic) -> &Vec<f64>| {
                places
                    .iter()
                    .map(|&(topic, partition)| {
                        self.topics[topic].part(of(&self.topics[topic]), partition)
                    })
                    .sum()
            };
            Load {
                backlog: sum(|topic| &topic.backlog.value),
                rate: sum(|topic| &topic.rates.value),
                speed,
            }
        };
        let members = self.members.value.max(1);
        if self.is_shared() {
            let backlog: f64 = self.topics.iter().map(Topic::total_backlog).sum();
            return vec![Load {
                backlog: backlog / members as f64,
                rate: self.rate_in() / members as f64,
                speed: 1.0,
            }];
        }
        let mut loads: Vec<_> =
            self.pods.iter().map(|pod| load(&pod.places, pod.speed.value)).collect();
        if (self.pods.len() as u64) < members {
            let sizes: Vec<_> =
                self.topics.iter().map(|topic| topic.partitions.value as usize).collect();
            loads.extend(by_range(&sizes, members as usize).iter().map(|places| load(places, 1.0)));
        }
        loads
    }
}

#[derive(Clone, Copy)]
struct Load {
    backlog: f64,
    rate: f64,
    speed: f64,
}

/// The partitions that the `range` assignor gives each member that gets any.
/// `sizes` are the topics' partition counts.
pub fn by_range(sizes: &[usize], members: usize) -> Vec<Vec<Place>> {
    let mut dealt = vec![Vec::new(); members.min(sizes.iter().copied().max().unwrap_or(0))];
    for (topic, &size) in sizes.iter().enumerate() {
        let mut partitions = 0..size;
        for (nth, places) in dealt.iter_mut().enumerate() {
            let count = size / members + usize::from(nth < size % members);
            places.extend(partitions.by_ref().take(count).map(|partition| (topic, partition)));
        }
    }
    dealt
}
