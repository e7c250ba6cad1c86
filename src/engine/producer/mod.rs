//! Producers: the messages that they offer, and whether each is written, refused or made to wait.

mod accumulator;
mod alias;
mod arrivals;
mod bucket;
mod counted_users;
mod gate;
mod intake;
mod line;
mod outage;
mod partitioner;
mod sender;
mod staging;
mod ticks;
mod users;

pub use intake::Intake;
pub use line::Sends;
pub use partitioner::messages_in_a_row;

use self::accumulator::Routed;
use self::arrivals::Arrivals;
use self::counted_users::CountedUsers;
use self::gate::Gate;
use self::partitioner::Partitioner;
use self::sender::Sender;
use self::ticks::Ticks;
use self::users::Users;
use super::ids::ProducerId;
use super::log::{Source, Tag};
use super::random::{self, Stream};
use super::replication::Access;
use super::topic::{Tagging, Topic};
use crate::scenario::settings::{self, Settings};
use crate::units::Time;

#[derive(Clone)]
pub struct Producer {
    pub index: ProducerId,
    rules: settings::Producer,
    peak_rate: f64,
    traffic: Traffic,
    traffic_stream: Stream,
    partitioner: Partitioner,
    sender: Sender,
    /// The expected number of messages offered by `expected_until`, without random noise.
    expected: f64,
    expected_until: Time,
}

#[derive(Clone)]
enum Traffic {
    NotStarted,
    Open(Arrivals),
    Closed(Users),
    CountedUsers(CountedUsers),
    Stopped,
}

impl Producer {
    fn new(index: ProducerId, settings: &Settings) -> Producer {
        let rules = &settings.producer[index];
        let seed = settings.seed;
        let topic = &settings.topic[rules.topic];
        let key_stream = random::stream(seed, &["producer", &rules.name, "keys"]);
        Producer {
            index,
            rules: rules.value.clone(),
            peak_rate: 0.0,
            traffic: Traffic::NotStarted,
            traffic_stream: random::stream(seed, &["producer", &rules.name, "arrivals"]),
            partitioner: Partitioner::new(
                &rules.keys,
                rules.salt,
                topic.message_size,
                topic.partitions as usize,
                key_stream,
            ),
            sender: Sender::default(),
            expected: 0.0,
            expected_until: Time::ZERO,
        }
    }

    fn apply(&mut self, settings: &Settings, now: Time) {
        self.count_expected(now);
        let rules = &settings.producer[self.index].value;
        let topic = &settings.topic[rules.topic];
        if (&rules.keys, rules.salt) != (&self.rules.keys, self.rules.salt) {
            let partitions = self.partitioner.partitions.max(topic.partitions as usize);
            let stream = self.partitioner.stream.clone();
            self.partitioner =
                Partitioner::new(&rules.keys, rules.salt, topic.message_size, partitions, stream);
        }
        self.sender.set_limit(rules.limit, now);
        let was_spent = self.allowance() == 0;
        self.rules = rules.clone();
        self.peak_rate = rules.peak_rate();
        match (&mut self.traffic, &rules.rate) {
            (Traffic::Open(_) | Traffic::Closed(_), _) if was_spent => {
                self.begin_traffic(settings, now)
            }
            (Traffic::Open(arrivals), Some(rate)) => {
                arrivals.change(
                    &rate.0,
                    rules.scale,
                    rules.arrivals == settings::Arrivals::Even,
                    now,
                );
            }
            (Traffic::Closed(users), None) => users.recount(now),
            (Traffic::Open(_), None) | (Traffic::Closed(_) | Traffic::CountedUsers(_), Some(_)) => {
                self.begin_traffic(settings, now)
            }
            _ => {}
        }
    }

    pub fn start(&mut self, settings: &Settings, now: Time) {
        if matches!(self.traffic, Traffic::NotStarted) {
            self.count_expected(now);
            self.begin_traffic(settings, now);
        }
    }

    fn begin_traffic(&mut self, settings: &Settings, now: Time) {
        let rules = &self.rules;
        let stream = self.traffic_stream.clone();
        self.traffic_stream.jump();
        let is_even = rules.arrivals == settings::Arrivals::Even;
        self.traffic = match &rules.rate {
            Some(rate) => Traffic::Open(Arrivals::new(
                &rate.0,
                rules.scale,
                is_even,
                now,
                settings.duration,
                stream,
            )),
            None if settings.grain.blurs() => Traffic::CountedUsers(CountedUsers::new(now)),
            None => Traffic::Closed(Users::new(now, stream)),
        };
    }

    pub fn stop(&mut self, now: Time) {
        self.count_expected(now);
        self.traffic = Traffic::Stopped;
    }

