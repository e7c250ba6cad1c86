//! Consumer groups, and the tables inside them.

use super::Assignor;
use super::autoscale::Autoscale;
use super::client::{Client, Framework};
use super::downstream::Call;
use super::kubernetes::Kubernetes;
use super::pod::{PartitionName, Pod, StuckRecord};
use crate::scenario::form::{Form, List, Named, Setting, choice, of, table};
use crate::scenario::ids::{GroupId, TopicId};
use crate::scenario::reader::Reader;
use crate::scenario::tree::Node;
use crate::scenario::values::{
    BYTE_RATE, CORES, Distribution, LIMIT, Length, MESSAGES, Moment, OrWord, Output, Outputs,
    PERIOD, PODS, POSITIVE_SIZE, Position, Price, SHARE, SIZE, TIME, Whole,
};
use crate::units::{self, Time, Unit};

const IDENTITY: &str =
    "a running group cannot change it; start a second group that `helps` this one";
const OF_THE_PROCESS: &str = "a running pod cannot change it; put it in the `set` of a `deploy`";
pub(super) const FOR_COMMANDS: &str = "it changes only the commands that advice prints";
const AT_START: &str =
    "it is used once, when the group starts; write `start = \"event.NAME.at\"` in the group";
/// The keys that describe a group as a whole, or its side of the broker. All others describe a pod.
pub const GROUP_WIDE: [&str; 22] = [
    "topic",
    "consumers",
    "price",
    "quota",
    "paused",
    "stuck_on",
    "limit",
    "startup",
    "termination_grace",
    "metadata_max_age",
    "record_lock_duration",
    "delivery_count_limit",
    "partition_max_record_locks",
    "start",
    "start_from",
    "helps",
    "stop_at",
    "pod",
    "autoscale",
    "kubernetes",
    "framework",
    "property_prefix",
];

/// The highest `queued.max.messages.kbytes` that librdkafka accepts.
pub const MOST_QUEUED_KBYTES: u64 = 2_097_151;
/// Shorter deadlines would cut a run into too many windows.
const DEADLINE: Length = Length(Time::millis(100));

