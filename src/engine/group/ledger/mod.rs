//! A group's account of each of its messages. Only the ledger records a finish, a loss or a commit.

mod cursor;
mod finishes;
mod passes;

use std::ops::Range;

use typed_index_collections::{TiSlice, TiVec};

pub use cursor::Cursor;
pub use finishes::{End, Finishes};
pub use passes::{Pass, PassCause};

use typed_index_collections::ti_vec;

use super::records::OffsetRange;
use crate::engine::cluster::Cluster;
use crate::engine::episodes::Backlog;
use crate::engine::histogram::Histogram;
use crate::engine::ids::{PartitionId, TopicId, TopicPartition};
use crate::engine::journal::{EntryKind, Journal};
use crate::engine::log::{Source, Tag, Times};
use crate::scenario::settings::Settings;
use crate::units::{Time, show};

#[derive(Clone)]
pub struct Ledger {
    group: String,
    /// Whether the group shares its work, so that another group may yet finish what this group passes over.
    is_shared: bool,
    cursors: TiVec<PartitionId, Cursor>,
    /// The partition ids, indexed by topic and then by partition number.
    by_topic: TiVec<TopicId, Vec<PartitionId>>,
    /// The partitions that may have lag or backlog. A reading skips all other partitions.
    behind: Vec<PartitionId>,
    is_behind: TiVec<PartitionId, bool>,
    finishes: Finishes,
    latencies: Latencies,
    /// When a message was first passed over, since the group last had no loss.
    first_pass_at: Option<Time>,
    passes: Vec<Pass>,
    gauges: Gauges,
}

/// The group's lag, backlog and losses at the last reading.
#[derive(Clone, Default)]
pub struct Gauges {
    pub lag: u64,
    pub backlog: Backlog,
    pub losses: Losses,
    /// The lag of each partition that may be behind. A partition that is not listed has no lag.
    pub lags: Vec<(PartitionId, u64)>,
}

/// What has become of the messages that a group passed over.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub lost: u64,
    pub handed_over: u64,
}

#[derive(Clone)]
struct Latencies {
    /// A histogram for each source of messages, indexed by [`Source::place`].
    by_source: Vec<Option<Histogram>>,
    /// Kept only where messages can have spent time on their way to the group's topics.
    end_to_end: Option<Histogram>,
}

impl Ledger {
    pub fn new(group: &str, is_shared: bool, has_transit: bool, settings: &Settings) -> Ledger {
        Ledger {
            group: group.to_owned(),
            is_shared,
            cursors: TiVec::new(),
            by_topic: ti_vec![Vec::new(); settings.topic.len()],
            behind: Vec::new(),
            is_behind: TiVec::new(),
            finishes: Finishes::default(),
            latencies: Latencies {
                by_source: vec![None; settings.producer.len() + 1],
                end_to_end: has_transit.then(Histogram::default),
            },
            first_pass_at: None,
            passes: Vec::new(),
            gauges: Gauges::default(),
        }
    }

    /// Adds the next partition of `topic` to the ledger. The group is to read it from `first` to `stop`.
    pub fn add_partition(&mut self, topic: TopicId, first: u64, stop: Option<u64>) {
        let at = TopicPartition { topic, partition: self.by_topic[topic].len() };
        let partition = self.cursors.push_and_get_key(Cursor::new(at, first, stop));
        self.by_topic[topic].push(partition);
        self.is_behind.push(false);
        self.mark_behind(partition);
    }

    #[inline(always)]
    pub fn cursor(&self, partition: PartitionId) -> &Cursor {
        &self.cursors[partition]
    }

    pub fn cursors(&self) -> &TiSlice<PartitionId, Cursor> {
        &self.cursors
    }

    /// The ids of the topic's partitions, indexed by partition number.
    #[inline]
    pub fn partitions_of(&self, topic: TopicId) -> &[PartitionId] {
        &self.by_topic[topic]
    }

    pub fn cursor_at(&self, at: TopicPartition) -> Option<&Cursor> {
        self.by_topic[at.topic].get(at.partition).map(|&partition| &self.cursors[partition])
    }

