//! One playbook in words: for each step, what to type, what to expect, how to check it and how to undo it.

use super::capitalised;
use crate::advise::advice::Advice;
use crate::advise::assessment::Assessment;
use crate::advise::baseline::HEADROOM;
use crate::advise::commands::{Line, kafka};
use crate::advise::confirm::Advised;
use crate::advise::playbook::Playbook;
use crate::advise::proposal::{Effort, Risk};
use crate::advise::remedies::Role;
use crate::advise::schedule::{Size, Step, When};
use crate::render::page::{Piece, Section};
use crate::render::table::Table;
use crate::report::metric::Metric;
use crate::scenario::change::{Change, Rollout};
use crate::text::shell_word;
use crate::units::{rounded, show};

/// A section for each step, and one for the playbook as a whole. Without the `file` of its variant, a check has no command.
pub fn sections(advised: &Advised, advice: &Advice, file: Option<&str>) -> Vec<Section> {
    let code = |lines: Vec<Line>| Piece::Code(lines.iter().flat_map(Line::wrapped).collect());
    let section = |(nth, step): (usize, &Step)| {
        let mut pieces = vec![code(to_do(step, advice))];
        let is_last_of_its_stage = advised.steps.get(nth + 1).is_none_or(|next| next.at != step.at);
        let effects = (is_last_of_its_stage || step.part.remedy.role == Role::Probe)
            .then(|| effect(step, nth, advised, advice));
        let sentences = [guessed_name(step, advice), effects, step.part.proposal().caution.clone()];
        pieces.extend(sentences.into_iter().flatten().map(Piece::Text));
        if let Some(check) = step.check.filter(|_| {
            is_last_of_its_stage
                && step.when != When::Afterwards
                && step.part.remedy.role == Role::Cure
        }) {
            let lag = if check.lag < 1_000.0_f64.min(advised.trial.figure(Metric::PeakLag) / 10.0) {
                "under 1,000".to_owned()
            } else {
                format!("near {}", show::rough_count(check.lag))
            };
            pieces.push(Piece::Text(format!(
                "Check at {}{}: lag should be {lag}.",
                advice.scenario.settings.rough_moment(check.at),
                match (&advice.terms.access.for_lagsim, file) {
                    (Some(_), _) => " UTC",
                    (_, Some(_)) => ", with new snapshots in after.txt",
                    _ => ", with new snapshots",
                }
            )));
            pieces.extend(
                file.map(|file| code(vec![verify_command(&advised.playbook, step, advice, file)])),
            );
        }
        match &to_undo(step, advice)[..] {
            _ if step.when == When::Afterwards || step.at.is_none() => {}
            [Line::Note(words)] => pieces.push(Piece::Text(words.clone())),
            lines => pieces.extend([Piece::Text("To undo:".to_owned()), code(lines.to_vec())]),
        }
        Section { title: heading(step, nth, advised, advice), pieces }
    };
    let whole = Section {
        title: "Summary".to_owned(),
        pieces: vec![Piece::Text(summary(advised, advice))],
    };
    advised.steps.iter().enumerate().map(section).chain([whole]).collect()
}

