//! Forecasts when retention will reach each partition's backlog, if the rates at the end of the run go on.

use std::collections::BTreeMap;

use typed_index_collections::TiVec;

use super::group::ledger::Cursor;
use super::ids::{GroupId, PartitionId};
use super::log::Log;
use super::pipeline::Pipeline;
use crate::scenario::settings::Topic;
use crate::units::Time;

/// The forecast takes its rates from the last stretch of the run: this share of it, and at least one step.
const LAST_STRETCH: f64 = 0.1;
/// A backlog is cut into this many equal parts, and the age of the message at each cut is read.
const PARTS: u64 = 32;

/// The state of each group's partitions when the last stretch of the run began.
#[derive(Clone, Default)]
pub struct Marks {
    at: Time,
    partitions: TiVec<GroupId, TiVec<PartitionId, Mark>>,
}

/// One partition at one moment: its oldest unfinished offset, how many messages the group has been given, and
/// how many of those have left the backlog.
#[derive(Clone, Copy)]
struct Mark {
    oldest: Option<u64>,
    given: f64,
    done: f64,
}

/// The messages a second that enter and leave one partition's backlog.
#[derive(Clone, Copy)]
struct Pace {
    rate_in: f64,
    rate_out: f64,
}

impl Marks {
    /// Called at each step. Marks every partition at the last step that is not inside the last stretch.
    pub fn note(&mut self, pipeline: &Pipeline, now: Time) {
        let settings = &pipeline.settings;
        let begins_at = settings.duration.times(1.0 - LAST_STRETCH);
        if now <= begins_at && begins_at < now + settings.step {
            let partitions = pipeline.groups.keys().map(|group| Mark::of_each(group, pipeline));
            *self = Marks { at: now, partitions: partitions.collect() };
        }
    }

    /// For each of a group's partitions: the seconds from `now` until an unread message is past retention.
    /// Kafka deletes whole segments, so the loss itself can come later.
    pub fn seconds_to_retention(
        &self,
        group: GroupId,
        pipeline: &Pipeline,
        now: Time,
    ) -> TiVec<PartitionId, Option<f64>> {
        let paces = self.paces(group, pipeline, now);
        let cursors = pipeline.groups[group].ledger().cursors().iter_enumerated();
        let seconds_left = |(partition, cursor): (PartitionId, &Cursor)| {
            let log = pipeline.shared.cluster.log(cursor.at());
            let (pace, topic) =
                (*paces.get(&partition)?, &pipeline.settings.topic[cursor.at().topic]);
            let by_size = pace.until_too_large(cursor.backlog(log), topic);
            by_size.into_iter().chain(pace.until_too_old(cursor, log, topic, now)).reduce(f64::min)
        };
        cursors.map(seconds_left).collect()
    }

    /// The number of messages written to each partition in the last stretch. A count within four standard
    /// deviations of the partition's usual share is replaced by that share. Otherwise the luckiest of many
    /// partitions would set the forecast.
    fn written(
        &self,
        index: GroupId,
        after: &TiVec<PartitionId, Mark>,
        pipeline: &Pipeline,
    ) -> TiVec<PartitionId, f64> {
        let cursors = pipeline.groups[index].ledger().cursors();
        let counts = |partition: PartitionId| {
            let before = self.partitions.get(index).and_then(|marks| marks.get(partition));
            let log = pipeline.shared.cluster.log(cursors[partition].at());
            let lately = after[partition].given - before.map_or(0.0, |before| before.given);
            (lately, (log.end() - log.initial) as f64)
        };
        let mut by_topic = BTreeMap::<_, (f64, f64)>::new();
        for (partition, cursor) in cursors.iter_enumerated() {
            let (total, (lately, in_all)) =
                (by_topic.entry(cursor.at().topic).or_default(), counts(partition));
            *total = (total.0 + lately, total.1 + in_all);
        }
        let steady = |(partition, cursor): (PartitionId, &Cursor)| {
            let ((lately, in_all), total) = (counts(partition), by_topic[&cursor.at().topic]);
            let usual = in_all * total.0 / total.1.max(1.0);
            if (lately - usual).abs() < 4.0 * usual.sqrt() { usual } else { lately }
        };
        cursors.iter_enumerated().map(steady).collect()
    }

