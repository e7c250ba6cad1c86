//! Tight loops for messages that only take a service time. Each gives exactly what the poll loop
//! and its jobs would, and declines when it cannot.

use super::cursor::Piece;
use super::job::Job;
use super::member::Turn;
use super::tally::End;
use crate::engine::log::Times;
use crate::engine::random::{self, Stream};
use crate::engine::topic::Tagging;
use crate::scenario::settings::Commit;
use crate::scenario::values::Distribution;
use crate::units::Time;

/// How many messages `skip_ahead` works out between copies of the random stream, and at most.
const BLOCK: usize = 16;
const MOST: usize = 4_096;
/// Longer than the longest run, yet short enough that a block of such times cannot overflow.
const PAST_ANY_RUN: Time = Time(i64::MAX / (BLOCK as i64 + 4));

impl Turn<'_> {
    /// The source of these messages, if they all have one and finishing them has no side effect.
    #[inline]
    fn sole_source(&self, piece: &Piece) -> Option<u16> {
        let (cursor, rules) = (&self.core.cursors[piece.slot], &self.core.rules);
        let topic = &self.shared.topics[cursor.topic];
        let is_quiet = rules.output.is_none()
            && rules.shared_work.is_none()
            && self.core.tally.end_to_end.is_none();
        let initial = topic.logs[cursor.partition].initial;
        match topic.tagging {
            _ if !is_quiet || rules.grain > 1 || !cursor.open.begins_with(&piece.offsets()) => None,
            _ if piece.to <= initial => Some(0),
            Tagging::Sole(source) if piece.from >= initial => Some(source),
            _ => None,
        }
    }

    /// Serves the first piece of the batch back to back. Returns whether it did anything.
    #[inline]
    pub fn serve_plainly(&mut self, horizon: Time) -> bool {
        let Some(&piece) = self.member.batch.front().filter(|piece| piece.attempt == 0) else {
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
            Times::Spaced(chunk) => {
                let (gap, indices) =
                    (chunk.gap(), piece.from - chunk.base..piece.to.min(chunk.end()) - chunk.base);
                histogram.record_all(
                    indices.map_while(|index| server.serve(chunk.time_at(index, gap), horizon)),
                );
            }
        }
        let Server { stream, began, clock, count, longest_wait, .. } = server;
        self.core.tally.has_waited_long |= longest_wait > rules.step;
        cursor.note_begun(piece.from + count, log, rules.is_always_watched, began);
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

    fn serve_for_batch(&mut self, piece: &Piece, horizon: Time) -> bool {
        let (cursor, rules) = (&mut self.core.cursors[piece.slot], &self.core.rules);
        let log = self.shared.log_of(cursor);
        let mut server = Server::new(&rules.service, self.member.stream.clone(), self.member.clock);
        let _ = piece
            .offsets()
            .try_for_each(|offset| server.serve(log.time_of(offset), horizon).map(drop));
        let Server { stream, began, clock, count, longest_wait, .. } = server;
        self.core.tally.has_waited_long |= longest_wait > rules.step;
        self.core.tally.service_time += clock - self.member.clock;
        cursor.note_begun(piece.from + count, log, rules.is_always_watched, began);
        self.member.stream = stream;
        let served = self.member.batch.take(count);
        self.member.jobs.extend(served.map(|mut served| {
            let before = served.split(count - 1);
            if count > 1 {
                self.member.held.push(before);
            }
            Job::serving(served, began, clock)
        }));
        true
    }

    /// Finishes the front of a batch's piece at once, as far as it can.
    pub fn finish_together(&mut self, piece: &mut Piece) {
        while let Some(source) = self.sole_source(piece).filter(|_| piece.len() > 0) {
            let (cursor, now) = (&mut self.core.cursors[piece.slot], self.member.clock);
            let histogram = self.core.tally.latency_of(source);
            let done = match self.shared.log_of(cursor).times_from(piece.from) {
                Times::Exact(times) => {
                    histogram.record_all(times[..piece.len() as usize].iter().map(|&at| now - at));
                    piece.split(u64::MAX)
                }
                Times::Spaced(chunk) => {
                    let (gap, done) = (chunk.gap(), piece.split(chunk.end() - piece.from));
                    histogram.record_all(
                        done.offsets().map(|offset| now - chunk.time_at(offset - chunk.base, gap)),
                    );
                    done
                }
            };
            self.core.tally.finishes.add(End::Processed, cursor.finish(done.offsets()), done.len());
        }
    }

    /// For an idle member with one partition, goes straight to the last time that it falls idle.
    ///
    /// How polls divide its messages changes no finish time, and whenever it is idle all that it
    /// has done is committed. So up to that moment, Lindley's recursion gives the whole answer.
    pub fn skip_ahead(&mut self, horizon: Time) {
        let (member, rules) = (&*self.member, &self.core.rules);
        let Some((first, slot)) = member.fetcher.first_ready().filter(|_| member.partitions == 1)
        else {
            return;
        };
        let cursor = &self.core.cursors[slot];
        let log = self.shared.log_of(cursor);
        let (from, is_timed) = (cursor.fetched, matches!(rules.commit, Commit::Every(_)));
        let horizon = if is_timed { horizon.min(member.commit_due - Time::TICK) } else { horizon };
        let is_simple = log.end() >= from + 4
            && (member.clock + Time::TICK..horizon).contains(&first)
            && rules.has_free_polls()
            && !(rules.in_batches || rules.paused || rules.is_always_watched || member.is_stopping)
            && member.fetcher.buffer.is_empty()
            && member.retries.is_empty()
            && self.shared.is_broker_up
            && self.core.membership.is_settled()
            && cursor.cleared_at.is_some()
            && from >= log.start;
        let Some(Times::Exact(times)) = is_simple.then(|| log.times_from(from)) else { return };
        let piece =
            Piece { slot, from, to: log.end(), epoch: cursor.epoch, attempt: 0, reaches_end: true };
        let Some(source) = self.sole_source(&piece) else { return };

        let times = &times[..times.len().min(MOST)];
        let latencies = &mut self.core.scratch;
        latencies.resize(latencies.len().max(times.len()), Time::ZERO);
        let stream = &mut self.member.stream;
        let count = match rules.service {
            Distribution::Exponential { mean } if mean < random::SHORT_MEAN => {
                lindley(times, latencies, horizon, stream, |stream| {
                    Time(random::whole(mean * random::exponential(stream)))
                })
            }
            _ => lindley(times, latencies, horizon, stream, |stream| {
                random::draw(&rules.service, stream).min(PAST_ANY_RUN)
            }),
        };
        if count == 0 {
            return;
        }
        self.core.tally.latency_of(source).record_all(latencies[..count].iter().copied());
        self.core.tally.finishes.add(End::Processed, count as u64, count as u64);
        let (cursor, to) = (&mut self.core.cursors[slot], from + count as u64);
        cursor.finish(from..to);
        (cursor.fetched, cursor.delivered, cursor.begun, cursor.is_listed) = (to, to, to, false);
        if is_timed {
            self.mark_uncommitted(slot);
        } else {
            cursor.committed = to;
        }
        self.member.fetcher.unlist_first();
        self.list(slot);
    }
}

