//! What advice shows and writes.

use super::advice::Advice;
use super::assessment::Assessment;
use super::baseline::HEADROOM;
use super::commands::Line;
use super::confirm::{Advised, Conclusion};
use super::playbook::Playbook;
use super::proposal::Risk;
use super::search::Rejected;
use crate::render::chart::{Axis, Chart, Series};
use crate::render::page::{Check, Page, Section};
use crate::report::FinishedRun;
use crate::report::metric::Metric;
use crate::report::{self, Judgement, Kind, VERSION};
use crate::scenario::Scenario;
use crate::scenario::change::Change;
use crate::scenario::load::Headroom;
use crate::scenario::settings::{Group, Named};
use crate::units::{show, write};

/// The terminal and the report name no more rejected remedies than this. The JSON has all.
const MOST_WARNINGS: usize = 4;

/// The forecast for doing nothing and its cause, to show while the search for remedies goes on.
pub fn forecast(run: &FinishedRun) -> String {
    let causes = report::findings(run).into_iter().filter(|finding| finding.kind != Kind::Healthy);
    let causes: String = causes
        .take(1)
        .map(|finding| format!("Why: {}. {}\n", finding.title, finding.evidence))
        .collect();
    format!("If nothing is done, {}.\n{causes}", continuing(&report::headline(run)))
}

pub fn verdict(advice: &Advice) -> String {
    match &advice.answer {
        Conclusion::NothingToDo(Headroom { holds_at, fails_at }) => {
            let room = match (*holds_at, fails_at) {
                (1.0, Some(load)) => {
                    format!("but not under {} more load", show::percent(load - 1.0))
                }
                (load, Some(more)) => {
                    format!("also under {load} times the load, though not under {more} times")
                }
                (load, None) => format!("even under {load} times the load"),
            };
            format!("Nothing needs doing: the goals are met, {room}")
        }
        Conclusion::Undecided => advice.nothing.headline.clone(),
        Conclusion::Remedies(remedies) => {
            format!(
                "{}. {}",
                capitalised(&remedies[0].playbook.title()),
                remedies[0].trial.headline
            )
        }
        Conclusion::NothingIsEnough { nearest: Some(nearest) } => {
            format!(
                "Nothing that was tried is enough. The nearest is to {}",
                nearest.playbook.title()
            )
        }
        Conclusion::NothingIsEnough { nearest: None } => {
            "Nothing that was tried is enough, or comes nearer than doing nothing".to_owned()
        }
    }
}

pub fn page(advice: &Advice, scenario: &Scenario) -> Page {
    let mut page = Page::about(scenario, "advise");
    page.command.extend(advice.at.map(|at| format!(" --at {}", write::time(at.seconds()))));
    page.command += &advice.draws.as_flags();
    let duration = show::time(scenario.settings.duration.seconds());
    let is_a_sample = advice.nothing.cases.is_some_and(|cases| cases.run < advice.draws.count());
    let most = if is_a_sample { "up to " } else { "" };
    page.setup = format!(
        "{duration} simulated, {most}{}",
        show::counted(advice.draws.count() as f64, advice.draws.noun())
    );
    page.verdict = verdict(advice);
    let seed = advice.baseline.settings().seed;
    let which =
        if seed == scenario.settings.seed { String::new() } else { format!(", on seed {seed}") };
    let cases = in_cases(&advice.nothing, advice);
    page.lead = Some(format!(
        "If nothing is done{which}, {}.{cases}",
        continuing(&advice.nothing.headline)
    ));
    page.findings = report::findings(&advice.baseline);
    page.findings.retain(|finding| finding.kind != Kind::Healthy);
    page.checks = advice.nothing.checks.iter().map(|check| Check::of("check", check)).collect();
    page.sections =
        (1..).zip(advice.remedies()).map(|(rank, one)| section(rank, one, advice)).collect();
    page.sections.extend(rejected(advice));
    page.notes = notes(advice, scenario);
    if matches!(advice.answer, Conclusion::Undecided) {
        page.lead = None;
        page.checks.clear();
    }
    page
}