    /// Puts the partition on the list that the next reading looks at, as after an append.
    #[inline]
    pub fn mark_behind(&mut self, partition: PartitionId) {
        if !std::mem::replace(&mut self.is_behind[partition], true) {
            self.behind.push(partition);
        }
    }

    /// Notes that work has begun on all the partition's records before `up_to`.
    #[inline(always)]
    pub fn begin(&mut self, partition: PartitionId, up_to: u64) {
        self.cursors[partition].begin(up_to);
    }

    #[inline(always)]
    pub fn commit(&mut self, partition: PartitionId, offset: u64) {
        self.cursors[partition].commit(offset);
    }

    /// Notes that `count` records past a share group's start offset are acknowledged, and so are not lag.
    pub fn acknowledge_ahead(&mut self, partition: PartitionId, count: u64) {
        self.cursors[partition].acknowledge_ahead(count);
    }

    /// Finishes one message, or a bundle whose messages share a latency. Returns how many of them the
    /// group had not finished before.
    #[inline(always)]
    pub fn finish(
        &mut self,
        range: &OffsetRange,
        end: End,
        latency: Time,
        cluster: &Cluster,
    ) -> u64 {
        let cursor = &mut self.cursors[range.partition];
        let TopicPartition { topic, partition: number } = cursor.at();
        let topic = &cluster.topics[topic];
        let fresh = cursor.finish(range.offsets());
        self.finishes.add(end, fresh, range.len());
        if fresh > 0 && end == End::Processed {
            self.latencies.record(topic.tag_of(number, range.middle()), latency, fresh);
        }
        fresh
    }

    /// Records messages as processed, each at its own time. All of them must be open.
    #[inline(always)]
    pub fn finish_each(&mut self, range: &OffsetRange, times: &[Time], cluster: &Cluster) {
        let cursor = &mut self.cursors[range.partition];
        let TopicPartition { topic, partition: number } = cursor.at();
        let topic = &cluster.topics[topic];
        let log = &topic.logs[number];
        self.finishes.add(End::Processed, cursor.finish(range.offsets()), range.len());
        let source = topic.sole_source(number, range.offsets());
        if let (Some(source), None) = (source, &self.latencies.end_to_end) {
            log.record_latencies(range.from, times, self.latencies.of(source));
        } else if let (Some(tags), Times::Exact(arrivals)) =
            (log.tags_from(range.from), log.times_from(range.from))
        {
            self.latencies.record_each(&tags[..times.len()], arrivals, times);
        } else {
            for (offset, &time) in range.offsets().zip(times) {
                let tag = topic.tag_of(number, offset);
                self.latencies.record(tag, time - log.time_of(offset), 1);
            }
        }
    }

    pub fn count_double_effects(&mut self, count: u64) {
        self.finishes.add_double_effects(count);
    }

    /// Gives up on whichever of these messages are open. Returns how many that is, which the caller
    /// reports to [`Ledger::note_passed`].
    pub fn pass_over(&mut self, partition: PartitionId, offsets: Range<u64>) -> u64 {
        self.cursors[partition].pass_over(offsets)
    }

    /// Moves the group to `offset`. Returns how many messages that passes over, which the caller reports to
    /// [`Ledger::note_passed`].
    pub fn seek(&mut self, partition: PartitionId, offset: u64) -> u64 {
        self.mark_behind(partition);
        self.cursors[partition].seek(offset)
    }

    pub fn note_passed(&mut self, count: u64, cause: PassCause, now: Time, journal: &mut Journal) {
        if count > 0 {
            self.first_pass_at.get_or_insert(now);
            match self.passes.iter_mut().find(|pass| pass.cause == cause) {
                Some(pass) => pass.count += count,
                None => self.passes.push(Pass { cause, count, first_at: now }),
            }
            let kind = if self.is_shared { EntryKind::Pass } else { EntryKind::Loss };
            let detail = format!("{}: {}", show::counted(count as f64, "message"), cause.fate());
            journal.note(now, kind, &self.group, detail);
        }
    }

    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    pub fn has_fixed_stop(&self) -> bool {
        self.cursors.first().is_some_and(|cursor| cursor.stop().is_some())
    }

