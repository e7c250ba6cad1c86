//! What the page keeps of a pinned run, and how a later run differs from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::render::chart::{Chart, Series, Style};
use crate::render::table::Table;
use crate::report::FinishedRun;
use crate::report::metric::Metric;
use crate::report::record::Run;
use crate::scenario::ids::GroupId;
use crate::scenario::path::Path;
use crate::scenario::settings::Settings;
use crate::units::{Unit, show};

const MOST_CHANGES: usize = 10;
/// The most points that are drawn of a pinned curve. No real run has this many.
const MOST_POINTS: usize = 100_000;
/// A pinned point beyond this many seconds or messages cannot come from a real run, and is dropped.
const LARGEST: f64 = 1e15;
/// Settings that affect no result, and so are not compared.
const WORDS: [&str; 4] = ["title", "description", "caveats", "expect"];

#[derive(Deserialize, Serialize)]
pub struct Pin {
    /// Each setting's value, and whether that value is a default, by the setting's path.
    settings: BTreeMap<String, (String, bool)>,
    /// The run's figures, by the metric's name. A run that does not drain has no `drained_at`.
    figures: BTreeMap<String, f64>,
    /// Each main group's p99 latency, by the group's name.
    p99: BTreeMap<String, f64>,
    /// The lag chart's lines with their labels, the main one first.
    curves: Vec<(String, Vec<(f64, f64)>)>,
}

impl Pin {
    pub fn of(run: &FinishedRun, lag: &Chart) -> Pin {
        let record = Run::of(0, run);
        let figures = Metric::ALL.map(|(metric, name, ..)| (name.to_owned(), metric.of(&record)));
        let mut settings = run.scenario.assumptions();
        settings.retain(|setting| !WORDS.contains(&setting.path.0[0].as_str()));
        let curve = |line: &Series| {
            (
                line.label.clone(),
                line.points.iter().copied().filter(|point| point.1.is_finite()).collect(),
            )
        };
        let p99 = |group: GroupId| {
            let name = &run.settings().group[group].name;
            Some((name.clone(), run.results.get(&Path::of(&["work", name, "latency", "p99"]))?))
        };
        Pin {
            settings: settings
                .into_iter()
                .map(|one| (one.path.to_string(), (one.value, one.is_default)))
                .collect(),
            figures: figures.into_iter().filter(|figure| figure.1.is_finite()).collect(),
            p99: run.main_groups().into_iter().filter_map(p99).collect(),
            curves: lag.series.iter().map(curve).collect(),
        }
    }

    /// Adds up to two of this pinned run's lines to a later run's `lag` chart: the pinned run's main line,
    /// and its line for the later run's main group.
    pub fn under(&self, mut lag: Chart) -> Chart {
        let is_sound = |&(at, count): &(f64, f64)| {
            [at, count].iter().all(|part| (0.0..=LARGEST).contains(part))
        };
        let of_the_main = self
            .curves
            .iter()
            .find(|curve| lag.series.first().is_some_and(|main| main.label == curve.0));
        let mut curves: Vec<_> = of_the_main.into_iter().chain(self.curves.first()).collect();
        curves.dedup_by_key(|curve| &curve.0);
        for (nth, (label, points)) in curves.into_iter().enumerate() {
            let points: Vec<_> =
                points.iter().copied().filter(is_sound).take(MOST_POINTS).collect();
            lag.x.end = points.iter().map(|point| point.0).chain(lag.x.end).reduce(f64::max);
            let label: String = label.chars().take(100).collect();
            let style = Style { colour: Style::GREY.colour, ..Style::nth(nth) };
            lag.series.push(Series::line(format!("pinned: {label}"), points).styled(style));
        }
        lag
    }