fn heading(step: &Step, nth: usize, advised: &Advised, advice: &Advice) -> String {
    let proposal = step.part.proposal();
    let Some(at) = step.at else { return capitalised(&proposal.title) };
    let settings = &advice.scenario.settings;
    let usual = advice.terms.timing.of(proposal.effort).map(|at| at.seconds());
    if step.part.waits_until.is_some() {
        return format!("Together with the previous step: {}", proposal.title);
    }
    let is_at_once =
        usual == Some(at) && usual == advice.terms.timing.first().map(|at| at.seconds());
    let follows_a_probe =
        advised.steps[..nth].iter().any(|step| step.part.remedy.role == Role::Probe)
            && step.part.remedy.probe.is_some();
    let how = match proposal.effort {
        _ if step.when == When::Afterwards => {
            let nearly =
                if at + 60.0 < advised.trial.figure(Metric::Drain) { "nearly " } else { "" };
            format!(", once lag is {nearly}gone (about {})", settings.rough_moment(at))
        }
        _ if is_at_once => String::new(),
        Effort::Deploy if usual == Some(at) => {
            format!(", with a deploy (assumed to take {})", show::time(at))
        }
        Effort::Code | Effort::Tuning if usual == Some(at) => {
            format!(", with new code (assumed to take {})", show::time(at))
        }
        _ if step.when == When::Now => {
            return format!("At {}: {}", settings.rough_moment(at), proposal.title);
        }
        _ => format!(", at {}", settings.rough_moment(at)),
    };
    format!(
        "{}{}{how}: {}",
        capitalised(step.when.word()),
        if follows_a_probe { ", if the partition is still stuck" } else { "" },
        proposal.title
    )
}

/// The step's lines, followed by how to deploy the change if it restarts the pods.
pub fn to_do(step: &Step, advice: &Advice) -> Vec<Line> {
    let proposal = step.part.proposal();
    let stops_all = proposal
        .changes
        .iter()
        .any(|change| matches!(change, Change::Deploy { rollout: Rollout::AllAtOnce, .. }));
    let says_how = proposal.effort == Effort::Command
        || proposal.changes.iter().any(|change| matches!(change, Change::AddShadow { .. }));
    let how = (step.at.is_some() && proposal.restarts() && !says_how).then(|| {
        Line::note(if stops_all {
            "Deploy this with all old pods stopped before a new one starts."
        } else {
            "Deploy this as a rolling update."
        })
    });
    on_the_cluster(&proposal.lines, advice).chain(how).collect()
}

fn on_the_cluster(lines: &[Line], advice: &Advice) -> impl Iterator<Item = Line> {
    lines
        .iter()
        .map(|line| kafka::on_cluster(line.clone(), advice.terms.access.for_kafkas_tools.as_ref()))
}

pub fn to_undo(step: &Step, advice: &Advice) -> Vec<Line> {
    let proposal = step.part.proposal();
    match proposal.effort {
        _ if step.when == When::Afterwards => {
            vec![Line::note("To undo this, carry out the earlier step again.")]
        }
        _ if !proposal.undo.is_empty() => on_the_cluster(&proposal.undo, advice).collect(),
        Effort::Command | Effort::Deploy => {
            vec![Line::note("To undo this, deploy the earlier settings in the same way.")]
        }
        Effort::Code | Effort::Tuning => vec![Line::note("To undo this, deploy the earlier code.")],
    }
}

pub fn verify_command(playbook: &Playbook, step: &Step, advice: &Advice, file: &str) -> Line {
    let settings = &advice.scenario.settings;
    let mut parts = vec![
        "lagsim verify".to_owned(),
        shell_word(file),
        format!("--variant {}", shell_word(&playbook.name())),
    ];
    parts.extend(
        (settings.group.len() > 1)
            .then(|| shell_word(&format!("--group={}", step.part.remedy.group))),
    );
    parts.extend(settings.starts_at.is_none().then(|| {
        "--set \"starts_at=${START:?the time of day at which the run begins}\"".to_owned()
    }));
    parts.push(advice.terms.access.for_lagsim.clone().unwrap_or("after.txt".to_owned()));
    Line::Command(parts)
}

/// A warning, if the step's commands assume that a Kubernetes object is named after the group.
fn guessed_name(step: &Step, advice: &Advice) -> Option<String> {
    let rules =
        advice.scenario.settings.group.iter().find(|group| group.name == step.part.remedy.group)?;
    let names = rules.kubernetes.clone().unwrap_or_default();
    let lines = &step.part.proposal().lines;
    let uses = |kind: &str| {
        lines.iter().any(|line| matches!(line, Line::Command(parts) if parts[1].trim_start_matches('\'').starts_with(kind)))
    };
    let kind = [
        ("deployment/", "Deployment", names.workload),
        ("scaledobject/", "ScaledObject", names.scaled_object),
    ];
    let (_, kind, _) = kind
        .into_iter()
        .find(|(start, _, name)| name.is_none() && uses(start) && step.when != When::Afterwards)?;
    Some(format!(
        "The command assumes that the {kind} has the same name as the consumer group. Check the name before you run it."
    ))
}

