//! What advice shows: the situation, its cause, one playbook in full, and a line for each other.

mod notes;
mod playbook;

pub(super) use self::notes::notes;
pub use self::playbook::{sections, to_do};
pub(super) use self::playbook::{to_undo, verify_command};
use super::advice::Advice;
use super::assessment::Assessment;
use super::confirm::{Advised, Conclusion};
use super::load::LowCeiling;
use super::proposal::Risk;
use super::search::Rejected;
use crate::render::chart::{Axis, Chart, Series, Style};
use crate::render::page::{Check, Page, Piece, Section};
use crate::report::metric::Metric;
use crate::report::{self, Course, FinishedRun, Judgement, Kind, VERSION};
use crate::scenario::Scenario;
use crate::scenario::load::Headroom;
use crate::units::show;

/// The terminal warns of no more remedies than this. The report has all.
const MOST_WARNINGS: usize = 2;

/// The forecast for doing nothing and its cause, to show while the search for remedies goes on.
pub fn forecast(run: &FinishedRun) -> String {
    let causes = report::findings(run).into_iter().filter(|finding| finding.kind != Kind::Healthy);
    let causes: String = causes
        .take(1)
        .map(|finding| format!("Why: {}. {}\n", finding.title, finding.evidence))
        .collect();
    format!("If nothing is done, {}.\n{causes}", continuing(&report::headline(run)))
}

/// The whole answer, in a sentence or two.
pub fn verdict(advice: &Advice) -> String {
    match (&advice.answer, advice.answer.first()) {
        (Conclusion::NothingToDo(headroom), _) => nothing_to_do(headroom, advice),
        (Conclusion::Undecided, _) => advice.nothing.headline.clone(),
        (_, Some(first)) if first.trial.passes() => format!(
            "{}. {}",
            capitalised(&first.playbook.title()),
            playbook::outcome(&first.trial, advice)
        ),
        (_, Some(nearest)) => {
            format!(
                "{}. The option that comes closest to the goals is to {}",
                not_enough(advice),
                nearest.playbook.title()
            )
        }
        (_, None) => {
            format!("{}, or comes closer to the goals than doing nothing", not_enough(advice))
        }
    }
}

fn not_enough(advice: &Advice) -> &'static str {
    match advice.remedies().iter().any(|one| one.trial.passes()) {
        true => "Nothing safe that was tried is enough",
        false => "Nothing that was tried is enough",
    }
}

fn nothing_to_do(Headroom { holds_at, fails_at }: &Headroom, advice: &Advice) -> String {
    if !advice.nothing.drains() {
        return "The goals are met, but the backlog has not drained by the end of the run, and no check requires it to drain".to_owned();
    }
    let room = match (*holds_at, fails_at) {
        (1.0, Some(load)) => format!("but not under {} more load", show::percent(load - 1.0)),
        (load, Some(more)) => {
            format!("even under {load} times the load, but not under {more} times")
        }
        (load, None) => format!("even under {load} times the load"),
    };
    format!("Nothing needs doing: the goals are met, {room}")
}

/// What happens if nothing is done. An incident whose rates stay as they are is told in the present.
fn situation(advice: &Advice) -> String {
    let (run, settings) = (&advice.baseline, advice.baseline.settings());
    let steady = run.main_groups().first().copied().filter(|_| settings.event.is_empty()).and_then(|group| {
        let rules = &settings.group[group];
        let backlog: u64 = rules.topic.iter().map(|&topic| settings.topic[topic].total_backlog()).sum();
        let course = Course::of(run, group);
        let [lag, growth] = [backlog as f64, course.rate_in - course.rate_out].map(show::rough_count);
        let has_lost = run.figures().lost.total() > 0.0;
        (backlog > 0 && course.is_growing() && course.rate_in - course.rate_out >= 1.0 && !advice.nothing.drains() && !has_lost)
            .then(|| format!("{} is {lag} messages behind, and falls {growth} messages further behind each second", rules.name))
    });
    let seed = if settings.seed == advice.scenario.settings.seed {
        String::new()
    } else {
        format!(", on seed {}", settings.seed)
    };
    steady.unwrap_or_else(|| {
        format!("If nothing is done{seed}, {}", continuing(&advice.nothing.headline))
    })
}

