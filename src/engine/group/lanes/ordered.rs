//! Workers that keep order, as those of Confluent's Parallel Consumer do: only the first record of each
//! shard may run. A shard is a key in a partition, or a whole partition.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::pool::Pool;
use super::seam::{Lanes, Lookup};
use crate::engine::excess;
use crate::engine::group::pod_spec::PodSpec;
use crate::engine::group::records::{OffsetRange, RecordQueue};
use crate::engine::group::tally::Tally;
use crate::engine::group::work::task::Task;
use crate::engine::ids::PartitionId;
use crate::engine::keys::Key;
use crate::scenario::settings::Order;

type Shard = (PartitionId, Key);

#[derive(Clone, Default)]
pub struct Ordered {
    pool: Pool,
    /// Each shard that is running or ready, with the records that wait behind its running one.
    shards: BTreeMap<Shard, RecordQueue>,
    /// The shards whose running record has ended, and whose next record waits for a worker.
    ready: VecDeque<Shard>,
    /// The records that are running: partition, offset and key.
    running: BTreeSet<(PartitionId, u64, Key)>,
    is_overfull: bool,
}

impl Ordered {
    fn next_ready(&mut self) -> Option<(OffsetRange, Key)> {
        loop {
            let shard = self.ready.pop_front()?;
            match self.shards.get_mut(&shard)?.take(1) {
                Some(record) => return Some((record, shard.1)),
                // The shard's records have been discarded.
                None => self.shards.remove(&shard),
            };
        }
    }

    /// Takes the first record in the pool's queue whose shard is free. Earlier records are set aside in their
    /// shards.
    fn next_free(&mut self, spec: &PodSpec, lookup: &impl Lookup) -> Option<(OffsetRange, Key)> {
        let by_key = spec.order() == Order::Key;
        loop {
            let first = *self.pool.front()?;
            let key = if by_key { lookup.key(&first) } else { Key::Null };
            match self.shards.entry((first.partition, key)) {
                Entry::Occupied(shard) => {
                    shard.into_mut().push(self.pool.set_aside(if by_key {
                        1
                    } else {
                        u64::MAX
                    })?);
                }
                Entry::Vacant(shard) => {
                    if key != Key::Unique {
                        shard.insert(RecordQueue::default());
                    }
                    return Some((self.pool.set_aside(1)?, key));
                }
            }
            if by_key && excess::is_full::<[OffsetRange; 2]>(self.pool.aside() as usize) {
                self.is_overfull = true;
                return None;
            }
        }
    }

    fn set_aside(&self) -> impl Iterator<Item = OffsetRange> {
        self.shards.values().flat_map(RecordQueue::iter).copied()
    }
}

impl Lanes for Ordered {
    fn room(&self, spec: &PodSpec) -> u64 {
        self.pool.room(spec)
    }

    fn accept(&mut self, polled: &mut RecordQueue) {
        self.pool.accept(polled);
    }

    fn next_task(&mut self, busy: usize, spec: &PodSpec, lookup: &impl Lookup) -> Option<Task> {
        let pool = spec.queue.as_ref()?;
        self.pool.unblock(pool);
        if busy as u64 >= pool.workers {
            return None;
        }
        let (record, key) = self.next_ready().or_else(|| self.next_free(spec, lookup))?;
        self.pool.forget_aside(1);
        if key != Key::Unique {
            self.running.insert((record.partition, record.from, key));
        }
        Some(Task::Records(record))
    }

    fn finish(&mut self, record: &OffsetRange) {
        let at = |key| (record.partition, record.from, key);
        let Some(&(partition, _, key)) =
            self.running.range(at(Key::Null)..=at(Key::Hash(u32::MAX))).next()
        else {
            return;
        };
        self.running.remove(&at(key));
        if self.shards.get(&(partition, key)).is_some_and(|waiting| !waiting.is_empty()) {
            self.ready.push_back((partition, key));
        } else {
            self.shards.remove(&(partition, key));
        }
    }

    fn in_line(&mut self) -> Option<&mut RecordQueue> {
        None
    }

    fn settle(&mut self, busy: usize, spec: &PodSpec, tally: &mut Tally) -> bool {
        self.pool.settle(busy, spec, tally)
    }

    fn queued(&self) -> Option<u64> {
        self.pool.queued()
    }

    fn queued_records(&self) -> Vec<OffsetRange> {
        self.set_aside().chain(self.pool.queued_records()).collect()
    }

    fn discard(&mut self, goes: &dyn Fn(&OffsetRange) -> bool) -> Vec<OffsetRange> {
        let mut gone: Vec<_> =
            self.shards.values_mut().flat_map(|waiting| waiting.extract(goes)).collect();
        self.pool.forget_aside(gone.iter().map(OffsetRange::len).sum());
        gone.extend(self.pool.discard(goes));
        gone
    }

    fn is_overfull(&self) -> bool {
        self.is_overfull
    }

    fn records(&self) -> Vec<OffsetRange> {
        self.set_aside().chain(self.pool.records()).collect()
    }
}
