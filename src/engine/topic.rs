//! A topic: its partitions' logs, and the messages that groups have sent to it.

use std::ops::Range;

use super::ids::TopicId;
use super::inbox::{Inbox, Record};
use super::keys::{Key, TopicKeys};
use super::log::{Log, Source, Tag};
use super::random;
use crate::scenario::settings::{self, Settings};
use crate::units::Time;

/// How many of its newest messages a topic keeps exact times for. The partitions share `EXACT_IN_ALL`, but
/// each keeps at least `EXACT_IN_EACH`.
const EXACT_IN_ALL: usize = 1 << 20;
const EXACT_IN_EACH: usize = 2_048;

#[derive(Clone)]
pub struct Topic {
    pub rules: settings::Topic,
    pub logs: Vec<Log>,
    /// The partitions appended to since readers were last told.
    pub touched: Vec<usize>,
    /// Messages from groups, which the topic's intake merges with its producers' by time.
    pub inbox: Inbox,
    pub tagging: Tagging,
    /// Whether the topic's messages are written as counts in this window, and not one by one.
    pub is_counted: bool,
    /// Messages appended during the run.
    pub written: u64,
    pub retained: u64,
    fault_seed: u64,
    /// None unless a reader keeps the order of keys.
    keys: Option<TopicKeys>,
}

/// How much a topic must remember of each message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tagging {
    /// Nothing: all messages come from this one source, or no group reads the topic.
    Sole(Source),
    Source,
    SourceAndKey,
}

impl Tagging {
    /// The part of a tag that is remembered.
    #[inline(always)]
    pub fn kept(self, tag: Tag) -> Option<Tag> {
        match self {
            Tagging::Sole(_) => None,
            Tagging::Source => Some(Tag { key: Tag::NO_KEY, ..tag }),
            Tagging::SourceAndKey => Some(tag),
        }
    }
}

impl Topic {
    pub fn new(
        index: TopicId,
        settings: &Settings,
        tagging: Tagging,
        is_read_by_key: bool,
    ) -> Topic {
        let rules = &settings.topic[index];
        let log = |partition| Log::with_backlog(rules.backlog_of(partition), rules.backlog_age);
        Topic {
            keys: is_read_by_key.then(|| TopicKeys::new(index, settings)),
            rules: rules.value.clone(),
            fault_seed: random::label(settings.seed, &["topic", &rules.name]),
            logs: (0..rules.partitions).map(log).collect(),
            touched: Vec::new(),
            inbox: Inbox::default(),
            tagging,
            is_counted: false,
            written: 0,
            retained: rules.total_backlog(),
        }
    }

    pub fn apply(&mut self, index: TopicId, settings: &Settings, now: Time) {
        if let Some(keys) = &mut self.keys {
            keys.apply(settings, now);
        }
        let rules = &settings.topic[index].value;
        if *rules != self.rules {
            self.logs.iter_mut().for_each(|log| log.roll(&self.rules));
            self.logs.resize_with(self.logs.len().max(rules.partitions as usize), Log::default);
            self.rules = rules.clone();
        }
    }

    /// Returns a partition's log to append to, and lists the partition in `touched`. The caller then reports
    /// the appended messages to [`Topic::count`].
    #[inline(always)]
    pub fn touch(&mut self, partition: usize) -> &mut Log {
        let log = &mut self.logs[partition];
        if !log.is_touched {
            log.is_touched = true;
            self.touched.push(partition);
        }
        log
    }

    pub fn count(&mut self, messages: u64) {
        self.written += messages;
        self.retained += messages;
    }

    pub fn append(&mut self, partition: usize, time: Time, tag: Tag) {
        let tag = self.tagging.kept(tag);
        self.touch(partition).push(time, tag);
        self.count(1);
    }

    /// Appends what groups had sent by `until`. A record that had to wait for the broker is appended at
    /// `earliest`.
    pub fn append_inbox(&mut self, earliest: Time, until: Time) {
        let mut inbox = std::mem::take(&mut self.inbox);
        let tagging = self.tagging;
        inbox.take_by(until, |partition, records| {
            let log = self.touch(partition);
            let end = log.end();
            for &Record { at, tag, count } in records {
                let now = at.max(earliest);
                let tag = tagging.kept(Tag { transit: tag.transit + (now - at), ..tag });
                if count == 1 {
                    log.push(now, tag);
                } else {
                    log.push_chunk(count, now, now, tag.map(|tag| (tag, count)).as_mut_slice());
                }
            }
            let appended = log.end() - end;
            self.count(appended);
        });
        self.inbox = inbox;
    }

    #[inline(always)]
    pub fn tag_of(&self, partition: usize, offset: u64) -> Tag {
        let log = &self.logs[partition];
        match self.tagging {
            _ if offset < log.initial => Tag::from(Source::BACKLOG),
            Tagging::Sole(source) => Tag::from(source),
            _ => log.tag_of(offset).unwrap_or(Tag::from(Source::BACKLOG)),
        }
    }

    pub fn key_of(&self, partition: usize, offset: u64) -> Key {
        let Some(keys) = &self.keys else { return Key::Null };
        if offset < self.logs[partition].initial
            || keys.are_all_drawn && self.tagging != Tagging::SourceAndKey
        {
            return keys.in_backlog(partition, self.chance_of(partition, offset, u64::MAX));
        }
        keys.of(self.tag_of(partition, offset), self.logs[partition].time_of(offset))
    }

    /// The source of the messages at `offsets`, if they are known to all have the same source.
    #[inline(always)]
    pub fn sole_source(&self, partition: usize, offsets: Range<u64>) -> Option<Source> {
        let initial = self.logs[partition].initial;
        match self.tagging {
            Tagging::Sole(source) if offsets.start >= initial => Some(source),
            _ if offsets.end <= initial => Some(Source::BACKLOG),
            _ => None,
        }
    }

    /// A number from 0 to 1 that decides whether a message is poison or slow. It depends only on the
    /// message's partition and offset, so every group and every redelivery meets the same fault.
    #[inline]
    pub fn fault_of(&self, partition: usize, offset: u64) -> f64 {
        let partition = random::scramble(self.fault_seed ^ partition as u64);
        random::share(random::scramble(partition ^ offset))
    }

    /// A number from 0 to 1 that is fixed for each message, like [`Topic::fault_of`]. Each value of `nth`
    /// gives an independent number, for a different random choice.
    #[inline]
    pub fn chance_of(&self, partition: usize, offset: u64, nth: u64) -> f64 {
        let seed = random::scramble(!self.fault_seed ^ nth);
        let partition = random::scramble(seed ^ partition as u64);
        random::share(random::scramble(partition ^ offset))
    }

    pub fn exact_messages(&self) -> usize {
        (EXACT_IN_ALL / self.logs.len()).max(EXACT_IN_EACH)
    }

    /// One retention pass. Returns the partitions that lost segments.
    pub fn delete_expired(&mut self, now: Time) -> Vec<usize> {
        let mut shortened = Vec::new();
        for (partition, log) in
            self.logs.iter_mut().enumerate().filter(|(_, log)| log.start < log.end())
        {
            let before = log.start;
            log.delete_expired(&self.rules, now);
            self.retained -= log.start - before;
            if log.start > before {
                shortened.push(partition);
            }
        }
        shortened
    }
}
