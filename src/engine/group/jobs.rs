//! The jobs that a member's threads have in hand.

use slab::Slab;

use super::job::Job;
use crate::engine::min_heap::MinHeap;
use crate::units::Time;

#[derive(Default)]
pub struct Jobs {
    /// Those whose stage ends at a known time.
    timed: MinHeap<Job>,
    /// Those that wait in a queue for a connection or a permit. The queue holds each one's key.
    queued: Slab<Job>,
}

impl Jobs {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.timed.len() + self.queued.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.timed.is_empty() && self.queued.is_empty()
    }

    #[inline(always)]
    pub fn next_time(&self) -> Time {
        self.timed.first().map_or(Time::NEVER, |job| job.at)
    }

    #[inline(always)]
    pub fn push(&mut self, job: Job) {
        self.timed.push(job);
    }

    /// Takes the job whose stage ends first.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<Job> {
        self.timed.pop()
    }

    #[inline(always)]
    pub fn queued(&self) -> usize {
        self.queued.len()
    }

    /// The key that [`Jobs::enqueue`] gives the next job.
    #[inline(always)]
    pub fn next_key(&self) -> usize {
        self.queued.vacant_key()
    }

    pub fn enqueue(&mut self, job: Job) {
        self.queued.insert(job);
    }

    pub fn dequeue(&mut self, key: usize) -> Job {
        self.queued.remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Job> {
        self.timed.iter().chain(self.queued.iter().map(|(_, job)| job))
    }
}
