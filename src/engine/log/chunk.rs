//! A shrunk stretch of a log: its first time, its last time, and counts.

use super::Tag;
use crate::units::Time;

/// Shrinking may move a message's time by this share of its age.
const TOLERANCE: f64 = 0.002;
/// How many of a stretch's times are compared with the straight line.
const PROBES: usize = 16;

/// Messages taken to be evenly spaced.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub base: u64,
    pub count: u64,
    pub first: Time,
    pub last: Time,
    /// How many messages carry each tag, as running totals. Empty in a topic without tags.
    shares: Box<[(Tag, u64)]>,
}

impl Chunk {
    pub fn new(base: u64, count: u64, first: Time, last: Time, tags: &mut [(Tag, u64)]) -> Chunk {
        tags.sort_by_key(|(tag, _)| (tag.source, tag.key));
        let mut total = 0;
        let shares =
            tags.chunk_by(|a, b| (a.0.source, a.0.key) == (b.0.source, b.0.key)).map(|same| {
                let count: u64 = same.iter().map(|(_, count)| count).sum();
                let transit: f64 =
                    same.iter().map(|(tag, count)| tag.transit.0 as f64 * *count as f64).sum();
                total += count;
                (Tag { transit: Time((transit / count as f64) as i64), ..same[0].0 }, total)
            });
        Chunk { base, count, first, last, shares: shares.collect() }
    }

    /// Shrinks exact times into as few chunks as keep them close to the truth.
    pub fn shrink(
        base: u64,
        times: &[Time],
        tags: &[Tag],
        now: Time,
        out: &mut impl Extend<Chunk>,
    ) {
        let (count, first, last) = (times.len(), times[0], times[times.len() - 1]);
        let line = Chunk::new(base, count as u64, first, last, &mut []);
        // Random arrivals stray from the line by about the root of their number, with no bias.
        let noise = if count >= 64 { 1.5 * (count as f64).sqrt() * line.gap() } else { 0.0 };
        let allowed = noise.max((now - last).0 as f64 * TOLERANCE);
        let strays = |index: usize| {
            (times[index] - line.time_of(base + index as u64)).0.abs() as f64 > allowed + 1.0
        };
        if count > 2 && (0..count).step_by(count.div_ceil(PROBES)).any(strays) {
            let (half, tagged) = (count / 2, tags.len() / 2);
            Chunk::shrink(base, &times[..half], &tags[..tagged], now, out);
            return Chunk::shrink(base + half as u64, &times[half..], &tags[tagged..], now, out);
        }
        let mut tags: Vec<_> = tags.iter().map(|&tag| (tag, 1)).collect();
        out.extend([Chunk::new(base, count as u64, first, last, &mut tags)]);
    }

    /// This chunk and the next as one, if that moves no time too far.
    pub fn joined(&self, next: &Chunk, now: Time) -> Option<Chunk> {
        let line = Chunk::new(self.base, self.count + next.count, self.first, next.last, &mut []);
        let error = |offset: u64, time: Time| (line.time_of(offset) - time).0.abs() as f64;
        let allowed = (now - next.last).0 as f64 * TOLERANCE;
        let is_close = error(next.base - 1, self.last).max(error(next.base, next.first)) <= allowed;
        // Tags are spread over the whole chunk, so where they differ it must be short as well.
        let is_short = self.shares.is_empty() || (next.last - self.first).0 as f64 <= allowed;
        (is_close && is_short).then(|| {
            let mut tags: Vec<_> = self.tag_counts().chain(next.tag_counts()).collect();
            Chunk::new(line.base, line.count, line.first, line.last, &mut tags)
        })
    }

    fn tag_counts(&self) -> impl Iterator<Item = (Tag, u64)> {
        self.shares
            .iter()
            .scan(0, |before, &(tag, total)| Some((tag, total - std::mem::replace(before, total))))
    }

    pub fn end(&self) -> u64 {
        self.base + self.count
    }

    /// Nanoseconds between messages.
    #[inline]
    pub fn gap(&self) -> f64 {
        (self.last - self.first).0 as f64 / (self.count.max(2) - 1) as f64
    }

    #[inline]
    pub fn time_of(&self, offset: u64) -> Time {
        self.time_at(offset.saturating_sub(self.base), self.gap())
    }

    #[inline(always)]
    pub fn time_at(&self, index: u64, gap: f64) -> Time {
        (self.first + Time((index as i64 as f64 * gap) as i64)).min(self.last)
    }

    /// The offset after the last message that had arrived by `time`.
    pub fn end_at(&self, time: Time) -> u64 {
        if time >= self.last || time < self.first {
            return if time < self.first { self.base } else { self.end() };
        }
        let gap = self.gap();
        let mut index = (((time - self.first).0 as f64 / gap) as u64).min(self.count);
        while index > 0 && self.time_at(index - 1, gap) > time {
            index -= 1;
        }
        while index < self.count && self.time_at(index, gap) <= time {
            index += 1;
        }
        self.base + index
    }

    /// Tags are dealt out by a permutation, which spreads them and keeps their counts exact.
    pub fn tag_of(&self, offset: u64) -> Option<Tag> {
        let [.., _, _] = self.shares[..] else { return self.shares.first().map(|share| share.0) };
        let coprime = |step: &u64| {
            let (mut a, mut b) = (*step, self.count);
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        let step = ((self.count as f64 * 0.618) as u64..).find(coprime)?;
        let place = (u128::from(offset.saturating_sub(self.base)) * u128::from(step)
            % u128::from(self.count)) as u64;
        self.shares.get(self.shares.partition_point(|share| share.1 <= place)).map(|share| share.0)
    }
}
