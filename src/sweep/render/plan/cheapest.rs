//! What `plan --cheapest` shows.

use serde_json::{Value as Json, json};

use super::{Shown, cost_json, rivals, terms};
use crate::report::{VERSION, setting_words};
use crate::scenario::describe::json_of;
use crate::scenario::draws::Replications;
use crate::scenario::load::Headroom;
use crate::sweep::plan::cheapest::{Design, Found, Grid};
use crate::sweep::render::labels::short_name;
use crate::units::{json_number, show};

pub fn shown<'a>(grid: &Grid<'_>, found: &'a Found, draws: &Replications) -> Option<Shown<'a>> {
    let paths: Vec<_> = grid.axes.iter().map(|axis| axis.0.to_string()).collect();
    let all: Vec<_> = paths.iter().map(String::as_str).collect();
    let names: Vec<_> = all.iter().map(|path| short_name(path, &all).to_owned()).collect();
    let failing = if found.winner.is_some() { "cheaper" } else { "costliest" };
    let mut designs = Vec::from_iter(found.winner.iter().map(|design| ("cheapest", design)));
    designs.extend(found.runner_up.iter().map(|design| ("runner-up", design)));
    designs.extend(found.failing.iter().map(|design| (failing, design)));
    let rows = designs.iter().map(|&(role, design)| (role, values(design, grid), &design.record));
    let heading = heading(grid, found, draws);
    let chosen: Vec<_> = found.winner.iter().flat_map(|winner| values(winner, grid)).collect();
    let settings = names.iter().zip(&chosen).map(|(name, value)| format!("{name} = {value}"));
    let verdict = match found.winner {
        Some(_) => format!("{heading}: {}", Vec::from_iter(settings).join(", ")),
        None => heading.clone(),
    };
    let choices = grid.axes.iter().zip(&chosen);
    Some(Shown {
        choices: choices
            .map(|((path, _), value)| format!("Set {} to {value}.", setting_words::in_words(path)))
            .collect(),
        lines: lines(grid, found, draws),
        table: rivals(&names, rows.collect(), draws),
        subject: &designs.first()?.1.record,
        json: json(grid, found, &verdict, draws),
        verdict,
        heading,
    })
}

fn values(design: &Design, grid: &Grid<'_>) -> Vec<String> {
    grid.axes.iter().zip(&design.values).map(|((_, all), &value)| all[value].plain()).collect()
}

fn heading(grid: &Grid<'_>, found: &Found, draws: &Replications) -> String {
    let Some(winner) = &found.winner else {
        return format!(
            "Nothing passes: none of {} meets every goal, {}",
            show::counted(grid.size() as f64, "design"),
            terms(draws)
        );
    };
    let cost = winner.record.scenario.settings.money(winner.record.hourly_cost());
    format!("The cheapest design that passes costs {cost} an hour")
}

fn lines(grid: &Grid<'_>, found: &Found, draws: &Replications) -> Vec<String> {
    let (Some(winner), Some(Headroom { holds_at, fails_at })) = (&found.winner, found.headroom)
    else {
        return vec!["Widen the values, or ask `lagsim advise` what else would help.".to_owned()];
    };
    let sureness = match draws.count() {
        1 => "This design was run on one seed only. Add --seeds 5, or [uncertain], to learn how sure that is."
            .to_owned(),
        _ => format!(
            "This design passes in {}, and a design must pass in {}.",
            draws.out_of_all(winner.record.runs_passed()),
            show::percent(draws.confidence)
        ),
    };
    let more = |load: f64| show::percent(load - 1.0);
    let headroom = match (holds_at, fails_at) {
        (1.0, Some(load)) => {
            format!("With {} more traffic, this design misses a goal.", more(load))
        }
        (_, Some(load)) => format!(
            "This design meets its goals with up to {} more traffic, and misses one with {} more.",
            more(holds_at),
            more(load)
        ),
        (_, None) => format!(
            "This design meets its goals with up to {holds_at} times the traffic, the most that was tried."
        ),
    };
    let mut lines = vec![format!("{sureness} {headroom}")];
    let share = winner.record.pass_share();
    let chance = (share * (1.0 - share) / draws.count() as f64).sqrt();
    if draws.cases.is_some() && share - chance < draws.confidence {
        lines.push(format!(
            "The margin is thin: with {}, the share that passes is known only to about {} percentage points either way. Confirm the design with more --cases.",
            show::counted(draws.count() as f64, draws.noun()),
            (100.0 * chance).ceil()
        ));
    }
    if found.tried < grid.size() {
        let [tried, all] = [found.tried, grid.size()].map(|count| show::count(count as f64));
        lines.push(format!(
            "{tried} of {all} designs were run. The other designs cannot cost less than the runner-up."
        ));
    }
    lines
}

fn json(grid: &Grid<'_>, found: &Found, verdict: &str, draws: &Replications) -> Json {
    let design = |design: &Design| {
        let values = grid
            .axes
            .iter()
            .zip(&design.values)
            .map(|((path, all), &value)| (path.to_string(), json_of(None, &all[value])));
        json!({
            "values": values.collect::<Json>(),
            "cost": cost_json(&design.record),
            "pass_share": json_number(design.record.pass_share()),
            "check": design.record.failure().map(|failure| &failure.check.text),
        })
    };
    let winner = found.winner.as_ref().map(design).unwrap_or_default();
    json!({
        "format": 1,
        "version": VERSION,
        "verdict": verdict,
        "values": winner["values"],
        "cost": winner["cost"],
        "pass_share": winner["pass_share"],
        "headroom": found.headroom.map(|headroom| json_number(headroom.holds_at)),
        "runner_up": found.runner_up.as_ref().map(design),
        "failing": found.failing.iter().map(design).collect::<Json>(),
        "seeds": draws.seeds,
        "cases": draws.cases,
        "confidence": json_number(draws.confidence),
        "points": grid.size(),
        "tried": found.tried,
        "caveats": found.winner.as_ref().map_or(Vec::new(), |winner| winner.record.scenario.caveats()),
    })
}