    /// Makes the group stop at the current end of each log.
    pub fn stop_at_the_end(&mut self, cluster: &Cluster) {
        for cursor in &mut self.cursors {
            cursor.stop_at(cluster.log(cursor.at()).end());
        }
    }

    pub fn read_gauges(&mut self, now: Time, cluster: &Cluster) {
        let gauges = &mut self.gauges;
        gauges.lag = 0;
        gauges.backlog = Backlog::default();
        gauges.lags.clear();
        self.behind.sort_unstable();
        self.behind.retain(|&partition| {
            let cursor = &self.cursors[partition];
            let log = cluster.log(cursor.at());
            let lag = cursor.lag(log);
            gauges.lag += lag;
            gauges.lags.push((partition, lag));
            cursor.add_to(&mut gauges.backlog, log);
            self.is_behind[partition] = lag + cursor.backlog(log) > 0;
            self.is_behind[partition]
        });
        if self.first_pass_at.is_some() && !self.is_shared {
            let lost = self.cursors.iter().map(|cursor| cursor.passed().count()).sum();
            self.set_losses(Losses { lost, handed_over: 0 }, now);
        }
    }

    /// Sets the losses. If groups share their work, only the shared work knows what is lost and what is
    /// handed over.
    pub fn set_losses(&mut self, losses: Losses, now: Time) {
        self.gauges.losses = losses;
        // A message that was handed over earlier is lost only at `now`, when the other group has passed over
        // it too.
        self.first_pass_at = (losses.lost > 0).then(|| self.first_pass_at.unwrap_or(now));
    }

    pub fn gauges(&self) -> &Gauges {
        &self.gauges
    }

    pub fn first_loss_at(&self) -> Option<Time> {
        if self.gauges.losses.lost > 0 { self.first_pass_at } else { None }
    }

    pub fn backlog_on(&self, topic: TopicId, cluster: &Cluster) -> u64 {
        let behind = self.behind.iter().map(|&partition| &self.cursors[partition]);
        let own = behind.filter(|cursor| cursor.at().topic == topic);
        own.map(|cursor| cursor.backlog(cluster.log(cursor.at()))).sum()
    }

    pub fn given(&self, cluster: &Cluster) -> u64 {
        self.cursors.iter().map(|cursor| cursor.given(cluster.log(cursor.at()))).sum()
    }

    pub fn finishes(&self) -> &Finishes {
        &self.finishes
    }

    pub fn latency(&self) -> Histogram {
        let mut all = Histogram::default();
        self.latencies.by_source.iter().flatten().for_each(|histogram| all.add(histogram));
        all
    }

    pub fn end_to_end(&self) -> Histogram {
        self.latencies.end_to_end.clone().unwrap_or_else(|| self.latency())
    }

    pub fn latency_by_producer(&self) -> &[Option<Histogram>] {
        &self.latencies.by_source[1..]
    }
}

impl Latencies {
    #[inline(always)]
    fn of(&mut self, source: Source) -> &mut Histogram {
        self.by_source[source.place()].get_or_insert_with(Histogram::default)
    }

    fn record_each(&mut self, tags: &[Tag], arrivals: &[Time], finishes: &[Time]) {
        let latencies = |from: usize| {
            let pairs = finishes[from..].iter().zip(&arrivals[from..]);
            pairs.map(|(finish, arrival)| Time(finish.0 - arrival.0))
        };
        let mut from = 0;
        for run in tags.chunk_by(|a, b| a.source == b.source) {
            self.of(run[0].source).record_all(latencies(from).take(run.len()));
            from += run.len();
        }
        if let Some(histogram) = &mut self.end_to_end {
            histogram.record_all(latencies(0).zip(tags).map(|(own, tag)| own + tag.transit));
        }
    }

    #[inline(always)]
    fn record(&mut self, tag: Tag, latency: Time, count: u64) {
        self.of(tag.source).record(latency, count);
        if let Some(histogram) = &mut self.end_to_end {
            histogram.record(latency + tag.transit, count);
        }
    }
}
