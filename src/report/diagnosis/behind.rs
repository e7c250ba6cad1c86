//! Why a group is behind: which way its backlog is heading, and what the backlog waits for.

use super::case::Case;
use super::finding::{Finding, Kind};
use super::outlook::Outlook;
use super::{busy, retention, stalls};
use crate::engine::{EntryKind, Hold, Overload};
use crate::report::course::Course;
use crate::report::story::Story;
use crate::scenario::measure::Measure;
use crate::units::{Time, show};

pub fn why_behind(case: &Case<'_>) -> Option<Finding> {
    let story = case.story?;
    let onset = case.measured.onset.filter(|&hold| hold != Hold::Threads);
    // Once the group has drained, the question is what put it behind. Until then, what keeps it there.
    let hold = match onset {
        Some(hold) if story.drained_at.is_some() => hold,
        _ => case.measured.main_hold(),
    };
    let is_overtaken =
        hold == Hold::Threads && case.count(Measure::WorkLost) > 0.0 && case.course.is_growing();
    let mut outlook = match story.drained_at {
        Some(at) if !is_overtaken => caught_up(case, &story, at),
        _ if case.course.is_growing() => imbalance(case),
        _ => match case.run.episodes(case.index).overload {
            Some(overload) => overloaded(case, overload),
            None => still_draining(case, &story),
        },
    };
    if let Some(away) =
        stalls::pods_away(case).filter(|_| matches!(hold, Hold::Threads | Hold::DeadMember))
    {
        let evidence = format!("{} {} {}", outlook.evidence, away.why, case.time_spent());
        return Some(case.finding_on(outlook.kind, away.title, evidence, &away.setting.parts()));
    }
    if let Some(first) = onset.filter(|&first| first != hold) {
        outlook.evidence += &format!(" {}", stalls::explain(case, first).why);
    }
    if hold == Hold::Threads {
        if onset.is_none() {
            outlook.evidence.extend(trigger(case, &story));
        }
        return Some(busy::finding(case, outlook));
    }
    let stall = stalls::explain(case, hold);
    let evidence = format!("{} {}", outlook.evidence, stall.why);
    let kind = stall.kind.unwrap_or(outlook.kind);
    Some(case.finding_on(kind, stall.title, evidence, &stall.setting.parts()))
}

/// A sentence to append, if an event changes settings just before the group falls behind.
fn trigger(case: &Case<'_>, story: &Story) -> Option<String> {
    const JUST_BEFORE: Time = Time::secs(10);
    let began_at = story.episode.began_at;
    let changes_settings = |name: &str| {
        case.run.settings().event.iter().any(|event| event.name == name && event.changes_settings())
    };
    let entry = case.run.outcome.journal.iter().rfind(|entry| {
        matches!(entry.kind, EntryKind::Event | EntryKind::Undo)
            && (began_at - JUST_BEFORE..=began_at + Time::secs(1)).contains(&entry.at)
            && changes_settings(&entry.subject)
    })?;
    let verb = if entry.kind == EntryKind::Undo { "ends" } else { "fires" };
    let at = case.settings.moment(entry.at.seconds());
    Some(format!(" The group falls behind as the event `{}` {verb}, at {at}.", entry.subject))
}

fn rates(case: &Case<'_>) -> String {
    format!(
        "Messages arrive at {}, and the group finishes {}.",
        show::rate(case.course.rate_in),
        show::rate(case.course.rate_out)
    )
}

fn imbalance(case: &Case<'_>) -> Outlook {
    let Course { rate_in, rate_out, .. } = case.course;
    let loss = retention::outlook(case).unwrap_or_default();
    let growth = show::rate(rate_in - rate_out);
    Outlook {
        kind: Kind::StructuralImbalance,
        title: "cannot keep up with its traffic",
        evidence: format!("{} The backlog grows by {growth}.{loss}", rates(case)),
    }
}

/// For a group that gets more than it can process, although its backlog is not growing: by chance, or because
/// other members are still catching up.
fn overloaded(case: &Case<'_>, overload: Overload) -> Outlook {
    let who = if overload.is_of_one_member { "The group's busiest member" } else { "The group" };
    let evidence = format!(
        "{who} gets {} but can process at most {}, so it cannot catch up.{}",
        show::rate(overload.offered),
        show::rate(overload.can_do),
        retention::outlook(case).unwrap_or_default()
    );
    Outlook { kind: Kind::StructuralImbalance, title: "cannot keep up with its traffic", evidence }
}

fn peak(case: &Case<'_>, story: &Story) -> String {
    let subject = story.subject();
    let peak = show::count(story.peak);
    match story.peak_at {
        0.0 => format!("{subject} starts at {peak}"),
        at => format!("{subject} peaks at {peak} at {}", case.settings.moment(at)),
    }
}

fn still_draining(case: &Case<'_>, story: &Story) -> Outlook {
    let start = if case.run.has_relapsed(case.index) {
        let at = case.settings.moment(story.episode.began_at.seconds());
        format!("The group falls behind again at {at}")
    } else {
        peak(case, story)
    };
    let spare = case.course.rate_out - case.course.rate_in;
    let more = if spare > 0.0 {
        format!(", and needs about {} more to drain at this rate", show::time(story.end / spare))
    } else {
        String::new()
    };
    Outlook {
        kind: Kind::StillDraining,
        title: "has not caught up when the run ends",
        evidence: format!(
            "{start}. {} The group ends {} behind{more}.{}",
            rates(case),
            show::counted(story.end, "message"),
            retention::outlook(case).unwrap_or_default()
        ),
    }
}

fn caught_up(case: &Case<'_>, story: &Story, at: f64) -> Outlook {
    let evidence = format!(
        "{} and is worked off by {}. The oldest message waits {}.",
        peak(case, story),
        case.settings.moment(at),
        show::time(story.episode.oldest.seconds())
    );
    Outlook { kind: Kind::Burst, title: "falls behind, then catches up", evidence }
}
