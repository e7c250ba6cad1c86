//! The queue of control events. It knows nothing of Kafka.

use std::collections::BTreeMap;

use crate::units::Time;

/// Items in time order. Items with the same time come out in the order in which they were added.
#[derive(Clone)]
pub struct Agenda<T> {
    items: BTreeMap<(Time, u64), T>,
    added: u64,
}

impl<T> Agenda<T> {
    pub fn new() -> Agenda<T> {
        Agenda { items: BTreeMap::new(), added: 0 }
    }

    pub fn add(&mut self, at: Time, item: T) {
        self.added += 1;
        self.items.insert((at, self.added), item);
    }

    pub fn next_time(&self) -> Time {
        self.items.first_key_value().map_or(Time::NEVER, |(key, _)| key.0)
    }

    pub fn next_time_of(&self, is_wanted: impl Fn(&T) -> bool) -> Time {
        self.items.iter().find(|(_, item)| is_wanted(item)).map_or(Time::NEVER, |(key, _)| key.0)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<T> {
        self.items.first_entry().filter(|entry| entry.key().0 <= now).map(|entry| entry.remove())
    }
}