    /// Compares this run with the `pinned` run. `settings` are this run's settings.
    pub fn against(&self, pinned: &Pin, settings: &Settings) -> Json {
        let mut figures = Table::new(&["", "pinned", "now", "change"], 1);
        // The worst p99 may belong to a different group in each run, so each group has a row.
        let rows = Metric::ALL.into_iter().flat_map(|(metric, name, heading, unit)| match metric {
            Metric::P99 if self.p99.len().max(pinned.p99.len()) > 1 => {
                let row = |group: &String| {
                    (
                        metric,
                        format!("p99 of {group}"),
                        unit,
                        [pinned, self].map(|pin| pin.p99.get(group).copied()),
                    )
                };
                self.p99.keys().map(row).collect()
            }
            _ => vec![(
                metric,
                heading.to_owned(),
                unit,
                [pinned, self].map(|pin| pin.figures.get(name).copied()),
            )],
        });
        for (metric, heading, unit, [before, now]) in rows {
            let is_always_told =
                matches!(metric, Metric::Lost | Metric::Drain | Metric::PeakBacklog);
            if is_always_told || [before, now].into_iter().flatten().any(|figure| figure != 0.0) {
                let shown = |figure| shown(metric, unit, figure, settings);
                // A run that keeps up has no drain time to compare.
                let has_both =
                    |&(before, now): &(f64, f64)| metric != Metric::Drain || before.min(now) > 0.0;
                let change =
                    before.zip(now).filter(has_both).map_or(String::new(), |(before, now)| {
                        change(now - before, metric, unit, settings)
                    });
                let change = if before != now && shown(before) == shown(now) {
                    "slight".to_owned()
                } else {
                    change
                };
                figures.rows.push(vec![heading, shown(before), shown(now), change]);
            }
        }
        json!({ "figures": figures, "settings": self.changes_from(pinned) })
    }

    fn changes_from(&self, pinned: &Pin) -> Vec<String> {
        let short = |value: &str| match value.char_indices().nth(80) {
            Some((end, _)) => format!("{}…", &value[..end]),
            None => value.to_owned(),
        };
        let mut lines = Vec::new();
        for (path, (now, is_default)) in &self.settings {
            match pinned.settings.get(path) {
                Some((before, _)) if before != now => {
                    lines.push(format!("`{path}` was {}, and is {}.", short(before), short(now)));
                }
                None if !is_default => lines.push(format!("`{path}` is new: {}.", short(now))),
                _ => {}
            }
        }
        let is_gone = |(path, (_, is_default)): &(&String, &(String, bool))| {
            !is_default && !self.settings.contains_key(*path)
        };
        lines.extend(
            pinned.settings.iter().filter(is_gone).map(|(path, _)| format!("`{path}` is gone.")),
        );
        match lines.len() {
            0 => lines.push("The settings are the same. Change one to compare.".to_owned()),
            1..=MOST_CHANGES => {}
            all => {
                lines.truncate(MOST_CHANGES - 1);
                lines.push(format!("{} more settings differ.", all - lines.len()));
            }
        }
        lines
    }
}

fn shown(metric: Metric, unit: Unit, figure: Option<f64>, settings: &Settings) -> String {
    match (metric, figure) {
        (Metric::Drain, None) => "not in the run".to_owned(),
        (Metric::Drain, Some(0.0)) => "keeps up".to_owned(),
        (Metric::Drain, Some(at)) => settings.moment(at),
        (_, None) => "-".to_owned(),
        (_, Some(figure)) => amount(figure, metric, unit, settings),
    }
}

fn change(by: f64, metric: Metric, unit: Unit, settings: &Settings) -> String {
    match by {
        _ if unit == Unit::Share && by != 0.0 => {
            format!("{:+.1} points", 100.0 * by).replace('-', "−")
        }
        0.0 => "none".to_owned(),
        ..0.0 => format!("−{}", amount(-by, metric, unit, settings)),
        _ => format!("+{}", amount(by, metric, unit, settings)),
    }
}

fn amount(figure: f64, metric: Metric, unit: Unit, settings: &Settings) -> String {
    match metric {
        Metric::Cost => settings.money(figure),
        Metric::ConsumerHours => show::figures(figure),
        _ => show::quantity(figure, unit),
    }
}
