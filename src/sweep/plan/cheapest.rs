//! Finding the cheapest point of a grid that passes.
//!
//! Points are tried in order of their lowest possible cost, until no point is left that could be cheaper than
//! the runner-up. Nothing is inferred from one point about another.

use rayon::prelude::*;

use super::record::Record;
use crate::error::{Error, Problem};
use crate::scenario::load::Headroom;
use crate::scenario::measure::no_prices;
use crate::scenario::path::Path;
use crate::scenario::settings::{Group, Settings, StopAt};
use crate::scenario::tree::Node;
use crate::scenario::values::Price;
use crate::scenario::{Override, Scenario};
use crate::sweep::{check_size, values};
use crate::trial::judge::Judge;
use crate::units::rounded;

pub struct Grid<'a> {
    scenario: &'a Scenario,
    pub axes: Vec<(Path, Vec<Node>)>,
    /// The grid's points, in order of their lowest possible cost.
    points: Vec<Candidate>,
}

#[derive(Clone)]
struct Candidate {
    /// For each axis, the index of a value.
    values: Vec<usize>,
    /// The lowest cost per hour that the point can have.
    least_cost: f64,
}

pub struct Design {
    /// For each axis, the index of a value.
    pub values: Vec<usize>,
    pub record: Record,
}

#[derive(Default)]
pub struct Found {
    pub winner: Option<Design>,
    pub runner_up: Option<Design>,
    /// The failing designs that cost just less than the winner, the most expensive first. With no winner, the
    /// most expensive point.
    pub failing: Vec<Design>,
    pub headroom: Option<Headroom>,
    pub tried: usize,
}

impl<'a> Grid<'a> {
    /// Builds the grid, and validates every point. `vary` has the text after each `--vary`.
    pub fn new(scenario: &'a Scenario, vary: &[String], judge: &Judge) -> Result<Grid<'a>, Error> {
        let file = &scenario.document.file;
        super::require_goals(scenario)?;
        let axes = values::axes(&scenario.document, vary)?;
        if axes.is_empty() {
            let fix = "add a flag for each setting, like --vary group.billing.consumers=1..12";
            return Err(Problem::new(
                "there is nothing to choose between, because no setting is varied",
                fix,
            )
            .at("--cheapest"));
        }
        let runs =
            axes.iter().fold(judge.draws.count(), |runs, axis| runs.saturating_mul(axis.1.len()));
        check_size("plan", runs, judge.draws.cases).map_err(|problem| problem.at(file))?;

        let mut grid = Grid { scenario, axes, points: Vec::new() };
        let price = |values: Vec<usize>| {
            let scenario = grid.scenario_at(&values)?;
            if !scenario.settings.has_prices() {
                return Err(no_prices().at(file));
            }
            scenario.check_ranges()?;
            Ok(Candidate { values, least_cost: least_cost(&scenario.at_quantiles(|_| Some(0.0))?) })
        };
        let priced: Vec<_> = grid.all_values().into_par_iter().map(price).collect();
        if let Some(error) =
            Error::all_of(priced.iter().filter_map(|point| point.as_ref().err().cloned()))
        {
            return Err(error);
        }
        grid.points = priced.into_iter().flatten().collect();
        grid.points.sort_by(|a, b| a.least_cost.total_cmp(&b.least_cost));
        Ok(grid)
    }

    pub fn size(&self) -> usize {
        self.points.len()
    }

    fn all_values(&self) -> Vec<Vec<usize>> {
        self.axes.iter().fold(vec![Vec::new()], |heads, (_, values)| {
            let longer = |head: &Vec<usize>| {
                (0..values.len()).map(|value| [&head[..], &[value]].concat()).collect::<Vec<_>>()
            };
            heads.iter().flat_map(longer).collect()
        })
    }

    fn scenario_at(&self, values: &[usize]) -> Result<Scenario, Error> {
        let set = |((path, all), &value): (&(Path, Vec<Node>), &usize)| Override {
            path: path.clone(),
            value: all[value].clone(),
        };
        self.scenario.with(self.axes.iter().zip(values).map(set))
    }

    /// Runs the search. `progress` is called with the number of points tried so far.
    pub fn search(&self, judge: &Judge, progress: &dyn Fn(usize)) -> Result<Found, Error> {
        let mut found = Found::default();
        let mut failed = Vec::new();
        // The runs of one point keep all threads busy, unless there are few of them.
        let at_once = rayon::current_num_threads().div_ceil(judge.draws.count());
        for batch in self.points.chunks(at_once) {
            if !found.could_use(&batch[0]) {
                break;
            }
            let try_out =
                |point: &Candidate| Record::if_it_passes(&self.scenario_at(&point.values)?, judge);
            for (point, record) in
                batch.iter().zip(batch.par_iter().map(try_out).collect::<Vec<_>>())
            {
                if found.could_use(point) {
                    found.tried += 1;
                    match record? {
                        Some(record) => {
                            found.consider(Design { values: point.values.clone(), record })
                        }
                        None => failed.push(point),
                    }
                }
            }
            progress(found.tried);
        }
        for point in self.just_below(found.winner.as_ref(), &failed) {
            let record = Record::of(&self.scenario_at(&point.values)?, judge)?;
            let design = Design { values: point.values.clone(), record };
            // Under an autoscaler, only the run tells what a design costs.
            if found.winner.as_ref().is_none_or(|winner| cost_of(&design) < cost_of(winner)) {
                found.failing.push(design);
            }
        }
        let bears = |heavier: Scenario| judge.passes(&heavier).unwrap_or(false);
        found.headroom =
            found.winner.as_ref().map(|winner| Headroom::of(&winner.record.scenario, bears));
        Ok(found)
    }

    /// Picks from the points that `failed` and cost less than the winner: the most expensive, and for each
    /// setting, the most expensive that differs from the winner in that setting alone.
    fn just_below<'p>(
        &self,
        winner: Option<&Design>,
        failed: &[&'p Candidate],
    ) -> Vec<&'p Candidate> {
        let Some(winner) = winner else { return Vec::from_iter(failed.last().copied()) };
        let cost = cost_of(winner);
        let cheaper = || failed.iter().rev().copied().filter(|point| point.least_cost < cost);
        let mut below = Vec::from_iter(cheaper().next());
        for axis in 0..self.axes.len() {
            let differs_in_it_alone = |point: &&Candidate| {
                (0..self.axes.len())
                    .all(|other| (point.values[other] != winner.values[other]) == (other == axis))
            };
            let neighbour = cheaper().find(differs_in_it_alone);
            below.extend(neighbour.filter(|point| point.values != below[0].values));
        }
        below.sort_by(|a, b| b.least_cost.total_cmp(&a.least_cost));
        below
    }
}

