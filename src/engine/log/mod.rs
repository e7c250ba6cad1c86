//! One partition's log: exact times near its end, shrunk chunks behind them.

mod chunk;
mod segments;
mod span;
mod tag;

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;

use chunk::Chunk;
use segments::{Messages, Segments};
use span::Span;
pub use tag::{Source, Tag};

use super::histogram::Histogram;
use crate::scenario::settings::Topic;
use crate::units::Time;

const CHUNK_MESSAGES: usize = 1_024;
/// Fewer chunks than this are not worth joining.
const FEW_CHUNKS: usize = 32;

/// The times of consecutive messages.
pub enum Times<'a> {
    Exact(&'a [Time]),
    Spaced(Span),
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// The exact times of the newest messages. The first has the offset `tail_base`.
    tail: Vec<Time>,
    /// Whether readers have yet to hear of an append.
    pub is_touched: bool,
    tail_base: u64,
    /// The tag of each message in `tail`. Empty in a topic without tags.
    tags: Vec<Tag>,
    chunks: VecDeque<Chunk>,
    /// The index of the chunk that the last look-up found. Readers move in order, so the next is usually near
    /// it.
    hint: Cell<usize>,
    /// Copies of the two spans that were last looked up, and of the newest span. Each saves a cache miss.
    found: Cell<Span>,
    found_before: Cell<Span>,
    newest: Span,
    /// The log start offset: what lies before it has been deleted.
    pub start: u64,
    /// How many messages were there before the run.
    pub initial: u64,
    /// The high watermark, while a failed broker keeps it from advancing.
    stalled_at: Option<u64>,
    segments: Segments,
    /// The log is next tidied once `tail` is longer than `long_tail`, or `chunks` is longer than
    /// `many_chunks`.
    long_tail: usize,
    many_chunks: usize,
}

impl Log {
    pub fn with_backlog(count: u64, age: Time) -> Log {
        let mut log = Log { initial: count, ..Log::default() };
        if count > 0 {
            log.push_chunk(count, Time::ZERO - age, Time::ZERO, &mut []);
        }
        log
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.tail_base + self.tail.len() as u64
    }

    /// Consumers can read only the messages before this offset.
    #[inline]
    pub fn high_watermark(&self) -> u64 {
        self.stalled_at.unwrap_or(self.end())
    }

    /// Stops the high watermark where it is, or lets it follow the log's end again.
    pub fn set_stalled(&mut self, is_stalled: bool) {
        self.stalled_at = is_stalled.then(|| self.high_watermark());
    }

    #[inline(always)]
    pub fn push(&mut self, time: Time, tag: Option<Tag>) {
        self.tail.push(time);
        if let Some(tag) = tag {
            self.tags.push(tag);
        }
    }

    /// Appends a message for each of the `times`. Only for a topic without tags.
    #[inline(always)]
    pub fn extend(&mut self, times: &[Time]) {
        self.tail.extend_from_slice(times);
    }

    /// Appends messages spread evenly over a stretch of time.
    #[inline(always)]
    pub fn push_chunk(&mut self, count: u64, first: Time, last: Time, tags: &mut [(Tag, u64)]) {
        if !self.tail.is_empty() {
            self.shrink_tail(first);
        }
        self.newest = Span::new(self.tail_base, count, first, last);
        self.chunks.push_back(Chunk::new(self.newest, tags));
        self.tail_base += count;
    }

    /// Shrinks the whole tail. Chunks come before the tail, so the tail must be empty before a chunk is
    /// appended.
    #[cold]
    fn shrink_tail(&mut self, now: Time) {
        for from in (0..self.tail.len()).step_by(CHUNK_MESSAGES) {
            self.shrink(from..self.tail.len().min(from + CHUNK_MESSAGES), now);
        }
        self.tail_base = self.end();
        self.tail.clear();
        self.tags.clear();
    }

    /// Adds chunks for this part of the tail.
    fn shrink(&mut self, part: Range<usize>, now: Time) {
        let base = self.tail_base + part.start as u64;
        let tags = self.tags.get(part.clone()).unwrap_or(&[]);
        Chunk::shrink(base, &self.tail[part], tags, now, &mut self.chunks);
    }

    /// The span that holds `offset`, or the oldest one that is still known.
    #[inline(always)]
    fn span_of(&self, offset: u64) -> Span {
        if !self.found.get().holds(offset) {
            self.turn_to(offset);
        }
        self.found.get()
    }

    fn turn_to(&self, offset: u64) {
        let before = self.found_before.replace(self.found.get());
        self.found.set(if before.holds(offset) {
            before
        } else if self.newest.holds(offset) {
            self.newest
        } else {
            self.find(offset).span
        });
    }

