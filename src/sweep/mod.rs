//! Many runs of one scenario: variants × a grid of values × seeds.

mod merge;
pub mod plan;
pub mod rank;
pub mod record;
pub mod render;
mod stats;
pub mod values;

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use merge::merge;
pub use stats::Estimate;

use self::record::Run;
use crate::engine::Detail;
use crate::error::{Error, Problem};
use crate::report::{Report, VERSION};
use crate::scenario::path::Path;
use crate::scenario::tree::Node;
use crate::scenario::{BASELINE, Document, Override, Scenario};
use crate::units::show;

pub const MOST_RUNS: usize = 100_000;
/// Raised whenever a scenario's results change, so that no sweep mixes old runs with new ones.
const MODEL: u32 = 1;

/// What a sweep is, in full. It heads the file of its runs, so shards can be merged anywhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub format: u32,
    pub version: String,
    /// The [`MODEL`] that made the runs.
    #[serde(default)]
    pub model: u32,
    /// The scenario file's name and text, and a hash of the data files that it reads.
    pub file: String,
    pub text: String,
    pub data: String,
    pub sets: Vec<String>,
    pub axes: Vec<Axis>,
    /// Each variant, and which of the axes apply to it.
    pub variants: Vec<(String, Vec<bool>)>,
    pub seeds: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    pub path: String,
    pub values: Vec<String>,
}

/// A variant, and for each axis that applies to it, the index of a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub variant: String,
    pub values: Vec<Option<usize>>,
}

/// A design that is known to be valid at every point, ready to run.
pub struct Sweep {
    pub design: Design,
    pub baseline: Scenario,
    points: Vec<Point>,
    axes: Vec<(Path, Vec<Node>)>,
}

/// What the command line asks for, beside the file's own `[sweep]`.
pub struct Request<'a> {
    pub sets: &'a [String],
    pub vary: &'a [String],
    pub variants: &'a [String],
    pub seeds: Option<u64>,
}

impl Design {
    /// In the order of the runs, each of which is repeated for every seed.
    pub fn points(&self) -> Vec<Point> {
        let mut points = Vec::new();
        for (variant, applies) in &self.variants {
            let mut grid = vec![Vec::new()];
            for (axis, &applies) in self.axes.iter().zip(applies) {
                let values: Vec<_> =
                    if applies { (0..axis.values.len()).map(Some).collect() } else { vec![None] };
                grid = grid
                    .iter()
                    .flat_map(|head| {
                        values.iter().map(move |&value| [&head[..], &[value]].concat())
                    })
                    .collect();
            }
            points
                .extend(grid.into_iter().map(|values| Point { variant: variant.clone(), values }));
        }
        points
    }

    /// Saturates, so that it can be checked before any point is made.
    pub fn runs(&self) -> usize {
        let of_variant = |applies: &Vec<bool>| {
            self.axes
                .iter()
                .zip(applies)
                .filter(|axis| *axis.1)
                .fold(self.seeds, |runs, axis| runs.saturating_mul(axis.0.values.len()))
        };
        self.variants.iter().map(|(_, applies)| of_variant(applies)).fold(0, usize::saturating_add)
    }

    /// The value of each axis at a point, or `""` where it does not apply.
    pub fn values_at<'a>(&'a self, point: &'a Point) -> impl Iterator<Item = &'a str> {
        self.axes
            .iter()
            .zip(&point.values)
            .map(|(axis, value)| value.map_or("", |value| &axis.values[value]))
    }

    /// The scenario for titles and names. The data files need not be there.
    pub fn outline(&self, variant: &str) -> Result<Scenario, Error> {
        let document = Document::parse(&self.text, &self.file, "".as_ref())?;
        let overrides = Override::parse_all(self.sets.as_slice())?;
        let (scenario, _mistakes) = Scenario::outline(&document, variant, overrides)?;
        Ok(scenario)
    }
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
        // A path applies to the variants that have the most of the tables that it lies in.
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
        };
        if design.runs() > MOST_RUNS {
            let what = format!(
                "the sweep has {} runs, and the limit is {}",
                show::count(design.runs() as f64),
                show::count(MOST_RUNS as f64)
            );
            return Err(
                Problem::new(what, "vary fewer values, or use fewer seeds").at(&document.file)
            );
        }
        let mut sweep = Sweep { points: design.points(), design, baseline, axes };
        let errors: Vec<_> =
            sweep.points.par_iter().filter_map(|point| sweep.scenario(point).err()).collect();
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
        let scenario = self
            .scenario(&self.points[index / self.design.seeds])?
            .with_nth_seed(index % self.design.seeds);
        Ok(Run::of(index, &Report::of(&scenario, Detail::Outline, progress)?))
    }
}
