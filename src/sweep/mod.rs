//! Many runs of one scenario: variants × a grid of values × seeds.

mod design;
mod faults;
mod merge;
pub mod plan;
pub mod rank;
pub mod record;
pub mod render;
mod stats;
pub mod values;

use std::sync::Arc;

use rayon::prelude::*;

pub use design::{Design, MOST_RUNS, Point};
pub use merge::merge;
pub use stats::{Estimate, Spread};

use self::design::{Axis, MODEL};
use crate::engine::Detail;
use crate::error::{Error, Problem};
use crate::report::VERSION;
use crate::report::record::{DrawnValue, Run};
use crate::scenario::draws::Replications;
use crate::scenario::path::Path;
use crate::scenario::tree::Node;
use crate::scenario::{BASELINE, Document, Override, Scenario};
use crate::trial::runner;
use crate::units::show;

/// A design that is known to be valid at every point, ready to run.
pub struct Sweep {
    pub design: Design,
    pub baseline: Scenario,
    points: Vec<Point>,
    draws: Replications,
    axes: Vec<(Path, Vec<Node>)>,
}

/// What the command line asks for, beside the file's own `[sweep]`.
pub struct Request<'a> {
    pub sets: &'a [String],
    pub vary: &'a [String],
    pub variants: &'a [String],
    pub seeds: Option<u64>,
    pub cases: Option<u64>,
}

impl Sweep {
    pub fn new(document: &Arc<Document>, request: &Request<'_>) -> Result<Sweep, Error> {
        let baseline = Scenario::checked(document, BASELINE, Override::parse_all(request.sets)?)?;
        let axes = values::axes(document, request.vary)?;
        let mut names = document.variants();
        if !request.variants.is_empty() {
            request.variants.iter().try_for_each(|name| baseline.variant(name).map(drop))?;
            names.retain(|name| {
                *name == BASELINE || request.variants.iter().any(|chosen| chosen == name)
            });
        }
        // An axis applies only to the variants that have the most of the tables along its path. For example,
        // `event.scale.at` applies only to the variants that have the event `scale`.
        let depths_in = |name: &&str| {
            baseline
                .variant(name)
                .map(|scenario| axes.iter().map(|(path, _)| scenario.tables_along(path)).collect())
        };
        let depths: Vec<Vec<usize>> = names.iter().map(depths_in).collect::<Result<_, _>>()?;
        let applies = |own: &Vec<usize>| {
            (0..axes.len())
                .map(|axis| depths.iter().all(|other| other[axis] <= own[axis]))
                .collect()
        };
        let is_uncertain = names
            .iter()
            .flat_map(|name| baseline.variant(name))
            .any(|one| !one.uncertain.is_empty());
        let design = Design {
            format: 1,
            version: VERSION.to_owned(),
            model: MODEL,
            file: document.file_name(),
            text: document.text.clone(),
            data: String::new(),
            sets: request.sets.to_vec(),
            axes: axes
                .iter()
                .map(|(path, values)| Axis {
                    path: path.to_string(),
                    values: values.iter().map(Node::plain).collect(),
                })
                .collect(),
            variants: names
                .iter()
                .zip(&depths)
                .map(|(&name, own)| (name.to_owned(), applies(own)))
                .collect(),
            seeds: request.seeds.or(document.seeds).unwrap_or(1) as usize,
            cases: Replications::cases_for(is_uncertain, request.cases)?,
        };
        check_size("sweep", design.runs(), design.cases)
            .map_err(|problem| problem.at(&document.file))?;
        let mut sweep =
            Sweep { points: design.points(), draws: design.draws(), design, baseline, axes };
        let errors: Vec<_> = sweep
            .points
            .par_iter()
            .filter_map(|point| sweep.scenario(point).and_then(|one| one.check_ranges()).err())
            .collect();
        if let Some(error) = Error::all_of(errors) {
            return Err(error);
        }
        sweep.design.data = document.data_hash();
        Ok(sweep)
    }

    fn scenario(&self, point: &Point) -> Result<Scenario, Error> {
        let varied = self.axes.iter().zip(&point.values);
        let varied = varied.filter_map(|((path, values), value)| {
            Some(Override { path: path.clone(), value: values[(*value)?].clone() })
        });
        Scenario::of(
            &self.baseline.document,
            &point.variant,
            self.baseline.overrides.iter().cloned().chain(varied).collect(),
        )
    }

    pub fn run(&self, index: usize, progress: &mut dyn FnMut(f64)) -> Result<Run, Error> {
        let point = self.scenario(&self.points[index / self.draws.count()])?;
        let nth = index % self.draws.count();
        let finished = runner::run(&self.draws.nth(&point, nth)?, Detail::Outline, &mut |share| {
            progress(share);
            Ok(())
        })?;
        Ok(Run { case: DrawnValue::of(&point, &self.draws, nth), ..Run::of(index, &finished) })
    }
}

/// Refuses a sweep or a plan of too many runs.
pub fn check_size(kind: &str, runs: usize, cases: Option<usize>) -> Result<(), Problem> {
    if runs <= MOST_RUNS {
        return Ok(());
    }
    let [runs, most] = [runs, MOST_RUNS].map(|runs| show::count(runs as f64));
    let fewer = if cases.is_some() { "--cases or seeds" } else { "seeds" };
    let what = format!("the {kind} has {runs} runs, and the limit is {most}");
    Err(Problem::new(what, format!("vary fewer values, or use fewer {fewer}")))
}
