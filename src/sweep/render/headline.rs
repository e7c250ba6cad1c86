//! A sweep in one sentence. That sentence never presents a row that fails a check, or a fault, as the winner.

use super::labels::label;
use super::table::{estimate, spread};
use crate::report::metric::Metric;
use crate::scenario::BASELINE;
use crate::sweep::faults;
use crate::sweep::rank::{Ranking, Row};
use crate::units::{Unit, show};

pub fn headline(ranking: &Ranking<'_>) -> String {
    if ranking.chosen.is_some() {
        return by_choice(ranking);
    }
    if ranking.is_over_faults {
        return survival(ranking);
    }
    let best = &ranking.rows[0];
    let name = label(best, ranking);
    if ranking.tunes_an_alert() {
        if ranking
            .rows
            .iter()
            .all(|row| row.get(Metric::Misses).mean == 0.0 && row.get(Metric::Lead).mean.is_nan())
        {
            return format!(
                "No objective is breached, so no warning is tested; {name} has the fewest false alarms: {}",
                show::count(best.get(Metric::FalseAlarms).mean)
            );
        }
        let failing = if best.passes() { "" } else { "Every row fails a check. Of the alerts, " };
        return format!("{failing}{name} warns best: {}", warning(best));
    }
    let outcome = outcome(best, ranking);
    if !best.passes() {
        let which = if ranking.rows.iter().any(Row::passes) { " that loses nothing" } else { "" };
        return format!(
            "Every row{which} fails a check. The row that comes closest is {name}: it {outcome}"
        );
    }
    let level = match ranking.rows[1..].iter().take_while(|row| row.is_tied).count() {
        0 => String::new(),
        1 if ranking.records.design.axes.len() > 2 => "; the next row does as well".to_owned(),
        1 => format!("; {} does as well", label(&ranking.rows[1], ranking)),
        ties => format!("; {ties} other rows do as well"),
    };
    format!("{name} ranks first: it {outcome}{level}")
}

fn survival(ranking: &Ranking<'_>) -> String {
    const MOST_NAMED: usize = 3;
    let design = &ranking.records.design;
    let is_calm = design.axes.is_empty() && !faults::has_any(design, BASELINE);
    if is_calm && !ranking.rows[0].survives() {
        return "The design misses its goals even without a fault".to_owned();
    }
    let rows = &ranking.rows[usize::from(is_calm)..];
    let name = |row: &Row<'_>| {
        if design.axes.is_empty() && row.point.variant == BASELINE {
            "the scenario's own fault (baseline)".to_owned()
        } else {
            label(row, ranking)
        }
    };
    let failing: Vec<_> = rows.iter().filter(|row| !row.survives()).map(name).collect();
    let (within, noun) = if design.axes.is_empty() { ("", "fault") } else { ("in ", "row") };
    let all = show::counted(rows.len() as f64, noun);
    let survived = show::count((rows.len() - failing.len()) as f64);
    match failing.len() {
        0 if rows.len() == 1 => format!("The design survives {}", label(&rows[0], ranking)),
        _ if rows.len() == 1 => format!("The design does not survive {}", failing[0]),
        0 => format!("The design survives {within}all {all}"),
        count if count == rows.len() => format!("The design survives {within}none of {all}"),
        1..=MOST_NAMED => format!(
            "The design survives {within}{survived} of {all}, but not {within}{}",
            failing.join(" or ")
        ),
        _ => format!("The design survives {within}{survived} of {all}"),
    }
}

fn by_choice(ranking: &Ranking<'_>) -> String {
    let (metric, text, unit) = ranking.main_metric();
    let has_the_best = |row: &Row<'_>| {
        let value = estimate(ranking.shown(row, metric), unit);
        format!("{} has the {} {text}: {value}", label(row, ranking), ranking.best_end())
    };
    let first = &ranking.rows[0];
    match ranking.rows.iter().find(|row| row.passes()) {
        Some(_) if first.passes() => has_the_best(first),
        Some(best) => format!(
            "Of the rows that pass every check, {}; {} ranks higher, but fails a check",
            has_the_best(best),
            label(first, ranking)
        ),
        None => format!("Every row fails a check; {}", has_the_best(first)),
    }
}

fn warning(row: &Row<'_>) -> String {
    let lead = match row.get(Metric::Lead).mean {
        lead @ 0.0.. => format!("{} before the breach, with ", show::time(lead)),
        lead @ ..0.0 => format!("{} after the breach, with ", show::time(-lead)),
        _ => String::new(),
    };
    let false_alarms = show::counted(row.get(Metric::FalseAlarms).mean, "false alarm");
    let misses = row.get(Metric::Misses).mean;
    format!(
        "{lead}{false_alarms} and {} {}",
        show::count(misses),
        if misses == 1.0 { "missed breach" } else { "missed breaches" }
    )
}

fn outcome(row: &Row<'_>, ranking: &Ranking<'_>) -> String {
    let has_cases = ranking.draws.cases.is_some();
    let course = match row.get(Metric::Drain).mean {
        _ if has_cases && row.checks.1 > 0 => {
            format!("passes in {}", ranking.draws.out_of_all(row.runs_passed))
        }
        0.0 => "never falls behind".to_owned(),
        f64::INFINITY if has_cases => {
            format!("drains in {}", ranking.draws.out_of_all(row.runs_drained()))
        }
        f64::INFINITY => format!(
            "has a backlog of {} left after {}",
            show::count(row.get(Metric::Left).mean),
            show::time(row.runs[0].duration)
        ),
        _ if has_cases => format!("drains in {}", spread(row.spread(Metric::Drain), Unit::Time)),
        at if ranking.settings.topic.iter().any(|topic| topic.total_backlog() > 0) => {
            format!("drains in {}", show::time(at))
        }
        at => format!("has drained by {}", ranking.settings.moment(at)),
    };
    let harm = ["and keeps every message", "but refuses messages", "but loses messages"];
    let cost = match row.get(Metric::Cost).mean {
        cost @ 0.0.. => format!(", for {} an hour", ranking.settings.money(cost)),
        _ => String::new(),
    };
    format!("{course} {}{cost}", harm[usize::from(row.harm())])
}
