//! A run in one sentence.

use super::Report;
use crate::scenario::measure::Measure;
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
            self.moment(Measure::OomAt.of(0))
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
        let waiting: f64 = (0..self.settings().producer.len()).filter_map(waiting).sum();
        parts.extend(
            (waiting > 0.0).then(|| format!("{} still held back", show::counted(waiting, "send"))),
        );
        parts.join("; ")
    }

    /// What becomes of the largest backlog.
    pub(crate) fn lag_story(&self) -> String {
        let mains = self.main_groups();
        let Some(&group) = mains.first() else {
            return format!(
                "{} written, and no group reads them",
                show::counted(self.total(Measure::Written), "message")
            );
        };
        // A helper does not lower the main group's lag, so there the work's backlog tells the story.
        let (measure, noun) = if self.is_helped(group) {
            (Measure::WorkBacklog, "backlog")
        } else {
            (Measure::Lag, "lag")
        };
        let subject = match mains.len() {
            1 => noun[..1].to_uppercase() + &noun[1..],
            _ => format!("The {noun} of {}", self.settings().group[group].name),
        };
        let gauge = self.gauge(measure.of(group));
        let (Some((peak, peak_at)), Some(end)) = (gauge.peak, gauge.end) else {
            return format!("{} never starts", self.settings().group[group].name);
        };
        let (high, verb) = (show::count(peak), if peak_at == 0.0 { "starts" } else { "peaks" });
        let has_lost = self.count(Measure::WorkLost.of(group)) >= peak / 2.0;
        let drained_at = self.moment(Measure::WorkDrainedAt.of(group));
        match drained_at.filter(|&at| at > 0.0 || !self.has_relapsed(group)) {
            _ if peak == 0.0 => format!("{subject} stays at zero"),
            _ if self.keeps_up(group) => {
                format!("{subject} never passes {high}: the group keeps up")
            }
            _ if has_lost => format!("{subject} {verb} at {high} and falls only by loss"),
            Some(at) if self.drained_for_good_at(group).is_none() => format!(
                "{subject} {verb} at {high} and drains by {}, but is back at {} by the end",
                show::time(at),
                show::count(end)
            ),
            Some(at) if peak_at > 0.05 * at => format!(
                "{subject} peaks at {high} at {}, and has drained by {}",
                show::time(peak_at),
                show::time(at)
            ),
            Some(at) => format!(
                "{subject} {verb} at {high} and drains in {}",
                show::time((at - peak_at).max(self.settings().step.seconds()))
            ),
            None if self.course(group).is_growing() => {
                format!("{subject} reaches {} and is still growing", show::count(end))
            }
            None if end == peak => format!("{subject} is stuck at {high}"),
            None => format!(
                "{subject} {verb} at {high}, and {} is left after {}",
                show::count(end),
                show::time(self.settings().duration.seconds())
            ),
        }
    }
}
