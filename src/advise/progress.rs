//! How far the search has come, and whether it is still wanted.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::engine::Detail;
use crate::error::Error;
use crate::report::FinishedRun;
use crate::scenario::Scenario;

/// Counts pieces of work, whose number grows as the search goes deeper.
pub struct Progress<'a> {
    done: AtomicU64,
    expected: AtomicU64,
    hear: &'a (dyn Fn(u64, u64) + Sync),
    go_on: &'a (dyn Fn() -> Result<(), Error> + Sync),
}

impl<'a> Progress<'a> {
    /// `hear` is told how many pieces are done, and how many are known of. An error of `go_on` ends the search.
    pub fn new(
        hear: &'a (dyn Fn(u64, u64) + Sync),
        go_on: &'a (dyn Fn() -> Result<(), Error> + Sync),
    ) -> Progress<'a> {
        Progress { done: AtomicU64::new(0), expected: AtomicU64::new(0), hear, go_on }
    }

    pub fn expect(&self, pieces: usize) {
        self.expected.fetch_add(pieces as u64, Ordering::Relaxed);
    }

    /// Does one piece.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = work();
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        (self.hear)(done, self.expected.load(Ordering::Relaxed));
        result
    }

    pub fn go_on(&self) -> Result<(), Error> {
        (self.go_on)()
    }

    /// A run that ends as soon as the search does.
    pub fn run(&self, scenario: &Scenario, detail: Detail) -> Result<FinishedRun, Error> {
        FinishedRun::watched(scenario, detail, &mut |_| self.go_on())
    }
}