    /// Each partition's rates in the last stretch. A member reads its partitions in turn, a fetch from each,
    /// so how many messages one partition had finished is luck, to within one fetch. Within that margin, each
    /// partition is taken to get a fair share of its member's work.
    fn paces(&self, index: GroupId, pipeline: &Pipeline, now: Time) -> BTreeMap<PartitionId, Pace> {
        let (group, seconds) = (&pipeline.groups[index], (now - self.at).seconds());
        let after = Mark::of_each(index, pipeline);
        let written = self.written(index, &after, pipeline);
        let mut by_member = BTreeMap::<_, Vec<_>>::new();
        for (partition, &before) in
            self.partitions.get(index).into_iter().flat_map(|all| all.iter_enumerated())
        {
            by_member.entry(group.sole_reader_of(partition)).or_default().push((
                partition,
                before,
                after[partition],
            ));
        }
        let mut paces = BTreeMap::new();
        for partitions in by_member.values_mut() {
            let to_read =
                |&(_, before, after): &(PartitionId, Mark, Mark)| after.given - before.done;
            partitions.sort_by(|a, b| to_read(a).total_cmp(&to_read(b)));
            let mut left: f64 = partitions.iter().map(|one| one.2.done - one.1.done).sum();
            for (served, one @ &(partition, before, after)) in partitions.iter().enumerate() {
                let fair = to_read(one).min(left / (partitions.len() - served) as f64);
                left -= fair;
                let topic = &pipeline.settings.topic[group.ledger().cursor(partition).at().topic];
                let fetch = group.rules().max_partition_fetch_bytes / topic.message_size;
                let done = after.done - before.done;
                // A partition behind a barrier gets no turn. Workers may go on past a message that never
                // finishes.
                let stands_still = after.oldest.is_some() && before.oldest == after.oldest;
                let is_stuck = stands_still && (done > 0.0 || group.is_barred(partition));
                let out = if is_stuck { 0.0 } else { fair.clamp(done - fetch, done + fetch) };
                let rate_in = written[partition] / seconds;
                paces.insert(partition, Pace { rate_in, rate_out: out.max(0.0) / seconds });
            }
        }
        paces
    }
}

impl Mark {
    fn of_each(group: GroupId, pipeline: &Pipeline) -> TiVec<PartitionId, Mark> {
        let mark = |cursor: &Cursor| {
            let log = pipeline.shared.cluster.log(cursor.at());
            let given = cursor.given(log) as f64;
            Mark { oldest: oldest(cursor, log), given, done: given - cursor.backlog(log) as f64 }
        };
        pipeline.groups[group].ledger().cursors().iter().map(mark).collect()
    }
}

fn oldest(cursor: &Cursor, log: &Log) -> Option<u64> {
    cursor.open().first().filter(|&first| first < log.end())
}

impl Pace {
    fn until_too_large(self, backlog: u64, topic: &Topic) -> Option<f64> {
        let room = topic.retention_bytes? / topic.message_size - backlog as f64;
        let growth = self.rate_in - self.rate_out;
        (growth > 0.0).then(|| room.max(0.0) / growth)
    }

    /// The seconds until a message is lost to `retention`. The first to be lost is the first that would be
    /// older than `retention` by the time that the group reached it.
    fn until_too_old(self, cursor: &Cursor, log: &Log, topic: &Topic, now: Time) -> Option<f64> {
        let first = oldest(cursor, log).filter(|_| topic.retention < Time::NEVER)?;
        let (retention, count) = (topic.retention.seconds(), log.end() - first);
        let age = |ahead: u64| (now - log.time_of(first + ahead)).seconds();
        if self.rate_out == 0.0 || age(0) >= retention {
            return Some((retention - age(0)).max(0.0));
        }
        // Each sampled message's age now, and its age when the group reaches it. The last two samples are a
        // message written now and a message written one second from now.
        let written = (0..=PARTS).map(|part| (count - 1) * part / PARTS);
        let ages = written.map(|ahead| (age(ahead), ahead as f64));
        let ages = ages.chain([(0.0, count as f64), (-1.0, count as f64 + self.rate_in)]);
        let ages: Vec<_> = ages.map(|(age, ahead)| (age, age + ahead / self.rate_out)).collect();
        let too_old = ages.iter().position(|message| message.1 >= retention);
        let index = too_old.unwrap_or(ages.len() - 1);
        let (before, after) = (ages[index - 1], ages[index]);
        let share = (retention - before.1) / (after.1 - before.1);
        (after.1 > before.1).then_some(retention - (before.0 + share * (after.0 - before.0)))
    }
}
