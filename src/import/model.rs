//! The pipeline that the files describe, before it is written as a scenario.

use super::caveats::Caveats;
use super::known::Known;
use super::observed::Settings;
use super::traffic::Traffic;

const HOUR: f64 = 3_600.0;
/// A RocketMQ member's pool.
const ROCKETMQ_THREADS: f64 = 20.0;

/// One of the model's topics, and a place in its backlog and rates.
pub type Place = (usize, usize);

#[derive(Clone)]
pub struct Model {
    pub group: String,
    pub topics: Vec<Topic>,
    pub members: Known<u64>,
    /// Seconds.
    pub service: Known<f64>,
    /// What the service time lies between, where the files leave it open.
    pub service_range: Option<[f64; 2]>,
    /// The wall clock when the run starts.
    pub starts_at: Option<String>,
    pub settings: Settings,
    /// The members that are written by name.
    pub brokers: Option<u64>,
    pub pods: Vec<Pod>,
    /// The partitions that stand still while their owners read others, each with its offset.
    pub stuck_on: Option<Known<Vec<(Place, u64)>>>,
    /// Traffic to replay from its start.
    pub trace: Option<Traffic>,
    /// The goal of a replay: the most lag that the group may have.
    pub most_lag: Option<f64>,
    /// The seconds that a run needs to show what is wrong.
    pub shortest_run: f64,
    /// Whether the rate in is a guess that decides the answer, and whether the service time is.
    pub needs_the_rate: bool,
    pub needs_the_service: bool,
    /// What the files show, and the model cannot reproduce.
    pub unexplained: Option<String>,
    /// When the group was stopped or slower, in a replay.
    pub slowdowns: Vec<Slowdown>,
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
    /// By partition, or one total.
    pub backlog: Known<Vec<f64>>,
    /// A second: by partition, or one total.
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

/// Seconds from the start, and the group's share of its usual pace.
#[derive(Clone, Copy)]
pub struct Slowdown {
    pub at: f64,
    pub lasts: f64,
    pub speed: f64,
}

/// What the files show that a run can be held to.
#[derive(Clone, Default)]
pub enum Evidence {
    #[default]
    Nothing,
    /// So many seconds before the forecast starts, each topic had this backlog. Each member has these places.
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

    /// One of so many `values`, or an even share of their total if they are not by partition.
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

    /// Long enough for the slowest member to drain, or if it never will, for the remedies to.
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

    /// What each member has to do: the named ones, and the rest as the `range` assignor deals it out.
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

/// The places that the `range` assignor gives each member that gets any, for topics of these sizes.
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
