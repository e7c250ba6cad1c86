//! A plain simulator to check the engine against, with an event in one heap for each arrival, each attempt
//! and each call. It shares only the random streams with the engine.
//!
//! The producer writes to the first topic. A group's `output` has as many partitions as that topic.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use rand::{Rng, RngExt, SeedableRng};

use crate::engine::random::{self, Stream};
use crate::scenario::settings::{Commit, Group, Settings};
use crate::units::Time;

/// One attempt of one member on one record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Job {
    member: usize,
    partition: usize,
    offset: usize,
    attempt: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Arrival,
    Retry(Job),
    Begin(Job),
    Served(Job),
    Failed(Job),
    Replied(Job),
    BatchEnd(usize),
    /// A record has been appended to one of the member's partitions.
    Appended(usize),
    Poll(usize),
    Step,
    /// The settings under the nth event come into force.
    Change(usize),
}

#[derive(Clone, Default)]
struct Position {
    fetched: usize,
    delivered: usize,
    committed: usize,
    unfinished: BTreeSet<usize>,
}

struct Member {
    group: usize,
    /// The member's partitions, in fetch order.
    partitions: Vec<usize>,
    buffer: VecDeque<Job>,
    /// Until when the broker holds the member's fetch open.
    fetch_until: Option<Time>,
    todo: VecDeque<Job>,
    held: Vec<Job>,
    running: u64,
    is_idle: bool,
    commit_due: Time,
    seed: u64,
    attempts: u64,
    service_stream: Stream,
    stream: Stream,
}

/// What one group has done.
#[derive(Default)]
pub struct Results {
    pub latencies: Vec<Time>,
    /// The group's lag at each step.
    pub lags: Vec<f64>,
    pub retries: u64,
    pub skipped: u64,
}

struct Plain<'a> {
    settings: &'a Settings,
    now: Time,
    events: BinaryHeap<Reverse<(Time, Event)>>,
    /// By topic and partition: when each record was appended.
    logs: Vec<Vec<Vec<Time>>>,
    /// By group and partition.
    positions: Vec<Vec<Position>>,
    members: Vec<Member>,
    /// By group: when its limit next gives a permit.
    next_permits: Vec<Time>,
    calls_running: u64,
    callers: VecDeque<Job>,
    call_stream: Stream,
    results: Vec<Results>,
}

/// Returns each group's results. `phases` are the settings after each event, in the order of the events.
pub fn simulate(settings: &Settings, phases: &[Settings]) -> Vec<Results> {
    let mut plain = Plain::new(settings);
    let [mut arrivals, mut keys] =
        ["arrivals", "keys"].map(|name| random::stream(settings.seed, &["producer", "p", name]));
    let gap = 1.0 / (settings.producer.raw[0].peak_rate() / 1e9);
    let mut work = 0.0;
    let mut next_arrival = || {
        work += random::exponential(&mut arrivals);
        Time((work * gap).round_ties_even() as i64)
    };
    plain.at(next_arrival(), Event::Arrival);
    plain.at(settings.step, Event::Step);
    for (nth, event) in settings.event.iter().enumerate() {
        plain.at(event.at[0].delay, Event::Change(nth));
    }
    for member in 0..plain.members.len() {
        plain.at(Time::ZERO, Event::Poll(member));
        plain.at(plain.members[member].commit_due, Event::Poll(member));
    }
    while let Some(Reverse((now, event))) =
        plain.events.pop().filter(|next| next.0.0 <= settings.duration)
    {
        plain.now = now;
        match event {
            Event::Arrival => {
                plain.append(0, random::below(keys.next_u64(), plain.logs[0].len()));
                plain.at(next_arrival(), Event::Arrival);
            }
            Event::Appended(member) => plain.answer_held_fetch(member),
            Event::Poll(member) => plain.poll(member),
            Event::Retry(job) => plain.ask_for_permit(job),
            Event::Begin(job) => plain.begin(job),
            Event::Failed(job) => plain.fail(job),
            Event::Served(job) if plain.group_of(job.member).call.is_empty() => plain.succeed(job),
            Event::Served(job) => {
                plain.callers.push_back(job);
                plain.connect();
            }
            Event::Replied(job) => {
                plain.calls_running -= 1;
                plain.connect();
                plain.succeed(job);
            }
            Event::BatchEnd(member) => {
                std::mem::take(&mut plain.members[member].held)
                    .into_iter()
                    .for_each(|job| plain.process(job));
                plain.dispatch(member);
            }
            Event::Step => plain.step(),
            Event::Change(nth) => plain.change_to(&phases[nth]),
        }
    }
    plain.results
}

