//! Ranks a sweep's points: by losses and checks first, then by time to drain, then by cost.

use std::sync::Arc;

use super::record::Records;
use super::{Estimate, Point, Spread, faults};
use crate::report::metric::Metric;
use crate::report::record::Run;
use crate::scenario::BASELINE;
use crate::scenario::draws::Replications;
use crate::scenario::expr::Expr;
use crate::scenario::settings::Settings;
use crate::units::Unit;

pub struct Ranking<'a> {
    pub records: &'a Records,
    pub draws: Replications,
    /// The baseline's settings, for their currency and their clock.
    pub settings: Arc<Settings>,
    /// The rows, best first. If they simulate different faults, they stay in the order of their runs.
    pub rows: Vec<Row<'a>>,
    pub is_over_faults: bool,
    /// The text and the unit of `--rank-by`.
    pub chosen: Option<(String, Unit)>,
    /// Whether `--rank-by` is negated, to put the greatest first.
    is_negated: bool,
}

pub struct Row<'a> {
    pub point: Point,
    /// The row's runs, ordered by case and then by seed.
    pub runs: Vec<&'a Run>,
    /// Each metric's value in each run, indexed by [`Metric`] and then by run.
    values: Vec<Vec<f64>>,
    estimates: Vec<Estimate>,
    /// How many checks pass in enough of the runs, and how many there are.
    pub checks: (usize, usize),
    /// How many of the runs pass every check.
    pub runs_passed: usize,
    /// How many runs fail beyond the number that may fail.
    shortfall: usize,
    /// The row's rank by messages lost: 0 if it loses none. Rows that lose about as many share a rank.
    loss_rank: usize,
    /// Whether the row differs from the row above by no more than the noise between seeds.
    pub is_tied: bool,
    pub versus: Option<(Metric, f64)>,
}

impl Row<'_> {
    pub fn get(&self, metric: Metric) -> Estimate {
        self.estimates[metric as usize]
    }

    /// The range that holds a metric in nine of ten runs. Runs with no value are left out.
    pub fn spread(&self, metric: Metric) -> Option<Spread> {
        Spread::of(self.values[metric as usize].iter().copied())
    }

    pub fn pass_share(&self) -> f64 {
        self.runs_passed as f64 / self.runs.len() as f64
    }

    /// The cost per hour if anything has a price, and otherwise consumer-hours.
    pub fn price(&self) -> f64 {
        let money = self.get(Metric::Cost).mean;
        if money.is_nan() { self.get(Metric::ConsumerHours).mean } else { money }
    }

    /// A sort key for the row's alerts: misses, false alarms and negated lead. Lower is better.
    pub fn alert_score(&self) -> [f64; 3] {
        let mean = |metric| self.get(metric).mean;
        [mean(Metric::Misses), mean(Metric::FalseAlarms), -mean(Metric::Lead)].map(last_if_absent)
    }

    pub fn runs_drained(&self) -> usize {
        self.values[Metric::Drain as usize].iter().filter(|at| at.is_finite()).count()
    }

    /// 0 if every message is kept, 1 if some are refused, and 2 if some are lost.
    pub fn harm(&self) -> u8 {
        if self.get(Metric::Lost).mean > 0.0 {
            2
        } else {
            u8::from(self.get(Metric::Refused).mean > 0.0)
        }
    }

    pub fn passes(&self) -> bool {
        self.shortfall == 0
    }

    /// Whether the row meets its goals: its checks, or with no checks, to keep every message and to drain.
    pub fn survives(&self) -> bool {
        if self.checks.1 > 0 {
            self.passes()
        } else {
            self.harm() == 0 && self.get(Metric::Drain).mean.is_finite()
        }
    }

    /// The first sort key, where lower is better: whether the row loses messages, how many checks it fails,
    /// in how many cases too many, whether it refuses sends, whether it stays behind, and its rank by losses.
    pub fn class(&self) -> (bool, usize, usize, bool, bool, usize) {
        let has_cases = !self.runs[0].case.is_empty();
        (
            self.get(Metric::Lost).mean > 0.0,
            self.checks.1 - self.checks.0,
            if has_cases { self.shortfall } else { 0 },
            self.get(Metric::Refused).mean > 0.0,
            self.get(Metric::Drain).mean.is_infinite(),
            self.loss_rank,
        )
    }

    /// The metric that orders the row within its class. Rows that never fall behind tie on it, and cost
    /// decides.
    fn deciding(&self) -> Metric {
        if self.get(Metric::Drain).mean.is_finite() { Metric::Drain } else { Metric::Left }
    }

    /// Whether two rows differ on `metric` by no more than noise. Rows get the same traffic for a seed, so
    /// differences are taken seed by seed.
    fn is_level_with(&self, other: &Row<'_>, metric: Metric) -> bool {
        let pairs = self.values[metric as usize].iter().zip(&other.values[metric as usize]);
        Estimate::of(pairs.map(|(own, theirs)| if own == theirs { 0.0 } else { own - theirs }))
            .may_be_zero()
    }
}

