//! A stretch of a log in shrunk form. Only its first time, its last time and counts are kept, and its
//! messages are taken to be evenly spaced.

use super::span::Span;
use super::tag::Tag;
use crate::units::Time;

/// Shrinking may move a message's time by this share of its age.
const TOLERANCE: f64 = 0.002;
/// How many of a stretch's times are compared with the straight line.
const PROBES: usize = 16;

#[derive(Clone, Debug)]
pub struct Chunk {
    pub span: Span,
    /// The most that joining chunks has moved the time of any message in this chunk, in nanoseconds.
    drift: f64,
    /// How many messages carry each tag, as running totals. Empty in a topic without tags.
    shares: Box<[(Tag, u64)]>,
}

impl Chunk {
    #[inline(always)]
    pub fn new(span: Span, tags: &mut [(Tag, u64)]) -> Chunk {
        let shares = if tags.is_empty() { Box::default() } else { Chunk::shares_of(tags) };
        Chunk { span, drift: 0.0, shares }
    }

    fn shares_of(tags: &mut [(Tag, u64)]) -> Box<[(Tag, u64)]> {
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
        shares.collect()
    }

    /// Shrinks exact `times` into chunks, halving each stretch until a straight line fits its times.
    pub fn shrink(
        base: u64,
        times: &[Time],
        tags: &[Tag],
        now: Time,
        out: &mut impl Extend<Chunk>,
    ) {
        let count = times.len();
        let first = times[0];
        let last = times[times.len() - 1];
        let line = Span::new(base, count as u64, first, last);
        // Random arrivals stray from the line by about the square root of their count, with no bias.
        let noise = if count >= 64 { 1.5 * (count as f64).sqrt() * line.gap } else { 0.0 };
        let allowed = noise.max((now - last).0 as f64 * TOLERANCE);
        let strays = |index: usize| {
            (times[index] - line.time_of(base + index as u64)).0.abs() as f64 > allowed + 1.0
        };
        if count > 2 && (0..count).step_by(count.div_ceil(PROBES)).any(strays) {
            let half = count / 2;
            let tagged = tags.len() / 2;
            Chunk::shrink(base, &times[..half], &tags[..tagged], now, out);
            return Chunk::shrink(base + half as u64, &times[half..], &tags[tagged..], now, out);
        }
        let mut tags: Vec<_> = tags.iter().map(|&tag| (tag, 1)).collect();
        out.extend([Chunk::new(line, &mut tags)]);
    }

    /// Joins this chunk and the `next`. None if that would move any message's time too far.
    pub fn joined(&self, next: &Chunk, now: Time) -> Option<Chunk> {
        let older = self.span;
        let newer = next.span;
        let line = Span::new(older.base, older.count + newer.count, older.first, newer.last);
        let error = |offset: u64, time: Time| (line.time_of(offset) - time).0.abs() as f64;
        let allowed = (now - line.last).0 as f64 * TOLERANCE;
        // Each chunk's own line is furthest from the joined line at the point where the two chunks meet.
        let drift = (self.drift + error(newer.base - 1, older.last))
            .max(next.drift + error(newer.base, newer.first));
        // Tags are spread over the whole chunk, so a chunk with tags must be short in time as well.
        let is_short = self.shares.is_empty() || (line.last - line.first).0 as f64 <= allowed;
        (drift <= allowed && is_short).then(|| {
            let mut tags: Vec<_> = self.tag_counts().chain(next.tag_counts()).collect();
            Chunk { drift, ..Chunk::new(line, &mut tags) }
        })
    }

    fn tag_counts(&self) -> impl Iterator<Item = (Tag, u64)> {
        self.shares
            .iter()
            .scan(0, |before, &(tag, total)| Some((tag, total - std::mem::replace(before, total))))
    }

    /// The tag of the message at `offset`. Tags are dealt out by a permutation of the offsets, which spreads
    /// them and keeps their counts exact.
    pub fn tag_of(&self, offset: u64) -> Option<Tag> {
        let [.., _, _] = self.shares[..] else { return self.shares.first().map(|share| share.0) };
        let coprime = |step: &u64| {
            let mut a = *step;
            let mut b = self.span.count;
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        let step = ((self.span.count as f64 * 0.618) as u64..).find(coprime)?;
        let place = (u128::from(offset.saturating_sub(self.span.base)) * u128::from(step)
            % u128::from(self.span.count)) as u64;
        self.shares.get(self.shares.partition_point(|share| share.1 <= place)).map(|share| share.0)
    }
}
