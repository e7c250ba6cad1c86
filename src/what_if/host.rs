//! What the page runs on: the local server, or the browser alone.

use crate::error::Error;
use crate::scenario::Document;
use std::sync::atomic::{AtomicU32, Ordering};

/// Where a request is answered.
pub struct Host<'a> {
    /// The scenario that the page opens on.
    /// A request can read only the data files that this scenario has read.
    pub served: Option<&'a Document>,
    on_progress: &'a (dyn Fn(u32) + Sync),
    pub check_cancelled: &'a (dyn Fn() -> Result<(), Error> + Sync),
    percent: AtomicU32,
}

impl<'a> Host<'a> {
    /// `on_progress` is called with each new percentage of the work. An error from `check_cancelled` ends the
    /// work, and becomes the reply.
    pub fn new(
        served: Option<&'a Document>,
        on_progress: &'a (dyn Fn(u32) + Sync),
        check_cancelled: &'a (dyn Fn() -> Result<(), Error> + Sync),
    ) -> Host<'a> {
        Host { served, on_progress, check_cancelled, percent: AtomicU32::new(0) }
    }

    pub fn tell(&self, share: f64) {
        let percent = (share * 100.0) as u32;
        if self.percent.swap(percent, Ordering::Relaxed) != percent {
            (self.on_progress)(percent);
        }
    }
}
