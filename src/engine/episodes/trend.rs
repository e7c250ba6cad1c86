//! Whether waits grow all through the second half of a run. Such growth reveals a slow overload that the load
//! misses, such as a hot key under ordered workers.

use crate::units::Time;

/// The second half of a run is cut into this many parts.
const PARTS: usize = 5;
/// Each part's shortest wait must exceed the previous part's by this share of the last part's shortest wait.
const LEAST_RISE: f64 = 0.05;

#[derive(Clone, Default)]
pub struct WaitTrend {
    /// For each part: the lowest reading of the backlog's longest wait, in seconds.
    shortest: [Option<f64>; PARTS],
}

impl WaitTrend {
    pub fn read(&mut self, waited: f64, now: Time, duration: Time) {
        let parts_left = (duration - now).seconds() / duration.seconds() * 2.0 * PARTS as f64;
        if let Some(part) = PARTS.checked_sub(parts_left as usize + 1) {
            self.shortest[part] =
                Some(self.shortest[part].map_or(waited, |least| least.min(waited)));
        }
    }

    /// Whether the waits have grown in every part, and are longer than `seconds` in the last part.
    pub fn has_grown_past(&self, seconds: f64) -> bool {
        let waits = self.shortest.map(|wait| wait.unwrap_or(0.0));
        let last = waits[PARTS - 1];
        last > seconds && waits.windows(2).all(|pair| pair[1] - pair[0] > LEAST_RISE * last)
    }
}
