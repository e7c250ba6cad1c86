//! A progress bar on stderr. It shows only at a terminal, and only once the work proves long.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

pub const QUIET_FOR: Duration = Duration::from_millis(400);

pub struct Progress {
    bar: ProgressBar,
    began: Instant,
}

impl Progress {
    /// A bar of `length` steps. `count` is the indicatif template for the position, such as `{pos}/{len}
    /// runs`.
    pub fn new(length: u64, count: &str) -> Progress {
        Progress::styled(Some(length), &format!("{{bar:40}} {count}, {{eta}} left"))
    }

    /// A counter with no bar, for work whose length is not known.
    pub fn counter(what: &str) -> Progress {
        Progress::styled(None, &format!("{{pos}} {what} in {{elapsed}}"))
    }

    fn styled(length: Option<u64>, template: &str) -> Progress {
        let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::stderr());
        Progress {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            began: Instant::now(),
        }
    }

    /// Sets the position and the length, for work that finds more to do as it goes.
    pub fn set_out_of(&self, position: u64, length: u64) {
        if self.began.elapsed() > QUIET_FOR {
            self.bar.set_length(length);
            self.bar.set_position(position);
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Lets `write` put lines above the bar.
    pub fn above<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    pub fn set(&self, position: u64) {
        if self.began.elapsed() > QUIET_FOR {
            self.bar.set_position(position);
        }
    }
}
