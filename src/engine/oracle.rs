//! The plain design, an event in one heap for each arrival and each finish, as a referee for the
//! engine. It shares only the random streams with it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use rand::{Rng, RngExt, SeedableRng};

use super::random::{self, Stream};
use crate::Scenario;
use crate::scenario::settings::{Commit, Group, Settings};
use crate::units::Time;

/// A partition and an offset.
type Message = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Arrival,
    Begin(usize, Message),
    Served(usize, Message),
    Replied(usize, Message),
    BatchEnd(usize),
    Poll(usize),
    Step,
}

#[derive(Default)]
struct Partition {
    arrivals: Vec<Time>,
    fetched: usize,
    delivered: usize,
    committed: usize,
    unfinished: BTreeSet<usize>,
}

struct Member {
    /// In fetch order.
    partitions: Vec<usize>,
    buffer: VecDeque<Message>,
    /// Until when the broker holds its fetch open.
    fetch_until: Option<Time>,
    todo: VecDeque<Message>,
    held: Vec<Message>,
    running: u64,
    is_idle: bool,
    commit_due: Time,
    service_stream: Stream,
    stream: Stream,
}

struct Oracle<'a> {
    settings: &'a Settings,
    group: &'a Group,
    now: Time,
    events: BinaryHeap<Reverse<(Time, Event)>>,
    partitions: Vec<Partition>,
    members: Vec<Member>,
    next_turn: Time,
    calls_running: u64,
    callers: VecDeque<(usize, Message)>,
    call_stream: Stream,
    latencies: Vec<Time>,
}

impl Oracle<'_> {
    fn at(&mut self, time: Time, event: Event) {
        self.events.push(Reverse((time, event)));
    }

    fn fetch(&mut self, id: usize) {
        let chunk = (self.group.max_partition_fetch_bytes / self.settings.topic.raw[0].message_size)
            as usize;
        let member = &mut self.members[id];
        let (answered, silent): (Vec<usize>, _) = member
            .partitions
            .iter()
            .partition(|&&p| self.partitions[p].fetched < self.partitions[p].arrivals.len());
        for &index in &answered {
            let partition = &mut self.partitions[index];
            let to = partition.arrivals.len().min(partition.fetched + chunk);
            member.buffer.extend(
                (std::mem::replace(&mut partition.fetched, to)..to).map(|offset| (index, offset)),
            );
        }
        member.fetch_until = answered.is_empty().then_some(self.now + Time::millis(500));
        member.partitions = [silent, answered].concat();
    }

    fn commit(&mut self, id: usize) {
        for &index in &self.members[id].partitions {
            let partition = &mut self.partitions[index];
            partition.committed =
                partition.unfinished.first().copied().unwrap_or(partition.delivered);
        }
    }

    fn poll(&mut self, id: usize) {
        if !std::mem::take(&mut self.members[id].is_idle) {
            return;
        }
        match self.group.commit {
            Commit::Every(_) if self.now < self.members[id].commit_due => {}
            Commit::Every(interval) => {
                self.commit(id);
                self.members[id].commit_due = self.now + interval;
                self.at(self.now + interval, Event::Poll(id));
            }
            _ => self.commit(id),
        }
        if self.members[id].buffer.is_empty() {
            self.fetch(id);
        }
        let member = &mut self.members[id];
        let count = member.buffer.len().min(self.group.max_poll_records as usize);
        for (partition, offset) in member.buffer.drain(..count) {
            self.partitions[partition].delivered = offset + 1;
            self.partitions[partition].unfinished.insert(offset);
            member.todo.push_back((partition, offset));
        }
        if member.buffer.is_empty() {
            self.fetch(id);
        }
        self.members[id].is_idle = count == 0;
        if count > 0 {
            self.dispatch(id);
        }
    }

    fn dispatch(&mut self, id: usize) {
        let workers = self.group.queue.as_ref().map_or(1, |queue| queue.workers);
        while self.members[id].running < workers
            && let Some(message) = self.members[id].todo.pop_front()
        {
            self.members[id].running += 1;
            let turn = self.now.max(self.next_turn);
            if let Some(rate) = self.group.limit {
                let unused_since = self.next_turn.max(turn - Time::millis(1));
                self.next_turn = unused_since + Time::from_seconds(1.0 / rate);
            }
            if turn > self.now {
                self.at(turn, Event::Begin(id, message))
            } else {
                self.begin(id, message)
            }
        }
        let member = &mut self.members[id];
        if let (0, false, Some(time)) =
            (member.running, member.held.is_empty(), &self.group.batch_service)
        {
            let end = self.now + random::draw(time, &mut member.stream);
            self.at(end, Event::BatchEnd(id));
        } else if member.running == 0 || self.group.queue.is_some() {
            member.is_idle = true;
            self.at(self.now, Event::Poll(id));
        }
    }

    fn begin(&mut self, id: usize, message: Message) {
        let end =
            self.now + random::draw(&self.group.service, &mut self.members[id].service_stream);
        self.at(end, Event::Served(id, message));
    }

    fn connect(&mut self) {
        let downstream = &self.settings.downstream.raw[0];
        while self.calls_running < downstream.connections
            && let Some((id, message)) = self.callers.pop_front()
        {
            self.calls_running += 1;
            let end = self.now + random::draw(&downstream.service, &mut self.call_stream);
            self.at(end, Event::Replied(id, message));
        }
    }

    fn done(&mut self, id: usize, message: Message) {
        self.members[id].running -= 1;
        if self.group.batch_service.is_some() {
            self.members[id].held.push(message);
        } else {
            self.finish(message);
            if self.group.commit == Commit::Record {
                self.commit(id);
            }
        }
        self.dispatch(id);
    }

    fn finish(&mut self, (partition, offset): Message) {
        self.partitions[partition].unfinished.remove(&offset);
        self.latencies.push(self.now - self.partitions[partition].arrivals[offset]);
    }
}