table! {
    pub struct Group {
        /// The topic that it reads, or a list of them.
        topic: Vec<TopicId> = List(of::<TopicId>()).required().fixed(IDENTITY),
        /// How many pods run.
        consumers: u64 = PODS.or("1"),
        /// What each pod costs, from the time it is ordered: `"0.05/h"`.
        price: Option<Price> = of::<Price>().optional().fixed(Price::FIXED),
        /// Members in each pod. A change mid-run restarts the pods one by one.
        concurrency: u64 = Whole(1, 1_000).or("1"),
        /// The time to process one message. Required, unless there is a `batch_service` or a call.
        service: Distribution = of::<Distribution>().or("0s"),
        /// The part of `service` that a message spends on the CPU.
        cpu: Option<Time> = Length(Time::TICK).optional(),
        /// The cores of each pod, as `0.5` or `"500m"`. All the threads of a pod share them.
        cpu_limit: Option<f64> = CORES.optional(),
        /// A pod is killed when the messages that its members have fetched ahead or queued are larger than this.
        memory_limit: Option<f64> = POSITIVE_SIZE.optional(),
        /// Time spent once for each poll. The poll's messages then finish together.
        batch_service: Option<Distribution> = of::<Distribution>().optional(),
        /// How long to wait for `max_poll_records` messages before starting on fewer.
        linger: Time = TIME.or("0s"),
        /// The cost of a poll that returns messages, paid before work on them starts.
        poll_time: Distribution = of::<Distribution>().or("0s"),
        /// The most messages that one poll returns.
        max_poll_records: u64 = Whole(1, 1_000_000_000).or("500"),
        /// The most that one fetch takes from one partition.
        max_partition_fetch_bytes: f64 = POSITIVE_SIZE.or("1MiB"),
        /// The most that one fetch takes in all. Unless it is set, `librdkafka` lowers it to the size of its queue, but not below 1 MB.
        fetch_max_bytes: f64 = POSITIVE_SIZE.or("50MiB"),
        /// The round trip of a fetch. A member has one fetch under way at a time.
        fetch_time: Time = TIME.or("0s"),
        /// The broker holds a fetch until it has this much to send.
        fetch_min_bytes: f64 = SIZE.or("1B"),
        /// It holds a fetch for no longer than this.
        fetch_max_wait: Time = TIME.or("500ms"),
        /// The bytes a second that the broker lets the whole group fetch.
        quota: Option<f64> = BYTE_RATE.optional(),
        /// When offsets are committed: after each `batch`, each `record`, or at an interval.
        commit: Commit = of::<Commit>().or("batch"),
        /// How long each `batch` or `record` commit blocks the poll thread. Timed commits do not block.
        commit_time: Time = TIME.or("0s"),
        /// Where to go on when the position is deleted or unknown. With `none`, reading stops.
        auto_offset_reset: OffsetReset = of::<OffsetReset>().or("latest"),
        /// True stops fetching, with no rebalance.
        paused: bool = of::<bool>().or("false"),
        /// Partitions whose next record no pod or helper can get past, such as `["orders/7"]`. Write `"orders/7@40000"` to have the diagnosis and the commands name the record's real offset.
        stuck_on: Vec<StuckRecord> = List(of::<StuckRecord>()).or_empty(),
        /// Attempts a second for the whole group, evenly paced.
        limit: Option<f64> = LIMIT.optional(),
        /// Attempts a second for each pod, evenly paced.
        limit_per_consumer: Option<f64> = LIMIT.optional(),
        /// How partitions are dealt out, which also chooses the rebalance protocol.
        assignor: Assignor = of::<Assignor>().or("range").fixed(OF_THE_PROCESS),
        /// A member that does not poll for this long is evicted.
        max_poll_interval: Time = DEADLINE.or("5m"),
        /// A silent member keeps its partitions for this long after its last heartbeat.
        session_timeout: Time = DEADLINE.or("45s"),
        /// A member that is back within `session_timeout` gets its partitions with no rebalance.
        static_membership: bool = of::<bool>().or("false").fixed(OF_THE_PROCESS),
        /// The time from ordering a pod to its joining.
        startup: Time = TIME.or("0s"),
        /// A partition that moves to another pod is not read for this long, as when Kafka Streams restores its state.
        restore_time: Time = TIME.or("0s"),
        /// A pod that is asked to stop is killed after this long. Without it, the pod takes as long as it needs.
        termination_grace: Option<Time> = DEADLINE.optional(),
        /// A classic group notices added partitions at the next multiple of this.
        metadata_max_age: Time = PERIOD.or("5m"),
        /// Whose rules the consumers follow. `kafka` is the Java client, and the others bring their own defaults.
        client: Client = of::<Client>().or("kafka").fixed(OF_THE_PROCESS),
        /// For `librdkafka`: it fetches ahead until it holds this many messages (100,000).
        queued_min_messages: Option<u64> = Whole(1, 10_000_000).optional(),
        /// For `librdkafka`: it also stops fetching ahead once it holds this many kB (65,536).
        queued_max_messages_kbytes: Option<u64> = Whole(1, MOST_QUEUED_KBYTES).optional(),
        /// For `librdkafka`: with that much, it waits this long before it looks again (1 s).
        fetch_queue_backoff: Option<Time> = PERIOD.optional(),
        /// For `librdkafka`: true, its default, stores an offset before the work. False stores it afterwards.
        enable_auto_offset_store: Option<bool> = of::<bool>().optional().fixed(OF_THE_PROCESS),
        /// For `share`: a record that is not acknowledged within this long is delivered again (30 s).
        record_lock_duration: Option<Time> = DEADLINE.optional().fixed(IDENTITY),
        /// For `share`: a record is given up after this many deliveries (5).
        delivery_count_limit: Option<u64> = Whole(2, 10).optional().fixed(IDENTITY),
        /// For `share`: how far a partition is handed out past its first unacknowledged record (2,000).
        partition_max_record_locks: Option<u64> = Whole(100, 10_000).optional(),
        /// When the group starts. At `0s` it is already running.
        start: Moment = of::<Moment>().or("0s").fixed(AT_START),
        /// Where it starts: by default at the backlog's start at `0s`, else by `auto_offset_reset`.
        start_from: Option<Position> = of::<Position>().optional().fixed(AT_START),
        /// The group whose work this one shares.
        helps: Option<GroupId> = of::<GroupId>().optional().fixed(IDENTITY),
        /// When it shuts down: at the log's end as of its start, or once it has caught up.
        stop_at: StopAt = of::<StopAt>().or("never").fixed(IDENTITY),
        /// A topic that gets each finished message, with its key and producer. Or so many for each, by topic: `{ mail = 3, audit = "10%" }`.
        output: Outputs = of::<Outputs>().or_empty(),
        /// True: a message that is already finished is recognised, and has no second effect.
        idempotent: bool = of::<bool>().or("false"),
        /// What an `idempotent` group spends on a message that is already finished.
        duplicate_service: Distribution = of::<Distribution>().or("0s"),
        /// A worker pool behind the poll loop, in each member.
        queue: Option<Queue> = of::<Queue>().optional(),
        /// Failures, retries and dead letters.
        errors: Errors = of::<Errors>().or("{}"),
        /// Calls on top of `service`, by the name of the downstream.
        call: Vec<Named<Call>> = of::<Vec<Named<Call>>>().or_empty(),
        /// Pods that differ from the rest, by name. They are the group's first pods.
        pod: Vec<Named<Pod>> = of::<Vec<Named<Pod>>>().or_empty(),
        /// Sets `consumers` by lag.
        autoscale: Option<Autoscale> = of::<Autoscale>().optional(),
        /// What runs the consumers. Advice then uses that framework's keys, and leaves out what it cannot do.
        framework: Option<Framework> = of::<Framework>().optional().fixed(FOR_COMMANDS),
        /// What stands before a Kafka property in the group's configuration, such as `"mp.messaging.incoming.orders."`. By default, the framework's prefix for all consumers.
        property_prefix: Option<String> = of::<String>().optional().fixed(FOR_COMMANDS),
        /// The names that `kubectl` commands use.
        kubernetes: Option<Kubernetes> = of::<Kubernetes>().optional().fixed(FOR_COMMANDS),
    }
}

