//! `[uncertain]`: settings that are known only as a range.
//!
//! A range describes the value that its setting has where the range is written. If a variant, a flag or
//! an event changes that setting, the range moves with it in proportion.

use super::describe::{self, range_at, takes_whole_numbers};
use super::form::Setting;
use super::path::Path;
use super::reader::{Fault, Reader};
use super::scaling::{self, Scaling};
use super::tree::{Node, Origin};
use super::values::Distribution;
use super::{Override, settings::Settings};
use crate::error::Problem;
use crate::units::{self, Unit, show, write};

pub const KEY: &str = "uncertain";
pub const MOST_UNCERTAIN: usize = 20;
const ABOUT_THE_PIPELINE: [&str; 6] =
    ["broker", "topic", "producer", "group", "downstream", "event"];
const HOW_TO_WRITE: &str =
    r#"write a percentage either way, like "±30%", or two ends, like "5ms..9ms""#;

#[derive(Clone, Debug)]
pub struct UncertainSetting {
    pub path: Path,
    /// The setting's index in `[uncertain]`, which is the same in every variant.
    pub ordinal: usize,
    pub(super) origin: Origin,
    spread: Spread,
    /// The setting's current value. `size` is that value as one quantity, which a curve or a list does not
    /// have.
    value: Node,
    size: Option<(f64, Unit)>,
}

#[derive(Clone, Copy, Debug)]
enum Spread {
    /// Up or down by this share of the value, as in `±30%`.
    Around(f64),
    /// From `low` to `high`. `stated` is the size that the setting had where the range was written.
    Between { low: f64, high: f64, stated: f64, is_whole: bool },
}

/// The value that each uncertain setting had in the layer (baseline, variant or flag) that gave its range.
#[derive(Default)]
pub struct Stated(Vec<(Path, Origin, Option<Node>)>);

/// Each path in `[uncertain]` with its range. A whole path may be written as one quoted key.
fn ranges(tree: &Node) -> Vec<(Path, &Node)> {
    let table = tree.get(KEY).filter(|table| table.is_table());
    let mut ranges = table.map(Node::leaves).unwrap_or_default();
    for (path, _) in &mut ranges {
        if let [quoted] = &path.0[..] {
            *path = Path::parse(quoted).unwrap_or(path.clone());
        }
    }
    ranges
}

impl Stated {
    /// Records the value of each setting that has just been given a range. Call this after each layer of
    /// overrides.
    pub fn note(&mut self, tree: &Node) {
        for (path, range) in ranges(tree).into_iter().take(MOST_UNCERTAIN) {
            if self.value_for(&path, range).is_none() {
                let value = describe::in_force(tree, &path);
                self.0.push((path, range.origin.clone(), value));
            }
        }
    }

    fn value_for(&self, path: &Path, range: &Node) -> Option<&Node> {
        let mut own = self.0.iter().filter(|entry| entry.0 == *path && entry.1 == range.origin);
        own.find_map(|entry| entry.2.as_ref())
    }

    /// Reads the uncertain settings of the reader's tree. A range whose setting a later layer removed is left
    /// out.
    pub fn read(&self, reader: &mut Reader<'_>) -> Vec<UncertainSetting> {
        let mut uncertain = Vec::new();
        for (ordinal, (path, range)) in
            ranges(reader.root).into_iter().enumerate().take(MOST_UNCERTAIN + 1)
        {
            match self.read_one(ordinal, &path, range, reader) {
                Ok(setting) => uncertain.extend(setting),
                Err(problem) => reader.faults.push(Fault {
                    origin: range.origin.clone(),
                    path: in_table(&path),
                    problem,
                }),
            }
        }
        uncertain
    }