/// Every latency, and the lag at every step.
fn simulate(settings: &Settings) -> (Vec<Time>, Vec<f64>) {
    let group = &settings.group.raw[0].value;
    let topic = &settings.topic.raw[0];
    let seed = settings.seed;
    let count = topic.partitions as usize;
    let size = group.consumers as usize;
    let mut slots = 0..count;
    let member = |id: usize| Member {
        partitions: slots.by_ref().take(count / size + usize::from(id < count % size)).collect(),
        buffer: VecDeque::new(),
        fetch_until: None,
        todo: VecDeque::new(),
        held: Vec::new(),
        running: 0,
        is_idle: true,
        commit_due: if let Commit::Every(interval) = group.commit { interval } else { Time::NEVER },
        service_stream: random::stream(seed, &["group", "g", &id.to_string()]),
        stream: Stream::seed_from_u64(random::scramble(random::label(
            seed,
            &["group", "g", &id.to_string()],
        ))),
    };
    let backlog = |index| Partition {
        arrivals: vec![Time::ZERO; topic.backlog_of(index) as usize],
        ..Partition::default()
    };
    let mut oracle = Oracle {
        settings,
        group,
        now: Time::ZERO,
        events: BinaryHeap::new(),
        partitions: (0..topic.partitions).map(backlog).collect(),
        members: (0..size).map(member).collect(),
        next_turn: Time::secs(-1),
        calls_running: 0,
        callers: VecDeque::new(),
        call_stream: random::stream(seed, &["downstream", "d"]),
        latencies: Vec::new(),
    };
    let [mut arrivals, mut keys] =
        ["arrivals", "keys"].map(|name| random::stream(seed, &["producer", "p", name]));
    let gap = 1.0 / (settings.producer.raw[0].peak_rate() / 1e9);
    let mut work = 0.0;
    let mut lags = Vec::new();
    let mut next_arrival = || {
        work += random::exponential(&mut arrivals);
        Time((work * gap).round_ties_even() as i64)
    };
    oracle.at(next_arrival(), Event::Arrival);
    oracle.at(settings.step, Event::Step);
    for id in 0..size {
        oracle.at(Time::ZERO, Event::Poll(id));
        oracle.at(oracle.members[id].commit_due, Event::Poll(id));
    }
    while let Some(Reverse((now, event))) =
        oracle.events.pop().filter(|next| next.0.0 <= settings.duration)
    {
        oracle.now = now;
        match event {
            Event::Arrival => {
                let partition = random::below(keys.next_u64(), count);
                oracle.partitions[partition].arrivals.push(now);
                let id = oracle
                    .members
                    .iter()
                    .position(|member| member.partitions.contains(&partition))
                    .unwrap();
                if oracle.members[id].fetch_until.is_some_and(|until| now <= until) {
                    oracle.fetch(id);
                }
                oracle.at(now, Event::Poll(id));
                oracle.at(next_arrival(), Event::Arrival);
            }
            Event::Poll(id) => oracle.poll(id),
            Event::Begin(id, message) => oracle.begin(id, message),
            Event::Served(id, message) if group.call.is_empty() => oracle.done(id, message),
            Event::Served(id, message) => {
                oracle.callers.push_back((id, message));
                oracle.connect();
            }
            Event::Replied(id, message) => {
                oracle.calls_running -= 1;
                oracle.connect();
                oracle.done(id, message);
            }
            Event::BatchEnd(id) => {
                std::mem::take(&mut oracle.members[id].held)
                    .into_iter()
                    .for_each(|message| oracle.finish(message));
                oracle.dispatch(id);
            }
            Event::Step => {
                lags.push(
                    oracle
                        .partitions
                        .iter()
                        .map(|one| (one.arrivals.len() - one.committed) as f64)
                        .sum(),
                );
                oracle.at(now + settings.step, Event::Step);
            }
        }
    }
    (oracle.latencies, lags)
}

