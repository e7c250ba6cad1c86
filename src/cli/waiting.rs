//! What `lagsim advise` shows on stderr while it searches: the forecast for doing nothing, and then its progress.

use std::io::{IsTerminal, Write, stderr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::progress::{Progress, QUIET_FOR};
use crate::advise::{Listener, render};
use crate::error::{Error, printable};
use crate::report::FinishedRun;

/// Where stderr is no terminal, a line of progress is written this often.
const BETWEEN_LINES: Duration = Duration::from_secs(1);

pub struct Waiting {
    bar: Progress,
    state: Mutex<State>,
}

struct State {
    /// Nothing is written before this moment, so a quick search prints only its advice.
    next_at: Instant,
    /// The forecast, until it has been shown.
    forecast: Option<String>,
    /// How many trials are done, and how many are expected so far.
    trials: (u64, u64),
}

impl Waiting {
    pub fn new() -> Waiting {
        let state = State { next_at: Instant::now() + QUIET_FOR, forecast: None, trials: (0, 0) };
        Waiting { bar: Progress::new(1, "{pos}/{len} trials"), state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listener for Waiting {
    fn on_progress(&self, done: u64, expected: u64) {
        self.state().trials = (done, expected);
        self.bar.set_out_of(done, expected);
    }

    fn on_forecast(&self, run: &FinishedRun) {
        let lines = render::forecast(run).lines().map(|line| printable(line) + "\n").collect();
        let mut state = self.state();
        state.forecast = Some(lines);
        state.next_at =
            state.next_at.min(Instant::now() + QUIET_FOR.saturating_sub(self.bar.elapsed()));
    }

    fn go_on(&self) -> Result<(), Error> {
        let mut state = self.state();
        if Instant::now() >= state.next_at {
            state.next_at = Instant::now() + BETWEEN_LINES;
            let mut text = state.forecast.take().unwrap_or_default();
            if !stderr().is_terminal() {
                text += &format!(
                    "Trying remedies: {} of {} trials are done.\n",
                    state.trials.0, state.trials.1
                );
            }
            // Advice is still worth finishing if nobody reads stderr.
            self.bar.above(|| stderr().write_all(text.as_bytes()).ok());
        }
        Ok(())
    }
}