    pub fn count_expected(&mut self, now: Time) {
        let from = std::mem::replace(&mut self.expected_until, now);
        let is_sending = !matches!(self.traffic, Traffic::NotStarted | Traffic::Stopped);
        if let Some((curve, factor)) = self.rules.traffic().filter(|_| is_sending) {
            let most = self.rules.messages.map_or(f64::MAX, |most| most as f64).max(self.expected);
            self.expected = (self.expected + curve.area_between(from, now) * factor).min(most);
        }
    }

    /// The expected number of messages offered so far, without random noise.
    pub fn expected(&self) -> f64 {
        self.expected
    }

    /// The part of the `offered` rate that the brokers and the producer's own `limit` let through.
    pub fn let_through(&self, offered: f64, gate: &Gate) -> f64 {
        let is_open = gate.is_up && !gate.is_shedding;
        let writable = if self.sender.routes() {
            (1.0 - self.sender.closed_share(self.shares())).max(0.0)
        } else {
            1.0
        };
        if is_open { writable * offered.min(self.rules.limit.unwrap_or(f64::MAX)) } else { 0.0 }
    }

    /// Each partition's share of the producer's messages.
    pub fn shares(&self) -> &[f64] {
        self.partitioner.shares()
    }

    /// The sends that have been rejected or have failed, since this was last called.
    pub fn take_refused(&mut self) -> impl Iterator<Item = Sends> {
        self.sender.take_refused()
    }

    pub fn learn_partitions(&mut self, topic: &Topic) {
        self.partitioner.learn(topic.logs.len());
    }

    /// Tells the producer which of the topic's partitions can be written.
    pub fn follow_brokers(&mut self, access: &[Access], message_size: f64, now: Time) {
        self.sender.follow_brokers(access, &self.rules, message_size, now);
    }

    pub fn sender(&self) -> &Sender {
        &self.sender
    }

    pub fn clients(&self, now: Time) -> u64 {
        match (&self.traffic, &self.rules.users) {
            (Traffic::NotStarted | Traffic::Stopped, _) => 0,
            (_, Some(users)) => (users.0.slice(now).1 * self.rules.scale).round() as u64,
            (_, None) => 1,
        }
    }

    /// The most messages a second that the producer may offer under the settings in force.
    pub fn peak_rate(&self) -> f64 {
        let is_silent =
            matches!(self.traffic, Traffic::NotStarted | Traffic::Stopped) || self.allowance() == 0;
        if is_silent { 0.0 } else { self.peak_rate }
    }

    /// The rate that the producer offers `now`, and the moment until which the rate stays within the share
    /// `tolerance` of that. Looks no further than `horizon`. A producer whose sends can wait is never steady.
    pub fn steady_rate(&self, now: Time, tolerance: f64, horizon: Time) -> (f64, Time) {
        let may_wait = self.rules.over_limit == settings::OverLimit::Wait
            || self.rules.max_backlog.is_some()
            || self.sender.routes();
        let Some((curve, factor)) = self.rules.traffic().filter(|_| self.peak_rate() > 0.0) else {
            return (0.0, if self.sender.waiting() > 0 { now } else { horizon });
        };
        let (mut until, level) = curve.slice(now);
        let margin = tolerance * level.max(0.1 * self.peak_rate / factor);
        while until < horizon
            && let (end, next) = curve.slice(until)
            && (next - level).abs() <= margin
        {
            until = end;
        }
        let spent_at =
            now + Time::from_seconds((self.allowance() as f64 / self.peak_rate / 2.0).min(1e9));
        (level * factor, if may_wait { now } else { until.min(spent_at) })
    }

    fn has_counted_users(&self) -> bool {
        matches!(self.traffic, Traffic::CountedUsers(_))
    }

    fn tag(&self, key: u32) -> Tag {
        Tag { key, ..Tag::from(Source::producer(self.index)) }
    }

    /// How many more messages the producer may offer before it reaches its `messages` setting.
    fn allowance(&self) -> u64 {
        self.rules
            .messages
            .map_or(u64::MAX, |most| most.saturating_sub(self.sender.counts().offered))
    }

    fn next_offer(&self) -> Time {
        match &self.traffic {
            _ if self.allowance() == 0 => Time::NEVER,
            Traffic::Open(arrivals) => arrivals.next(),
            Traffic::Closed(users) => users.next(),
            _ => Time::NEVER,
        }
    }

    /// Whether the producer is open-loop, and nothing can refuse or delay its sends.
    fn is_free(&self, gate: &Gate) -> bool {
        let is_open = !matches!(self.traffic, Traffic::Closed(_) | Traffic::CountedUsers(_));
        is_open && self.sender.is_free(&self.rules, gate)
    }

    fn next_time(&self, gate: &Gate, now: Time) -> Time {
        self.next_offer().min(self.sender.due(&self.rules, gate, now))
    }

