//! The data files that a scenario names: traces and samples. Each is read once.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::tree::Node;
use crate::error::Problem;
use crate::series::{self, Hints, Series, Sheet};
use crate::text;
use crate::units::{self, Time, Unit};

type Cache<T> = Mutex<BTreeMap<String, Result<Arc<[T]>, Problem>>>;

#[derive(Debug, Default)]
pub struct Files {
    /// The scenario file's folder.
    folder: PathBuf,
    /// If this list is given, only the files in it may be read.
    allowed: Option<Vec<PathBuf>>,
    traces: Cache<(Time, f64)>,
    samples: Cache<Time>,
    paths: Mutex<Vec<PathBuf>>,
}

pub fn hints(table: &Node) -> Hints {
    let word = |key| table.get(key).map(Node::plain);
    Hints {
        column: word("column"),
        dates: word("dates"),
        decimal: word("decimal"),
        per: word("per").and_then(|per| units::parse(&per, Unit::Time).ok()),
        are_flags: false,
    }
}

impl Files {
    pub fn beside(folder: PathBuf) -> Files {
        Files { folder, ..Files::default() }
    }

    /// A `Files` that refuses to read any file.
    pub fn none() -> Files {
        Files { allowed: Some(Vec::new()), ..Files::default() }
    }

    /// A `Files` that may read only the files that have been asked for so far.
    pub fn only_these(&self) -> Files {
        Files { folder: self.folder.clone(), allowed: Some(self.paths()), ..Files::default() }
    }

    pub fn path_of(&self, file: &str) -> PathBuf {
        self.folder.join(file.replace('\\', "/"))
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn trace(
        &self,
        file: &str,
        hints: &Hints,
        per: Option<Time>,
    ) -> Result<Arc<[(Time, f64)]>, Problem> {
        self.cached(&self.traces, file, format!("{hints:?} {per:?}"), |text| {
            steps(&Series::read(text, hints)?, per)
        })
    }

    pub fn samples(
        &self,
        file: &str,
        hints: &Hints,
        unit: Option<&str>,
    ) -> Result<Arc<[Time]>, Problem> {
        self.cached(&self.samples, file, format!("{hints:?} {unit:?}"), |text| {
            let sheet = Sheet::untimed(text)?;
            let (values, own) = sheet.values(sheet.chosen_column(hints)?, hints)?;
            let seconds = match (own, unit) {
                (Unit::Time, None) => 1.0,
                (Unit::Time, Some(_)) => {
                    return Err(Problem::new("the values carry their own unit", "remove `unit`"));
                }
                (Unit::Count, Some(unit)) => units::parse(&format!("1{unit}"), Unit::Time)?,
                _ => {
                    return Err(Problem::new(
                        "the values have no unit of time",
                        r#"add `unit = "ms"`, or the right one"#,
                    ));
                }
            };
            let time = |value: f64| match value * seconds {
                seconds @ 0.0..=1e8 => Ok(Time::from_seconds(seconds)),
                _ => Err(Problem::new(
                    format!("{value} is not a length of time"),
                    "remove that value from the file",
                )),
            };
            values.into_iter().flatten().map(time).collect()
        })
    }

    /// An FNV-1a hash of all the traces and samples that have been read.
    pub fn hash(&self) -> String {
        let traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        let samples = self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        let points = traces
            .values()
            .flatten()
            .flat_map(|points| points.iter())
            .flat_map(|(at, rate)| [at.0 as u64, rate.to_bits()]);
        let words = points.chain(
            samples.values().flatten().flat_map(|times| times.iter()).map(|time| time.0 as u64),
        );
        let hash =
            words.flat_map(u64::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
            });
        format!("{hash:016x}")
    }

    fn cached<T>(
        &self,
        cache: &Cache<T>,
        file: &str,
        how: String,
        read: impl FnOnce(&str) -> Result<Vec<T>, Problem>,
    ) -> Result<Arc<[T]>, Problem> {
        let path = self.path_of(file);
        if self.allowed.as_ref().is_some_and(|allowed| !allowed.contains(&path)) {
            let what = format!("the page cannot read `{file}`, which no served scenario names");
            let fix = "write the values in the scenario, or save it and start `lagsim serve` on that file";
            return Err(Problem::new(what, fix));
        }
        let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = cache.entry(format!("{file} {how}")).or_insert_with(|| {
            self.paths.lock().unwrap_or_else(PoisonError::into_inner).push(path.clone());
            let text = text::read_file(&path, series::MOST_BYTES)
                .map_err(|error| error.mistakes[0].problem.clone());
            let items = text.and_then(|text| read(&text));
            items.map(Arc::from).map_err(|Problem { what, fix }| {
                Problem::new(format!("{}: {what}", path.display()), fix)
            })
        });
        entry.clone()
    }
}

/// Turns a trace into the points of a rate curve. Each value holds until the next row, or for one usual step
/// if a gap follows. Nothing is sent in a gap or after the end, so the messages add up to the trace's sum.
fn steps(series: &Series, per: Option<Time>) -> Result<Vec<(Time, f64)>, Problem> {
    let seconds = match (series.unit, per) {
        (Unit::Rate, None) => 1.0,
        (Unit::Rate, Some(_)) => {
            return Err(Problem::new("the values are rates already", "remove `per`"));
        }
        (Unit::Count, Some(per)) => per.seconds(),
        _ => {
            let fix = r#"say over what time each value is counted: `per = "1s"` for a rate, `per = "5m"` for five-minute totals"#;
            return Err(Problem::new("the values have no unit of rate", fix));
        }
    };
    let step = series.usual_step().or(per.map(Time::seconds));
    let step = step.ok_or_else(|| {
        Problem::new("a trace needs at least two rows", "write a plain rate instead")
    })?;
    let start = series.points.first().map_or(0.0, |point| point.0);
    let mut points = Vec::new();
    for (index, &(at, value)) in series.points.iter().enumerate() {
        let rate = value / seconds;
        if !(0.0..=1e9).contains(&rate) || at - start > 1e9 {
            let what = format!("the row with the value {value} is out of range");
            return Err(Problem::new(
                what,
                "correct the row: a rate must be from 0 to 1G/s, and a trace must span under 30 years",
            ));
        }
        let next = series.next_time(index, step);
        let end = Time::from_seconds(next.unwrap_or(at + step) - start);
        if points.last().is_some_and(|&(_, level)| level == 0.0) {
            points.push((Time::from_seconds(at - start), 0.0));
        }
        points.extend([(Time::from_seconds(at - start), rate), (end, rate)]);
        if next.is_none() {
            points.push((end, 0.0));
        }
    }
    Ok(points)
}