    fn read_one(
        &self,
        ordinal: usize,
        path: &Path,
        range: &Node,
        reader: &Reader<'_>,
    ) -> Result<Option<UncertainSetting>, Problem> {
        if ordinal == MOST_UNCERTAIN {
            let what = format!("there are more than {MOST_UNCERTAIN} uncertain settings");
            return Err(Problem::new(what, "keep the ranges that matter most"));
        }
        if range.is_word("none") {
            return Ok(None);
        }
        let stated = self.value_for(path, range).ok_or_else(|| not_set(path, reader.root))?;
        if !ABOUT_THE_PIPELINE.contains(&path.parts()[0]) {
            let fix = "give the setting one value, and keep [uncertain] for topics, producers, groups and the like";
            return Err(Problem::new("this setting is about the run, and not the pipeline", fix));
        }
        let Some(unit) = scaling::unit_of(path, stated) else {
            let fix = if stated.get("trace").is_some() {
                "give the range to the producer's `scale`"
            } else {
                "compare the setting's possible values as variants"
            };
            return Err(Problem::new(
                format!("{stated} is not a quantity, so it has no range"),
                fix,
            ));
        };
        let text = range.plain().trim().to_owned();
        let spread = Spread::parse(&text, path, unit, size_of(stated, unit, reader))?;
        let Some(value) = describe::in_force(reader.root, path) else { return Ok(None) };
        let size = size_of(&value, unit, reader).map(|size| (size, unit));
        Ok(Some(UncertainSetting {
            path: path.clone(),
            ordinal,
            origin: range.origin.clone(),
            spread,
            value,
            size,
        }))
    }
}

/// The path of the range of the setting at `path`.
pub fn in_table(path: &Path) -> Path {
    Path([&[KEY.to_owned()][..], &path.0].concat())
}

fn not_set(path: &Path, tree: &Node) -> Problem {
    let known: Vec<_> =
        describe::assumptions(tree).iter().map(|one| one.path.to_string()).collect();
    let near = known.iter().find(|known| strsim::osa_distance(known, &path.to_string()) <= 2);
    let fix = match near {
        Some(near) => format!("did you mean `{near}`?"),
        None => "name a setting by its whole path, and give it a value for `run` to use".to_owned(),
    };
    Problem::new(format!("the scenario has no `{path}`"), fix)
}

/// The value as one quantity. The size of a distribution is its mean.
fn size_of(value: &Node, unit: Unit, reader: &Reader<'_>) -> Option<f64> {
    if value.is_table() && unit == Unit::Time {
        let mut quiet = Reader::new(reader.root, reader.files);
        return Distribution::read(value, &mut quiet).map(|time| time.mean_seconds());
    }
    units::parse(&value.plain(), unit).ok()
}

impl Spread {
    fn parse(text: &str, path: &Path, unit: Unit, stated: Option<f64>) -> Result<Spread, Problem> {
        let either_way = ["±", "+/-", "+-"].into_iter().find_map(|sign| text.strip_prefix(sign));
        if let Some(share) = either_way {
            return match units::parse(share, Unit::Share) {
                Ok(_) if stated == Some(0.0) => {
                    Err(Problem::new("the setting is 0, and so is any share of it", HOW_TO_WRITE))
                }
                Ok(share @ ..=1.0) => Ok(Spread::Around(share)),
                Ok(_) => Err(Problem::new(
                    format!("`{text}` goes below zero"),
                    "write two ends, or 100% at most",
                )),
                Err(_) => Err(Problem::new(format!("`{text}` is not a range"), HOW_TO_WRITE)),
            };
        }
        let range =
            range_at(path, text).map_err(|problem| Problem::new(problem.what, HOW_TO_WRITE))?;
        let Some(stated) = stated else {
            return Err(Problem::new(
                "the setting has several values, so it has no two ends",
                r#"write a percentage, like "±30%""#,
            ));
        };
        if range.unit != unit {
            let what = format!("the setting is {}, and the ends of `{text}` are not", unit.noun());
            return Err(Problem::new(
                what,
                format!("write each end like {}, or write \"±30%\"", unit.examples()),
            ));
        }
        if range.step.is_some() {
            return Err(Problem::new(
                "an uncertain setting can be anywhere in its range",
                "leave out the step",
            ));
        }
        let is_whole = unit == Unit::Count && takes_whole_numbers(path);
        Ok(Spread::Between {
            low: range.low * range.factor,
            high: range.high * range.factor,
            stated,
            is_whole,
        })
    }