/// `scenario` is the one that the user gave, `flags` are the user's terms, and `file` is the path of `advice.toml`.
pub fn page(advice: &Advice, scenario: &Scenario, flags: &str, file: &str) -> Page {
    let mut page = Page::about(scenario, "advise");
    page.command += &format!("{flags}{}", advice.draws.as_flags());
    let is_a_sample = advice.nothing.cases.is_some_and(|cases| cases.run < advice.draws.count());
    page.setup = format!(
        "{} simulated, {}{}",
        show::time(advice.scenario.settings.duration.seconds()),
        if is_a_sample { "up to " } else { "" },
        show::counted(advice.draws.count() as f64, advice.draws.noun())
    );
    page.findings = report::findings(&advice.baseline);
    page.findings.retain(|finding| finding.kind != Kind::Healthy);
    page.notes = notes(advice);
    if !matches!(advice.answer, Conclusion::Playbooks(_)) {
        page.verdict = verdict(advice);
        if matches!(advice.answer, Conclusion::NothingToDo(_)) {
            page.lead = Some(format!("{}.", situation(advice)));
            page.checks =
                advice.nothing.checks.iter().map(|check| Check::of("check", check)).collect();
        }
        return page;
    }
    page.verdict = situation(advice);
    page.findings.iter_mut().for_each(|finding| {
        (finding.title, finding.setting) = (format!("Why: {}", finding.title), None)
    });
    if !advice.meets_the_goals() {
        page.sections.push(Section {
            title: verdict(advice),
            pieces: Vec::from_iter(low_ceiling(advice).map(Piece::Text)),
        });
    }
    let others = &advice.remedies()[usize::from(advice.answer.first().is_some())..];
    page.sections.extend(
        advice
            .answer
            .first()
            .into_iter()
            .flat_map(|first| playbook::sections(first, advice, Some(file))),
    );
    page.sections.extend(playbook::sizes(advice));
    let warnings = advice.rejected.iter().filter(|one| one.is_warning).take(MOST_WARNINGS);
    page.sections.extend(listing(
        "Other playbooks, in short",
        others.iter().map(|other| in_a_line(other, advice)),
    ));
    page.sections.extend(listing("What not to do", warnings.map(why_rejected)));
    for other in others {
        page.appendix.push(Section {
            title: format!("Another playbook: {}", other.playbook.name()),
            pieces: vec![Piece::Text(in_a_line(other, advice) + ".")],
        });
        page.appendix.extend(playbook::sections(other, advice, Some(file)));
    }
    page.appendix.extend(listing("Tried and rejected", advice.rejected.iter().map(why_rejected)));
    page
}

fn low_ceiling(advice: &Advice) -> Option<String> {
    let LowCeiling { group, allowed, traffic } =
        LowCeiling::of(&advice.baseline, advice.terms.max_load)?;
    Some(format!(
        "--max-load lets {} finish {}, and its traffic is {}. The backlog can only fall under a higher --max-load.",
        advice.scenario.settings.group[group].name,
        show::rate(allowed),
        show::rate(traffic)
    ))
}

fn listing(title: &str, sentences: impl Iterator<Item = String>) -> Option<Section> {
    let pieces: Vec<_> = sentences.map(|sentence| Piece::Text(sentence + ".")).collect();
    (!pieces.is_empty()).then(|| Section { title: title.to_owned(), pieces })
}

fn in_a_line(other: &Advised, advice: &Advice) -> String {
    format!("{}. {}", title(other), playbook::outcome(&other.trial, advice))
}

/// A playbook's title, preceded by any `--allow` flag that the playbook needs.
pub fn title(other: &Advised) -> String {
    let needs = &other.trial.needs;
    let leave = |risk: &Risk| match risk {
        Risk::Order => "order does not matter",
        Risk::Loss => "messages may be lost",
        _ => "sends may be refused",
    };
    let [conditions, flags] = [
        Vec::from_iter(needs.iter().map(leave)).join(" and "),
        Vec::from_iter(needs.iter().map(|risk| risk.word())).join(","),
    ];
    match needs.is_empty() {
        true => capitalised(&other.playbook.title()),
        false => format!("If {conditions} (--allow {flags}): {}", other.playbook.title()),
    }
}

pub fn why_rejected(remedy: &Rejected) -> String {
    format!("{}: {}", capitalised(&remedy.title), remedy.why)
}

pub fn chart(advice: &Advice) -> Chart {
    let scenario = &advice.scenario;
    let line = |label: String, trial: &Assessment| Series::line(label, trial.lag.clone());
    let mut series: Vec<_> =
        advice.remedies().iter().map(|one| line(one.playbook.name(), &one.trial)).collect();
    let mut nothing = line("doing nothing".to_owned(), &advice.nothing).styled(Style::GREY);
    // Hours of growth would flatten the first playbook's curve, so the other lines end once they pass three
    // times its peak.
    if let Some(first) = advice.answer.first().filter(|first| first.trial.drains()) {
        let top = 3.0 * first.trial.figure(Metric::PeakLag).max(1.0);
        for other in series[1..].iter_mut().chain([&mut nothing]) {
            let past = other.points.iter().position(|point| point.1 > top);
            other.points.truncate(past.map_or(usize::MAX, |row| row + 1));
        }
    }
    series.push(nothing);
    let steps = advice.answer.first().map_or(&[][..], |first| &first.steps);
    let mut marks: Vec<_> =
        steps.iter().filter_map(|step| Some((step.at?, step.when.word().to_owned()))).collect();
    marks.dedup();
    let name: String = scenario.document.name.chars().take(40).collect();
    Chart {
        name: "lag".to_owned(),
        title: verdict(advice),
        subtitle: format!("{} · lag, in messages", scenario.title()),
        footer: format!("{name} · seed {} · lagsim {VERSION}", scenario.settings.seed),
        x: Axis::clock(&scenario.settings),
        series,
        marks,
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
        Some((first @ ("Lag" | "The" | "Every"), rest)) => {
            format!("{} {rest}", first.to_lowercase())
        }
        _ => headline.to_owned(),
    }
}