fn effect(step: &Step, nth: usize, advised: &Advised, advice: &Advice) -> String {
    let settings = &advice.scenario.settings;
    let trial = step.so_far.as_ref().unwrap_or(&advised.trial);
    let course = match (
        step.part.remedy.role,
        &step.so_far,
        advised.steps.get(nth + 1).and_then(|next| next.at),
    ) {
        (Role::WayBack, ..) => {
            return format!(
                "The group then keeps up, even with {} more traffic.",
                show::percent(HEADROOM - 1.0)
            );
        }
        (Role::Probe, ..) => {
            return "Take new snapshots two minutes later. If the partition's committed offset has advanced, the pod had stalled, and you are done. If the offset is the same, the record is the cause.".to_owned();
        }
        (_, Some(so_far), Some(next)) => {
            let [with, without] = [so_far, &advice.nothing].map(|trial| trial.lag_at(next));
            let before =
                so_far.lag.iter().filter(|point| (step.at.unwrap_or(0.0)..next).contains(&point.0));
            let lowest = before
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .filter(|lowest| lowest.1 < 0.8 * with.min(so_far.lag[0].1));
            let dip = lowest.map(|&(at, lag)| {
                format!(
                    "Lag falls to {} by {}, and then grows again. ",
                    show::rough_count(lag),
                    settings.rough_moment(at)
                )
            });
            let [with, without] = [with, without].map(show::rough_count);
            format!(
                "{}At {}, when the next step acts, lag is {with}. If nothing is done, lag is then {without}.",
                dip.unwrap_or_default(),
                settings.rough_moment(next)
            )
        }
        _ => format!("{}.", outcome(trial, advice)),
    };
    // A risk is told once, with the first step that has it.
    let earlier = advised.steps[..nth].iter().filter_map(|step| step.so_far.as_ref()).next_back();
    let is_new = |(risk, evidence): &(&Risk, &Option<String>)| {
        earlier.is_none_or(|earlier| earlier.risks.get(risk) != Some(evidence))
    };
    let risks =
        trial.risks.iter().filter(is_new).filter_map(|(risk, evidence)| in_words(*risk, evidence));
    risks.fold(course, |text, risk| format!("{text} {risk}."))
}

fn in_words(risk: Risk, evidence: &Option<String>) -> Option<String> {
    Some(match (risk, evidence) {
        (_, Some(evidence)) => capitalised(evidence),
        (Risk::Order, _) => "Messages of one key can then finish out of order".to_owned(),
        (Risk::Loss, _) => "Messages can be lost".to_owned(),
        (Risk::Refusals, _) => "Sends can be refused".to_owned(),
        (Risk::Duplicates, _) => "More messages can be processed twice".to_owned(),
        (Risk::Downstream, _) => "The services that the pods call get more load".to_owned(),
        (Risk::Code, _) => return None,
    })
}

/// When lag is gone, as a range if the cases differ. For a group that never falls behind or never drains, the run's headline.
pub fn outcome(trial: &Assessment, advice: &Advice) -> String {
    let settings = &advice.scenario.settings;
    let at = trial.figure(Metric::Drain);
    if advice.terms.timing.first().is_none() || !at.is_finite() || at == 0.0 {
        return trial.headline.clone();
    }
    let spread = trial
        .cases
        .and_then(|cases| cases.drains)
        .filter(|(first, last)| last - first > 120.0_f64.max(0.1 * at));
    match spread {
        Some((first, last)) => format!(
            "Lag is gone between {} and {}",
            settings.rough_moment(first),
            settings.rough_moment(last)
        ),
        None if settings.starts_at.is_some() => format!(
            "Lag is gone by {}, in {}",
            settings.rough_moment(at + 29.0),
            show::rough_time(at)
        ),
        None => format!("Lag is gone in {}", show::rough_time(at)),
    }
}

