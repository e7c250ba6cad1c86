//! What goes wrong in a group: kills, evictions, failures and loss.

use super::finding::{Finding, Kind};
use super::group::Case;
use crate::engine::{Entry, Happening};
use crate::scenario::ids::DownstreamId;
use crate::scenario::measure::Measure;
use crate::scenario::settings::{CommitOn, Retry};
use crate::units::show;

impl Case<'_> {
    pub(super) fn pod_memory(&self) -> Option<Finding> {
        let limit = self.rules.queue.as_ref()?.memory_limit?;
        let is_kill =
            |entry: &&Entry| entry.subject == self.name && entry.kind == Happening::PodKill;
        let kills = Some(self.report.outcome.journal.iter().filter(is_kill).count())
            .filter(|&kills| kills > 0)?;
        let evidence = format!(
            "Its queue outgrows {} and the pod is killed, {}.",
            show::size(limit),
            show::counted(kills as f64, "time")
        );
        Some(self.finding(
            Kind::PodMemory,
            "runs out of memory",
            evidence,
            &["queue", "pause_above"],
            "set it, so that fetching waits for the workers",
        ))
    }

    pub(super) fn storm(&self) -> Option<Finding> {
        let evictions =
            Some(self.count(Measure::Evictions)).filter(|&evictions| evictions > 0.0)?;
        let deadline = self.rules.max_poll_interval.seconds();
        let evidence = format!(
            "Polls outlast the deadline of {}: {}, {}, and {} done again.",
            show::time(deadline),
            show::counted(evictions, "eviction"),
            show::counted(self.count(Measure::Rebalances), "rebalance"),
            show::counted(self.count(Measure::Duplicates), "message"),
        );
        let fitting = (deadline / 2.0 / self.rules.service.mean_seconds())
            .min(self.rules.max_poll_records as f64 / 2.0)
            .max(1.0);
        let (key, advice): (&[&str], _) = match self.rules.queue {
            Some(_) => (
                &["queue", "pause_above"],
                "set it, so that the poll thread never blocks".to_owned(),
            ),
            None => (&["max_poll_records"], format!("lower it to about {}", fitting.floor())),
        };
        let (kind, title) = if evictions >= 3.0 {
            (Kind::RebalanceStorm, "is in a rebalance storm")
        } else {
            (Kind::Eviction, "misses its poll deadline")
        };
        Some(self.finding(kind, title, evidence, key, advice))
    }

    /// Most attempts fail, whatever the message.
    pub(super) fn failing(&self) -> Option<Finding> {
        let (retries, processed) = (self.count(Measure::Retries), self.count(Measure::Processed));
        let failed = |index: DownstreamId| self.report.count(Measure::FailedCalls.of(index));
        let is_down =
            |index: DownstreamId| self.report.moment(Measure::CollapsedAt.of(index)).is_some();
        let settings = self.report.settings();
        let call = self.rules.calls().find(|call| {
            settings
                .downstream_named(&call.name)
                .is_some_and(|index| failed(index) > retries / 2.0 && !is_down(index))
        });
        let evidence = format!(
            "{} failed and were made again, against {} processed.",
            show::counted(retries, "attempt"),
            show::count(processed)
        );
        let (key, advice) = match call {
            _ if retries <= processed.max(10.0) => return None,
            Some(call) if call.timeout.is_some() => {
                (vec!["call", &call.name, "timeout"], "raise it above what the call takes")
            }
            Some(call) => (vec!["call", &call.name, "breaker"], "set it, with `defer_to`"),
            None if self.rules.errors.transient > 0.3 => {
                (vec!["errors", "retries"], "make it a few, with a `dead_letter` topic")
            }
            None => return None,
        };
        Some(self.finding(Kind::Failing, "fails most of its attempts", evidence, &key, advice))
    }

    /// It keeps up only because most of its optional calls fail.
    pub(super) fn going_without(&self) -> Option<Finding> {
        let settings = self.report.settings();
        let processed = self.count(Measure::Processed);
        let (call, failed) = self.rules.calls().filter(|call| call.optional).find_map(|call| {
            let index = settings.downstream_named(&call.name)?;
            let failed = self.report.count(Measure::FailedCalls.of(index));
            (failed > processed.max(10.0) / 2.0).then_some((call, failed))
        })?;
        let evidence = format!(
            "{} to {} failed, for {} processed.",
            show::counted(failed, "optional call"),
            call.name,
            show::counted(processed, "message")
        );
        let (key, advice) = match call.timeout {
            Some(_) => ("timeout", "raise it above what the call takes"),
            None => ("defer_to", "name a topic, to make up for them later"),
        };
        Some(self.finding(
            Kind::Failing,
            "goes without most of its calls",
            evidence,
            &["call", &call.name, key],
            advice,
        ))
    }

    pub(super) fn poison(&self) -> Option<Finding> {
        let (errors, failures) =
            (&self.rules.errors, self.report.outcome.groups[self.index].most_failures);
        let is_in_place = errors.retry == Retry::InPlace;
        let is_endless =
            if is_in_place { self.is_behind_at_the_end() } else { errors.retries == u64::MAX };
        let is_stuck =
            errors.poison > 0.0 && is_endless && failures > 10 && failures <= errors.retries;
        let age = self.report.gauge(Measure::Age.of(self.index)).end.filter(|_| is_stuck)?;
        let evidence = format!(
            "One message has failed {} {}; the oldest has waited {}.",
            show::counted(failures as f64, "time"),
            if is_in_place { "in place" } else { "and is requeued without end" },
            show::time(age)
        );
        Some(self.finding(
            Kind::PoisonMessage,
            "is stuck on a poison message",
            evidence,
            &["errors", "retries"],
            "make it a few, with a `dead_letter` topic",
        ))
    }

    pub(super) fn loss(&self) -> Option<Finding> {
        let (lost, skipped) = (self.count(Measure::WorkLost), self.count(Measure::WorkSkipped));
        if skipped > lost {
            let evidence = format!(
                "{} ran out of retries, with no dead-letter topic to go to.",
                show::counted(skipped, "message")
            );
            return Some(self.finding(
                Kind::Loss,
                "skips messages",
                evidence,
                &["errors", "dead_letter"],
                "name a topic",
            ));
        }
        let is_loss = |entry: &&Entry| {
            entry.subject == self.name && matches!(entry.kind, Happening::Loss | Happening::Pass)
        };
        let first = self.report.outcome.journal.iter().find(is_loss).filter(|_| lost > 0.0)?;
        let evidence = format!(
            "{} never finished. First, at {}, {}.",
            show::counted(lost, "message"),
            show::time(first.at.seconds()),
            first.detail
        );
        let (key, advice): (&[&str], _) = match &self.rules.queue {
            Some(queue) if queue.commit_on == CommitOn::Poll => {
                (&["queue", "commit_on"], "make it `finish`")
            }
            _ => (
                &["auto_offset_reset"],
                "make it `earliest`, and before any reset start a group that `helps`",
            ),
        };
        Some(self.finding(Kind::Loss, "loses messages", evidence, key, advice))
    }
}
