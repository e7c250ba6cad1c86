//! A topic's intake: the writes of its producers and of groups, merged in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Producer;
use super::bucket::Bucket;
use super::gate::Gate;
use super::ticks::Ticks;
use crate::engine::excess;
use crate::engine::ids::{ProducerId, TopicId};
use crate::engine::log::Tag;
use crate::engine::topic::Topic;
use crate::scenario::settings::Settings;
use crate::units::Time;

/// The longest tick under a `limit`, in seconds. A token bucket holds one second's worth, so with long ticks
/// it would overflow and lose tokens.
const TICK_UNDER_A_LIMIT: f64 = 0.1;
/// When the intake takes turns, what groups send waits for the next tick. A usual window then has at least
/// this many ticks.
const TICKS_IN_TURNS: i64 = 20;

#[derive(Clone)]
pub struct Intake {
    topic: TopicId,
    /// The topic's producers, highest priority first. This order settles ties.
    pub producers: Vec<Producer>,
    pub gate: Gate,
    /// The intake's time. No later append is dated before this moment.
    pub clock: Time,
    /// The length of a window that no event cuts short.
    usual_window: Time,
    /// The length of a tick, which is the stretch of time that one count of messages covers.
    tick: Time,
    ticks: Ticks,
    /// By producer: the sends accepted in the current tick. Kept between ticks to save allocations.
    accepted: Vec<u64>,
}

impl Intake {
    pub fn new(topic: TopicId, settings: &Settings) -> Intake {
        let own = settings.producer.keys().filter(|&index| settings.producer[index].topic == topic);
        let mut intake = Intake {
            topic,
            producers: own.map(|index| Producer::new(index, settings)).collect(),
            gate: Gate { is_up: true, is_shedding: false, backlog: 0, bucket: None },
            clock: Time::ZERO,
            usual_window: settings.usual_window(),
            tick: Time::NEVER,
            ticks: Ticks::default(),
            accepted: Vec::new(),
        };
        intake.apply(settings, Time::ZERO);
        intake
    }

    pub fn apply(&mut self, settings: &Settings, now: Time) {
        let topic = &settings.topic[self.topic];
        self.gate.bucket = Bucket::for_limit(self.gate.bucket.take(), topic.limit, now);
        self.producers.iter_mut().for_each(|producer| producer.apply(settings, now));
        self.producers.sort_by_key(|producer| (u64::MAX - producer.rules.priority, producer.index));
        let ranks = self.producers.chunk_by(|a, b| a.rules.priority == b.rules.priority).count();
        for (rank, equals) in
            self.producers.chunk_by_mut(|a, b| a.rules.priority == b.rules.priority).enumerate()
        {
            for producer in equals {
                producer.sender.set_reserve(rank as f64 / ranks as f64);
            }
        }
        self.tick = self.tick_length();
    }

    /// A tick lasts a whole window, unless a `limit` or a `max_backlog` may refuse messages.
    fn tick_length(&self) -> Time {
        let window = self.usual_window.seconds();
        let rules = || self.producers.iter().map(|producer| &producer.rules);
        let rate: f64 = rules().map(|rules| rules.peak_rate()).sum();
        let mut longest = window;
        if self.gate.bucket.is_some() || rules().any(|rules| rules.limit.is_some()) {
            longest = longest.min(TICK_UNDER_A_LIMIT);
        }
        // A tick writes no more than `max_backlog` has room for as the tick begins, so ticks must be short.
        for most in rules().filter_map(|rules| rules.max_backlog) {
            longest = longest.min(most as f64 / 2.0 / rate);
        }
        // A window's end cuts a tick short, so a whole number of ticks in a window makes the fewest chunks.
        let ticks = (window / longest.max(1e-3)).ceil();
        Time((self.usual_window.0 as u64).div_ceil(ticks as u64) as i64)
    }

    pub fn place_of(&self, producer: ProducerId) -> usize {
        let place = self.producers.iter().position(|own| own.index == producer);
        place.expect("each producer is in its topic's intake")
    }

    pub fn usual_window(&self) -> Time {
        self.usual_window
    }

    /// The most messages a second that the topic's producers may offer under the settings in force.
    pub fn peak_rate(&self) -> f64 {
        self.producers.iter().map(Producer::peak_rate).fold(0.0, |a, b| a + b)
    }

    pub fn watches_backlog(&self) -> bool {
        self.producers.iter().any(|producer| producer.rules.max_backlog.is_some())
    }

    /// Whether the topic must be written as counts: a producer's traffic exists only as counts, or a producer
    /// has more than `most` waiting sends, which it may release at once.
    pub fn needs_counting(&self, most: u64) -> bool {
        self.producers
            .iter()
            .any(|producer| producer.has_counted_users() || producer.sender.waiting() > most)
    }

