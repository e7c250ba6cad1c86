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
    on_progress: &'a (dyn Fn(u64, u64) + Sync),
    check_cancelled: &'a (dyn Fn() -> Result<(), Error> + Sync),
}

impl<'a> Progress<'a> {
    /// `on_progress` is told how many pieces are done, and how many are known of. An error of `check_cancelled` ends the search.
    pub fn new(
        on_progress: &'a (dyn Fn(u64, u64) + Sync),
        check_cancelled: &'a (dyn Fn() -> Result<(), Error> + Sync),
    ) -> Progress<'a> {
        Progress {
            done: AtomicU64::new(0),
            expected: AtomicU64::new(0),
            on_progress,
            check_cancelled,
        }
    }

    pub fn expect(&self, pieces: usize) {
        self.expected.fetch_add(pieces as u64, Ordering::Relaxed);
    }

    /// Does one piece.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = work();
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        (self.on_progress)(done, self.expected.load(Ordering::Relaxed));
        result
    }

    pub fn check_cancelled(&self) -> Result<(), Error> {
        (self.check_cancelled)()
    }

    /// A run that ends as soon as the search does.
    pub fn run(&self, scenario: &Scenario, detail: Detail) -> Result<FinishedRun, Error> {
        FinishedRun::watched(scenario, detail, &mut |_| self.check_cancelled())
    }
}
