//! Under `grain`, the poll loop of a plain member with one partition, with its state in registers.
//! It gives exactly what `member.rs` and `job.rs` would.

use super::cursor::OffsetRange;
use super::fetcher::Request;
use super::job::Job;
use super::member::{Thread, Turn};
use super::tally::End;
use crate::scenario::settings::Commit;
use crate::units::Time;

impl Turn<'_> {
    /// For a member that is idle or about to poll. Polls up to `horizon`, or up to a timed commit.
    pub fn poll_bundles(&mut self, horizon: Time) {
        let Some((slot, source)) = self.sole_partition() else { return };
        let last_poll = self.before_timed_commit(horizon);
        let (member, rules, tally) = (&mut *self.member, &self.core.rules, &mut self.core.tally);
        let cursor = &mut self.core.cursors[slot];
        let (log, topic) = (self.shared.log_of(cursor), &self.shared.topics[cursor.topic].rules);
        let from = cursor.delivered;
        let mut batch =
            OffsetRange { slot, from, to: from, epoch: cursor.epoch, ..OffsetRange::default() };
        let mut buffer = member.fetcher.buffer.front().copied().unwrap_or(batch);
        if buffer.to != cursor.fetched {
            return;
        }
        let (mut now, mut thread, mut sent_at) =
            (member.clock, member.thread, member.fetcher.sent_at);
        let (mut finished, mut is_uncommitted) = (from, cursor.is_uncommitted);
        while thread != Thread::Busy && now <= last_poll {
            if is_uncommitted && !matches!(rules.commit, Commit::Every(_)) {
                (cursor.committed, member.last_commit, is_uncommitted) = (finished, now, false);
            }
            if buffer.len() == 0 {
                let first = if finished < log.end() { log.time_of(finished) } else { Time::NEVER };
                if first > now && thread == Thread::Polling {
                    (thread, sent_at, member.last_poll) = (Thread::Idle, Some(now), now);
                }
                if first > last_poll {
                    break;
                }
                now = now.max(first);
                let request = Request {
                    offsets: finished..log.end(),
                    at: Request::answered_at(sent_at, first, now),
                    budget: rules.fetch_max_bytes,
                    is_first: true,
                };
                buffer.to = request.answer(log, topic.message_size, rules);
            }
            batch = buffer.split(rules.max_poll_records);
            (thread, member.last_poll, is_uncommitted) = (Thread::Polling, now, true);
            sent_at = (buffer.len() == 0).then_some(now);
            while batch.len() > 0 {
                let bundle = batch.split(rules.grain);
                let (middle, last) = (log.time_of(bundle.middle()), log.time_of(bundle.to - 1));
                cursor.note_begun(bundle.to);
                let length =
                    rules.service_totals.draw(&rules.service, bundle.len(), &mut member.stream);
                tally.spend(length);
                let end = bundle.served_at(now, length, last);
                if end > horizon {
                    member.jobs.push(Job::serving(bundle, now, end));
                    thread = Thread::Busy;
                    break;
                }
                tally.latency_of(source).record(end - middle, bundle.len());
                (now, finished) = (end, bundle.to);
                if rules.commit == Commit::Record {
                    (cursor.committed, member.last_commit) = (finished, now);
                }
            }
        }

        tally.finishes.add(End::Processed, cursor.finish(from..finished), finished - from);
        (cursor.fetched, cursor.delivered) = (buffer.to, buffer.from);
        (cursor.is_listed, cursor.is_uncommitted) = (false, is_uncommitted);
        (member.clock, member.thread) = (now, thread);
        member.uncommitted.clear();
        member.uncommitted.extend(is_uncommitted.then_some(slot));
        member.batch.push(batch);
        member.fetcher.forget_sole_partition();
        member.fetcher.buffer.push(buffer);
        member.fetcher.sent_at = sent_at;
        self.list(slot);
    }
}