    /// Resets the cached spans. Must be called after any change to the chunks other than an append.
    fn forget_spans(&mut self) {
        (self.found, self.found_before) = Default::default();
        self.newest = self.chunks.back().map_or_else(Span::default, |chunk| chunk.span);
    }

    fn find(&self, offset: u64) -> &Chunk {
        self.hint.set(self.search_from(self.hint.get() + 1, |chunk| chunk.span.end() <= offset));
        &self.chunks[self.hint.get()]
    }

    /// The index of the first chunk for which `before` is false. The search starts at `guess`.
    #[inline(always)]
    fn search_from(&self, guess: usize, before: impl Fn(&Chunk) -> bool) -> usize {
        let mut index = guess.min(self.chunks.len().saturating_sub(1));
        for _ in 0..4 {
            if self.chunks.get(index).is_some_and(&before) {
                index += 1;
            } else if index > 0 && !before(&self.chunks[index - 1]) {
                index -= 1;
            } else {
                return index;
            }
        }
        self.chunks.partition_point(before)
    }

    /// The times from `offset` to the end of its chunk, or of the tail. `offset` must be below the log's end.
    #[inline(always)]
    pub fn times_from(&self, offset: u64) -> Times<'_> {
        if offset >= self.tail_base || self.chunks.is_empty() {
            Times::Exact(&self.tail[offset.saturating_sub(self.tail_base) as usize..])
        } else {
            Times::Spaced(self.span_of(offset))
        }
    }

    #[inline(always)]
    pub fn time_of(&self, offset: u64) -> Time {
        match self.times_from(offset) {
            Times::Exact(times) => times[0],
            Times::Spaced(span) => span.time_of(offset),
        }
    }

    /// Records the latencies of the messages from `offset` on, which were finished at these times.
    #[inline(always)]
    pub fn record_latencies(&self, mut offset: u64, mut times: &[Time], histogram: &mut Histogram) {
        while !times.is_empty() {
            let span = match self.times_from(offset) {
                Times::Exact(arrivals) => {
                    let pairs = times.iter().zip(arrivals);
                    histogram.record_all(pairs.map(|(time, arrival)| Time(time.0 - arrival.0)));
                    return;
                }
                Times::Spaced(span) => span,
            };
            let (own, later) = times.split_at(times.len().min((span.end() - offset) as usize));
            let pairs = own.iter().zip(offset..);
            // Shrinking can move a message to after its finish.
            let latencies = pairs.map(|(time, offset)| (time.0 - span.time_of(offset).0).max(0));
            histogram.record_all(latencies.map(Time));
            offset = span.end();
            times = later;
        }
    }

    /// The tags from `offset` to the log's end. None unless `offset` is in the tail and the topic keeps tags.
    #[inline(always)]
    pub fn tags_from(&self, offset: u64) -> Option<&[Tag]> {
        self.tags
            .get(offset.checked_sub(self.tail_base)? as usize..)
            .filter(|tags| !tags.is_empty())
    }

    #[inline(always)]
    pub fn tag_of(&self, offset: u64) -> Option<Tag> {
        match self.times_from(offset) {
            Times::Exact(times) => self.tags.get(self.tail.len() - times.len()).copied(),
            Times::Spaced(_) => self.find(offset).tag_of(offset),
        }
    }

    /// The log end offset at `time`, but no lower than `from`. The search begins at `from`.
    #[inline]
    pub fn end_at(&self, time: Time, from: u64) -> u64 {
        if self.tail.first().is_none_or(|&first| first > time) {
            if self.newest.count == 0 || self.newest.last <= time {
                return self.tail_base.max(from);
            }
            if self.newest.first <= time {
                return self.newest.end_at(time).max(from);
            }
            let later = self.search_from(usize::MAX, |chunk| chunk.span.last <= time);
            return self.chunks[later].span.end_at(time).max(from);
        }
        let skipped = (from.saturating_sub(self.tail_base) as usize).min(self.tail.len());
        let ahead = &self.tail[skipped..];
        let near = ahead.iter().take(8).take_while(|&&arrival| arrival <= time).count();
        let count = if near < 8 { near } else { ahead.partition_point(|&arrival| arrival <= time) };
        (self.tail_base + (skipped + count) as u64).max(from)
    }

    pub fn delete_expired(&mut self, rules: &Topic, now: Time) {
        let mut segments = std::mem::take(&mut self.segments);
        self.start = segments.delete(self, rules, now);
        self.segments = segments;
    }

    /// How many messages lie from `offset` to the end of its segment. None in the active segment.
    #[inline]
    pub fn left_in_segment(&mut self, offset: u64, rules: &Topic) -> Option<u64> {
        if self.is_in_the_active_segment(offset, rules) {
            return None;
        }
        self.roll(rules);
        self.segments.end_of(offset).map(|end| end - offset)
    }

    /// Whether all the messages from `offset` on are known to lie in the active segment.
    #[inline]
    pub fn is_in_the_active_segment(&self, offset: u64, rules: &Topic) -> bool {
        let newest = self.tail.last().copied().unwrap_or(self.newest.last);
        self.segments.active_holds(offset..self.end(), newest, rules)
    }

    pub fn roll(&mut self, rules: &Topic) {
        let mut segments = std::mem::take(&mut self.segments);
        segments.roll(self, rules);
        self.segments = segments;
    }

    #[inline]
    pub fn is_untidy(&self) -> bool {
        self.tail.len() > self.long_tail || self.chunks.len() > self.many_chunks
    }

    /// Bounds the log's memory. Messages below `needed` are forgotten, since nobody will read them again.
    /// Messages below `unread` are shrunk, since only a rewind can reach them. Of the rest, the newest
    /// `exact` keep their exact times.
    pub fn tidy(&mut self, needed: u64, unread: u64, exact: usize, rules: &Topic, now: Time) {
        self.roll(rules);
        let has_many_chunks = self.chunks.len() > self.many_chunks;
        // The newest message stays, because retention asks for its time.
        let needed = needed.min(self.end().saturating_sub(1));
        let index =
            |offset: u64| (offset.saturating_sub(self.tail_base) as usize).min(self.tail.len());
        let forgotten = index(needed);
        let old = index(unread).max(self.tail.len().saturating_sub(exact)).max(forgotten);
        let shrunk = old - (old - forgotten) % CHUNK_MESSAGES;
        let gone = self.search_from(0, |chunk| chunk.span.end() <= needed);
        self.chunks.drain(..gone);
        self.hint.set(self.hint.get().saturating_sub(gone));
        for from in (forgotten..shrunk).step_by(CHUNK_MESSAGES) {
            self.shrink(from..from + CHUNK_MESSAGES, now);
        }
        self.tail.drain(..shrunk);
        self.tags.drain(..shrunk.min(self.tags.len()));
        self.tail_base += shrunk as u64;
        self.forget_spans();
        if has_many_chunks {
            if self.chunks.len() > FEW_CHUNKS {
                self.join_chunks(now);
            }
            self.many_chunks = self.chunks.len() * 2 + 6;
            // A ring buffer that is much larger than its contents cycles through memory that is not in the
            // cache.
            if self.chunks.capacity() > 3 * self.many_chunks {
                self.chunks.shrink_to(self.many_chunks + 1);
            }
        }
        self.long_tail = self.tail.len() * 3 / 2 + 64;
    }

    fn join_chunks(&mut self, now: Time) {
        let chunks = self.chunks.make_contiguous();
        let mut last = 0;
        for next in 1..chunks.len() {
            let is_open = chunks[last].span.base >= self.initial;
            match is_open.then(|| chunks[last].joined(&chunks[next], now)).flatten() {
                Some(both) => chunks[last] = both,
                None => {
                    last += 1;
                    chunks.swap(last, next);
                }
            }
        }
        self.chunks.truncate(last + 1);
        self.forget_spans();
    }
}

impl Messages for Log {
    fn start(&self) -> u64 {
        self.start
    }

    fn end(&self) -> u64 {
        Log::end(self)
    }

    fn first_known(&self) -> u64 {
        self.chunks.front().map_or(self.tail_base, |chunk| chunk.span.base)
    }

    fn time_of(&self, offset: u64) -> Time {
        Log::time_of(self, offset)
    }

    fn end_at(&self, time: Time, from: u64) -> u64 {
        Log::end_at(self, time, from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_moves_no_time_by_much_of_its_age_though_the_rate_bends() {
        let mut log = Log::default();
        let mut ends = Vec::new();
        for second in 0..20_000 {
            let count = 1_000 + second as u64 / 4;
            let now = Time::secs(second + 1);
            log.push_chunk(count, Time::secs(second), now - Time::TICK, &mut []);
            ends.push((log.end() - 1, now));
            if second % 100 == 0 {
                log.join_chunks(now);
            }
        }
        assert!(log.chunks.len() < 1_000);
        for (offset, time) in ends {
            let error = log.time_of(offset) - time;
            let age = Time::secs(20_000) - time;
            assert!(error.seconds().abs() <= 0.002 * age.seconds() + 1e-6, "{offset}");
        }
    }
}
