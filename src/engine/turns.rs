//! The queue of turns within a window. Each actor has one turn booked at most.
//!
//! At one instant, earlier stages of a pipeline go first, as they do when they run ahead. Within a
//! stage, actors go in the order of [`Actor`], so members that leave together share one rebalance.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use typed_index_collections::{TiVec, ti_vec};

use super::ids::{DownstreamId, GroupId, MemberId, TopicId};
use crate::scenario::settings::Settings;
use crate::units::Time;

#[derive(Clone, Copy)]
pub enum Actor {
    Intake(TopicId),
    Downstream(DownstreamId),
    Limits(GroupId),
    Member(GroupId, MemberId),
    Control(GroupId),
}

#[derive(Clone)]
pub struct Turns {
    /// No turn is booked past this.
    horizon: Time,
    queue: BinaryHeap<Reverse<Ticket>>,
    /// The latest ticket waits here, since swapping it for the next is quicker than a push and a pop.
    latest: Option<Ticket>,
    /// The time of each actor's booked turn. A ticket of that actor with any other time is stale.
    intakes: TiVec<TopicId, Time>,
    downstreams: TiVec<DownstreamId, Time>,
    limits: TiVec<GroupId, Time>,
    members: TiVec<GroupId, TiVec<MemberId, Time>>,
    controls: TiVec<GroupId, Time>,
}

/// An actor and its time in one number, which makes the queue's comparisons cheap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket(u128);

impl Turns {
    pub fn new(settings: &Settings) -> Turns {
        let groups = settings.group.len();
        Turns {
            horizon: Time::ZERO,
            queue: BinaryHeap::new(),
            latest: None,
            intakes: ti_vec![Time::NEVER; settings.topic.len()],
            downstreams: ti_vec![Time::NEVER; settings.downstream.len()],
            limits: ti_vec![Time::NEVER; groups],
            members: ti_vec![TiVec::new(); groups],
            controls: ti_vec![Time::NEVER; groups],
        }
    }

    pub fn open_until(&mut self, horizon: Time) {
        self.horizon = horizon;
    }

    /// Books a turn at `time`, unless the actor has an earlier turn or `time` is past the horizon. `depth` is
    /// the depth of the actor's stage in the pipeline.
    #[inline(always)]
    pub fn book(&mut self, actor: Actor, depth: usize, time: Time) {
        if time > self.horizon || time >= *self.booking(actor) {
            return;
        }
        *self.booking(actor) = time;
        if let Some(earlier) = self.latest.replace(Ticket::new(time, depth, actor)) {
            self.queue.push(Reverse(earlier));
        }
    }

    #[inline(always)]
    pub fn next(&mut self) -> Option<(Time, Actor)> {
        loop {
            let (time, actor) = self.pop()?.open();
            let booking = self.booking(actor);
            if *booking == time {
                *booking = Time::NEVER;
                return Some((time, actor));
            }
        }
    }

    /// The last moment before anyone else's turn, for the actor whose turn has just begun.
    #[inline(always)]
    pub fn free_until(&self) -> Time {
        self.queue.peek().map_or(self.horizon, |next| next.0.open().0 - Time::TICK)
    }

    /// Takes the earliest ticket. Afterwards `latest` is empty, and all other tickets are in `queue`.
    #[inline(always)]
    fn pop(&mut self) -> Option<Ticket> {
        let Some(latest) = self.latest.take() else { return self.queue.pop().map(|next| next.0) };
        match self.queue.peek_mut() {
            Some(mut next) if next.0 < latest => Some(std::mem::replace(&mut next.0, latest)),
            _ => Some(latest),
        }
    }

    #[inline(always)]
    fn booking(&mut self, actor: Actor) -> &mut Time {
        match actor {
            Actor::Intake(topic) => &mut self.intakes[topic],
            Actor::Downstream(index) => &mut self.downstreams[index],
            Actor::Limits(group) => &mut self.limits[group],
            Actor::Control(group) => &mut self.controls[group],
            Actor::Member(group, id) => {
                let members = &mut self.members[group];
                if id >= members.next_key() {
                    members.resize(usize::from(id) + 1, Time::NEVER);
                }
                &mut members[id]
            }
        }
    }
}

impl Ticket {
    /// A scenario has at most 1,000 tables of a kind, so a depth or an index fits in 12 bits.
    #[inline(always)]
    fn new(time: Time, depth: usize, actor: Actor) -> Ticket {
        let (kind, index, member) = match actor {
            Actor::Intake(topic) => (0, usize::from(topic), 0),
            Actor::Downstream(index) => (1, index.into(), 0),
            Actor::Limits(group) => (2, group.into(), 0),
            Actor::Member(group, id) => (3, group.into(), usize::from(id)),
            Actor::Control(group) => (4, group.into(), 0),
        };
        let place = (depth as u64) << 48 | kind << 44 | (index as u64) << 32 | member as u64;
        Ticket((time.0 as u128) << 64 | u128::from(place))
    }

    #[inline(always)]
    fn open(self) -> (Time, Actor) {
        let place = self.0 as u64;
        let index = (place >> 32 & 0xfff) as usize;
        let actor = match place >> 44 & 0xf {
            0 => Actor::Intake(index.into()),
            1 => Actor::Downstream(index.into()),
            2 => Actor::Limits(index.into()),
            3 => Actor::Member(index.into(), MemberId::from(place as u32 as usize)),
            _ => Actor::Control(index.into()),
        };
        (Time((self.0 >> 64) as i64), actor)
    }
}