fn section(rank: usize, remedy: &Advised, advice: &Advice) -> Section {
    let Advised { playbook, trial, has_headroom } = remedy;
    let mut outcome = format!("{}.", trial.headline);
    if trial.parked > 0.0 {
        outcome += &format!(" {} set aside for later.", show::counted(trial.parked, "message"));
    }
    let more = show::percent(HEADROOM - 1.0);
    outcome += &match trial.why_not() {
        Some(why) => format!(" It is not enough: {why}."),
        None if *has_headroom => format!(" It meets the goals under {more} more load too."),
        None => format!(" It meets the goals, but not under {more} more load."),
    };
    if trial.passes() {
        outcome += &in_cases(trial, advice);
    }
    let settings = advice.baseline.settings();
    let cost_of = |trial: &Assessment| match trial.figure(Metric::Cost) {
        money @ 0.0.. => settings.money(money),
        _ => show::figures(trial.figure(Metric::ConsumerHours)),
    };
    let [cost, before] = [trial, &advice.nothing].map(cost_of);
    let unit = if settings.has_prices() { "an hour" } else { "pod-hours" };
    let against = if cost == before { "as now".to_owned() } else { format!("against {before}") };
    let risk = |(risk, evidence): (&Risk, &Option<String>)| match evidence {
        Some(evidence) => format!("{} ({evidence})", risk.word()),
        None => risk.word().to_owned(),
    };
    let risks: Vec<_> = trial.risks.iter().map(risk).collect();
    let risks = if risks.is_empty() { "none seen".to_owned() } else { risks.join(", ") };
    Section {
        title: format!("{rank}. {}", capitalised(&playbook.title())),
        lines: vec![outcome, format!("Cost: {cost} {unit}, {against}. Risks: {risks}.")],
        code: steps(playbook, advice).iter().flat_map(Line::lines).collect(),
    }
}

/// A sentence to add, if something is uncertain.
fn in_cases(trial: &Assessment, advice: &Advice) -> String {
    let Some(cases) = trial.cases else { return String::new() };
    let sample = if cases.run < advice.draws.count() {
        ", among them both ends of each uncertain range"
    } else {
        ""
    };
    format!(" The goals are met in {}{sample}.", advice.draws.out_of(cases.passed, cases.run))
}

fn rejected(advice: &Advice) -> Option<Section> {
    let warnings = advice.rejected.iter().filter(|one| one.is_warning || !advice.meets_the_goals());
    let mut warnings: Vec<_> = warnings.collect();
    warnings.sort_by_key(|one| !one.is_warning);
    let mut lines: Vec<_> =
        warnings.iter().take(MOST_WARNINGS).map(|one| why_rejected(one) + ".").collect();
    let more = advice.rejected.len() - lines.len();
    if more > 0 && !lines.is_empty() {
        lines.push(format!("advice.json lists {more} more."));
    }
    (!lines.is_empty()).then(|| Section { title: "Rejected".to_owned(), lines, code: Vec::new() })
}

pub fn why_rejected(remedy: &Rejected) -> String {
    format!("{}: {}", capitalised(&remedy.title), remedy.why)
}

/// What to do, with how it was simulated where that takes care in life.
pub(super) fn steps(playbook: &Playbook, advice: &Advice) -> Vec<Line> {
    let mut steps: Vec<_> =
        playbook.proposals().flat_map(|proposal| proposal.lines.clone()).collect();
    for change in playbook.changes() {
        let note = match (change, advice.at) {
            (Change::At(at, _), _) if Some(*at) != advice.at => {
                format!(
                    "This was simulated at {}.",
                    advice.baseline.settings().moment(at.seconds())
                )
            }
            (Change::Deploy { group, grace: Some(grace), .. }, Some(_)) => format!(
                "Restart all pods of {} at once. A pod that is stuck is killed after {}, as in Kubernetes.",
                group,
                show::time(grace.seconds())
            ),
            (Change::Deploy { group, .. }, Some(_)) => {
                format!("Restart all pods of {group} at once.")
            }
            _ => continue,
        };
        if !steps.contains(&Line::Note(note.clone())) {
            steps.push(Line::Note(note));
        }
    }
    steps
}

