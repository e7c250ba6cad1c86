//! The Java client's polls of several partitions, for as long as each fetch fits in one poll.
//!
//! Each poll then returns all that had arrived when its fetch was answered, partition by partition,
//! so nothing need be kept between polls but the clock and the order of the partitions.

use std::hint::select_unpredictable;

use crate::engine::group::client::fetcher::answered_at;
use crate::engine::random::Stream;
use crate::units::Time;

/// The partitions are searched one by one, so more would be slower than the full loop.
pub const MOST_PARTITIONS: usize = 64;

/// One partition's unfetched records.
pub struct Partition<'a> {
    pub arrivals: &'a [Time],
    /// Its place in the fetch order.
    pub fetch_turn: u64,
    /// When its first records were finished.
    pub finishes: Vec<Time>,
}

/// A poll thread that is about to poll.
pub struct Polls {
    pub clock: Time,
    /// When the outstanding fetch was sent. That is at each poll.
    pub sent_at: Option<Time>,
    /// How many ranges it has fetched.
    pub fetch_turns: u64,
    /// No poll is made after `last_poll`, or ends after `horizon`.
    pub last_poll: Time,
    pub horizon: Time,
    pub most_records: usize,
}

impl Polls {
    /// Makes as many whole polls as it can, and returns the time that they took. `poll_time` draws a
    /// poll's cost, and `service` that of a partition's nth record, unless that one fails.
    #[inline(never)]
    pub fn run(
        &mut self,
        partitions: &mut [Partition<'_>],
        stream: &mut Stream,
        poll_time: impl Fn(&mut Stream) -> Time,
        service: impl Fn(usize, usize, &mut Stream) -> Option<Time>,
    ) -> Time {
        let mut arrivals = Merged::of(partitions);
        let mut busy = Time::ZERO;
        // The partition and the index of each record of one poll.
        let mut records: Vec<(usize, usize)> = Vec::new();
        'polls: while arrivals.first_at.max(self.clock) <= self.last_poll {
            let now = arrivals.first_at.max(self.clock);
            // A thread that finds nothing waits in its poll, and is answered as the first record comes.
            let sent_at = if arrivals.first_at > self.clock { None } else { self.sent_at };
            let answered_at = answered_at(sent_at, arrivals.first_at, now);
            records.clear();
            while arrivals.first_at <= answered_at {
                if records.len() == self.most_records {
                    break 'polls;
                }
                records.push(arrivals.take(partitions));
            }
            if records.len() > 1 {
                records
                    .sort_by_key(|&(partition, _)| (partitions[partition].fetch_turn, partition));
            }

            let mut ahead = stream.clone();
            let mut clock = now + poll_time(&mut ahead);
            for &(partition, index) in &records {
                clock += service(partition, index, &mut ahead).unwrap_or(Time::NEVER);
                partitions[partition].finishes.push(clock);
            }
            if clock > self.horizon {
                for &(partition, _) in &records {
                    partitions[partition].finishes.pop();
                }
                break;
            }
            for &(partition, _) in &records {
                self.fetch_turns += 1;
                partitions[partition].fetch_turn = self.fetch_turns;
            }
            *stream = ahead;
            busy += clock - now;
            self.clock = clock;
            self.sent_at = Some(now);
        }
        busy
    }
}

/// The partitions' records in order of arrival.
struct Merged {
    /// By partition: how many records have been taken, and when the next arrives.
    taken: [usize; MOST_PARTITIONS],
    next_at: [Time; MOST_PARTITIONS],
    /// The partition whose next record comes first, and when.
    first: usize,
    first_at: Time,
}

impl Merged {
    fn of(partitions: &[Partition<'_>]) -> Merged {
        let mut next_at = [Time::NEVER; MOST_PARTITIONS];
        for (at, partition) in next_at.iter_mut().zip(partitions) {
            *at = partition.arrivals.first().copied().unwrap_or(Time::NEVER);
        }
        let mut merged =
            Merged { taken: [0; MOST_PARTITIONS], next_at, first: 0, first_at: Time::NEVER };
        merged.find_first(partitions.len());
        merged
    }

    /// Returns the first record's partition and index.
    #[inline(always)]
    fn take(&mut self, partitions: &[Partition<'_>]) -> (usize, usize) {
        let partition = self.first;
        let index = self.taken[partition];
        self.taken[partition] += 1;
        self.next_at[partition] =
            partitions[partition].arrivals.get(index + 1).copied().unwrap_or(Time::NEVER);
        self.find_first(partitions.len());
        (partition, index)
    }

    #[inline(always)]
    fn find_first(&mut self, partitions: usize) {
        let (mut first, mut first_at) = (0, Time::NEVER);
        for (partition, &at) in self.next_at[..partitions].iter().enumerate() {
            first = select_unpredictable(at.0 < first_at.0, partition, first);
            first_at = select_unpredictable(at.0 < first_at.0, at, first_at);
        }
        self.first = first;
        self.first_at = first_at;
    }
}
