//! CSV tables of lag and rates, from Grafana or anywhere else.

use heck::ToSnakeCase;

use super::given::Given;
use super::observed::Observed;
use super::paste::head;
use super::{k6, unknown};
use crate::error::{Problem, listed};
use crate::series::{Series, Sheet};
use crate::units::Unit;

const LAG: &[&str] = &["lag", "backlog", "behind"];
const TIMES: &[&str] = &["seconds", "secs", "ms", "millis", "minutes", "mins", "time", "age"];
/// Words that mark a lag column as a maximum or a mean, and so not the group's total.
const PARTS: &[&str] = &["max", "maximum", "avg", "average"];
const IN: &[&str] = &[
    "in",
    "incoming",
    "input",
    "accepted",
    "produce",
    "produced",
    "producer",
    "ingest",
    "ingested",
    "received",
    "published",
    "requests",
];
const OUT: &[&str] = &[
    "out",
    "output",
    "written",
    "consume",
    "consumed",
    "consumer",
    "processed",
    "throughput",
    "finished",
];

pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let sheet = Sheet::timed(text).map_err(|problem| {
        if problem.what.starts_with("line") && is_csv(text) {
            problem
        } else {
            unknown::refusal(head(text))
        }
    })?;
    // Any text with a date and some numbers can pass for a table without a header.
    let has_header = sheet.header.iter().any(|name| !name.starts_with("column "));
    if !has_header
        && sheet.value_columns().len() > 1
        && !is_csv(text)
        && given.hints.column.is_none()
    {
        return Err(unknown::refusal(head(text)));
    }
    observed.stamp = sheet.last_stamp().or(observed.stamp);
    if let Some(metric) = sheet.column("metric_name") {
        return k6::read(&sheet, metric, given, observed);
    }
    let columns = sheet.value_columns();
    let names: Vec<_> = columns.iter().map(|&column| sheet.header[column].as_str()).collect();
    let says = |index: usize, words: &[&str]| has_a_word(names[index], words);
    let role = |index: usize| [LAG, IN, OUT].iter().position(|words| says(index, words));
    let with_role = |wanted: usize| {
        (0..names.len()).filter(|&index| role(index) == Some(wanted)).collect::<Vec<_>>()
    };
    let mut chosen = [with_role(0), with_role(1), with_role(2)];
    let is_a_time = |&mut index: &mut usize| {
        let unit = sheet.values(columns[index], &given.hints).map(|(_, unit)| unit);
        says(index, TIMES) || unit.is_ok_and(|unit| unit == Unit::Time)
    };
    let lag_in_time = chosen[0].extract_if(.., is_a_time).last();
    if let Some(index) = lag_in_time
        && chosen.iter().all(Vec::is_empty)
    {
        let what = format!("`{}` is a time, and no count of messages", names[index]);
        return Err(Problem::new(what, "export lag in messages, or the offsets"));
    }
    if chosen[0].iter().any(|&index| !says(index, PARTS)) {
        chosen[0].retain(|&index| !says(index, PARTS));
    }
    if given.hints.column.is_some() || chosen.iter().all(Vec::is_empty) {
        let index = given.hints.choose(&names)?;
        chosen.iter_mut().for_each(|indices| indices.retain(|&other| other != index));
        chosen[role(index).unwrap_or(1)] = vec![index];
    }
    if let [index] = chosen[0][..]
        && says(index, PARTS)
    {
        observed.caveats.add(format!(
            "`{}` is read as the group's total lag, but by its name it may be that of one partition.",
            names[index]
        ));
    }
    let unused: Vec<_> = (0..names.len())
        .filter(|index| !chosen.iter().any(|indices| indices[..] == [*index]))
        .map(|index| names[index])
        .collect();
    for (indices, (place, is_rate)) in chosen.iter().zip([
        (&mut observed.lag, false),
        (&mut observed.rate_in, true),
        (&mut observed.rate_out, true),
    ]) {
        match indices[..] {
            [index] => {
                let series = sheet.series(columns[index], &given.hints)?;
                let earlier =
                    place.replace(if is_rate { per_second(series, given)? } else { series });
                observed.caveats.0.extend(earlier.map(|earlier| {
                    format!(
                        "`{}` takes the place of `{}` from an earlier file.",
                        names[index], earlier.name
                    )
                }));
            }
            [_, _, ..] if given.hints.column.is_none() => drop(
                given
                    .hints
                    .choose(&indices.iter().map(|&index| names[index]).collect::<Vec<_>>())?,
            ),
            _ => {}
        }
    }
    if !unused.is_empty() {
        observed.caveats.add(format!("These columns are not used: {}.", listed(&unused)));
    }
    Ok(())
}

/// A heading's words are split at anything but a letter, and at capitals as in `SumOffsetLag`.
fn has_a_word(heading: &str, words: &[&str]) -> bool {
    let parted = heading.to_snake_case();
    parted.split(|letter: char| !letter.is_alphabetic()).any(|word| words.contains(&word))
}

/// Whether most of the text's first lines have a comma or a semicolon, or begin with a time.
fn is_csv(text: &str) -> bool {
    let lines: Vec<_> =
        text.lines().map(str::trim).filter(|line| !line.is_empty()).take(40).collect();
    let is_a_row = |line: &&&str| {
        let first = line.split([',', ';', '\t']).next().unwrap_or("").trim_matches('"');
        let is_a_time = |text: &str| crate::series::stamp(text).is_some();
        line.contains([',', ';'])
            || is_a_time(first)
            || first.split(' ').next().is_some_and(is_a_time)
    };
    2 * lines.iter().filter(is_a_row).count() > lines.len()
}

fn per_second(mut series: Series, given: &Given) -> Result<Series, Problem> {
    let seconds = match (series.unit, given.per) {
        (Unit::Rate, _) => 1.0,
        (Unit::Count, Some(per)) => per,
        _ => {
            let fix = "say what period each value covers: --per 1s for a rate, --per 5m for five-minute totals";
            return Err(Problem::new(
                format!("the column `{}` has no unit of rate", series.name),
                fix,
            ));
        }
    };
    series.points.iter_mut().for_each(|point| point.1 /= seconds);
    Ok(series)
}