impl Found {
    /// Whether the point could tie with the winner, or beat the runner-up.
    fn could_use(&self, point: &Candidate) -> bool {
        let (Some(winner), Some(runner_up)) = (&self.winner, &self.runner_up) else { return true };
        let could_be_surer =
            winner.record.pass_share() < 1.0 && point.least_cost <= cost_of(winner);
        could_be_surer || point.least_cost < cost_of(runner_up)
    }

    /// Updates the winner and the runner-up. At equal cost, the design that passes more runs wins, and then
    /// the one that was tried first.
    fn consider(&mut self, design: Design) {
        let mut best: Vec<_> = [self.winner.take(), self.runner_up.take(), Some(design)]
            .into_iter()
            .flatten()
            .collect();
        best.sort_by(|a, b| {
            cost_of(a)
                .total_cmp(&cost_of(b))
                .then(b.record.runs_passed().cmp(&a.record.runs_passed()))
        });
        let mut best = best.into_iter();
        self.winner = best.next();
        self.runner_up = best.next();
    }
}

fn cost_of(design: &Design) -> f64 {
    rounded(design.record.hourly_cost(), 9)
}

/// A lower bound on the cost per hour, whatever autoscalers and events do. Without those, the bound is exact.
fn least_cost(scenario: &Scenario) -> f64 {
    let least = |part: &dyn Fn(&Settings) -> f64| {
        scenario.phases.iter().map(part).fold(part(&scenario.settings), f64::min)
    };
    let settings = &scenario.settings;
    let pods = settings
        .group
        .iter_enumerated()
        .map(|(index, group)| Price::of(group.price, least(&|all| least_pods(&all.group[index]))));
    let partitions =
        settings.topic.iter().map(|topic| Price::of(topic.price, topic.partitions as f64));
    let connections = settings.downstream.iter_enumerated().map(|(index, one)| {
        Price::of(one.price, least(&|all| all.downstream[index].connections as f64))
    });
    rounded(pods.chain(partitions).chain(connections).sum::<f64>() * 3_600.0, 9)
}

fn least_pods(group: &Group) -> f64 {
    let scaled_down = group
        .autoscale
        .as_ref()
        .map(|autoscale| autoscale.idle_replica_count.unwrap_or(autoscale.min));
    let runs_throughout = group.runs_from_the_start() && group.stop_at == StopAt::Never;
    if runs_throughout { scaled_down.unwrap_or(u64::MAX).min(group.consumers) as f64 } else { 0.0 }
}