fn random_scenario(seed: u64) -> String {
    let mut stream = random::stream(seed, &["oracle"]);
    let mut pick = |options: &[&'static str]| options[stream.random_range(0..options.len())];
    format!(
        r#"
        seed = {seed}
        duration = "21s"
        step = "{}"
        topic.t = {{ partitions = {}, backlog = {} }}
        producer.p = {{ topic = "t", rate = "{}/s" }}
        downstream.d = {{ connections = {}, service = {{ exponential = "2ms" }} }}
        [group.g]
        topic = "t"
        consumers = {}
        service = {}
        max_poll_records = {}
        max_partition_fetch_bytes = "{}"
        commit = "{}"
        {}
        {}
        "#,
        pick(&["1s", "7s", "100ms"]),
        pick(&["1", "2", "3", "7"]),
        pick(&["0", "0", "900"]),
        pick(&["1", "90", "250", "700"]),
        pick(&["1", "3"]),
        pick(&["1", "2", "3", "7"]),
        pick(&[
            r#"{ exponential = "3ms" }"#,
            r#"{ p50 = "2ms", p99 = "30ms" }"#,
            r#"{ uniform = ["1ms", "9ms"] }"#
        ]),
        pick(&["1", "20", "500"]),
        pick(&["5kB", "1MiB"]),
        pick(&["batch", "record", "1300ms"]),
        pick(&["", "", r#"batch_service = { exponential = "20ms" }"#, "queue.workers = 3"]),
        pick(&["", "", "", r#"limit = "333/s""#, "call.d = {}"]),
    )
}

/// Enough partitions and messages for a producer to fill its staging buffers.
const WIDE: &str = r#"
    duration = "3s"
    topic.t.partitions = 150
    producer.p = { topic = "t", rate = "20k/s" }
    group.g = { topic = "t", consumers = 150, service = { exponential = "5ms" } }
"#;

#[test]
fn the_engine_agrees_with_an_event_for_each_message() {
    for text in (0..400).map(random_scenario).chain([WIDE.to_owned()]) {
        let scenario = Scenario::parse(&text).unwrap();
        let report = scenario.simulate().unwrap();
        let (latencies, lags) = simulate(&scenario.settings);
        let value = |path: &str| report.value(path).unwrap().unwrap();
        let engine_lags: Vec<_> =
            report.series("group.g.lag").unwrap()[1..].iter().map(|row| row.1).collect();
        assert_eq!(engine_lags, lags, "{text}");
        assert_eq!(value("group.g.processed"), latencies.len() as f64, "{text}");
        assert_eq!(
            value("group.g.latency.max"),
            latencies.iter().max().unwrap().seconds(),
            "{text}"
        );
        let mean =
            latencies.iter().map(|latency| latency.0).sum::<i64>() as f64 / latencies.len() as f64;
        assert!((value("group.g.latency.mean") * 1e9 - mean).abs() < 0.01, "{text}");
    }
}
