//! One partition's log: exact times near its end, shrunk chunks behind them.

mod chunk;
mod segments;

use std::cell::Cell;
use std::collections::VecDeque;

use chunk::Chunk;
use segments::Segments;

use crate::scenario::settings::Topic;
use crate::units::Time;

const CHUNK_MESSAGES: usize = 1_024;

/// What a message carries besides its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag {
    /// 0 for the initial backlog, else one more than the producer's index.
    pub source: u16,
    /// The key's hash, or [`Tag::NO_KEY`].
    pub key: u32,
    /// The time that it spent in the earlier stages of a pipeline.
    pub transit: Time,
}

impl Tag {
    pub const NO_KEY: u32 = u32::MAX;

    pub fn from(source: u16) -> Tag {
        Tag { source, key: Tag::NO_KEY, transit: Time::ZERO }
    }
}

/// The times of consecutive messages.
pub enum Times<'a> {
    Exact(&'a [Time]),
    Spaced(&'a Chunk),
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// The exact times of the newest messages, the first at `tail_base`.
    tail: Vec<Time>,
    /// Whether readers have yet to hear of an append.
    pub is_touched: bool,
    tail_base: u64,
    /// Beside `tail`, in topics that need them.
    tags: Vec<Tag>,
    chunks: VecDeque<Chunk>,
    /// The chunk that the last look-up found. Readers move in order, so it is usually right.
    hint: Cell<usize>,
    /// The log start offset: what lies before it has been deleted.
    pub start: u64,
    /// How many messages were there before the run.
    pub initial: u64,
    segments: Segments,
    /// The lengths at which it is next worth tidying the tail and joining chunks.
    tidy_at: (usize, usize),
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

    #[inline(always)]
    pub fn push(&mut self, time: Time, tag: Option<Tag>) {
        self.tail.push(time);
        if let Some(tag) = tag {
            self.tags.push(tag);
        }
    }

    /// Appends messages spread evenly over a stretch of time. The tail must be empty.
    pub fn push_chunk(&mut self, count: u64, first: Time, last: Time, tags: &mut [(Tag, u64)]) {
        assert!(self.tail.is_empty(), "a log takes single messages or chunks");
        self.chunks.push_back(Chunk::new(self.tail_base, count, first, last, tags));
        self.tail_base += count;
    }

    fn first_known(&self) -> u64 {
        self.chunks.front().map_or(self.tail_base, |chunk| chunk.base)
    }

    /// The index of the chunk that holds `offset`, or of the oldest one that is still known.
    #[inline]
    fn chunk_index(&self, offset: u64) -> usize {
        let holds = |index: usize| {
            self.chunks.get(index).is_some_and(|chunk| (chunk.base..chunk.end()).contains(&offset))
        };
        let hint = self.hint.get();
        if !holds(hint) {
            self.hint.set(if holds(hint + 1) {
                hint + 1
            } else {
                self.chunks.partition_point(|chunk| chunk.end() <= offset)
            });
        }
        self.hint.get()
    }

    /// The times from `offset`, which is below the end, up to the next change of form.
    #[inline]
    pub fn times_from(&self, offset: u64) -> Times<'_> {
        if offset >= self.tail_base || self.chunks.is_empty() {
            Times::Exact(&self.tail[offset.saturating_sub(self.tail_base) as usize..])
        } else {
            Times::Spaced(&self.chunks[self.chunk_index(offset)])
        }
    }

    #[inline]
    pub fn time_of(&self, offset: u64) -> Time {
        match self.times_from(offset) {
            Times::Exact(times) => times[0],
            Times::Spaced(chunk) => chunk.time_of(offset),
        }
    }

    pub fn tag_of(&self, offset: u64) -> Option<Tag> {
        match self.times_from(offset) {
            Times::Exact(times) => self.tags.get(self.tail.len() - times.len()).copied(),
            Times::Spaced(chunk) => chunk.tag_of(offset),
        }
    }

    /// Where the log ended at `time`, but no lower than `from`, near which the search begins.
    #[inline]
    pub fn end_at(&self, time: Time, from: u64) -> u64 {
        if self.tail.first().is_none_or(|&first| first > time) {
            let later = match self.chunks.back() {
                Some(newest) if newest.last > time => {
                    self.chunks.partition_point(|chunk| chunk.last <= time)
                }
                _ => return self.tail_base.max(from),
            };
            return self.chunks[later].end_at(time).max(from);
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

    pub fn roll(&mut self, rules: &Topic) {
        let mut segments = std::mem::take(&mut self.segments);
        segments.roll(self, rules);
        self.segments = segments;
    }

    #[inline]
    pub fn is_untidy(&self) -> bool {
        self.tail.len() > self.tidy_at.0 || self.chunks.len() > self.tidy_at.1
    }

    /// Bounds memory. Nobody will read below `needed` again, and only a rewind below `unread`.
    /// The newest `exact` messages keep their exact times.
    pub fn tidy(&mut self, needed: u64, unread: u64, exact: usize, rules: &Topic, now: Time) {
        self.roll(rules);
        // The newest message stays, because retention asks for its time.
        let needed = needed.min(self.end().saturating_sub(1));
        let index =
            |offset: u64| (offset.saturating_sub(self.tail_base) as usize).min(self.tail.len());
        let forgotten = index(needed);
        let old = index(unread).max(self.tail.len().saturating_sub(exact)).max(forgotten);
        let shrunk = old - (old - forgotten) % CHUNK_MESSAGES;
        let gone = self.chunks.partition_point(|chunk| chunk.end() <= needed);
        self.chunks.drain(..gone);
        for from in (forgotten..shrunk).step_by(CHUNK_MESSAGES) {
            let range = from..from + CHUNK_MESSAGES;
            let tags = self.tags.get(range.clone()).unwrap_or(&[]);
            Chunk::shrink(
                self.tail_base + from as u64,
                &self.tail[range],
                tags,
                now,
                &mut self.chunks,
            );
        }
        self.tail.drain(..shrunk);
        self.tags.drain(..shrunk.min(self.tags.len()));
        self.tail_base += shrunk as u64;
        if self.chunks.len() > self.tidy_at.1.max(256) {
            self.join_chunks(now);
            self.tidy_at.1 = self.chunks.len() * 2;
        } else if gone > 0 || self.chunks.len() > self.tidy_at.1 {
            self.tidy_at.1 = self.chunks.len() * 2 + 8;
        }
        self.tidy_at.0 = self.tail.len() * 3 / 2 + 64;
    }

    fn join_chunks(&mut self, now: Time) {
        let mut joined: VecDeque<Chunk> = VecDeque::new();
        for chunk in self.chunks.drain(..) {
            match joined
                .back()
                .filter(|last| last.base >= self.initial)
                .and_then(|last| last.joined(&chunk, now))
            {
                Some(both) => *joined.iter_mut().next_back().expect("it was just read") = both,
                None => joined.push_back(chunk),
            }
        }
        self.chunks = joined;
    }
}
