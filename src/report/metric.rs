//! The figures by which runs are compared.

use super::figures::{ByMeasure, Part};
use super::record::Run;
use crate::scenario::measure::Measure;
use crate::units::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Lost,
    Refused,
    Drain,
    Left,
    PeakBacklog,
    PeakLag,
    P99,
    Duplicates,
    DeadLettered,
    ConsumerHours,
    Downstream,
    /// The cost per hour.
    Cost,
    /// The share on time in the worst window of any objective.
    OnTime,
    /// `Lead` is the shortest lead of any alert. `FalseAlarms` and `Misses` are sums over all alerts.
    Lead,
    FalseAlarms,
    Misses,
    /// The value of `--rank-by`.
    Chosen,
}

impl Metric {
    /// Each metric but `Chosen`, with its name in CSV and JSON, its heading, and its unit.
    pub const ALL: [(Metric, &str, &str, Unit); 16] = [
        (Metric::Lost, "lost", "lost", Unit::Count),
        (Metric::Refused, "refused", "refused", Unit::Count),
        (Metric::Drain, "drained_at", "drained at", Unit::Time),
        (Metric::Left, "left", "left", Unit::Count),
        (Metric::PeakBacklog, "peak_backlog", "peak backlog", Unit::Count),
        (Metric::PeakLag, "peak_lag", "peak lag", Unit::Count),
        (Metric::P99, "p99", "p99", Unit::Time),
        (Metric::Duplicates, "duplicates", "duplicates", Unit::Count),
        (Metric::DeadLettered, "dead_lettered", "dead letters", Unit::Count),
        (Metric::ConsumerHours, "consumer_hours", "consumer-h", Unit::Count),
        (Metric::Downstream, "peak_downstream", "downstream", Unit::Rate),
        (Metric::Cost, "cost_per_hour", "cost/h", Unit::Count),
        (Metric::OnTime, "worst_window", "worst window", Unit::Share),
        (Metric::Lead, "lead", "lead", Unit::Time),
        (Metric::FalseAlarms, "false_alarms", "false alarms", Unit::Count),
        (Metric::Misses, "misses", "misses", Unit::Count),
    ];

    pub fn of(self, run: &Run) -> f64 {
        let values = |measure| run.all(measure, Part::Whole).into_iter().flatten();
        let least = |measure| values(measure).fold(f64::NAN, f64::min);
        let of_alerts = |measure| values(measure).reduce(|a, b| a + b).unwrap_or(f64::NAN);
        match self {
            Metric::Lost => run.figures().lost.total(),
            Metric::Refused => run.figures().refused.total(),
            Metric::Drain => run.figures().drained_at.unwrap_or(f64::INFINITY),
            Metric::PeakBacklog => run.figures().peak_backlog,
            Metric::PeakLag => run.figures().peak_lag,
            Metric::Left => run.highest(Measure::WorkBacklog, Part::End),
            Metric::P99 => run
                .all(Measure::WorkLatency, Part::P99)
                .into_iter()
                .flatten()
                .fold(f64::NAN, f64::max),
            Metric::Duplicates => run.sum(Measure::WorkDuplicates, Part::Whole),
            Metric::DeadLettered => run.sum(Measure::WorkDeadLettered, Part::Whole),
            Metric::ConsumerHours => run.sum(Measure::ConsumerSeconds, Part::Whole) / 3_600.0,
            Metric::Downstream => run.highest(Measure::CallRate, Part::Peak),
            Metric::Cost => {
                run.get(&Measure::HourlyCost.path("cost").to_string()).unwrap_or(f64::NAN)
            }
            Metric::OnTime => least(Measure::WorstWindow),
            Metric::Lead => least(Measure::Lead),
            Metric::FalseAlarms => of_alerts(Measure::FalseAlarms),
            Metric::Misses => of_alerts(Measure::Misses),
            Metric::Chosen => f64::NAN,
        }
    }
}