impl<'a> Ranking<'a> {
    /// Ranks `records`, which must hold every run. `by` is the text, the expression and the unit of
    /// `--rank-by`.
    pub fn new(records: &'a Records, by: Option<(&str, Expr, Unit)>) -> Ranking<'a> {
        let draws = records.design.draws();
        let row = |(point, runs): (Point, &'a [Option<Run>])| {
            let runs: Vec<_> = runs.iter().flatten().collect();
            let mut values: Vec<Vec<_>> = Metric::ALL
                .iter()
                .map(|entry| runs.iter().map(|run| entry.0.of(run)).collect())
                .collect();
            values.push(
                runs.iter().map(|&run| by.as_ref().map_or(f64::NAN, |by| by.1.eval(run))).collect(),
            );
            let total = runs[0].checks.len();
            let failures = |check: usize| {
                runs.iter().filter(|run| run.checks.get(check) != Some(&true)).count()
            };
            let passed =
                (0..total).filter(|&check| failures(check) <= draws.failures_allowed()).count();
            let runs_passed = runs.iter().filter(|run| run.passes()).count();
            let shortfall = (runs.len() - runs_passed).saturating_sub(draws.failures_allowed());
            let mut estimates: Vec<_> =
                values.iter().map(|values| Estimate::of(values.iter().copied())).collect();
            // A run with no breach has no lead. Leave such runs out, or they would make the mean NaN.
            let leads = values[Metric::Lead as usize].iter().copied();
            estimates[Metric::Lead as usize] = Estimate::of(leads.filter(|lead| !lead.is_nan()));
            Row {
                point,
                runs,
                values,
                estimates,
                checks: (passed, total),
                runs_passed,
                shortfall,
                loss_rank: 0,
                is_tied: false,
                versus: None,
            }
        };
        let mut rows: Vec<_> = records
            .design
            .points()
            .into_iter()
            .zip(records.runs.chunks(draws.count()))
            .map(row)
            .collect();
        compare_with_baseline(&mut rows, by.is_some());
        rank_losses(&mut rows);

        let class = |row: &Row<'_>| if by.is_some() { Default::default() } else { row.class() };
        let deciding = |row: &Row<'_>| if by.is_some() { Metric::Chosen } else { row.deciding() };
        let key = |row: &Row<'_>| {
            let figures =
                [row.get(deciding(row)).mean, row.price(), row.get(Metric::PeakBacklog).mean];
            (figures.map(last_if_absent), row.alert_score())
        };
        let is_over_faults = by.is_none() && faults::are_varied(&records.design);
        if !is_over_faults {
            rows.sort_by(|a, b| {
                class(a)
                    .cmp(&class(b))
                    .then(key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal))
            });
            for index in 1..rows.len() {
                let above = &rows[index - 1];
                let row = &rows[index];
                rows[index].is_tied = class(above) == class(row)
                    && above.alert_score() == row.alert_score()
                    && row.is_level_with(above, deciding(row));
            }
        }
        let is_negated = by.as_ref().is_some_and(|by| by.0.starts_with('-') && by.1.is_negation());
        Ranking {
            records,
            draws,
            settings: records
                .design
                .outline(BASELINE)
                .map(|scenario| scenario.settings)
                .unwrap_or_default(),
            rows,
            is_over_faults,
            chosen: by.map(|(text, _, unit)| (text.to_owned(), unit)),
            is_negated,
        }
    }

    /// A row's figure for display, without the minus sign that `--rank-by` uses to reverse the order.
    pub fn shown(&self, row: &Row<'_>, metric: Metric) -> Estimate {
        let found = row.get(metric);
        if metric == Metric::Chosen && self.is_negated {
            Estimate { mean: 0.0 - found.mean, ..found }
        } else {
            found
        }
    }

    /// Whether the rows differ in how their alerts do, and in nothing else that ranks them.
    pub fn tunes_an_alert(&self) -> bool {
        let course = |row: &Row<'_>| {
            (
                row.class(),
                [row.price(), row.get(Metric::PeakBacklog).mean, row.get(Metric::Drain).mean],
            )
        };
        let first = &self.rows[0];
        !self.is_over_faults
            && self.rows.iter().all(|row| course(row) == course(first))
            && self.rows.iter().any(|row| row.alert_score() != first.alert_score())
    }

    /// Whether some rows pass and others fail, with different shares on time.
    fn turns_on_an_objective(&self) -> bool {
        let shares = || self.rows.iter().map(|row| row.get(Metric::OnTime).mean);
        let differ = shares().fold(f64::NAN, f64::min) < shares().fold(f64::NAN, f64::max);
        differ && self.rows.iter().any(Row::passes) && !self.rows.iter().all(Row::passes)
    }

    /// Which end of the main metric is best.
    pub fn best_end(&self) -> &'static str {
        if self.is_negated || self.main_metric().0 == Metric::OnTime { "greatest" } else { "least" }
    }

    /// The metric that best tells all rows apart, with its name and unit.
    pub fn main_metric(&self) -> (Metric, String, Unit) {
        let drained = self.rows.iter().filter(|row| row.get(Metric::Drain).mean.is_finite());
        match (&self.chosen, drained.filter(|row| row.get(Metric::Drain).mean > 0.0).count()) {
            (Some((text, unit)), _) => {
                (Metric::Chosen, text[usize::from(self.is_negated)..].trim().to_owned(), *unit)
            }
            (None, _) if self.turns_on_an_objective() => {
                (Metric::OnTime, "The share on time in the worst window".to_owned(), Unit::Share)
            }
            (None, 2..) => (Metric::Drain, "Time to drain".to_owned(), Unit::Time),
            (None, _) => (Metric::PeakBacklog, "Peak backlog".to_owned(), Unit::Count),
        }
    }
}

