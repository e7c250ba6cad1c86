//! A run in one sentence.

use super::course::Course;
use super::finished::FinishedRun;
use super::story::Story;
use super::unfinished;
use super::unread::most_unread;
use crate::engine::{Entry, EntryKind};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Owner};
use crate::units::show;

pub fn headline(run: &FinishedRun) -> String {
    let refused = run.total(Measure::Rejected) + run.total(Measure::Failed);
    let losses = [
        (run.total(Measure::WorkLost), "lost"),
        (run.total(Measure::WorkSkipped), "skipped"),
        (most_unread(run).map_or(0.0, |unread| unread.1), "never read"),
    ];
    let how = if run.total(Measure::Failed) > refused / 2.0 { "failed" } else { "refused" };
    let mut parts = vec![lag_story(run)];
    parts.extend(
        run.moment(Measure::OomAt.of(Owner::Broker))
            .map(|at| format!("the broker is killed at {}", run.settings().moment(at))),
    );
    parts.extend(
        losses
            .iter()
            .filter(|loss| loss.0 > 0.0)
            .map(|(count, how)| format!("{} {how}", show::counted(*count, "message"))),
    );
    if refused > 0.0 {
        parts.push(format!("{} {how}", show::counted(refused, "send")));
    }
    let waiting = |index| run.gauge(Measure::Waiting.of(index)).end;
    let waiting: f64 = run.settings().producer.keys().filter_map(waiting).sum();
    if waiting > 0.0 {
        parts.push(format!("{} still held back", show::counted(waiting, "send")));
    }
    let objectives = run.settings().slo.iter().zip(&run.outcome.objectives);
    let missed = objectives.filter(|(_, outcome)| outcome.standing.breached_windows() > 0);
    parts
        .extend(missed.take(2).map(|(rules, _)| format!("the objective {} is missed", rules.name)));
    if let Some(left) = unfinished::find(run).first() {
        let count = show::counted(left.count, "unfinished message");
        parts.push(format!("a latency check passes only by leaving out {count}"));
    }
    parts.join("; ")
}

/// What becomes of the largest backlog.
fn lag_story(run: &FinishedRun) -> String {
    let mains = run.main_groups();
    let Some(&group) = mains.first() else {
        return format!(
            "{} written, and no group reads them",
            show::counted(run.total(Measure::Written), "message")
        );
    };
    let name = &run.settings().group[group].name;
    let Some(story) = Story::worst(run, group) else {
        return match run.gauge(Measure::Lag.of(group)).peak {
            None => format!("{name} never starts"),
            Some(_) if mains.len() > 1 => {
                let highest =
                    mains.iter().map(|&group| run.peak(Measure::Lag.of(group))).fold(0.0, f64::max);
                let has_started =
                    |&group: &GroupId| run.gauge(Measure::Lag.of(group)).peak.is_some();
                let which = if mains.iter().all(has_started) { "" } else { " that starts" };
                format!("Every group{which} keeps up, and no lag passes {}", show::count(highest))
            }
            Some((0.0, _)) => "Lag is zero at every step".to_owned(),
            Some((peak, _)) => {
                format!("Lag never passes {}: the group keeps up", show::count(peak))
            }
        };
    };
    let mut text = match mains.len() {
        1 => story.subject().to_owned(),
        _ => format!("The {} of {name}", story.noun()),
    };
    text += &format!(" {}", course_of(run, &story, group));
    let episodes = run.episodes(group).all.len();
    if episodes > 1 {
        let which = if run.episodes(group).is_stuck { "last" } else { "worst" };
        text += &format!(", in the {which} of {}", show::counted(episodes as f64, "episode"));
    }
    if story.drained_at.is_some() && run.has_relapsed(group) {
        text += "; the group is behind again at the end";
    }
    let is_behind = |other: &&GroupId| run.episodes(**other).ongoing().is_some();
    if let Some(&other) = mains[1..].iter().find(is_behind) {
        text += &format!("; {} is behind at the end", run.settings().group[other].name);
    }
    text
}

fn course_of(run: &FinishedRun, story: &Story, group: GroupId) -> String {
    let verb = if story.peak_at == 0.0 { "starts" } else { "peaks" };
    let peak = show::count(story.peak);
    let end = show::count(story.end);
    let is_its_loss = |entry: &Entry| {
        matches!(entry.kind, EntryKind::Loss | EntryKind::Pass) && story.episode.holds(entry.at)
    };
    let has_lost = run.count(Measure::WorkLost.of(group)) >= story.peak / 2.0
        && run.outcome.journal.iter().any(is_its_loss);
    match story.drained_at {
        _ if has_lost => format!("{verb} at {peak} and falls mostly by loss"),
        Some(at) if run.settings().starts_at.is_some() => {
            format!(
                "{verb} at {peak} and has drained by {}, after {}",
                run.settings().moment(at),
                show::time(at - story.episode.began_at.seconds().max(0.0))
            )
        }
        Some(at) => format!("{verb} at {peak} and has drained by {}", show::time(at)),
        None if Course::of(run, group).is_growing() => {
            format!("reaches {end} and is still growing")
        }
        None if story.end == story.peak => format!("is stuck at {peak}"),
        None => format!(
            "{verb} at {peak}, and {end} is left after {}",
            show::time(run.settings().duration.seconds())
        ),
    }
}
