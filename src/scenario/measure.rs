//! The catalogue of results: every path that a check, a condition or a CSV column can name.

use super::ids::{DownstreamId, EventId, GroupId, ObjectiveId, ProducerId, TopicId};
use super::path::Path;
use super::reader::Reader;
use crate::error::Problem;
use crate::units::Unit;

/// What a result is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Group,
    Work,
    Producer,
    Topic,
    Broker,
    Downstream,
    Event,
    Objective,
    Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Read at each step, and summarised by [`GAUGE_PARTS`].
    Gauge,
    Counter,
    /// A time that may never come.
    Moment,
    /// Summarised by [`LATENCY_PARTS`].
    Latency,
}

pub const GAUGE_PARTS: [&str; 4] = ["peak", "peak_at", "mean", "end"];
pub const LATENCY_PARTS: [&str; 6] = ["mean", "p50", "p95", "p99", "p999", "max"];

macro_rules! measures {
    ($($scope:ident { $($variant:ident $name:literal $nature:ident $unit:ident,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Measure { $($($variant,)*)* }

        impl Measure {
            pub const ALL: &[Measure] = &[$($(Measure::$variant,)*)*];

            fn entry(self) -> (Scope, &'static str, Nature, Unit) {
                match self {
                    $($(Measure::$variant => (Scope::$scope, $name, Nature::$nature, Unit::$unit),)*)*
                }
            }
        }
    };
}

measures! {
    Group {
        Lag "lag" Gauge Count,
        Backlog "backlog" Gauge Count,
        Age "age" Gauge Time,
        Throughput "throughput" Gauge Rate,
        Consumers "consumers" Gauge Count,
        Idle "idle" Gauge Count,
        Queue "queue" Gauge Count,
        Latency "latency" Latency Time,
        EndToEnd "end_to_end" Latency Time,
        DrainedAt "drained_at" Moment Time,
        Given "given" Counter Count,
        Processed "processed" Counter Count,
        DeadLettered "dead_lettered" Counter Count,
        Skipped "skipped" Counter Count,
        HandedOver "handed_over" Counter Count,
        Lost "lost" Counter Count,
        FirstLossAt "first_loss_at" Moment Time,
        Duplicates "duplicates" Counter Count,
        DoubleEffects "double_effects" Counter Count,
        Retries "retries" Counter Count,
        Deferred "deferred" Counter Count,
        Rebalances "rebalances" Counter Count,
        Evictions "evictions" Counter Count,
        Crashes "crashes" Counter Count,
        Pauses "pauses" Counter Count,
        ConsumerSeconds "consumer_seconds" Counter Time,
        Episodes "episodes" Counter Count,
        Utilisation "utilisation" Counter Share,
    }
    Work {
        WorkBacklog "backlog" Gauge Count,
        WorkAge "age" Gauge Time,
        WorkLatency "latency" Latency Time,
        WorkDrainedAt "drained_at" Moment Time,
        WorkProcessed "processed" Counter Count,
        WorkDeadLettered "dead_lettered" Counter Count,
        WorkSkipped "skipped" Counter Count,
        WorkLost "lost" Counter Count,
        WorkDuplicates "duplicates" Counter Count,
        WorkDoubleEffects "double_effects" Counter Count,
    }
    Producer {
        Offered "offered" Counter Count,
        Accepted "accepted" Counter Count,
        Rejected "rejected" Counter Count,
        Failed "failed" Counter Count,
        Waiting "waiting" Gauge Count,
        BlockedSeconds "blocked_seconds" Counter Time,
    }
    Topic {
        Written "written" Counter Count,
        WriteRate "rate" Gauge Rate,
        Bytes "bytes" Gauge Size,
    }
    Broker {
        Memory "memory" Gauge Size,
        OomAt "oom_at" Moment Time,
        Restarts "restarts" Counter Count,
    }
    Downstream {
        CallRate "rate" Gauge Rate,
        Calls "calls" Counter Count,
        FailedCalls "failed" Counter Count,
        CollapsedAt "collapsed_at" Moment Time,
        CallUtilisation "utilisation" Counter Share,
    }
    Event {
        FiredAt "at" Moment Time,
        Fired "count" Counter Count,
        Lead "lead" Counter Time,
        FalseAlarms "false_alarms" Counter Count,
        Misses "misses" Counter Count,
    }
    Objective {
        OnTime "share" Counter Share,
        WorstWindow "worst" Counter Share,
        Breaches "breaches" Counter Count,
        FirstBreachAt "first_breach_at" Moment Time,
    }
    Cost {
        TotalCost "total" Counter Count,
        HourlyCost "per_hour" Counter Count,
    }
}

impl Scope {
    pub const ALL: [Scope; 9] = [
        Scope::Group,
        Scope::Work,
        Scope::Producer,
        Scope::Topic,
        Scope::Broker,
        Scope::Downstream,
        Scope::Event,
        Scope::Objective,
        Scope::Cost,
    ];

    pub fn name(self) -> &'static str {
        ["group", "work", "producer", "topic", "broker", "downstream", "event", "slo", "cost"]
            [self as usize]
    }

    pub fn measures(self) -> impl Iterator<Item = Measure> {
        Measure::ALL.iter().copied().filter(move |measure| measure.entry().0 == self)
    }
}

impl Measure {
    pub fn scope(self) -> Scope {
        self.entry().0
    }

    pub fn name(self) -> &'static str {
        self.entry().1
    }

    pub fn nature(self) -> Nature {
        self.entry().2
    }

    pub fn unit(self) -> Unit {
        self.entry().3
    }

    /// Whether this result exists only for an event that has `warns_of`.
    pub fn scores_an_alert(self) -> bool {
        matches!(self, Measure::Lead | Measure::FalseAlarms | Measure::Misses)
    }

    /// The result's path for the group, topic or other table that is named `owner`.
    pub fn path(self, owner: &str) -> Path {
        match self.scope() {
            scope @ (Scope::Broker | Scope::Cost) => Path::of(&[scope.name(), self.name()]),
            scope => Path::of(&[scope.name(), owner, self.name()]),
        }
    }

    pub fn of(self, owner: impl Into<Owner>) -> Probe {
        Probe { measure: self, owner: owner.into() }
    }
}

/// One measure of one owner, such as the lag of the group `billing`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    pub measure: Measure,
    pub owner: Owner,
}