pub(super) fn notes(advice: &Advice, scenario: &Scenario) -> Vec<String> {
    let settings = &scenario.settings;
    if matches!(advice.answer, Conclusion::Undecided) {
        return scenario.caveats();
    }
    let mut about = Vec::new();
    if settings.checks.is_empty() {
        about.push("With no `checks`, the goals are to lose nothing and to drain.".to_owned());
    }
    if !advice.remedies().is_empty() {
        about.push(match advice.at {
            Some(at) => format!("Remedies act at {}.", settings.moment(at.seconds())),
            None => "Remedies hold from the start; with --at they act at that time.".to_owned(),
        });
        if advice.at.is_some() && settings.group.iter().all(|group| group.startup.seconds() == 0.0)
        {
            about.push(
                "New pods are ready at once, since the scenario gives no `startup`.".to_owned(),
            );
        }
        if advice.draws.cases.is_some() {
            about.push("Some settings are uncertain. Each remedy is sized for a case near the worst, and its figures above are for the values as written.".to_owned());
        }
        if settings.has_prices() {
            about.push("Remedies rank by effort and time to drain before cost; `lagsim plan --cheapest` looks for the least cost.".to_owned());
        }
        let names_its_workload = |group: &Named<Group>| {
            group.kubernetes.as_ref().is_some_and(|names| names.workload.is_some())
        };
        if !settings.group.iter().all(names_its_workload) {
            about.push(
                "Commands take Kubernetes objects to be named as in the scenario.".to_owned(),
            );
        }
    }
    let falls_behind = advice.nothing.figure(Metric::Drain) > 0.0;
    if matches!(advice.answer, Conclusion::NothingToDo { .. }) && falls_behind {
        about.push(
            "If that is not good enough, add a check on `drained_at` or on `age`.".to_owned(),
        );
    }
    let grain = advice.baseline.settings().grain;
    if grain != settings.grain {
        about.push(format!(
            "The scenario is large, so the figures come from runs with --set grain={grain}."
        ));
    }
    about.extend(too_late(advice));
    let about = (!about.is_empty()).then(|| about.join(" "));
    about.into_iter().chain(scenario.caveats()).collect()
}

/// If nothing is enough, and a check fails on something that happens before the remedies act.
fn too_late(advice: &Advice) -> Option<String> {
    if advice.meets_the_goals() {
        return None;
    }
    let at = advice.at?.seconds();
    let fault = advice.baseline.first_damage()?;
    (fault.at.seconds() < at).then(|| {
        let time = advice.baseline.settings().moment(fault.at.seconds());
        format!(
            "The first {} is at {time}, before any remedy acts. Try --at 0s.",
            fault.kind.name()
        )
    })
}

pub fn chart(advice: &Advice, scenario: &Scenario) -> Chart {
    let line = |label: String, trial: &Assessment| {
        let record = &trial.record;
        let at = |row: usize| (row as f64 * record.row_seconds).min(record.duration);
        Series::line(
            label,
            record
                .backlog
                .iter()
                .enumerate()
                .map(|(row, &count)| (at(row), count as f64))
                .collect(),
        )
    };
    let remedies = (1..).zip(advice.remedies());
    let remedies =
        remedies.map(|(rank, one)| line(format!("{rank}. {}", one.playbook.name()), &one.trial));
    let name: String = scenario.document.name.chars().take(40).collect();
    let acts_at = if advice.remedies().is_empty() { None } else { advice.at };
    Chart {
        name: "lag".to_owned(),
        title: verdict(advice),
        subtitle: format!("{} · unfinished messages", scenario.title()),
        footer: format!("{name} · seed {} · lagsim {VERSION}", scenario.settings.seed),
        x: Axis::clock(&scenario.settings),
        series: [line("doing nothing".to_owned(), &advice.nothing)]
            .into_iter()
            .chain(remedies)
            .collect(),
        marks: acts_at.map(|at| (at.seconds(), "remedies act".to_owned())).into_iter().collect(),
        ..Chart::default()
    }
}

/// The checks of doing nothing and of each remedy.
pub fn suites(advice: &Advice) -> Vec<(String, Vec<Judgement>)> {
    let remedies =
        advice.remedies().iter().map(|one| (one.playbook.name(), one.trial.checks.clone()));
    [("baseline".to_owned(), advice.nothing.checks.clone())].into_iter().chain(remedies).collect()
}

pub(super) fn capitalised(title: &str) -> String {
    let mut letters = title.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A headline, for the middle of a sentence. One that starts with a name is left as it is.
fn continuing(headline: &str) -> String {
    match headline.split_once(' ') {
        Some((first @ ("Lag" | "The"), rest)) => format!("{} {rest}", first.to_lowercase()),
        _ => headline.to_owned(),
    }
}