    /// Whether counts give the same result as single sends, because no send depends on the timing of another.
    pub fn counts_truly(&self) -> bool {
        let share_a_limit = self.gate.bucket.is_some() && self.producers.len() > 1;
        let have_rates = self.producers.iter().all(|producer| producer.rules.rate.is_some());
        have_rates && !share_a_limit && !self.watches_backlog()
    }

    /// Prepares to write the topic's messages as counts from `now` to `end`.
    pub fn count_until(&mut self, now: Time, end: Time, takes_turns: bool, topic: &Topic) {
        let in_turns = Time(self.usual_window.0 / TICKS_IN_TURNS);
        let length = match end - now {
            window if window > self.usual_window => window,
            _ if takes_turns => self.tick.min(in_turns),
            _ => self.tick,
        };
        self.ticks.open(now, end, length, topic);
    }

    pub fn next_time(&self, topic: &Topic) -> Time {
        if topic.is_counted {
            return self.ticks.due();
        }
        let forwarded = if self.gate.is_up { topic.inbox.due() } else { Time::NEVER };
        self.next_producer().0.min(forwarded.max(self.clock))
    }

    /// The earliest moment at which a producer may write, and that producer's index in `producers`.
    fn next_producer(&self) -> (Time, usize) {
        let times =
            self.producers.iter().map(|producer| producer.next_time(&self.gate, self.clock));
        let (time, place) = times.zip(0..).min().unwrap_or((Time::NEVER, 0));
        (time.max(self.clock), place)
    }

    /// Appends all that is written up to `horizon`. Returns false if a producer released too many messages to
    /// append at once. Those messages are dropped, and the run must end.
    pub fn run(&mut self, topic: &mut Topic, horizon: Time) -> bool {
        if topic.is_counted {
            while self.ticks.due() <= horizon {
                // Sends that were waiting are written at the tick's start, and not spread over the tick.
                if self.producers.iter().any(|producer| producer.sender.waiting() > 0) {
                    self.tick(self.ticks.due(), topic);
                }
                self.tick(self.ticks.end_of_tick(), topic);
            }
        } else if !self.write_each(topic, horizon) {
            return false;
        }
        self.clock = horizon;
        true
    }

    fn write_each(&mut self, topic: &mut Topic, horizon: Time) -> bool {
        if topic.inbox.len() == 0
            && self.producers.iter().all(|producer| producer.is_free(&self.gate))
        {
            self.run_freely(topic, horizon);
        }
        loop {
            let (now, place) = self.next_producer();
            if self.gate.is_up && topic.inbox.len() > 0 {
                topic.append_inbox(self.clock, now.min(horizon));
            }
            if now > horizon {
                return true;
            }
            self.clock = now;
            let producer = &mut self.producers[place];
            let count = producer.act(&mut self.gate, topic.rules.message_size, now);
            if excess::is_full::<Time>(count as usize) {
                return false;
            }
            producer.append(count, topic, now);
        }
    }

    fn run_freely(&mut self, topic: &mut Topic, horizon: Time) {
        if let [producer] = &mut self.producers[..] {
            producer.run_freely::<256>(topic, horizon);
            return;
        }
        let offers = self.producers.iter().map(Producer::next_offer).zip(0usize..);
        let mut line: BinaryHeap<_> = offers.map(Reverse).collect();
        while let Some(Reverse((now, place))) = line.pop().filter(|first| first.0.0 <= horizon) {
            // This producer writes until another producer has something to write.
            let other = line.peek().map_or(Time::NEVER, |next| next.0.0);
            let until = (other - Time::TICK).clamp(now, horizon);
            self.producers[place].run_freely::<16>(topic, until);
            line.push(Reverse((self.producers[place].next_offer(), place)));
        }
    }

    /// Writes the messages from the start of the tick up to `to`.
    fn tick(&mut self, to: Time, topic: &mut Topic) {
        let ticks = &mut self.ticks;
        let from = ticks.due();
        // A flow's tick is a whole window, so a limit is applied in shorter parts of the usual tick's length.
        let visit = if self.tick < self.usual_window { self.tick } else { Time::NEVER };
        self.accepted.resize(self.producers.len(), 0);
        let mut until = from;
        loop {
            until = (until + visit).min(to);
            for (producer, accepted) in self.producers.iter_mut().zip(&mut self.accepted) {
                *accepted += producer.tick(&mut self.gate, topic.rules.message_size, until);
            }
            if until == to {
                break;
            }
        }
        for (producer, accepted) in self.producers.iter_mut().zip(self.accepted.drain(..)) {
            producer.add_to_tick(accepted, ticks, topic, to);
        }
        if self.gate.is_up {
            topic.inbox.take_by(to, |partition, records| {
                for record in records {
                    // The record is dated within this tick, so only a wait for the broker adds to its
                    // transit.
                    let transit = record.tag.transit + (from - record.at).max(Time::ZERO);
                    ticks.add(partition, Tag { transit, ..record.tag }, record.count);
                }
            });
        }
        ticks.write(to, topic);
    }
}
