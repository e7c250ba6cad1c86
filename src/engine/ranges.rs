//! Sets of offsets, kept as ranges of consecutive offsets.

use std::collections::VecDeque;
use std::ops::Range;

/// Sorted ranges that neither touch nor overlap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranges(VecDeque<Range<u64>>);

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

impl Ranges {
    pub fn of(range: Range<u64>) -> Ranges {
        let mut ranges = Ranges::default();
        ranges.insert(range);
        ranges
    }

    #[inline]
    pub fn first(&self) -> Option<u64> {
        self.0.front().map(|run| run.start)
    }

    /// Whether all of `range` is in the set.
    #[inline(always)]
    pub fn holds(&self, range: &Range<u64>) -> bool {
        let holds = |run: &Range<u64>| run.start <= range.start && range.end <= run.end;
        self.0.front().is_some_and(holds)
            || self.within(range.clone()).next().as_ref() == Some(range)
    }

    /// The parts of the set that lie in `range`.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self.0.partition_point(|run| run.end <= range.start);
        self.0
            .range(first..)
            .map(move |run| overlap(run, &range))
            .take_while(|part| !part.is_empty())
    }

    pub fn count_in(&self, range: Range<u64>) -> u64 {
        self.within(range).map(|part| part.end - part.start).sum()
    }

    pub fn count(&self) -> u64 {
        self.count_in(0..u64::MAX)
    }

    /// Adds the offsets in `range`, and returns how many were new.
    pub fn insert(&mut self, range: Range<u64>) -> u64 {
        if range.is_empty() {
            return 0;
        }
        let first = self.0.partition_point(|run| run.end < range.start);
        let last = self.0.partition_point(|run| run.start <= range.end);
        let mut merged = range.clone();
        let mut known = 0;
        for run in self.0.drain(first..last) {
            let common = overlap(&run, &range);
            known += common.end - common.start;
            merged = merged.start.min(run.start)..merged.end.max(run.end);
        }
        self.0.insert(first, merged);
        range.end - range.start - known
    }

    /// Removes the offsets in `range`, and returns how many were in the set.
    #[inline(always)]
    pub fn remove(&mut self, range: Range<u64>) -> u64 {
        match self.0.front_mut() {
            None => 0,
            Some(run)
                if run.start == range.start && range.start <= range.end && run.end > range.end =>
            {
                run.start = range.end;
                range.end - range.start
            }
            Some(_) => self.remove_anywhere(range),
        }
    }

    fn remove_anywhere(&mut self, range: Range<u64>) -> u64 {
        let mut index = self.0.partition_point(|run| run.end <= range.start);
        let mut removed = 0;
        while let Some(run) =
            self.0.get_mut(index).filter(|run| run.start < range.end && !range.is_empty())
        {
            let cut = overlap(run, &range);
            removed += cut.end - cut.start;
            match (run.start..cut.start, cut.end..run.end) {
                (before, after) if before.is_empty() && after.is_empty() => {
                    _ = self.0.remove(index)
                }
                (before, after) if before.is_empty() => *run = after,
                (before, after) => {
                    *run = before;
                    index += 1;
                    if !after.is_empty() {
                        self.0.insert(index, after);
                    }
                }
            }
        }
        removed
    }

    /// Moves the offsets in `range` to another set, and returns how many there were.
    pub fn move_to(&mut self, other: &mut Ranges, range: Range<u64>) -> u64 {
        other.add(self, range.clone());
        self.remove(range)
    }

    /// Adds the part of `other` that lies in `range`.
    pub fn add(&mut self, other: &Ranges, range: Range<u64>) {
        for part in other.within(range) {
            self.insert(part);
        }
    }

    /// Removes the part of `other` that lies in `range`.
    pub fn subtract(&mut self, other: &Ranges, range: Range<u64>) {
        for part in other.within(range) {
            self.remove(part);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;

    use super::*;

    #[test]
    fn runs_behave_like_a_plain_set() {
        let mut stream = crate::engine::random::stream(1, &[]);
        let mut ranges = Ranges::default();
        let mut plain = BTreeSet::new();
        for _ in 0..5_000 {
            let start = stream.random_range(0..100);
            let range = start..start + stream.random_range(0..9);
            if stream.random() {
                assert_eq!(
                    ranges.insert(range.clone()),
                    range.filter(|&n| plain.insert(n)).count() as u64
                );
            } else {
                assert_eq!(
                    ranges.remove(range.clone()),
                    range.filter(|n| plain.remove(n)).count() as u64
                );
            }
            assert!(ranges.within(0..200).flatten().eq(plain.iter().copied()));
        }
    }
}