/// Works out each message's latency, and returns how many come before the last one that finds the
/// server idle by `horizon`. `stream` is left as it was after just those.
#[inline(always)]
fn lindley(
    arrivals: &[Time],
    latencies: &mut [Time],
    horizon: Time,
    stream: &mut Stream,
    draw: impl Fn(&mut Stream) -> Time,
) -> usize {
    let arrivals = &arrivals[..arrivals.partition_point(|&at| at <= horizon)];
    let (mut ahead, mut clock, mut settled, mut saved_at) = (stream.clone(), Time(i64::MIN), 0, 0);
    for (block, (arrivals, latencies)) in
        arrivals.chunks(BLOCK).zip(latencies.chunks_mut(BLOCK)).enumerate()
    {
        let (start, before) = (block * BLOCK, ahead.clone());
        for (index, (&arrival, latency)) in arrivals.iter().zip(latencies).enumerate() {
            settled = std::hint::select_unpredictable(arrival > clock, start + index, settled);
            clock = Time(clock.max(arrival).0 + draw(&mut ahead).0);
            *latency = Time(clock.0.wrapping_sub(arrival.0));
        }
        if settled >= start {
            (*stream, saved_at) = (before, start);
        }
        if clock > horizon {
            break;
        }
    }
    for _ in saved_at..settled {
        draw(stream);
    }
    settled
}

/// A thread that serves waiting messages back to back.
struct Server<'a> {
    service: &'a Distribution,
    stream: Stream,
    /// When the latest message's service began, and when it ends.
    began: Time,
    clock: Time,
    count: u64,
    longest_wait: Time,
}

impl<'a> Server<'a> {
    fn new(service: &'a Distribution, stream: Stream, now: Time) -> Server<'a> {
        Server { service, stream, began: now, clock: now, count: 0, longest_wait: Time::ZERO }
    }

    /// Begins a message, and returns its latency if it ends by `horizon`.
    #[inline(always)]
    fn serve(&mut self, arrival: Time, horizon: Time) -> Option<Time> {
        self.began = self.clock;
        self.longest_wait = self.longest_wait.max(Time(self.began.0 - arrival.0));
        self.clock += random::draw(self.service, &mut self.stream);
        self.count += 1;
        (self.clock <= horizon).then(|| Time(self.clock.0 - arrival.0))
    }
}
