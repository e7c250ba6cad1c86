//! One window, between two control events. Parts that cannot affect each other run ahead to its
//! end, upstream first. The rest take turns in time order, through the same code.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::World;
use super::excess::Excess;
use crate::units::Time;

/// At one instant, earlier stages of a pipeline go first, as they do when they run ahead. Within a
/// stage, writes come first, then the queues for connections and permits, then members in order,
/// then the coordinator. So members that leave together share one rebalance.
#[derive(Clone, Copy)]
enum Actor {
    Intake(usize),
    Downstream(usize),
    Limits(usize),
    Member(usize, usize),
    Control(usize),
}

/// An actor and its time in one number, which makes the queue's comparisons cheap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket(u128);

#[derive(Default)]
pub struct Turns {
    queue: BinaryHeap<Reverse<Ticket>>,
    /// The latest ticket waits here, since swapping it for the next is quicker than a push and a pop.
    latest: Option<Ticket>,
    topics: Vec<usize>,
    groups: Vec<usize>,
    /// The time of each actor's ticket. Any other ticket of that actor is stale.
    intake_at: Vec<Time>,
    downstream_at: Vec<Time>,
    limits_at: Vec<Time>,
    control_at: Vec<Time>,
}

impl Turns {
    #[inline(always)]
    fn push(&mut self, ticket: Ticket) {
        if let Some(earlier) = self.latest.replace(ticket) {
            self.queue.push(Reverse(earlier));
        }
    }

    /// Leaves all other tickets in `queue`.
    #[inline(always)]
    fn pop(&mut self) -> Option<Ticket> {
        let Some(latest) = self.latest.take() else { return self.queue.pop().map(|next| next.0) };
        let sooner = self.queue.peek_mut().filter(|next| next.0 < latest);
        Some(sooner.map_or(latest, |mut next| std::mem::replace(&mut next.0, latest)))
    }
}

impl Ticket {
    #[inline]
    fn new(time: Time, depth: usize, actor: Actor) -> Ticket {
        let (kind, major, minor) = match actor {
            Actor::Intake(topic) => (0, topic, 0),
            Actor::Downstream(index) => (1, index, 0),
            Actor::Limits(group) => (2, group, 0),
            Actor::Member(group, id) => (3, group, id),
            Actor::Control(group) => (4, group, 0),
        };
        let place = (depth as u64) << 48 | kind << 44 | (major as u64) << 32 | minor as u64;
        Ticket((time.0 as u128) << 64 | u128::from(place))
    }

    #[inline]
    fn open(self) -> (Time, Actor) {
        let (major, minor) = ((self.0 >> 32) as usize & 0xfff, self.0 as u32 as usize);
        let actor = match self.0 as u64 >> 44 & 0xf {
            0 => Actor::Intake(major),
            1 => Actor::Downstream(major),
            2 => Actor::Limits(major),
            3 => Actor::Member(major, minor),
            _ => Actor::Control(major),
        };
        (Time((self.0 >> 64) as i64), actor)
    }
}

