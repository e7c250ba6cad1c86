//! Tight loops for messages that only take a service time. Each gives exactly what the poll loop
//! and its jobs would, and declines when it cannot.

use super::Slot;
use super::cursor::OffsetRange;
use super::job::Job;
use super::member::Turn;
use super::tally::End;
use crate::engine::log::Times;
use crate::engine::random::{self, Stream};
use crate::engine::topic::Tagging;
use crate::scenario::settings::Commit;
use crate::scenario::values::Distribution;
use crate::units::Time;

impl Turn<'_> {
    /// The source of these messages, if they all have one and finishing them has no side effect.
    #[inline(always)]
    fn sole_source(&self, piece: &OffsetRange) -> Option<u16> {
        let (cursor, rules) = (&self.core.cursors[piece.slot], &self.core.rules);
        let topic = &self.shared.topics[cursor.topic];
        let is_quiet = rules.output.is_none()
            && rules.shared_work.is_none()
            && self.core.tally.end_to_end.is_none();
        let initial = topic.logs[cursor.partition].initial;
        match topic.tagging {
            _ if !is_quiet || !cursor.open.begins_with(&piece.offsets()) => None,
            _ if piece.to <= initial => Some(0),
            Tagging::Sole(source) if piece.from >= initial => Some(source),
            _ => None,
        }
    }

    /// The partition of a member that has just one, and the source of all that it has yet to poll,
    /// if nothing else can claim the member in this window.
    #[inline(always)]
    pub fn sole_partition(&self) -> Option<(Slot, u16)> {
        let member = &*self.member;
        let (_, slot) = member.fetcher.first_ready().filter(|_| member.partitions == 1)?;
        let cursor = &self.core.cursors[slot];
        let log = self.shared.log_of(cursor);
        let is_undisturbed = !(member.is_stopping || member.is_evicted)
            && member.retries.is_empty()
            && member.jobs.is_empty()
            && self.core.orphans.is_empty()
            && self.shared.is_broker_up
            && self.core.coordinator.is_settled()
            && cursor.delivered >= log.start;
        let rest =
            OffsetRange { slot, from: cursor.delivered, to: log.end(), ..OffsetRange::default() };
        Some((slot, self.sole_source(&rest).filter(|_| is_undisturbed)?))
    }

    #[inline(always)]
    pub fn before_timed_commit(&self, horizon: Time) -> Time {
        match self.core.rules.commit {
            Commit::Every(_) => horizon.min(self.member.commit_due - Time::TICK),
            _ => horizon,
        }
    }

    /// Serves the first piece of the batch back to back. Returns whether it did anything.
    #[inline]
    pub fn serve_plainly(&mut self, horizon: Time) -> bool {
        let Some(&piece) = self
            .member
            .batch
            .front()
            .filter(|piece| piece.attempt == 0 && self.core.rules.grain == 1)
        else {
            return false;
        };
        if self.core.rules.in_batches {
            return self.serve_for_batch(&piece, horizon);
        }
        let Some(source) = self.sole_source(&piece).filter(|_| self.member.held.is_empty()) else {
            return false;
        };
        let (cursor, rules) = (&mut self.core.cursors[piece.slot], &self.core.rules);
        let log = self.shared.log_of(cursor);
        let mut server = Server::new(&rules.service, self.member.stream.clone(), self.member.clock);
        let histogram = self.core.tally.latency_of(source);
        match log.times_from(piece.from) {
            Times::Exact(times) => histogram.record_all(
                times[..piece.len() as usize].iter().map_while(|&at| server.serve(at, horizon)),
            ),
            Times::Spaced(span) => {
                let offsets = piece.from..piece.to.min(span.end());
                histogram.record_all(
                    offsets.map_while(|offset| server.serve(span.time_of(offset), horizon)),
                );
            }
        }
        let Server { stream, began, clock, count, .. } = server;
        self.core.tally.spend(clock - self.member.clock);
        cursor.note_begun(piece.from + count);
        let is_unfinished = clock > horizon;
        (self.member.stream, self.member.clock) =
            (stream, if is_unfinished { began } else { clock });
        if let Some(done) = self.member.batch.take(count - u64::from(is_unfinished)) {
            self.core.tally.finishes.add(End::Processed, cursor.finish(done.offsets()), done.len());
            self.let_go(&done);
        }
        if let Some(last) = self.member.batch.take(u64::from(is_unfinished)) {
            self.member.jobs.push(Job::serving(last, began, clock));
        }
        true
    }

    fn serve_for_batch(&mut self, piece: &OffsetRange, horizon: Time) -> bool {
        let (cursor, rules) = (&mut self.core.cursors[piece.slot], &self.core.rules);
        let log = self.shared.log_of(cursor);
        let mut server = Server::new(&rules.service, self.member.stream.clone(), self.member.clock);
        let _ = piece
            .offsets()
            .try_for_each(|offset| server.serve(log.time_of(offset), horizon).map(drop));
        let Server { stream, began, clock, count, .. } = server;
        self.core.tally.spend(clock - self.member.clock);
        cursor.note_begun(piece.from + count);
        self.member.stream = stream;
        let served = self.member.batch.take(count);
        if let Some(mut served) = served {
            let before = served.split(count - 1);
            if count > 1 {
                self.member.held.push(before);
            }
            self.member.jobs.push(Job::serving(served, began, clock));
        }
        true
    }

    /// Finishes the front of a batch's piece at once, as far as it can.
    pub fn finish_together(&mut self, piece: &mut OffsetRange) {
        while let Some(source) =
            self.sole_source(piece).filter(|_| piece.len() > 0 && self.core.rules.grain == 1)
        {
            let (cursor, now) = (&mut self.core.cursors[piece.slot], self.member.clock);
            let histogram = self.core.tally.latency_of(source);
            let done = match self.shared.log_of(cursor).times_from(piece.from) {
                Times::Exact(times) => {
                    histogram.record_all(times[..piece.len() as usize].iter().map(|&at| now - at));
                    piece.split(u64::MAX)
                }
                Times::Spaced(span) => {
                    let done = piece.split(span.end() - piece.from);
                    histogram.record_all(done.offsets().map(|offset| now - span.time_of(offset)));
                    done
                }
            };
            self.core.tally.finishes.add(End::Processed, cursor.finish(done.offsets()), done.len());
        }
    }
}

/// A thread that serves waiting messages back to back.
struct Server<'a> {
    service: &'a Distribution,
    stream: Stream,
    /// When the latest message's service began, and when it ends.
    began: Time,
    clock: Time,
    count: u64,
}

impl<'a> Server<'a> {
    fn new(service: &'a Distribution, stream: Stream, now: Time) -> Server<'a> {
        Server { service, stream, began: now, clock: now, count: 0 }
    }

    /// Begins a message, and returns its latency if it ends by `horizon`.
    #[inline(always)]
    fn serve(&mut self, arrival: Time, horizon: Time) -> Option<Time> {
        self.began = self.clock;
        self.clock += random::draw(self.service, &mut self.stream);
        self.count += 1;
        (self.clock <= horizon).then(|| Time(self.clock.0 - arrival.0))
    }
}
