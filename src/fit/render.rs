//! What a fit shows and writes.

use serde_json::{Value as Json, json};

use super::{Fitted, Value};
use crate::render::chart::Chart;
use crate::render::page::Page;
use crate::render::run::overlay;
use crate::render::table::Table;
use crate::report::{self, ObservedLag, VERSION};
use crate::scenario::Scenario;
use crate::units::{json_number, show};

/// A fit that is off by more than this share of the peak, while the group is behind, explains little.
const POOR: f64 = 0.1;
/// A group whose lag never exceeds this many messages keeps up.
const CALM: f64 = 500.0;

/// Mean errors as shares of the measured peak: on the part that was fitted on, and on the rest.
fn errors(fitted: &Fitted, observed: &ObservedLag) -> [Option<f64>; 2] {
    let peak = observed.points.iter().map(|point| point.1).fold(0.0, f64::max);
    [&fitted.first, &fitted.rest].map(|part| {
        let simulated = part.simulated(&fitted.run);
        let pairs = part.points.iter().zip(&simulated).map(|(measured, own)| (measured.1, own.1));
        // Quiet hours would dilute the error, so they count only if the group is never behind in this part.
        let behind: Vec<_> =
            pairs.clone().filter(|pair| pair.0.max(pair.1) >= 0.05 * peak).collect();
        let pairs = if behind.is_empty() { pairs.collect() } else { behind };
        let total: f64 = pairs.iter().map(|pair| (pair.0 - pair.1).abs()).sum();
        (!pairs.is_empty()).then(|| total / pairs.len() as f64 / peak)
    })
}

pub(super) fn shown(value: &Value, amount: f64) -> String {
    show::quantity(amount, value.unknown.range.unit)
}

pub fn verdict(fitted: &Fitted, observed: &ObservedLag) -> String {
    let open: Vec<_> = fitted
        .values
        .iter()
        .filter(|value| !value.is_determined())
        .map(|value| value.unknown.path.to_string())
        .collect();
    let worst = errors(fitted, observed).into_iter().flatten().fold(0.0, f64::max);
    let is_calm = observed.points.iter().all(|point| point.1 <= CALM);
    if worst > POOR && !is_calm {
        return format!(
            "No values explain the measured lag: the best are off by {} of its peak",
            show::percent(worst)
        );
    }
    if !open.is_empty() {
        return format!("The measured lag does not determine {}", open.join(" or "));
    }
    let values = fitted
        .values
        .iter()
        .map(|value| format!("{} = {}", value.unknown.path, shown(value, value.best)));
    format!("The measured lag is best explained by {}", values.collect::<Vec<_>>().join(" and "))
}

pub fn page(fitted: &Fitted, observed: &ObservedLag, scenario: &Scenario) -> Page {
    let mut page = Page::about(scenario, "fit");
    page.list_settings_of(&fitted.run.scenario);
    page.setup = format!("fitted on the first {}", show::time(split_at(fitted)));
    page.verdict = verdict(fitted, observed);
    let mut table = Table::new(&["setting", "best", "as good from", "to", "determined"], 5);
    for value in &fitted.values {
        let end = |amount, is_open, further| {
            format!("{}{}", shown(value, amount), if is_open { further } else { "" })
        };
        table.rows.push(vec![
            value.unknown.path.to_string(),
            shown(value, value.best),
            end(value.low, value.is_open.0, " or less"),
            end(value.high, value.is_open.1, " or more"),
            if value.is_determined() { "yes" } else { "no" }.to_owned(),
        ]);
    }
    page.tables = vec![table];
    let [first, rest] =
        errors(fitted, observed).map(|error| error.map(|error| format!("{:.1}%", error * 100.0)));
    let rest = rest.map_or(". No rows are left to test the fit on".to_owned(), |error| {
        format!(", and by {error} on the rest")
    });
    let first = first.unwrap_or_default();
    page.notes = vec![format!(
        "Simulated lag is off by {first} of the measured peak on the part that was fitted on{rest}."
    )];
    page.notes.extend(caveats(fitted, observed));
    page
}

fn split_at(fitted: &Fitted) -> f64 {
    fitted.first.points.last().map_or(0.0, |point| point.0)
}

fn caveats(fitted: &Fitted, observed: &ObservedLag) -> Vec<String> {
    [observed.caveats(), report::caveats(&fitted.run)].concat()
}

pub fn chart(fitted: &Fitted, observed: &ObservedLag) -> Chart {
    let mut chart = overlay(&fitted.run, observed, &observed.fit(&fitted.run));
    chart.shades.push((0.0, split_at(fitted), "fitted on".to_owned()));
    Chart { title: verdict(fitted, observed).replace('`', ""), ..chart }
}

pub fn json(fitted: &Fitted, observed: &ObservedLag) -> Json {
    let value = |value: &Value| {
        let [best, low, high] = [value.best, value.low, value.high].map(json_number);
        (
            value.unknown.path.to_string(),
            json!({ "value": best, "low": low, "high": high, "determined": value.is_determined() }),
        )
    };
    let [first, rest] = errors(fitted, observed);
    json!({
        "format": 1,
        "version": VERSION,
        "verdict": verdict(fitted, observed),
        "values": fitted.values.iter().map(value).collect::<Json>(),
        "fitted_until": json_number(split_at(fitted)),
        "error_fitted": first,
        "error_on_the_rest": rest,
        "observed": observed.fit(&fitted.run).to_json(),
        "caveats": caveats(fitted, observed),
    })
}
