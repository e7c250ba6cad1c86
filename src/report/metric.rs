//! The figures by which runs are compared.

use super::record::Run;
use crate::units::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Lost,
    Refused,
    Drain,
    Left,
    Peak,
    P99,
    Duplicates,
    DeadLettered,
    ConsumerHours,
    Downstream,
    /// Money an hour.
    Cost,
    /// The share on time in the worst window of any objective.
    OnTime,
    /// Over all alerts: the shortest lead, and the sums of the other two.
    Lead,
    FalseAlarms,
    Misses,
    /// The value of `--rank-by`.
    Chosen,
}

impl Metric {
    /// Each with its name in CSV and JSON, its heading, and its unit.
    pub const ALL: [(Metric, &str, &str, Unit); 15] = [
        (Metric::Lost, "lost", "lost", Unit::Count),
        (Metric::Refused, "refused", "refused", Unit::Count),
        (Metric::Drain, "drained_at", "drained at", Unit::Time),
        (Metric::Left, "left", "left", Unit::Count),
        (Metric::Peak, "peak_lag", "peak backlog", Unit::Count),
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
        let worst =
            |scope, result| run.all(scope, result).into_iter().flatten().fold(0.0, f64::max);
        let sum = |scope, result| {
            run.all(scope, result).into_iter().flatten().fold(0.0, |sum, value| sum + value)
        };
        let least =
            |scope, result| run.all(scope, result).into_iter().flatten().fold(f64::NAN, f64::min);
        let of_alerts = |result| {
            run.all("event", result).into_iter().flatten().reduce(|a, b| a + b).unwrap_or(f64::NAN)
        };
        let works = |one, other| run.all("work", one).into_iter().zip(run.all("work", other));
        match self {
            Metric::Lost => {
                works("lost", "skipped")
                    .filter_map(|(lost, skipped)| Some(lost? + skipped?))
                    .fold(0.0, f64::max)
                    + run.unread
            }
            // A send that is still held back at the end has only moved the backlog upstream.
            Metric::Refused => {
                sum("producer", "rejected")
                    + sum("producer", "failed")
                    + sum("producer", "waiting.end")
            }
            Metric::Drain if run.has_relapsed => f64::INFINITY,
            Metric::Drain => works("drained_at", "backlog.peak")
                .filter(|work| work.1.is_some())
                .map(|work| work.0.unwrap_or(f64::INFINITY))
                .fold(0.0, f64::max),
            Metric::Left => worst("work", "backlog.end"),
            Metric::Peak => worst("work", "backlog.peak"),
            Metric::P99 => {
                run.all("work", "latency.p99").into_iter().flatten().fold(f64::NAN, f64::max)
            }
            Metric::Duplicates => worst("work", "duplicates"),
            Metric::DeadLettered => worst("work", "dead_lettered"),
            Metric::ConsumerHours => sum("group", "consumer_seconds") / 3_600.0,
            Metric::Downstream => worst("downstream", "rate.peak"),
            Metric::Cost => run.get("cost.per_hour").unwrap_or(f64::NAN),
            Metric::OnTime => least("slo", "worst"),
            Metric::Lead => least("event", "lead"),
            Metric::FalseAlarms => of_alerts("false_alarms"),
            Metric::Misses => of_alerts("misses"),
            Metric::Chosen => f64::NAN,
        }
    }
}