impl<'a> Plain<'a> {
    fn new(settings: &'a Settings) -> Plain<'a> {
        let count = settings.topic.raw[0].partitions as usize;
        let mut members = Vec::new();
        for (index, group) in settings.group.iter().enumerate() {
            let (size, mut partitions) = (group.consumers as usize, 0..count);
            members.extend((0..size).map(|nth| {
                let seed = random::label(settings.seed, &["group", &group.name, &nth.to_string()]);
                Member {
                    group: index,
                    partitions: partitions
                        .by_ref()
                        .take(count / size + usize::from(nth < count % size))
                        .collect(),
                    buffer: VecDeque::new(),
                    fetch_until: None,
                    todo: VecDeque::new(),
                    held: Vec::new(),
                    running: 0,
                    is_idle: true,
                    commit_due: if let Commit::Every(interval) = group.commit {
                        interval
                    } else {
                        Time::NEVER
                    },
                    seed,
                    attempts: 0,
                    service_stream: Stream::seed_from_u64(seed),
                    stream: Stream::seed_from_u64(random::scramble(seed)),
                }
            }));
        }
        let logs = settings.topic.iter().map(|topic| {
            (0..topic.partitions)
                .map(|nth| vec![Time::ZERO; topic.backlog_of(nth) as usize])
                .collect()
        });
        Plain {
            settings,
            now: Time::ZERO,
            events: BinaryHeap::new(),
            logs: logs.collect(),
            positions: vec![vec![Position::default(); count]; settings.group.len()],
            members,
            next_permits: vec![Time::secs(-1); settings.group.len()],
            calls_running: 0,
            callers: VecDeque::new(),
            call_stream: random::stream(settings.seed, &["downstream", "d"]),
            results: settings.group.iter().map(|_| Results::default()).collect(),
        }
    }

    fn at(&mut self, time: Time, event: Event) {
        self.events.push(Reverse((time, event)));
    }

    fn group_of(&self, member: usize) -> &'a Group {
        &self.settings.group.raw[self.members[member].group]
    }

    fn topic_of(&self, member: usize) -> usize {
        self.group_of(member).topic[0].into()
    }

    fn append(&mut self, topic: usize, partition: usize) {
        self.logs[topic][partition].push(self.now);
        for member in 0..self.members.len() {
            if self.topic_of(member) == topic
                && self.members[member].partitions.contains(&partition)
            {
                self.at(self.now, Event::Appended(member));
            }
        }
    }

    fn answer_held_fetch(&mut self, member: usize) {
        if self.members[member].fetch_until.is_some_and(|until| self.now <= until) {
            self.fetch(member);
        }
        self.at(self.now, Event::Poll(member));
    }

    fn fetch(&mut self, id: usize) {
        let most = (self.group_of(id).max_partition_fetch_bytes
            / self.settings.topic.raw[0].message_size) as usize;
        let logs = &self.logs[self.topic_of(id)];
        let member = &mut self.members[id];
        let positions = &mut self.positions[member.group];
        let (answered, silent): (Vec<usize>, _) =
            member.partitions.iter().partition(|&&nth| positions[nth].fetched < logs[nth].len());
        for &partition in &answered {
            let fetched = &mut positions[partition].fetched;
            let to = logs[partition].len().min(*fetched + most);
            member.buffer.extend((std::mem::replace(fetched, to)..to).map(|offset| Job {
                member: id,
                partition,
                offset,
                attempt: 0,
            }));
        }
        member.fetch_until = answered.is_empty().then_some(self.now + Time::millis(500));
        member.partitions = [silent, answered].concat();
    }

    fn commit(&mut self, id: usize) {
        let member = &self.members[id];
        for &partition in &member.partitions {
            let position = &mut self.positions[member.group][partition];
            position.committed = position.unfinished.first().copied().unwrap_or(position.delivered);
        }
    }

    fn has_nothing_to_do(&self, id: usize) -> bool {
        let (member, logs) = (&self.members[id], &self.logs[self.topic_of(id)]);
        member
            .partitions
            .iter()
            .all(|&nth| self.positions[member.group][nth].committed == logs[nth].len())
    }

    fn poll(&mut self, id: usize) {
        let group = self.group_of(id);
        if !self.members[id].is_idle {
            return;
        }
        match group.commit {
            Commit::Every(_) if self.now < self.members[id].commit_due => {}
            Commit::Every(interval) => {
                let has_nothing_to_do = self.has_nothing_to_do(id);
                self.commit(id);
                self.members[id].commit_due = self.now + interval;
                self.at(self.now + interval, Event::Poll(id));
                // The timer alone wakes no member, and so sends no fetch.
                if has_nothing_to_do {
                    return;
                }
            }
            _ => self.commit(id),
        }
        if group.paused {
            return;
        }
        if self.members[id].buffer.is_empty() {
            self.fetch(id);
        }
        let member = &mut self.members[id];
        let count = member.buffer.len().min(group.max_poll_records as usize);
        for job in member.buffer.drain(..count) {
            let position = &mut self.positions[member.group][job.partition];
            position.delivered = job.offset + 1;
            position.unfinished.insert(job.offset);
            member.todo.push_back(job);
        }
        member.is_idle = count == 0;
        if member.buffer.is_empty() {
            self.fetch(id);
        }
        if count > 0 {
            self.dispatch(id);
        }
    }

