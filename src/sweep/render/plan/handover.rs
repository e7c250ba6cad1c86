//! Files that carry a plan's answer out: a patch for KEDA's ScaledObject, and a Prometheus rule for an alert.

use serde_json::json;

use crate::advise::commands::keda::Patch;
use crate::scenario::expr::{Expr, Operator};
use crate::scenario::measure::{Measure, Owner, Reading};
use crate::scenario::path::Path;
use crate::scenario::settings::{Event, Named, Settings};

const RULES: &str = "alert-rules.yaml";

/// Names and texts, for the tables in which the plan `varied` a setting. `answer` has the values that it found.
pub fn files(varied: &[Path], given: &Settings, answer: &Settings) -> Vec<(&'static str, String)> {
    let is_varied = |table: &[&str]| varied.iter().any(|path| path.parts().starts_with(table));
    let mut groups = answer
        .group
        .iter()
        .zip(&given.group)
        .filter(|(group, _)| is_varied(&["group", &group.name, "autoscale"]));
    let patch = groups.find_map(|(new, old)| {
        Some(Patch::between(old.autoscale.as_ref()?, new.autoscale.as_ref()?, new))
    });
    let rules: String = answer
        .event
        .iter()
        .filter(|event| is_varied(&["event", &event.name]))
        .filter_map(|event| rule(event, answer))
        .collect();
    let rules = (!rules.is_empty()).then(|| format!("# The series are those of kafka_exporter.\ngroups:\n  - name: lagsim\n    rules:\n{rules}"));
    patch.iter().flat_map(Patch::files).chain(rules.map(|rules| (RULES, rules))).collect()
}

/// None if the alert reads something that kafka_exporter does not have. JSON's strings are also YAML's and PromQL's.
fn rule(event: &Named<Event>, settings: &Settings) -> Option<String> {
    let query = query(&event.when.as_ref()?.expr, settings)?;
    Some(format!(
        "      - alert: {}\n        expr: {}\n        for: {}s\n",
        json!(event.name),
        json!(query),
        event.r#for.seconds().round()
    ))
}

fn query(expr: &Expr, settings: &Settings) -> Option<String> {
    Some(match expr {
        Expr::Number(number) => number.is_finite().then(|| number.to_string())?,
        Expr::Read(reading) => series(reading, "", settings)?,
        Expr::Trend(reading, window) => {
            let seconds = window.seconds().ceil();
            format!(
                "(({} - {}) / {seconds})",
                series(reading, "", settings)?,
                series(reading, &format!(" offset {seconds}s"), settings)?
            )
        }
        Expr::Binary(operator, left, right) => {
            format!("({} {} {})", query(left, settings)?, sign(*operator), query(right, settings)?)
        }
    })
}

fn series(reading: &Reading, offset: &str, settings: &Settings) -> Option<String> {
    let name = json!(settings.name_of(reading.probe.owner));
    match (reading.probe.measure, reading.probe.owner) {
        (Measure::Lag, Owner::Group(_)) => {
            Some(format!("sum(kafka_consumergroup_lag{{consumergroup={name}}}{offset})"))
        }
        (Measure::Throughput, Owner::Group(_)) => Some(format!(
            "sum(rate(kafka_consumergroup_current_offset{{consumergroup={name}}}[1m]{offset}))"
        )),
        (Measure::WriteRate, Owner::Topic(_)) => Some(format!(
            "sum(rate(kafka_topic_partition_current_offset{{topic={name}}}[1m]{offset}))"
        )),
        _ => None,
    }
}

fn sign(operator: Operator) -> &'static str {
    match operator {
        Operator::Or => "or",
        Operator::And => "and",
        Operator::Less => "<",
        Operator::AtMost => "<=",
        Operator::Equal => "==",
        Operator::Unequal => "!=",
        Operator::AtLeast => ">=",
        Operator::Greater => ">",
        Operator::Plus => "+",
        Operator::Minus => "-",
        Operator::Times => "*",
        Operator::Over => "/",
    }
}
