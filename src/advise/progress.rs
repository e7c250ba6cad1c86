//! How far the search has come, and whether it is still wanted.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::engine::Detail;
use crate::error::Error;
use crate::report::FinishedRun;
use crate::scenario::Scenario;
use crate::trial::runner::{self, Stop};

/// Whoever waits for the advice.
pub trait Listener: Sync {
    /// Called with the number of pieces of work that are done, and the number known so far.
    fn on_progress(&self, done: u64, expected: u64);

    /// Called with the run in which nothing is done, long before any remedy is known.
    fn on_forecast(&self, _run: &FinishedRun) {}

    /// Is called often during each run. An error ends the search.
    fn go_on(&self) -> Result<(), Error>;
}

/// Counts pieces of work, whose number grows as the search goes deeper.
pub struct Progress<'a> {
    done: AtomicU64,
    expected: AtomicU64,
    pub listener: &'a dyn Listener,
}

impl<'a> Progress<'a> {
    pub fn new(listener: &'a dyn Listener) -> Progress<'a> {
        Progress { done: AtomicU64::new(0), expected: AtomicU64::new(0), listener }
    }

    pub fn expect(&self, pieces: usize) {
        self.expected.fetch_add(pieces as u64, Ordering::Relaxed);
    }

    /// Does one piece.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = work();
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.listener.on_progress(done, self.expected.load(Ordering::Relaxed));
        result
    }

    /// A run that ends as soon as the search does.
    pub fn run(&self, scenario: &Scenario, detail: Detail) -> Result<FinishedRun, Error> {
        runner::run(scenario, detail, &mut |_| self.listener.go_on())
    }

    pub fn run_unless(
        &self,
        stop: Stop,
        scenario: &Scenario,
        detail: Detail,
    ) -> Result<Option<FinishedRun>, Error> {
        runner::run_unless(stop, scenario, detail, &mut |_| self.listener.go_on())
    }
}