    fn at(self, quantile: f64) -> Scaling {
        let (drawn, stated) = match self {
            Spread::Around(share) => return Scaling::by(1.0 + share * (2.0 * quantile - 1.0)),
            // The two ends are as likely as any number between them.
            Spread::Between { low, high, stated, is_whole: true } => {
                ((low + quantile * (high - low + 1.0)).floor().min(high), stated)
            }
            Spread::Between { low, high, stated, .. } => (low + quantile * (high - low), stated),
        };
        if stated > 0.0 { Scaling::by(drawn / stated) } else { Scaling { times: 1.0, plus: drawn } }
    }
}

impl UncertainSetting {
    /// The overrides that put the setting at a quantile of its range, from 0 to 1. They also scale the
    /// setting in each event that sets it, and in each helper of its group that has the same value.
    pub(super) fn overrides(
        &self,
        quantile: f64,
        tree: &Node,
        settings: &Settings,
    ) -> Vec<Override> {
        let mut paths = vec![self.path.clone()];
        paths.extend(self.in_helpers(tree, settings));
        let mut found: Vec<_> =
            paths.iter().map(|path| (path.clone(), self.value.clone())).collect();
        for event in &settings.event {
            for path in &paths {
                let mut in_event =
                    vec![[&["event", &event.name, "set"], &path.parts()[..]].concat()];
                if let (["group", name, key @ ..], Some((group, _))) =
                    (&path.parts()[..], event.pod_settings())
                    && settings.group[group].name == *name
                {
                    in_event.push([&["event", &event.name, "deploy", "set"], key].concat());
                }
                for event_path in in_event.iter().map(|parts| Path::of(parts)) {
                    found.extend(
                        tree.at(&event_path.0).map(|value| (event_path.clone(), value.clone())),
                    );
                }
            }
        }
        let scaled = |(path, value): (Path, Node)| {
            let value = self.spread.at(quantile).apply(&self.path, &value);
            Override { path, value: Node::typed(&value.to_string(), &self.origin) }
        };
        found.into_iter().map(scaled).collect()
    }

    fn in_helpers(&self, tree: &Node, settings: &Settings) -> Vec<Path> {
        let ["group", main, ref key @ ..] = self.path.parts()[..] else { return Vec::new() };
        let helpers = settings
            .group
            .iter()
            .filter(|group| group.helps.is_some_and(|helped| settings.group[helped].name == main));
        let paths = helpers.map(|helper| Path::of(&[&["group", &helper.name], key].concat()));
        let is_alike = |path: &Path| {
            describe::in_force(tree, path)
                .is_some_and(|own| own.to_string() == self.value.to_string())
        };
        paths.filter(|path| is_alike(path) && tree.at(&in_table(path).0).is_none()).collect()
    }

    /// The setting's size at a quantile in its range. For a curve or a list, the factor.
    pub fn size_at(&self, quantile: f64) -> f64 {
        units::rounded(self.spread.at(quantile).of(self.size.map_or(1.0, |size| size.0)), 4)
    }

    /// The range as a scenario file writes it, moved to fit the setting's current value.
    pub fn restated(&self) -> String {
        match (self.spread, self.size) {
            (Spread::Between { .. }, Some((_, unit))) => {
                [0.0, 1.0].map(|end| write::quantity(self.size_at(end), unit)).join("..")
            }
            _ => format!("±{}", write::quantity(self.spread.at(1.0).times - 1.0, Unit::Share)),
        }
    }

    pub fn shown_at(&self, quantile: f64) -> String {
        match self.size {
            Some((_, unit)) => show::quantity(self.size_at(quantile), unit),
            None => format!("{}×", show::figures(self.size_at(quantile))),
        }
    }
}
