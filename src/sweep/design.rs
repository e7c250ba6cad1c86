//! Which runs a sweep consists of.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::scenario::draws::Replications;
use crate::scenario::{Document, Override, Scenario};

pub const MOST_RUNS: usize = 100_000;
/// The version of the model. Raise it whenever a scenario's results change, so that no sweep mixes old runs
/// with new ones.
pub const MODEL: u32 = 3;

/// The full description of a sweep. It is the first line of the file of runs, so shards can be merged
/// anywhere.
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
    /// How many cases are drawn from the uncertain settings. None if nothing is uncertain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases: Option<usize>,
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

impl Design {
    pub fn draws(&self) -> Replications {
        Replications::new(self.seeds, self.cases)
    }

    pub fn runs_of_a_point(&self) -> usize {
        self.seeds.saturating_mul(self.cases.unwrap_or(1))
    }

    /// The points in the order in which they run. Each point is run once for every case and seed.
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

    /// The number of runs. The count saturates, so that it can be checked against the limit before any point
    /// is made.
    pub fn runs(&self) -> usize {
        let of_variant = |applies: &Vec<bool>| {
            self.axes
                .iter()
                .zip(applies)
                .filter(|axis| *axis.1)
                .fold(self.runs_of_a_point(), |runs, axis| runs.saturating_mul(axis.0.values.len()))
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

    /// Reads the scenario for its titles, names and checks. Its data files need not exist.
    pub fn outline(&self, variant: &str) -> Result<Scenario, Error> {
        let document = Document::parse(&self.text, &self.file, "".as_ref())?;
        let overrides = Override::parse_all(self.sets.as_slice())?;
        let (scenario, _mistakes) = Scenario::outline(&document, variant, overrides)?;
        Ok(scenario)
    }
}
