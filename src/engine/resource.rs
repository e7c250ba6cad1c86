//! Something that is queued for: a downstream's connections, or the permits of a limit.
//!
//! A waiter meets the settings that are in force when it is served, so a unit may be booked ahead only
//! up to the next moment at which they can change. Every method must be called in time order.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

use crate::units::Time;

#[derive(Clone)]
pub struct Resource<W> {
    units: u64,
    /// When each unit that is in use is released.
    releases: BinaryHeap<Reverse<Time>>,
    /// The waiters, in order of arrival. A waiter that has left leaves a `None`, though never at the front.
    queue: VecDeque<Option<W>>,
    /// The ticket of the queue's front. Tickets count up from 0.
    front_ticket: u64,
    /// When each waiter gives up, with its ticket. The earliest entry always belongs to a waiter that still
    /// waits.
    deadlines: BinaryHeap<Reverse<(Time, u64)>>,
}

/// How a wait ends.
#[derive(Debug, PartialEq)]
pub enum Wait<W> {
    /// A unit is free for the waiter, which takes it with [`Resource::hold`].
    Served(W),
    TimedOut(W),
}

impl<W> Resource<W> {
    pub fn new(units: u64) -> Resource<W> {
        Resource {
            units,
            releases: BinaryHeap::new(),
            queue: VecDeque::new(),
            front_ticket: 0,
            deadlines: BinaryHeap::new(),
        }
    }

    /// Changes the number of units. Units that are in use stay in use, even if they exceed the new number.
    pub fn resize(&mut self, units: u64) {
        self.units = units;
    }

    pub fn release_all(&mut self) {
        self.releases.clear();
    }

    #[inline]
    pub fn in_use(&mut self, now: Time) -> u64 {
        while self.releases.peek().is_some_and(|release| release.0 <= now) {
            self.releases.pop();
        }
        self.releases.len() as u64
    }

    /// When each unit that may still be in use is released.
    pub fn releases(&self) -> impl ExactSizeIterator<Item = Time> {
        self.releases.iter().map(|release| release.0)
    }

    /// When a new arrival would get a unit. `Time::NEVER` if it must join the queue: others are waiting, or a
    /// resize has left too many units in use.
    #[inline(always)]
    pub fn free_at(&mut self, now: Time) -> Time {
        if !self.queue.is_empty() {
            return Time::NEVER;
        }
        match (self.releases.len() as u64).cmp(&self.units) {
            Ordering::Less => now,
            Ordering::Equal => self.releases.peek().map_or(Time::NEVER, |first| first.0.max(now)),
            Ordering::Greater if self.in_use(now) < self.units => now,
            Ordering::Greater => Time::NEVER,
        }
    }

    /// Holds a unit that is free by the time `from`.
    #[inline(always)]
    pub fn hold(&mut self, from: Time, until: Time) {
        if let Some(mut first) = self.releases.peek_mut()
            && first.0 <= from
        {
            first.0 = until;
            return;
        }
        self.releases.push(Reverse(until));
    }

    pub fn join(&mut self, waiter: W, deadline: Time) {
        if deadline < Time::NEVER {
            self.deadlines.push(Reverse((deadline, self.front_ticket + self.queue.len() as u64)));
        }
        self.queue.push_back(Some(waiter));
    }

    /// The earliest moment at which a wait may end. A moment in the past means now.
    #[inline]
    pub fn due(&self) -> Time {
        if self.queue.is_empty() {
            return Time::NEVER;
        }
        let deadline = self.deadlines.peek().map_or(Time::NEVER, |first| first.0.0);
        match self.releases.peek() {
            Some(release) if self.releases.len() as u64 >= self.units => release.0.min(deadline),
            _ => Time::ZERO,
        }
    }

    /// Ends the next wait that is over by `now`.
    pub fn next(&mut self, now: Time) -> Option<Wait<W>> {
        if let Some(&Reverse((deadline, ticket))) = self.deadlines.peek()
            && deadline <= now
        {
            return self.remove(ticket).map(Wait::TimedOut);
        }
        if self.queue.is_empty() || self.in_use(now) >= self.units {
            return None;
        }
        self.remove(self.front_ticket).map(Wait::Served)
    }

    /// Takes waiters out of the queue, because they have died.
    pub fn forget(&mut self, is_dead: impl Fn(&W) -> bool) {
        for place in &mut self.queue {
            place.take_if(|waiter| is_dead(waiter));
        }
        self.close_gaps();
    }

    fn remove(&mut self, ticket: u64) -> Option<W> {
        let waiter = self.queue[(ticket - self.front_ticket) as usize].take();
        self.close_gaps();
        waiter
    }

    fn close_gaps(&mut self) {
        while self.queue.pop_front_if(|place| place.is_none()).is_some() {
            self.front_ticket += 1;
        }
        while let Some(&Reverse((_, ticket))) = self.deadlines.peek() {
            let place = ticket.checked_sub(self.front_ticket);
            if place.is_some_and(|place| self.queue[place as usize].is_some()) {
                break;
            }
            self.deadlines.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiters_are_served_in_order_unless_they_time_out_or_die() {
        let mut resource = Resource::new(1);
        resource.hold(Time(0), Time(10));
        for (name, deadline) in [("a", 30), ("b", 5), ("c", 20), ("d", 40)] {
            resource.join(name, Time(deadline));
        }
        assert_eq!((resource.due(), resource.next(Time(4))), (Time(5), None));
        assert_eq!(resource.next(Time(5)), Some(Wait::TimedOut("b")));
        resource.forget(|name| *name == "c");
        assert_eq!((resource.due(), resource.next(Time(10))), (Time(10), Some(Wait::Served("a"))));
        resource.hold(Time(10), Time(100));
        assert_eq!(resource.due(), Time(40));
        resource.resize(2);
        assert_eq!(resource.free_at(Time(11)), Time::NEVER);
        assert_eq!(resource.next(Time(11)), Some(Wait::Served("d")));
        assert_eq!(resource.due(), Time::NEVER);
    }
}
