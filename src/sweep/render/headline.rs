//! A sweep in one sentence. It never presents a row that fails a check as the winner.

use super::table::estimate;
use crate::sweep::rank::{Metric, Ranking, Row};
use crate::units::show;

pub fn headline(ranking: &Ranking<'_>) -> String {
    if ranking.chosen.is_some() {
        return by_choice(ranking);
    }
    let best = &ranking.rows[0];
    let name = ranking.label(best);
    let outcome = outcome(best);
    if !best.passes() {
        let which = if ranking.rows.iter().any(Row::passes) { " that loses nothing" } else { "" };
        return format!("Every row{which} fails a check. The nearest is {name}: it {outcome}");
    }
    let level = match ranking.rows[1..].iter().take_while(|row| row.is_tied).count() {
        0 => String::new(),
        1 => format!("; {} does as well", ranking.label(&ranking.rows[1])),
        ties => format!("; {ties} others do as well"),
    };
    let hiding = if best.hides_unfinished() {
        ", though it passes a latency check only by leaving out unfinished messages"
    } else {
        ""
    };
    format!("{name} ranks first: it {outcome}{hiding}{level}")
}

fn by_choice(ranking: &Ranking<'_>) -> String {
    let (metric, text, unit) = ranking.telling();
    let has_the_best = |row: &Row<'_>| {
        let value = estimate(ranking.shown(row, metric), unit);
        format!("{} has the {} {text}: {value}", ranking.label(row), ranking.best_end())
    };
    let first = &ranking.rows[0];
    match ranking.rows.iter().find(|row| row.passes()) {
        Some(_) if first.passes() => has_the_best(first),
        Some(best) => format!(
            "Of the rows that pass every check, {}; {} ranks higher, but fails one",
            has_the_best(best),
            ranking.label(first)
        ),
        None => format!("Every row fails a check; {}", has_the_best(first)),
    }
}

fn outcome(row: &Row<'_>) -> String {
    let course = match row.get(Metric::Drain).mean {
        0.0 => "never falls behind".to_owned(),
        f64::INFINITY => format!(
            "has {} left after {}",
            show::count(row.get(Metric::Left).mean),
            show::time(row.runs[0].duration)
        ),
        at => format!("drains in {}", show::time(at)),
    };
    let cost = ["and keeps every message", "but refuses messages", "but loses messages"];
    format!("{course} {}", cost[usize::from(row.harm())])
}