impl World<'_> {
    pub(super) fn run_window(&mut self, horizon: Time) {
        let turn_depth = self.choose_turns();
        for depth in 0..=self.wiring.deepest {
            for topic in 0..self.intakes.len() {
                if self.wiring.topic_depth[topic] == depth && !self.turns.topics.contains(&topic) {
                    self.run_intake(topic, horizon);
                }
            }
            for (index, group) in self.groups.iter_mut().enumerate() {
                if self.wiring.group_depth[index] == depth && !self.turns.groups.contains(&index) {
                    group.run_ahead(horizon, &mut self.shared);
                }
            }
            if turn_depth == Some(depth) {
                self.take_turns(horizon);
            }
        }
        self.now = horizon;
    }

    /// Lists who takes turns: the coupled groups, and every stage between them. Returns the depth
    /// of the first.
    fn choose_turns(&mut self) -> Option<usize> {
        let (turns, wiring) = (&mut self.turns, &self.wiring);
        turns.topics.clear();
        turns.groups.clear();
        turns
            .topics
            .extend((0..self.intakes.len()).filter(|&topic| self.intakes[topic].watches_backlog()));
        let reads_turns = |group: usize, topics: &[usize]| {
            topics.iter().any(|&topic| wiring.readers[topic].contains(&group))
        };
        let coupled = (0..self.groups.len())
            .filter(|&group| self.groups[group].takes_turns() || reads_turns(group, &turns.topics));
        let depths = coupled
            .map(|group| wiring.group_depth[group])
            .chain(turns.topics.iter().map(|&topic| wiring.topic_depth[topic]));
        let (first, last) = depths.fold(None, |range: Option<(usize, usize)>, depth| {
            Some(range.map_or((depth, depth), |(first, last)| (first.min(depth), last.max(depth))))
        })?;
        let is_between = |topic: &usize| {
            (first + 1..=last).contains(&wiring.topic_depth[*topic])
                && !self.intakes[*topic].watches_backlog()
        };
        turns.topics.extend((0..self.intakes.len()).filter(is_between));
        let joins = |&group: &usize| {
            self.groups[group].takes_turns()
                || wiring.group_depth[group] <= last && reads_turns(group, &turns.topics)
        };
        turns.groups.extend((0..self.groups.len()).filter(joins));
        Some(first)
    }

    fn take_turns(&mut self, horizon: Time) {
        self.turns.intake_at = vec![Time::NEVER; self.intakes.len()];
        self.turns.downstream_at = vec![Time::NEVER; self.shared.downstreams.len()];
        self.turns.limits_at = vec![Time::NEVER; self.groups.len()];
        self.turns.control_at = vec![Time::NEVER; self.groups.len()];
        for &index in &self.turns.groups {
            let group = &mut self.groups[index];
            group.woken.clone_from(&group.awake);
        }
        self.book_all(self.now, horizon);
        while let Some(ticket) = self.turns.pop() {
            let (now, actor) = ticket.open();
            let booked = self.booking(actor);
            if *booked != now {
                continue;
            }
            *booked = Time::NEVER;
            match actor {
                Actor::Intake(topic) => self.run_intake(topic, now),
                Actor::Downstream(index) => {
                    while let Some((caller, answer)) = self.shared.downstreams[index].next(now) {
                        self.groups[caller.group].answer(caller, answer);
                    }
                }
                Actor::Limits(group) => self.groups[group].grant_permits(now),
                Actor::Control(group) => self.groups[group].control(now, &mut self.shared),
                Actor::Member(group, id) => {
                    // With no intake to wake, nothing can affect the member before the next ticket.
                    let next = self
                        .turns
                        .queue
                        .peek()
                        .map_or(horizon, |next| next.0.open().0 - Time::TICK);
                    let until = if self.turns.topics.is_empty() { next.max(now) } else { now };
                    let next_time = self.groups[group].run_member(id, until, &mut self.shared);
                    self.book(actor, next_time, horizon);
                }
            }
            self.book_all(now, horizon);
        }
        // Under `grain` an intake still holds the messages since its last tick.
        for index in 0..self.turns.topics.len() {
            self.run_intake(self.turns.topics[index], horizon);
        }
    }

    /// Books a turn for whoever the last turn may have given something to do.
    #[inline(always)]
    fn book_all(&mut self, now: Time, horizon: Time) {
        for index in 0..self.turns.topics.len() {
            let topic = self.turns.topics[index];
            if self.intakes[topic].watches_backlog() {
                let backlogs = self.wiring.readers[topic]
                    .iter()
                    .map(|&group| self.groups[group].backlog_on(topic, &self.shared));
                self.intakes[topic].gate.backlog = backlogs.max().unwrap_or(0);
            }
            self.intakes[topic].clock = now;
            self.book(
                Actor::Intake(topic),
                self.intakes[topic].next_time(&self.shared.topics[topic]).max(now),
                horizon,
            );
        }
        for index in 0..self.shared.downstreams.len() {
            let due = self.shared.downstreams[index].due();
            self.book(Actor::Downstream(index), due.max(now), horizon);
        }
        for index in 0..self.turns.groups.len() {
            let group = self.turns.groups[index];
            self.book(Actor::Limits(group), self.groups[group].permits_due().max(now), horizon);
            self.book(Actor::Control(group), self.groups[group].control_time().max(now), horizon);
            while let Some(id) = self.groups[group].woken.pop() {
                let member = &mut self.groups[group].members[id];
                member.clock = member.clock.max(now);
                self.book(
                    Actor::Member(group, id),
                    self.groups[group].next_time(id, &self.shared),
                    horizon,
                );
            }
        }
    }

    #[inline(always)]
    fn book(&mut self, actor: Actor, time: Time, horizon: Time) {
        if time <= horizon && time < *self.booking(actor) {
            *self.booking(actor) = time;
            let depth = match actor {
                Actor::Intake(topic) => self.wiring.topic_depth[topic],
                Actor::Downstream(_) => 0,
                Actor::Limits(group) | Actor::Member(group, _) | Actor::Control(group) => {
                    self.wiring.group_depth[group]
                }
            };
            self.turns.push(Ticket::new(time, depth, actor));
        }
    }

    #[inline]
    fn booking(&mut self, actor: Actor) -> &mut Time {
        match actor {
            Actor::Intake(topic) => &mut self.turns.intake_at[topic],
            Actor::Downstream(index) => &mut self.turns.downstream_at[index],
            Actor::Limits(group) => &mut self.turns.limits_at[group],
            Actor::Control(group) => &mut self.turns.control_at[group],
            Actor::Member(group, id) => &mut self.groups[group].members[id].turn_at,
        }
    }

    fn run_intake(&mut self, index: usize, horizon: Time) {
        let topic = &mut self.shared.topics[index];
        if !self.intakes[index].run(topic, horizon) {
            self.shared.excess = Some(Excess::Released(index));
        }
        let mut touched = std::mem::take(&mut topic.touched);
        for &partition in &touched {
            let log = &mut topic.logs[partition];
            log.is_touched = false;
            if log.is_untidy() {
                self.untidy.push((index, partition));
            }
        }
        for &group in &self.wiring.readers[index] {
            self.groups[group].hear_of(index, &touched, &self.shared);
        }
        touched.clear();
        self.shared.topics[index].touched = touched;
    }
}
