//! A worker pool whose queue is short. Each record is polled as it arrives, and takes the worker that
//! is free first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::merged::{Line, Merged};
use crate::engine::group::work::draws::ServiceTimes;
use crate::scenario::values::Distribution;
use crate::units::Time;

pub struct Workers {
    pub count: usize,
    /// When each worker that has had a job is free.
    pub free_at: BinaryHeap<Reverse<Time>>,
    /// With more records waiting, the member would pause or block.
    pub most_waiting: u64,
    /// No poll is made after this.
    pub last_poll: Time,
    /// How many ranges the member has fetched.
    pub fetch_turns: u64,
}

/// A moment at which an arriving record finds a worker free, so the queue is empty.
pub struct Lull {
    pub at: Time,
    /// How many records arrived before the lull, and their total service time.
    pub served: usize,
    pub busy: Time,
}

impl Workers {
    /// Serves the records before the last lull that can be foreseen, and returns that lull.
    #[inline(never)]
    pub fn run(
        &mut self,
        lines: &mut [Line<'_>],
        service: &Distribution,
        times: &mut ServiceTimes,
    ) -> Lull {
        let mut arrivals = Merged::of(lines);
        let mut lull = Lull { at: Time::ZERO, served: 0, busy: Time::ZERO };
        let mut busy = Time::ZERO;
        // The partition of each record.
        let mut order = Vec::new();
        while arrivals.first_at() <= self.last_poll {
            let at = arrivals.first_at();
            let first_free = self.free_at.peek().map_or(Time::NEVER, |first| first.0);
            let takes_a_new_worker = first_free > at && self.free_at.len() < self.count;
            let begins_at = if takes_a_new_worker { at } else { at.max(first_free) };
            if begins_at == at {
                times.use_up(order.len() - lull.served);
                lull = Lull { at, served: order.len(), busy };
            } else if (order.len() - lull.served) as u64 >= self.most_waiting {
                break;
            }
            let (line, _) = arrivals.take(lines);
            // Records that arrive at one instant share a poll, which returns them in fetch order instead.
            if arrivals.first_at() == at {
                break;
            }
            let length = times.peek(order.len() - lull.served, service);
            let ends_at = begins_at + length;
            if takes_a_new_worker {
                self.free_at.push(Reverse(ends_at));
            } else if let Some(mut first) = self.free_at.peek_mut() {
                *first = Reverse(ends_at);
            }
            busy += length;
            order.push(line);
            lines[line].served.finishes.push(ends_at);
        }
        for line in order.drain(lull.served..) {
            lines[line].served.finishes.pop();
        }
        for line in order {
            self.fetch_turns += 1;
            lines[line].served.fetch_turn = self.fetch_turns;
        }
        lull
    }
}