macro_rules! owners {
    ($($variant:ident $id:ident $accessor:ident,)*) => {
        /// What is measured. The owner of a `work.*` result is the work's main group.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Owner {
            Broker,
            Bill,
            $($variant($id),)*
        }

        $(impl From<$id> for Owner {
            fn from(id: $id) -> Owner {
                Owner::$variant(id)
            }
        })*

        impl Owner {
            $(pub fn $accessor(self) -> $id {
                let Owner::$variant(id) = self else { panic!("{self:?} has no such measure") };
                id
            })*
        }
    };
}

owners! {
    Group GroupId group,
    Producer ProducerId producer,
    Topic TopicId topic,
    Downstream DownstreamId downstream,
    Event EventId event,
    Objective ObjectiveId objective,
}

/// A path that names a result of this scenario.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub path: Path,
    pub probe: Probe,
    pub unit: Unit,
}

impl Reading {
    pub fn is_a_peak(&self) -> bool {
        self.probe.measure.nature() == Nature::Gauge && self.path.parts().last() == Some(&"peak")
    }

    /// Looks `path` up among the results of a finished run or, if `is_live`, of a run in progress.
    pub fn resolve(path: Path, is_live: bool, reader: &Reader<'_>) -> Result<Reading, Problem> {
        let parts = path.parts();
        let word = |index: usize| parts.get(index).copied().unwrap_or("");
        let scopes = Scope::ALL.map(Scope::name);
        let scope = scopes.iter().position(|name| *name == word(0)).map(|index| Scope::ALL[index]);
        let scope = scope.ok_or_else(|| Problem::unknown("kind of result", word(0), &scopes))?;
        let owner = match scope {
            Scope::Broker => Owner::Broker,
            Scope::Cost if has_prices(reader) => Owner::Bill,
            Scope::Cost => return Err(no_prices()),
            Scope::Group | Scope::Work => Owner::Group(reader.id_of(word(1))?),
            Scope::Producer => Owner::Producer(reader.id_of(word(1))?),
            Scope::Topic => Owner::Topic(reader.id_of(word(1))?),
            Scope::Downstream => Owner::Downstream(reader.id_of(word(1))?),
            Scope::Event => Owner::Event(reader.id_of(word(1))?),
            Scope::Objective => Owner::Objective(reader.id_of(word(1))?),
        };
        let mut next = if matches!(owner, Owner::Broker | Owner::Bill) { 1 } else { 2 };
        let helps = Path::of(&["group", word(1), "helps"]);
        if scope == Scope::Work && reader.is_given(&helps) {
            let main = reader.root.at(&helps.0).map(|node| node.plain()).unwrap_or_default();
            let fix = format!("use `{}`", Path::of(&["work", &main]));
            return Err(Problem::new(
                format!("`{}` helps `{main}`, and has no work of its own", word(1)),
                fix,
            ));
        }
        let mut measures: Vec<_> = scope.measures().collect();
        if scope == Scope::Group && word(next) == "by_producer" {
            reader.id_of::<ProducerId>(word(next + 1))?;
            measures = vec![Measure::Latency];
            next += 2;
        }
        let names: Vec<_> = measures.iter().map(|measure| measure.name()).collect();
        let found = measures.iter().find(|measure| measure.name() == word(next));
        let &measure = found.ok_or_else(|| Problem::unknown("result", word(next), &names))?;

        let stem = Path(path.0[..=next].to_vec());
        if measure.scores_an_alert() && !reader.is_given(&Path::of(&["event", word(1), "warns_of"]))
        {
            let what = format!("`{}` is not scored against an objective", word(1));
            return Err(Problem::new(
                what,
                "give the event `warns_of`, with the name of an [slo.NAME]",
            ));
        }
        let is_final = measure.scores_an_alert()
            || matches!(measure, Measure::DrainedAt | Measure::WorkDrainedAt);
        let endings: &[&str] = match measure.nature() {
            nature if is_live && (is_final || nature == Nature::Latency) => {
                let what = format!("`{stem}` is known only when the run ends");
                return Err(Problem::new(
                    what,
                    "in `when`, use a gauge such as `age` or `backlog`",
                ));
            }
            Nature::Gauge if !is_live => &GAUGE_PARTS,
            Nature::Latency => &LATENCY_PARTS,
            _ => &[],
        };
        let unit = match (&parts[next + 1..], endings) {
            ([], []) => measure.unit(),
            ([ending], _) if endings.contains(ending) => {
                if *ending == "peak_at" {
                    Unit::Time
                } else {
                    measure.unit()
                }
            }
            (_, []) => {
                return Err(Problem::new(
                    format!("`{path}` is not a result here"),
                    format!("write `{stem}`"),
                ));
            }
            ([], _) => {
                let fix = format!(
                    "add one of {}, as in `{}`",
                    crate::error::listed(endings),
                    stem.join(endings[0])
                );
                return Err(Problem::new(format!("`{stem}` has several values"), fix));
            }
            ([word], _) if word.contains('-') => {
                return Err(Problem::new(
                    format!("unknown result `{word}`"),
                    "put spaces around `-`",
                ));
            }
            (rest, _) => return Err(Problem::unknown("result", &rest.join("."), endings)),
        };
        Ok(Reading { probe: measure.of(owner), unit, path })
    }
}

fn has_prices(reader: &Reader<'_>) -> bool {
    let is_priced = |kind: &str, name: &str| reader.is_given(&Path::of(&[kind, name, "price"]));
    let has_priced = |kind: &str| reader.names(kind).iter().any(|name| is_priced(kind, name));
    ["group", "topic", "downstream"].into_iter().any(has_priced)
}

pub fn no_prices() -> Problem {
    Problem::new(
        "nothing has a price",
        r#"add a `price` to a group, a topic or a downstream, like price = "0.05/h""#,
    )
}
