//! The Java client's polls of several partitions, for as long as each fetch fits in one poll.
//!
//! Each poll then returns all that had arrived when its fetch was answered, partition by partition,
//! so nothing need be kept between polls but the clock and the order of the partitions.

use std::ops::Range;

use super::merged::{Line, Merged};
use crate::engine::group::client::fetcher::answered_at;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::work::draws::Draws;
use crate::engine::random::{self, Stream};
use crate::units::Time;

/// A poll thread that is about to poll.
#[derive(Clone)]
pub struct Polls {
    pub clock: Time,
    /// When the outstanding fetch was sent. Each poll sends one.
    pub sent_at: Option<Time>,
    /// How many ranges the member has fetched.
    pub fetch_turns: u64,
    /// No poll is made after `last_poll`, or ends after `horizon`.
    pub last_poll: Time,
    pub horizon: Time,
    pub most_records: usize,
}

impl Polls {
    /// Makes as many whole polls as possible, and returns the time that they took. `attempt` is given a line,
    /// a record's index in that line and the record's usual service time. It returns the record's actual
    /// time, or `Time::NEVER` if the record fails.
    #[inline(never)]
    pub fn run(
        &mut self,
        lines: &mut [Line<'_>],
        spec: &PodSpec,
        draws: &mut Draws,
        attempt: impl Fn(usize, usize, Time, &mut Stream) -> Time,
    ) -> Time {
        let mut arrivals = Merged::of(lines);
        let mut busy = Time::ZERO;
        let mut answered = Vec::new();
        while arrivals.first_at().max(self.clock) <= self.last_poll && self.most_records > 0 {
            let now = arrivals.first_at().max(self.clock);
            let answered_at = self.answered_at(arrivals.first_at());
            let (line, index) = arrivals.take(lines);
            let mut ahead = draws.stream.clone();
            let mut clock = now + random::draw(&spec.poll_time, &mut ahead);
            let mut count = 0;
            let mut serve = |line: usize, index: usize| {
                count += 1;
                attempt(line, index, draws.service.peek(count - 1, &spec.service), &mut ahead)
            };
            if arrivals.first_at() > answered_at {
                // Most polls return one record, which needs no list.
                clock += serve(line, index);
                if clock > self.horizon {
                    break;
                }
                lines[line].served.finishes.push(clock);
                self.send_to_the_back(&mut lines[line]);
            } else {
                if arrivals.take_by(answered_at, self.most_records, lines) == self.most_records {
                    break;
                }
                list_in_fetch_order(&arrivals, lines, &mut answered);
                for (line, records) in &answered {
                    for index in records.clone() {
                        clock += serve(*line, index);
                        lines[*line].served.finishes.push(clock);
                    }
                }
                if clock > self.horizon {
                    for (line, records) in answered {
                        lines[line].served.finishes.truncate(records.start);
                    }
                    break;
                }
                for (line, _) in &answered {
                    self.send_to_the_back(&mut lines[*line]);
                }
            }
            draws.stream = ahead;
            draws.service.use_up(count);
            busy += clock - now;
            self.clock = clock;
            self.sent_at = Some(now);
        }
        busy
    }

    /// When the next poll's fetch is answered, if the first record comes at `first_at`.
    #[inline(always)]
    pub fn answered_at(&self, first_at: Time) -> Time {
        // A thread that finds nothing waits in its poll, and is answered as the first record comes.
        if first_at > self.clock {
            first_at
        } else {
            answered_at(self.sent_at, first_at, self.clock)
        }
    }

    #[inline(always)]
    fn send_to_the_back(&mut self, line: &mut Line<'_>) {
        self.fetch_turns += 1;
        line.served.fetch_turn = self.fetch_turns;
    }
}

/// Lists each partition that has records taken and not served, with their indices.
#[inline(always)]
fn list_in_fetch_order(
    arrivals: &Merged,
    lines: &[Line<'_>],
    list: &mut Vec<(usize, Range<usize>)>,
) {
    list.clear();
    for (index, line) in lines.iter().enumerate() {
        let records = line.served.finishes.len()..arrivals.taken(index);
        if !records.is_empty() {
            list.push((index, records));
        }
    }
    list.sort_by_key(|(index, _)| lines[*index].served.fetch_turn);
}