table! {
    pub struct Queue {
        /// Threads that process messages.
        workers: u64 = Whole(1, 100_000).or("1"),
        /// One message of each `key`, or of each `partition`, is worked on at a time.
        order: Order = of::<Order>().or("none").fixed(OF_THE_PROCESS),
        /// Room for waiting messages, or `unbounded`. The poll thread blocks when it is full.
        capacity: u64 = OrWord(Whole(1, MESSAGES.1), "unbounded", u64::MAX).or("unbounded"),
        /// The member pauses its partitions, and keeps polling, when more than this many wait.
        pause_above: Option<u64> = MESSAGES.optional(),
        /// It resumes when fewer than this many wait. By default, half of `pause_above`.
        resume_below: Option<u64> = Whole(1, MESSAGES.1).optional(),
        /// True: a poll takes only what fits in `capacity`.
        demand: bool = of::<bool>().or("false"),
        /// The pod is killed when the waiting messages are larger than this.
        memory_limit: Option<f64> = POSITIVE_SIZE.optional(),
        /// What is committed: the lowest offset yet to `finish`, or all that a `poll` returned.
        commit_on: CommitOn = of::<CommitOn>().or("finish"),
    }
}

table! {
    pub struct Errors {
        /// The share of messages that always fail.
        poison: f64 = SHARE.or("0%"),
        /// The share of messages that take `slow_service`.
        slow: f64 = SHARE.or("0%"),
        /// What a slow message takes in place of `service`.
        slow_service: Option<Distribution> = of::<Distribution>().optional(),
        /// The share of attempts that fail by chance.
        transient: f64 = SHARE.or("0%"),
        /// Further attempts after the first, or `forever`.
        retries: u64 = OrWord(Whole(0, 1_000_000), "forever", u64::MAX).or("9"),
        /// The wait before a retry, or a list by retry whose last value holds.
        backoff: Vec<Time> = List(TIME).or("0s"),
        /// `in-place` holds up the thread, and `requeue` lets later messages pass. With `crash`, a failure kills the process.
        retry: Retry = of::<Retry>().or("in-place"),
        /// The topic for messages that are out of retries. Without one they are skipped.
        dead_letter: Option<TopicId> = of::<TopicId>().optional(),
    }
}

