//! A run in one sentence.

use super::{Report, Story, unfinished};
use crate::engine::{Entry, Happening};
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Owner};
use crate::units::show;

impl Report {
    pub(crate) fn headline(&self) -> String {
        let refused = self.total(Measure::Rejected) + self.total(Measure::Failed);
        let losses = [
            (self.total(Measure::WorkLost), "lost"),
            (self.total(Measure::WorkSkipped), "skipped"),
            (self.unread().map_or(0.0, |unread| unread.1), "never read"),
        ];
        let how = if self.total(Measure::Failed) > refused / 2.0 { "failed" } else { "refused" };
        let mut parts = vec![self.lag_story()];
        parts.extend(
            self.moment(Measure::OomAt.of(Owner::Broker))
                .map(|at| format!("the broker is killed at {}", show::time(at))),
        );
        parts.extend(
            losses
                .iter()
                .filter(|loss| loss.0 > 0.0)
                .map(|(count, how)| format!("{} {how}", show::counted(*count, "message"))),
        );
        parts.extend((refused > 0.0).then(|| format!("{} {how}", show::counted(refused, "send"))));
        let waiting = |index| self.gauge(Measure::Waiting.of(index)).end;
        let waiting: f64 = self.settings().producer.keys().filter_map(waiting).sum();
        parts.extend(
            (waiting > 0.0).then(|| format!("{} still held back", show::counted(waiting, "send"))),
        );
        if let Some(left) = unfinished::find(self).first() {
            let count = show::counted(left.count, "unfinished message");
            parts.push(format!("a latency check passes only by leaving out {count}"));
        }
        parts.join("; ")
    }

    /// What becomes of the largest backlog.
    fn lag_story(&self) -> String {
        let mains = self.main_groups();
        let Some(&group) = mains.first() else {
            return format!(
                "{} written, and no group reads them",
                show::counted(self.total(Measure::Written), "message")
            );
        };
        let name = &self.settings().group[group].name;
        let Some(story) = self.story(group) else {
            let subject =
                if mains.len() == 1 { "Lag".to_owned() } else { format!("The lag of {name}") };
            return match self.gauge(Measure::Lag.of(group)).peak {
                None => format!("{name} never starts"),
                Some((0.0, _)) => format!("{subject} is zero at every step"),
                Some((peak, _)) => {
                    format!("{subject} never passes {}: the group keeps up", show::count(peak))
                }
            };
        };
        let mut text = match mains.len() {
            1 => story.subject().to_owned(),
            _ => format!("The {} of {name}", story.noun()),
        };
        text += &format!(" {}", self.course_of(&story, group));
        let episodes = self.episodes(group).all.len();
        if episodes > 1 {
            let which = if self.episodes(group).is_stuck { "last" } else { "worst" };
            text += &format!(", in the {which} of {}", show::counted(episodes as f64, "episode"));
        }
        if story.drained_at.is_some() && self.has_relapsed(group) {
            text += "; the group is behind again at the end";
        }
        let is_behind = |other: &&GroupId| self.episodes(**other).ongoing().is_some();
        if let Some(&other) = mains[1..].iter().find(is_behind) {
            text += &format!("; {} is behind at the end", self.settings().group[other].name);
        }
        text
    }

    fn course_of(&self, story: &Story, group: GroupId) -> String {
        let verb = if story.peak_at == 0.0 { "starts" } else { "peaks" };
        let (peak, end) = (show::count(story.peak), show::count(story.end));
        let is_its_loss = |entry: &Entry| {
            matches!(entry.kind, Happening::Loss | Happening::Pass) && story.episode.holds(entry.at)
        };
        let has_lost = self.count(Measure::WorkLost.of(group)) >= story.peak / 2.0
            && self.outcome.journal.iter().any(is_its_loss);
        match story.drained_at {
            _ if has_lost => format!("{verb} at {peak} and falls mostly by loss"),
            Some(at) => format!("{verb} at {peak} and has drained by {}", show::time(at)),
            None if self.course(group).is_growing() => {
                format!("reaches {end} and is still growing")
            }
            None if story.end == story.peak => format!("is stuck at {peak}"),
            None => format!(
                "{verb} at {peak}, and {end} is left after {}",
                show::time(self.settings().duration.seconds())
            ),
        }
    }
}
