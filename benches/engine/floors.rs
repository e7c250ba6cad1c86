//! The least work that gives a workload's latencies: its recursion, with no simulator. Times are
//! nanoseconds, and each floor covers the twenty minutes of its file in `workloads/`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::hint::black_box;

use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

const SECOND: i64 = 1_000_000_000;
const MS: f64 = 1e6;
const WINDOWS: i64 = 1_200;
const GAP: f64 = 1e9 / 8_000.0;

pub struct Run {
    random: Xoshiro256PlusPlus,
    next_arrival: i64,
    histogram: Vec<u64>,
    total: i64,
}

impl Run {
    fn exponential(&mut self, mean: f64) -> i64 {
        (self.random.sample::<f64, _>(Exp1) * mean) as i64
    }

    fn log_normal(&mut self, (mu, sigma): (f64, f64)) -> i64 {
        (mu + sigma * self.random.sample::<f64, _>(StandardNormal)).exp() as i64
    }

    fn record(&mut self, latency: i64) {
        self.histogram[((latency as f64).to_bits() >> 46) as usize % 4_096] += 1;
        self.total += latency;
    }

    /// Appends a window's arrivals, each with its partition, to the inbox of the member that owns it.
    fn deal<const PARTITIONS_EACH: u32>(&mut self, end: i64, inboxes: &mut [Vec<(i64, u32)>]) {
        while self.next_arrival < end {
            let partition = self.random.random_range(0..PARTITIONS_EACH * inboxes.len() as u32);
            inboxes[(partition / PARTITIONS_EACH) as usize].push((self.next_arrival, partition));
            self.next_arrival += self.exponential(GAP);
        }
    }
}

fn from_percentiles(p50: f64, p99: f64) -> (f64, f64) {
    (p50.ln(), (p99 / p50).ln() / 2.326)
}

fn free_servers(count: usize) -> BinaryHeap<Reverse<i64>> {
    vec![Reverse(0); count].into()
}

/// Lindley's recursion.
pub fn queues(run: &mut Run) {
    for _ in 0..12 {
        let (mut arrival, mut finish) = (0, 0);
        while arrival < WINDOWS * SECOND {
            arrival += run.exponential(1.25 * MS);
            finish = finish.max(arrival) + run.exponential(MS);
            run.record(finish - arrival);
        }
    }
}

/// A fetch is a prefix of the member's inbox, and is served partition by partition.
pub fn several_partitions(run: &mut Run) {
    let service = from_percentiles(0.8 * MS, 4.0 * MS);
    let mut inboxes = vec![Vec::new(); 12];
    let mut members = [(0, 0); 12];
    for end in (1..=WINDOWS).map(|window| window * SECOND) {
        run.deal::<4>(end, &mut inboxes);
        for (inbox, (clock, fetch_sent)) in inboxes.iter_mut().zip(&mut members) {
            let mut done = 0;
            while done < inbox.len() && *clock < end {
                let answered = inbox[done].0.max(*fetch_sent);
                let count =
                    inbox[done..].iter().take_while(|message| message.0 <= answered).count();
                *clock = answered.max(*clock);
                *fetch_sent = *clock;
                let poll = &mut inbox[done..done + count];
                poll.sort_by_key(|message| message.1);
                for &(arrival, _) in &*poll {
                    *clock += run.log_normal(service);
                    run.record(*clock - arrival);
                }
                done += count;
            }
            inbox.drain(..done);
        }
    }
}

/// Each message takes the worker that is free first.
pub fn worker_pool(run: &mut Run) {
    let service = from_percentiles(7.0 * MS, 40.0 * MS);
    let mut inboxes = vec![Vec::new(); 6];
    let mut pools = vec![free_servers(16); 6];
    for end in (1..=WINDOWS).map(|window| window * SECOND) {
        run.deal::<4>(end, &mut inboxes);
        for (inbox, pool) in inboxes.iter_mut().zip(&mut pools) {
            for (arrival, _) in inbox.drain(..) {
                let mut worker = pool.peek_mut().expect("a pool has workers");
                worker.0 = worker.0.max(arrival) + run.log_normal(service);
                run.record(worker.0 - arrival);
            }
        }
    }
}

/// Members meet only at the database, so only their calls are put in time order.
pub fn shared_database(run: &mut Run) {
    const MEMBER_BITS: i64 = 5;
    let call_of =
        |member: usize, free_at: i64| Reverse((free_at + 500_000) << MEMBER_BITS | member as i64);
    let mut inboxes = vec![Vec::new(); 24];
    let mut clocks = [0; 24];
    let mut connections = free_servers(16);
    for end in (1..=WINDOWS).map(|window| window * SECOND) {
        run.deal::<2>(end, &mut inboxes);
        let mut done = [0; 24];
        let mut calls: BinaryHeap<_> = (0..24)
            .filter_map(|member| {
                Some(call_of(member, inboxes[member].first()?.0.max(clocks[member])))
            })
            .collect();
        while let Some(mut call) = calls.peek_mut().filter(|call| call.0 >> MEMBER_BITS <= end) {
            let member = (call.0 % (1 << MEMBER_BITS)) as usize;
            let mut connection = connections.peek_mut().expect("there are connections");
            connection.0 = connection.0.max(call.0 >> MEMBER_BITS) + run.exponential(1.5 * MS);
            clocks[member] = connection.0;
            run.record(clocks[member] - inboxes[member][done[member]].0);
            done[member] += 1;
            match inboxes[member].get(done[member]) {
                Some(next) => *call = call_of(member, next.0.max(clocks[member])),
                None => drop(PeekMut::pop(call)),
            }
        }
        for (inbox, done) in inboxes.iter_mut().zip(done) {
            inbox.drain(..done);
        }
    }
}

/// Returns how many messages the floor moves, and their mean latency in seconds.
pub fn measure(floor: fn(&mut Run)) -> (f64, f64) {
    let random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut run = Run { random, next_arrival: 0, histogram: vec![0; 4_096], total: 0 };
    floor(&mut run);
    let count: u64 = black_box(&run.histogram).iter().sum();
    (count as f64, run.total as f64 / count as f64 / 1e9)
}
