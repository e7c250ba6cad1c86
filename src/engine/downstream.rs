//! A database or API that callers share. Calls must be made in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::RngExt;

use super::excess;
use super::journal::{Happening, Journal};
use super::random::{self, Stream};
use crate::scenario::settings::{self, Settings};
use crate::units::{Time, show};

pub struct Downstream {
    name: String,
    pub rules: settings::Downstream,
    stream: Stream,
    /// When each call that has been given a connection ends.
    busy: BinaryHeap<Reverse<Time>>,
    /// When the latest call got its connection. Callers wait in order, so none starts before it.
    last_start: Time,
    /// When the calls that their callers gave up on end. They are still work done.
    abandoned: BinaryHeap<Reverse<Time>>,
    pub served: u64,
    pub failed: u64,
    overloaded_since: Option<Time>,
    down_until: Option<Time>,
    pub collapsed_at: Option<Time>,
}

/// How a call ends for its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Ok,
    Error,
    /// It timed out, or the downstream is down.
    Silence,
}

impl Downstream {
    pub fn new(index: usize, settings: &Settings) -> Downstream {
        let rules = &settings.downstream[index];
        Downstream {
            name: rules.name.clone(),
            rules: rules.value.clone(),
            stream: random::stream(settings.seed, &["downstream", &rules.name]),
            busy: BinaryHeap::new(),
            last_start: Time::ZERO,
            abandoned: BinaryHeap::new(),
            served: 0,
            failed: 0,
            overloaded_since: None,
            down_until: None,
            collapsed_at: None,
        }
    }

    /// Makes a call with so many batched `rows`. The caller reports back to [`Downstream::returned`].
    #[inline]
    pub fn call(&mut self, rows: u64, timeout: Option<Time>, now: Time) -> (Time, Reply) {
        let deadline = now + timeout.unwrap_or(Time::NEVER);
        let mut length = random::draw(&self.rules.service, &mut self.stream);
        if self.down_until.is_some_and(|until| now < until) {
            return (now + timeout.unwrap_or(length), Reply::Silence);
        }
        let mut start = now.max(self.last_start);
        // Ended calls are all counted out only where their number matters. Else one makes way.
        let is_counted = self.rules.slowdown > 0.0;
        let mut replaces = false;
        while let Some(&Reverse(end)) = self.busy.peek() {
            let has_room = (self.busy.len() as u64) < self.rules.connections;
            if has_room && end > start {
                break;
            }
            start = start.max(end);
            if start > deadline {
                return (deadline, Reply::Silence);
            }
            self.last_start = start;
            replaces = !is_counted && self.busy.len() as u64 <= self.rules.connections;
            if replaces {
                break;
            }
            self.busy.pop();
        }
        if rows > 0 {
            length += random::sum(&self.rules.service_per_row, rows, &mut self.stream);
        }
        if is_counted {
            length = length.times(1.0 + self.rules.slowdown * self.busy.len() as f64);
        }
        let end = start + length;
        if !replaces {
            self.busy.push(Reverse(end));
        } else if let Some(mut first) = self.busy.peek_mut() {
            *first = Reverse(end);
        }
        if end > deadline {
            self.abandoned.push(Reverse(end));
            return (deadline, Reply::Silence);
        }
        let fails = self.rules.failures > 0.0 && self.stream.random::<f64>() < self.rules.failures;
        (end, if fails { Reply::Error } else { Reply::Ok })
    }

    /// Whether its two lists of calls have no room for more.
    pub fn is_full(&self) -> bool {
        excess::is_full::<[Time; 2]>(self.abandoned.len())
    }

    pub fn returned(&mut self, reply: Reply) {
        self.served += u64::from(reply != Reply::Silence);
        self.failed += u64::from(reply != Reply::Ok);
    }

    /// Counts the abandoned calls that have ended.
    pub fn settle(&mut self, now: Time) {
        while self.abandoned.peek().is_some_and(|end| end.0 <= now) {
            self.abandoned.pop();
            self.served += 1;
        }
    }

    /// Collapses or recovers, given the rate that it served since `since`.
    pub fn judge(&mut self, rate: f64, since: Time, now: Time, journal: &mut Journal) {
        if let Some(until) = self.down_until.take_if(|until| *until <= now) {
            journal.note(until, Happening::Recovery, &self.name, "serves again");
        }
        let strained = self
            .rules
            .collapse
            .as_ref()
            .filter(|collapse| rate > collapse.above && self.down_until.is_none());
        let Some(collapse) = strained else { return self.overloaded_since = None };
        if now - *self.overloaded_since.get_or_insert(since) >= collapse.after {
            self.down_until = Some(now + collapse.down_for);
            (self.overloaded_since, self.collapsed_at) = (None, self.collapsed_at.or(Some(now)));
            let detail = format!(
                "{} is over the {} that it bears",
                show::rate(rate),
                show::rate(collapse.above)
            );
            journal.note(now, Happening::Collapse, &self.name, detail);
        }
    }
}