choice! { pub enum OffsetReset { Latest = "latest", Earliest = "earliest", Stop = "none", } }
choice! { pub enum StopAt { Never = "never", Snapshot = "snapshot", CaughtUp = "caught-up", } }
choice! { pub enum Order { Unordered = "none", Key = "key", Partition = "partition", } }
choice! { pub enum CommitOn { Finish = "finish", Poll = "poll", } }
choice! { pub enum Retry { InPlace = "in-place", Requeue = "requeue", Crash = "crash", } }
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Commit {
    #[default]
    Batch,
    Record,
    Every(Time),
}

impl Setting for Commit {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Commit> {
        match node.plain() {
            _ if node.is_word("batch") => Some(Commit::Batch),
            _ if node.is_word("record") => Some(Commit::Record),
            text if units::parse_any(&text)
                .is_some_and(|(_, u)| matches!(u, Unit::Time | Unit::Count)) =>
            {
                PERIOD.read(node, reader).map(Commit::Every)
            }
            text => reader.fail(
                node,
                format!("`{text}` is not a way to commit"),
                r#"write "batch", "record", or an interval such as "5s""#,
            ),
        }
    }
}

impl Errors {
    /// Whether any message fails or is slow.
    pub fn has_faults(&self) -> bool {
        self.poison + self.slow + self.transient > 0.0
    }

    /// The back-off after a failed attempt. The first attempt is number 0.
    pub fn backoff_after(&self, attempt: u64) -> Time {
        self.backoff.get(attempt as usize).or(self.backoff.last()).copied().unwrap_or_default()
    }
}

impl Group {
    /// The `fetch_max_bytes` of a group that does not set it. librdkafka lowers the default to its queue's
    /// size, but not below `message.max.bytes`. Only in this rule does librdkafka count a kbyte as 1,024
    /// bytes (`rd_kafka_conf_finalize`).
    pub fn default_fetch_max_bytes(&self) -> f64 {
        const MESSAGE_MAX_BYTES: f64 = 1e6;
        let queue =
            self.queued_max_messages_kbytes.map_or(f64::MAX, |kbytes| kbytes as f64 * 1_024.0);
        self.fetch_max_bytes.min(queue).max(MESSAGE_MAX_BYTES)
    }

    pub fn runs_from_the_start(&self) -> bool {
        self.start == Moment::default()
    }

    /// Whether a poll's messages finish together.
    pub fn works_in_batches(&self) -> bool {
        self.batch_service.is_some() || self.calls().any(|call| call.per == super::Per::Batch)
    }

    /// The order that the group's workers keep.
    pub fn order(&self) -> Order {
        self.queue.as_ref().map_or(Order::Unordered, |queue| queue.order)
    }

    /// How long a commit blocks the poll thread.
    #[inline]
    pub fn blocking_commit(&self) -> Time {
        if self.commits_synchronously() { self.commit_time } else { Time::ZERO }
    }