fn last_if_absent(value: f64) -> f64 {
    if value.is_nan() { f64::INFINITY } else { value }
}

/// Sets `loss_rank`. Rows whose losses are within a tenth of each other share a rank, so their drain orders
/// them. The backlog left counts as lost too, or the slowest row would win by never reaching the messages
/// that it would skip.
fn rank_losses(rows: &mut [Row<'_>]) {
    let undone = |row: &Row<'_>| row.get(Metric::Lost).mean + row.get(Metric::Left).mean;
    let mut losing: Vec<_> =
        rows.iter_mut().filter(|row| row.get(Metric::Lost).mean > 0.0).collect();
    losing.sort_by(|a, b| undone(a).total_cmp(&undone(b)));
    let (mut rank, mut least) = (0, 0.0);
    for row in losing {
        if undone(row) > 1.1 * least {
            (rank, least) = (rank + 1, undone(row));
        }
        row.loss_rank = rank;
    }
}

/// Sets `versus`. Each row is compared with the baseline at the same values, or with the first row if the
/// sweep has no variants.
fn compare_with_baseline(rows: &mut [Row<'_>], is_chosen: bool) {
    let baselines = rows.iter().take_while(|row| row.point.variant == BASELINE).count();
    let applies: Vec<_> = rows[0].point.values.iter().map(Option::is_some).collect();
    let by_values: std::collections::BTreeMap<_, _> =
        (0..baselines).map(|index| (rows[index].point.values.clone(), index)).collect();
    for index in 0..rows.len() {
        let shared: Vec<_> = rows[index]
            .point
            .values
            .iter()
            .zip(&applies)
            .map(|(value, &applies)| applies.then_some(value.unwrap_or(0)))
            .collect();
        let base = &rows[if baselines == rows.len() {
            0
        } else {
            by_values.get(&shared).copied().unwrap_or(0)
        }];
        let metrics: &[Metric] = if is_chosen {
            &[Metric::Chosen]
        } else {
            &[Metric::Drain, Metric::Left, Metric::PeakBacklog]
        };
        let is_usable =
            |metric: &Metric| *metric != Metric::Left || base.deciding() == Metric::Left;
        let mut ratios = metrics
            .iter()
            .copied()
            .filter(is_usable)
            .filter(|&metric| base.get(metric).mean.is_finite())
            .map(|metric| (metric, rows[index].get(metric).mean / base.get(metric).mean));
        rows[index].versus = ratios.find(|(_, ratio)| ratio.is_finite());
    }
}
