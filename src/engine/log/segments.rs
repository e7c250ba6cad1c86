//! Kafka's segments: when they roll, and when retention deletes them.

use std::collections::VecDeque;
use std::ops::Range;

use crate::scenario::settings::Topic;
use crate::units::Time;

/// What segments need to know of their log.
pub trait Messages {
    fn start(&self) -> u64;
    fn end(&self) -> u64;
    /// Times before this offset are forgotten.
    fn first_known(&self) -> u64;
    fn time_of(&self, offset: u64) -> Time;
    /// The log's end at `time`, or `from` if that is later.
    fn end_at(&self, time: Time, from: u64) -> u64;
}

#[derive(Clone, Debug, Default)]
pub struct Segments {
    /// The end offset and the newest time of each closed segment.
    closed: VecDeque<(u64, Time)>,
    active_base: u64,
    active_since: Option<Time>,
}

impl Segments {
    /// Closes every segment that the messages appended so far have outgrown.
    pub fn roll(&mut self, log: &impl Messages, rules: &Topic) {
        let capacity = capacity(rules);
        while self.active_base < log.end() {
            let since = *self.active_since.get_or_insert_with(|| log.time_of(self.active_base));
            // The forgotten part of the log was rolled before it was forgotten, so no cut can fall there.
            let floor =
                (self.active_base + 1).max(log.first_known() + u64::from(log.first_known() > 0));
            let cut = (self.active_base + capacity)
                .min(log.end_at(since + rules.segment_time, floor))
                .max(floor);
            if cut >= log.end() {
                return;
            }
            self.close(cut, log);
        }
    }

    /// Whether `offsets` all lie in the active segment, and that segment need not roll. `newest` is the time
    /// of the last of these messages.
    #[inline]
    pub fn active_holds(&self, offsets: Range<u64>, newest: Time, rules: &Topic) -> bool {
        offsets.start >= self.active_base
            && offsets.end - self.active_base <= capacity(rules)
            && self.active_since.is_some_and(|since| newest <= since + rules.segment_time)
    }

    /// The end of the closed segment that holds `offset`, if one does.
    pub fn end_of(&self, offset: u64) -> Option<u64> {
        self.closed.get(self.closed.partition_point(|&(end, _)| end <= offset)).map(|&(end, _)| end)
    }

    fn close(&mut self, end: u64, log: &impl Messages) {
        self.closed.push_back((end, log.time_of(end - 1)));
        self.active_base = end;
        self.active_since = None;
    }

    /// One deletion pass. Returns the new log start.
    pub fn delete(&mut self, log: &impl Messages, rules: &Topic, now: Time) -> u64 {
        self.roll(log, rules);
        let is_expired = |newest: Time| now - newest > rules.retention;
        // Even the active segment goes, once all of it has expired.
        if self.active_base < log.end() && is_expired(log.time_of(log.end() - 1)) {
            self.close(log.end(), log);
        }
        let mut start = log.start();
        while let Some(&(end, newest)) = self.closed.front() {
            let remaining = (log.end() - end) as f64 * rules.message_size;
            if !is_expired(newest) && rules.retention_bytes.is_none_or(|floor| remaining < floor) {
                break;
            }
            start = end;
            self.closed.pop_front();
        }
        start
    }
}

/// How many messages fill a segment.
#[inline]
fn capacity(rules: &Topic) -> u64 {
    ((rules.segment_bytes / rules.message_size) as u64).max(1)
}
