//! A run in one sentence.

use super::course::Course;
use super::figures::Figures;
use super::finished::FinishedRun;
use super::story::Story;
use crate::engine::{Dropped, Episode};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Owner};
use crate::units::show;

pub fn headline(run: &FinishedRun) -> String {
    if let Some(question) = run.scenario.open_question() {
        return question.verdict(run.settings());
    }
    let Figures { lost, refused, .. } = run.figures();
    let undone = [
        (lost.passed_over, "message", "lost"),
        (lost.skipped, "message", "skipped"),
        (lost.unread, "message", "never read"),
        (refused.rejected, "send", "refused"),
        (refused.failed, "send", "failed"),
        (refused.held, "send", "still held back"),
    ];
    let mut parts = vec![lag_story(run)];
    parts.extend(
        run.moment(Measure::OomAt.of(Owner::Broker))
            .map(|at| format!("the broker runs out of memory at {}", run.settings().moment(at))),
    );
    let undone = undone.iter().filter(|(count, ..)| *count > 0.0);
    parts.extend(
        undone.map(|(count, noun, fate)| format!("{} {fate}", show::counted(*count, noun))),
    );
    let objectives = run.settings().slo.iter().zip(&run.outcome.objectives);
    let missed = objectives.filter(|(_, outcome)| outcome.standing.breached_windows() > 0);
    parts
        .extend(missed.take(2).map(|(rules, _)| format!("the objective {} is missed", rules.name)));
    parts.join("; ")
}

/// Says what becomes of the largest backlog.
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
    let episodes = run.episodes(group);
    if episodes.all.len() > 1 {
        let which = if episodes.ongoing().is_some() { "last" } else { "worst" };
        text +=
            &format!(", in the {which} of {}", show::counted(episodes.all.len() as f64, "episode"));
    }
    let is_higher =
        |largest: &&Episode| largest.drained_at.is_some() && largest.peak as f64 > story.peak;
    if let Some(largest) =
        episodes.largest().filter(is_higher).filter(|_| episodes.ongoing().is_some())
    {
        text +=
            &format!("; an earlier backlog of {} is worked off", show::count(largest.peak as f64));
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
    let Dropped { lost, skipped } = story.episode.dropped;
    let has_lost = lost + skipped > 0 && (lost + skipped) as f64 >= story.peak / 2.0;
    let is_overloaded = run.episodes(group).overload.is_some();
    match story.drained_at {
        None if has_lost && story.end >= story.peak / 2.0 => {
            format!("{verb} at {peak}, and is still {end} at the end although messages are dropped")
        }
        _ if has_lost => format!("{verb} at {peak} and falls mostly because messages are dropped"),
        Some(at) if run.settings().starts_at.is_some() => {
            format!(
                "{verb} at {peak} and has drained by {}, after {}",
                run.settings().moment(at),
                show::time(at - story.episode.began_at.seconds().max(0.0))
            )
        }
        Some(at) => format!("{verb} at {peak} and has drained by {}", show::time(at)),
        None if Course::of(run, group).is_growing() => {
            let duration = show::time(run.settings().duration.seconds());
            format!("reaches {end} and is still growing after {duration}")
        }
        None if is_overloaded => {
            format!("is {end} at the end, and the group gets more traffic than it can process")
        }
        None if story.end == story.peak => format!("is stuck at {peak}"),
        None => format!(
            "{verb} at {peak}, and is still {end} after {}",
            show::time(run.settings().duration.seconds())
        ),
    }
}