    /// Does what is due at `now`, and returns how many messages are to be appended.
    fn act(&mut self, gate: &mut Gate, message_size: f64, now: Time) -> u64 {
        let is_due = self.next_offer() <= now;
        let offered = match &mut self.traffic {
            Traffic::Open(arrivals) if is_due => arrivals.take(&mut [now], now) as u64,
            Traffic::Closed(users) if is_due => u64::from(users.pop(&self.rules, now)),
            _ => 0,
        };
        self.offer(offered, gate, message_size, now)
    }

    /// Offers the messages of a whole tick that ends `now`, and returns how many are to be appended.
    fn tick(&mut self, gate: &mut Gate, message_size: f64, now: Time) -> u64 {
        let offered = match &mut self.traffic {
            Traffic::Open(arrivals) => arrivals.count(now),
            Traffic::CountedUsers(users) => users.count(&self.rules, self.sender.blocked(), now),
            _ => 0,
        };
        self.offer(offered.min(self.allowance()), gate, message_size, now)
    }

    #[inline(always)]
    fn offer(&mut self, offered: u64, gate: &mut Gate, message_size: f64, now: Time) -> u64 {
        let mut accepted = self.sender.send(offered, &self.rules, gate, message_size, now);
        if self.sender.routes() {
            accepted = self.sender.route(accepted, &mut self.partitioner, &self.rules, gate, now);
        }
        if let Traffic::Closed(users) = &mut self.traffic {
            users.resume(self.sender.blocked(), &self.rules, now);
        }
        accepted
    }

    /// Appends the `count` messages that [`Producer::act`] has just accepted, each with the time that it was held.
    #[inline(always)]
    fn append(&mut self, mut count: u64, topic: &mut Topic, now: Time) {
        let tag = self.tag(Tag::NO_KEY);
        for Routed { partition, key, sends } in self.sender.take_routed() {
            let tag = Tag { key, transit: now - sends.offered_at, ..tag };
            (0..sends.count).for_each(|_| topic.append(partition, now, tag));
            count -= sends.count;
        }
        let mut write = |count: u64, transit: Time| {
            for _ in 0..count {
                let (partition, key) = self.partitioner.pick();
                topic.append(partition, now, Tag { key, transit, ..tag });
            }
        };
        for sends in self.sender.take_released() {
            write(sends.count, now - sends.offered_at);
            count -= sends.count;
        }
        write(count, Time::ZERO);
    }

    /// Adds the `count` messages that [`Producer::tick`] has just accepted to a tick that ends `now`.
    fn add_to_tick(&mut self, mut count: u64, ticks: &mut Ticks, topic: &mut Topic, now: Time) {
        let tag = self.tag(Tag::NO_KEY);
        let by_key = topic.tagging == Tagging::SourceAndKey;
        let mut last_offer = None;
        for Routed { partition, key, sends } in self.sender.take_routed() {
            if last_offer.replace(sends.offered_at) != Some(sends.offered_at) && ticks.due() == now
            {
                ticks.write(now, topic);
            }
            let key = if by_key { key } else { Tag::NO_KEY };
            ticks.add(
                partition,
                Tag { key, transit: (now - sends.offered_at).max(Time::ZERO), ..tag },
                sends.count,
            );
            count -= sends.count;
        }
        let mut add = |count: u64, transit: Time, ticks: &mut Ticks| {
            let tag = Tag { transit, ..tag };
            if by_key {
                self.partitioner.split_by_key(count, |partition, key, count| {
                    ticks.add(partition, Tag { key, ..tag }, count)
                });
            } else {
                self.partitioner.split(count, |partition, count| ticks.add(partition, tag, count));
            }
        };
        for sends in self.sender.take_released() {
            add(sends.count, (now - sends.offered_at).max(Time::ZERO), ticks);
            count -= sends.count;
            // A chunk keeps only the mean of its messages' waits, so sends that are released together get a
            // chunk for each age.
            if ticks.due() == now {
                ticks.write(now, topic);
            }
        }
        add(count, Time::ZERO, ticks);
    }

    /// Appends the arrivals up to `horizon`, `BLOCK` at a time. Only for a producer that
    /// [`Producer::is_free`].
    #[inline(always)]
    fn run_freely<const BLOCK: usize>(&mut self, topic: &mut Topic, horizon: Time) {
        let allowance = self.allowance();
        let tag = self.tag(Tag::NO_KEY);
        let Traffic::Open(arrivals) = &mut self.traffic else { return };
        let mut block = [Time::ZERO; BLOCK];
        let mut count = 0;
        while arrivals.next() <= horizon && count < allowance {
            let room = (allowance - count).min(BLOCK as u64) as usize;
            let taken = arrivals.take(&mut block[..room], horizon);
            self.partitioner.deal(&block[..taken], count, tag, topic);
            count += taken as u64;
        }
        self.partitioner.staging.flush(topic);
        topic.count(count);
        self.sender.count_free_sends(count);
    }
}