    fn dispatch(&mut self, id: usize) {
        let group = self.group_of(id);
        while self.members[id].running < group.queue.as_ref().map_or(1, |queue| queue.workers)
            && let Some(job) = self.members[id].todo.pop_front()
        {
            self.members[id].running += 1;
            self.ask_for_permit(job);
        }
        let member = &mut self.members[id];
        if let (0, false, Some(time)) =
            (member.running, member.held.is_empty(), &group.batch_service)
        {
            let end = self.now + random::draw(time, &mut member.stream);
            self.at(end, Event::BatchEnd(id));
        } else if member.running == 0 || group.queue.is_some() {
            member.is_idle = true;
            self.at(self.now, Event::Poll(id));
        }
    }

    fn ask_for_permit(&mut self, job: Job) {
        let limit = self.group_of(job.member).limit;
        let next = &mut self.next_permits[self.members[job.member].group];
        let turn = self.now.max(*next);
        if let Some(rate) = limit {
            *next = (*next).max(turn - Time::millis(1)) + Time::from_seconds(1.0 / rate);
        }
        if turn > self.now { self.at(turn, Event::Begin(job)) } else { self.begin(job) }
    }

    fn begin(&mut self, job: Job) {
        let (group, member) = (self.group_of(job.member), &mut self.members[job.member]);
        member.attempts += 1;
        let end = self.now + random::draw(&group.service, &mut member.service_stream);
        let fails =
            group.errors.transient > 0.0 && member.stream.random::<f64>() < group.errors.transient;
        self.at(end, if fails { Event::Failed(job) } else { Event::Served(job) });
    }

    fn fail(&mut self, job: Job) {
        let (errors, group) = (&self.group_of(job.member).errors, self.members[job.member].group);
        if job.attempt < errors.retries {
            self.results[group].retries += 1;
            self.at(
                self.now + errors.backoff_after(job.attempt),
                Event::Retry(Job { attempt: job.attempt + 1, ..job }),
            );
        } else {
            self.results[group].skipped += 1;
            self.positions[group][job.partition].unfinished.remove(&job.offset);
            self.free_thread(job.member);
        }
    }

    fn connect(&mut self) {
        let downstream = &self.settings.downstream.raw[0];
        while self.calls_running < downstream.connections
            && let Some(job) = self.callers.pop_front()
        {
            self.calls_running += 1;
            let end = self.now + random::draw(&downstream.service, &mut self.call_stream);
            self.at(end, Event::Replied(job));
        }
    }

    fn succeed(&mut self, job: Job) {
        if self.group_of(job.member).batch_service.is_some() {
            self.members[job.member].held.push(job);
        } else {
            self.process(job);
        }
        self.free_thread(job.member);
    }

    fn free_thread(&mut self, member: usize) {
        let group = self.group_of(member);
        self.members[member].running -= 1;
        if group.commit == Commit::Record && group.batch_service.is_none() {
            self.commit(member);
        }
        self.dispatch(member);
    }

    fn process(&mut self, Job { member, partition, offset, .. }: Job) {
        let group = self.members[member].group;
        self.positions[group][partition].unfinished.remove(&offset);
        let latency = self.now - self.logs[self.topic_of(member)][partition][offset];
        self.results[group].latencies.push(latency);
        for output in &self.group_of(member).output.0 {
            self.append(output.topic.into(), partition);
        }
    }

    fn step(&mut self) {
        for (index, group) in self.settings.group.iter().enumerate() {
            let logs = self.logs[usize::from(group.topic[0])].iter().zip(&self.positions[index]);
            self.results[index]
                .lags
                .push(logs.map(|(log, position)| (log.len() - position.committed) as f64).sum());
        }
        self.at(self.now + self.settings.step, Event::Step);
    }

    /// Each member of a group that has changed polls again. New service times have a random stream of their own.
    fn change_to(&mut self, settings: &'a Settings) {
        let before = std::mem::replace(&mut self.settings, settings);
        for id in 0..self.members.len() {
            let member = &mut self.members[id];
            let [old, new] = [before, settings].map(|settings| &settings.group.raw[member.group]);
            if old.service != new.service {
                member.service_stream = Stream::seed_from_u64(member.seed ^ member.attempts);
            }
            if old != new {
                self.at(self.now, Event::Poll(id));
            }
        }
    }
}