fn summary(advised: &Advised, advice: &Advice) -> String {
    let Advised { trial, has_headroom, .. } = advised;
    let more = show::percent(HEADROOM - 1.0);
    let mut text = match trial.why_not() {
        Some(why) => format!("This playbook is not enough: {why}."),
        None if *has_headroom => {
            format!("This playbook meets the goals, even with {more} more traffic.")
        }
        None => format!("This playbook meets the goals, but not with {more} more traffic."),
    };
    if let Some(cases) = trial.cases.filter(|_| trial.passes()) {
        let paths: Vec<_> =
            advice.scenario.uncertain.iter().map(|setting| format!("`{}`", setting.path)).collect();
        text += &format!(
            " That holds in {} across the uncertain range of {}. A measured value would narrow the forecast.",
            advice.draws.out_of(cases.passed, cases.run),
            paths.join(" and ")
        );
    }
    let adds_pods = advised.playbook.parts.iter().any(|part| part.remedy.way_back.is_some());
    if adds_pods && trial.drains() && trial.taken_back_at.is_none() {
        text += " Keep the extra pods afterwards: no run showed that fewer pods keep up.";
    }
    if trial.parked > 0.0 {
        text += &format!(
            " The playbook dead-letters or defers {}, which you must handle later.",
            show::counted(trial.parked, "message")
        );
    }
    format!("{text} {}", cost(trial, advice))
}

fn cost(trial: &Assessment, advice: &Advice) -> String {
    let settings = &advice.scenario.settings;
    let [own, before] = [trial, &advice.nothing].map(|trial| trial.figure(Metric::ConsumerHours));
    if settings.has_prices() {
        let [own, before] =
            [trial, &advice.nothing].map(|trial| settings.money(trial.figure(Metric::Cost)));
        return format!("The playbook costs {own} an hour over the run, against {before} now.");
    }
    match own - before {
        extra if extra <= 0.01 * before => "The playbook needs no more pods.".to_owned(),
        extra => format!(
            "The extra pods run for {} pod-hours in the {} that are simulated.",
            show::figures(rounded(extra, 2)),
            show::time(settings.duration.seconds())
        ),
    }
}

pub fn sizes(advice: &Advice) -> Option<Section> {
    let settings = &advice.scenario.settings;
    let row = |Size { pods, is_chosen, trial }: &Size| {
        let drain = trial.figure(Metric::Drain);
        let extra = (trial.figure(Metric::ConsumerHours)
            - advice.nothing.figure(Metric::ConsumerHours))
        .max(0.0)
            * drain
            / settings.duration.seconds();
        let clear = match trial.drains_later {
            _ if drain.is_finite() => settings.rough_moment(drain + 29.0),
            Some(_) => format!("after {}", settings.rough_moment(settings.duration.seconds())),
            None => "never".to_owned(),
        };
        vec![
            format!("{pods}{}", if *is_chosen { " (chosen)" } else { "" }),
            clear,
            trial.load.map_or("-".to_owned(), |load| format!("{:.1}x", load.multiple())),
            if extra.is_finite() { show::figures(rounded(extra, 2)) } else { "-".to_owned() },
        ]
    };
    let table = Table {
        rows: advice.sizes.iter().map(row).collect(),
        ..Table::new(&["pods", "lag gone by", "load", "extra pod-hours until then"], 1)
    };
    (table.rows.len() > 1)
        .then(|| Section { title: "Other sizes".to_owned(), pieces: vec![Piece::Table(table)] })
}