    /// Whether the poll thread waits for the coordinator to answer each commit.
    #[inline]
    pub fn commits_synchronously(&self) -> bool {
        self.commit == Commit::Batch || self.commit == Commit::Record && self.queue.is_none()
    }

    /// Whether an attempt can fail, and kill its process.
    pub fn may_crash(&self) -> bool {
        let can_fail =
            self.errors.poison + self.errors.transient > 0.0 || self.calls().next().is_some();
        self.errors.retry == Retry::Crash && can_fail
    }

    /// The most attempts a second that one pod's `cpu_limit` allows.
    pub fn cpu_rate(&self) -> Option<f64> {
        Some(self.cpu_limit? / self.cpu?.seconds())
    }

    /// The topic of a partition that one of the group's settings names.
    pub fn topic_of(&self, partition: PartitionName) -> TopicId {
        partition.topic.unwrap_or(self.topic[0])
    }

    /// The real offset of the record that the group is stuck on in this partition, if `stuck_on` gives it.
    pub fn stuck_offset(&self, topic: TopicId, number: usize) -> Option<u64> {
        let is_there = |record: &&StuckRecord| {
            (self.topic_of(record.partition), record.partition.number) == (topic, number)
        };
        self.stuck_on.iter().find(is_there)?.offset
    }

    /// Whether a commit blocks the thread between one record and the next.
    #[inline]
    pub fn blocks_after_each(&self) -> bool {
        self.commit == Commit::Record
            && self.blocking_commit() > Time::ZERO
            && !self.works_in_batches()
    }

    /// Whether the group's messages cannot be bundled at any `grain`.
    pub fn never_bundles(&self) -> bool {
        self.errors.has_faults()
            || matches!(self.client, Client::Librdkafka | Client::Share)
            || self.order() != Order::Unordered
            || self.blocks_after_each()
    }

    /// Whether each message has its own outcome, so that a numeric `grain` does not bundle the group's
    /// messages while the group keeps up.
    pub fn takes_one_by_one(&self) -> bool {
        self.never_bundles() || self.calls().any(|call| call.per == super::Per::Message)
    }

    #[inline]
    pub fn lowest_limit(&self) -> Option<f64> {
        self.limit.into_iter().chain(self.limit_per_consumer).reduce(f64::min)
    }

    /// The index of a named pod among the group's pods.
    pub fn ordinal_of(&self, pod: &str) -> Option<usize> {
        self.pod.iter().position(|named| named.name == pod)
    }

    pub fn pod_name(&self, ordinal: usize) -> String {
        self.pod.get(ordinal).map_or_else(|| ordinal.to_string(), |pod| pod.name.clone())
    }

    pub fn speed_of(&self, ordinal: usize) -> f64 {
        self.pod.get(ordinal).map_or(1.0, |pod| pod.speed)
    }

    pub fn most_members(&self) -> u64 {
        self.consumers.max(self.autoscale.as_ref().map_or(0, |autoscale| autoscale.max))
            * self.concurrency
    }

    pub fn most_threads(&self) -> u64 {
        self.most_members() * self.queue.as_ref().map_or(1, |queue| queue.workers)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Named<Call>> {
        self.call.iter().filter(|call| call.enabled)
    }

    /// Each topic that the group writes to, with the path of the setting that names the topic.
    pub fn writes(&self) -> Vec<(Output, Vec<&str>)> {
        let mut writes: Vec<_> =
            self.output.0.iter().map(|&output| (output, vec!["output"])).collect();
        if let Some(topic) = self.errors.dead_letter {
            writes.push((Output::one_for_one(topic), vec!["errors", "dead_letter"]));
        }
        for call in &self.call {
            if let Some(topic) = call.defer_to {
                writes.push((Output::one_for_one(topic), vec!["call", &call.name, "defer_to"]));
            }
        }
        writes
    }
}
