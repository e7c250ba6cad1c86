//! The counts of finished messages that a group and a shared work both keep.

/// How a message's processing ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Processed,
    DeadLettered,
    Skipped,
}

#[derive(Clone, Default)]
pub struct Finishes {
    /// Distinct messages, by [`End`].
    by_end: [u64; 3],
    duplicates: u64,
    double_effects: u64,
}

impl Finishes {
    /// Adds `count` finishes. `fresh` of those messages had not been finished before, and the rest are
    /// duplicates.
    #[inline(always)]
    pub fn add(&mut self, end: End, fresh: u64, count: u64) {
        self.by_end[end as usize] += fresh;
        self.duplicates += count - fresh;
    }

    pub fn add_double_effects(&mut self, count: u64) {
        self.double_effects += count;
    }

    pub fn of(&self, end: End) -> u64 {
        self.by_end[end as usize]
    }

    pub fn distinct(&self) -> u64 {
        self.by_end.iter().sum()
    }

    /// The share of the finished messages that succeeded, or 1 if none is finished.
    pub fn share_processed(&self) -> f64 {
        match self.distinct() {
            0 => 1.0,
            all => self.of(End::Processed) as f64 / all as f64,
        }
    }

    pub fn duplicates(&self) -> u64 {
        self.duplicates
    }

    pub fn double_effects(&self) -> u64 {
        self.double_effects
    }
}
