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
    "a running group cannot change this setting; start a second group that `helps` this one";
const OF_THE_PROCESS: &str =
    "a running pod cannot change this setting; put it in the `set` of a `deploy`";
pub(super) const FOR_COMMANDS: &str =
    "set it from the start: this setting changes only the commands that `lagsim advise` prints";
const AT_START: &str = "this setting is used once, when the group starts; to start the group at an event, write `start = \"event.NAME.at\"` in the group";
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
        /// The topic that the group reads, or a list of topics.
        topic: Vec<TopicId> = List(of::<TopicId>()).required().fixed(IDENTITY),
        /// How many pods the group runs. Each pod has `concurrency` members.
        consumers: u64 = PODS.or("1"),
        /// What each pod costs, such as `"0.05/h"`. A pod is also paid for during its `startup`.
        price: Option<Price> = of::<Price>().optional().fixed(Price::FIXED),
        /// How many members of the group each pod runs. A change mid-run restarts the pods one by one.
        concurrency: u64 = Whole(1, 1_000).or("1"),
        /// The time to process one message, such as `"5ms"` or `{ p50 = "4ms", p99 = "20ms" }`. Required,
        /// unless the group has a `batch_service` or a `call`.
        service: Distribution = of::<Distribution>().or("0s"),
        /// The CPU time of one message, which is part of `service`. It matters only with `cpu_limit`.
        cpu: Option<Time> = Length(Time::TICK).optional(),
        /// The CPU cores of each pod, such as `0.5` or `"500m"`. All the threads of a pod share these cores.
        cpu_limit: Option<f64> = CORES.optional(),
        /// A pod is killed when the messages that its members have fetched ahead or queued take more bytes
        /// than this.
        memory_limit: Option<f64> = POSITIVE_SIZE.optional(),
        /// Processing time that is spent once for each poll's batch, as for a bulk insert. The batch's
        /// messages then finish together.
        batch_service: Option<Distribution> = of::<Distribution>().optional(),
        /// How long a member waits for `max_poll_records` messages before it starts on a smaller batch.
        linger: Time = TIME.or("0s"),
        /// The time that a poll takes when it returns messages. Work on the messages starts after this time.
        poll_time: Distribution = of::<Distribution>().or("0s"),
        /// The most messages that one poll returns.
        max_poll_records: u64 = Whole(1, 1_000_000_000).or("500"),
        /// The most bytes that one fetch takes from one partition.
        max_partition_fetch_bytes: f64 = POSITIVE_SIZE.or("1MiB"),
        /// The most bytes that one fetch takes from all partitions. If this is not set, `librdkafka` lowers
        /// the default to the size of its queue, but not below 1 MB.
        fetch_max_bytes: f64 = POSITIVE_SIZE.or("50MiB"),
        /// The round-trip time of a fetch. A member has one fetch in flight at a time.
        fetch_time: Time = TIME.or("0s"),
        /// The broker holds a fetch until it has this many bytes to send, or until `fetch_max_wait` has
        /// passed.
        fetch_min_bytes: f64 = SIZE.or("1B"),
        /// The longest time that the broker holds a fetch while it waits for `fetch_min_bytes`.
        fetch_max_wait: Time = TIME.or("500ms"),
        /// The bytes a second that the broker lets the whole group fetch.
        quota: Option<f64> = BYTE_RATE.optional(),
        /// When offsets are committed: after each poll's `batch`, after each `record`, or at an interval such
        /// as `"5s"`.
        commit: Commit = of::<Commit>().or("batch"),
        /// How long each `batch` or `record` commit blocks the poll thread. Timed commits do not block.
        commit_time: Time = TIME.or("0s"),
        /// Where the group reads from when it has no offset, or when retention has deleted its offset. With
        /// `none`, the group stops reading that partition.
        auto_offset_reset: OffsetReset = of::<OffsetReset>().or("latest"),
        /// If true, the group stops fetching. Its members keep their partitions, so there is no rebalance.
        paused: bool = of::<bool>().or("false"),
        /// Partitions whose next record no pod can get past, such as `["orders/7"]`. A group that `helps` is
        /// stuck there too. Write `"orders/7@40000"` to have the diagnosis and the commands name the record's
        /// real offset.
        stuck_on: Vec<StuckRecord> = List(of::<StuckRecord>()).or_empty(),
        /// A rate limit for the whole group, such as `"800/s"`. Each attempt at a message counts, retries
        /// included, and attempts are evenly paced.
        limit: Option<f64> = LIMIT.optional(),
        /// A rate limit for each pod. Each attempt at a message counts, retries included, and attempts are
        /// evenly paced.
        limit_per_consumer: Option<f64> = LIMIT.optional(),
        /// How partitions are assigned to members. The assignor also chooses the rebalance protocol:
        /// `cooperative-sticky` is cooperative, `uniform` is KIP-848, and the others are eager.
        assignor: Assignor = of::<Assignor>().or("range").fixed(OF_THE_PROCESS),
        /// A member that does not poll for this long is evicted from the group.
        max_poll_interval: Time = DEADLINE.or("5m"),
        /// A member that stops sending heartbeats keeps its partitions for this long after its last
        /// heartbeat.
        session_timeout: Time = DEADLINE.or("45s"),
        /// If true, a member that restarts within `session_timeout` gets its partitions back with no
        /// rebalance, as with `group.instance.id`.
        static_membership: bool = of::<bool>().or("false").fixed(OF_THE_PROCESS),
        /// The time from asking for a new pod until that pod joins the group.
        startup: Time = TIME.or("0s"),
        /// A partition that moves to another pod is not read for this long, as when Kafka Streams restores its state.
        restore_time: Time = TIME.or("0s"),
        /// A pod that is asked to stop is killed after this long. Without it, the pod takes as long as it needs.
        termination_grace: Option<Time> = DEADLINE.optional(),
        /// How often a group on the classic protocol refreshes its metadata. The group notices added
        /// partitions at the next multiple of this time.
        metadata_max_age: Time = PERIOD.or("5m"),
        /// The client library that the consumers follow. `kafka` is the Java client, and `share` is Kafka's
        /// share consumer. Each client other than `kafka` brings its own defaults.
        client: Client = of::<Client>().or("kafka").fixed(OF_THE_PROCESS),
        /// For `librdkafka`: the client fetches ahead until its queue holds this many messages. By default,
        /// 100,000.
        queued_min_messages: Option<u64> = Whole(1, 10_000_000).optional(),
        /// For `librdkafka`: the client also stops fetching ahead once its queue holds this many kB. By
        /// default, 65,536.
        queued_max_messages_kbytes: Option<u64> = Whole(1, MOST_QUEUED_KBYTES).optional(),
        /// For `librdkafka`: how long the client waits before it checks a full queue again. By default, 1 s.
        fetch_queue_backoff: Option<Time> = PERIOD.optional(),
        /// For `librdkafka`: if true, which is the default, a message's offset is stored before the message
        /// is processed, so a crash can lose that message. If false, the offset is stored afterwards.
        enable_auto_offset_store: Option<bool> = of::<bool>().optional().fixed(OF_THE_PROCESS),
        /// For `share`: a record that is not acknowledged within this time is delivered again. By default, 30
        /// s.
        record_lock_duration: Option<Time> = DEADLINE.optional().fixed(IDENTITY),
        /// For `share`: the broker archives a record after this many deliveries. By default, 5.
        delivery_count_limit: Option<u64> = Whole(2, 10).optional().fixed(IDENTITY),
        /// For `share`: how many records of a partition the broker hands out, counted from the first
        /// unacknowledged record. By default, 2,000.
        partition_max_record_locks: Option<u64> = Whole(100, 10_000).optional(),
        /// When the group starts, such as `"10m"` or `"event.NAME.at"`. At `0s`, the group is already running
        /// when the run begins.
        start: Moment = of::<Moment>().or("0s").fixed(AT_START),
        /// The offsets at which the group starts: `earliest`, `latest`, `"10m ago"`, `group.NAME` or
        /// `group.NAME.stop_at`. By default, a group that runs from `0s` starts at the oldest message of the
        /// backlog, and a later group follows `auto_offset_reset`.
        start_from: Option<Position> = of::<Position>().optional().fixed(AT_START),
        /// The name of a main group whose messages this group helps to process. A message is done when either
        /// group finishes it.
        helps: Option<GroupId> = of::<GroupId>().optional().fixed(IDENTITY),
        /// When the group shuts down. With `snapshot`, the group stops at the log end offsets that it found
        /// when it started. With `caught-up`, the group stops once it has caught up.
        stop_at: StopAt = of::<StopAt>().or("never").fixed(IDENTITY),
        /// A topic to which the group writes each finished message, keeping its key and its original
        /// producer. A table gives the number of messages to write for each finished message, by topic:
        /// `{ mail = 3, audit = "10%" }`.
        output: Outputs = of::<Outputs>().or_empty(),
        /// If true, the group recognises a message that is already finished, so a duplicate has no second
        /// effect.
        idempotent: bool = of::<bool>().or("false"),
        /// The time that an `idempotent` group spends on a message that is already finished.
        duplicate_service: Distribution = of::<Distribution>().or("0s"),
        /// Gives each member a pool of worker threads, which the poll thread feeds through a queue.
        queue: Option<Queue> = of::<Queue>().optional(),
        /// Failures, retries and dead letters.
        errors: Errors = of::<Errors>().or("{}"),
        /// The calls that the group makes on top of its `service` time, by the name of the downstream.
        call: Vec<Named<Call>> = of::<Vec<Named<Call>>>().or_empty(),
        /// Pods that differ from the rest of the group, by name. Named pods count among the `consumers`, as
        /// the group's first pods.
        pod: Vec<Named<Pod>> = of::<Vec<Named<Pod>>>().or_empty(),
        /// An autoscaler, which sets the number of pods from the group's lag.
        autoscale: Option<Autoscale> = of::<Autoscale>().optional(),
        /// The framework that runs the consumers. `lagsim advise` then uses that framework's configuration
        /// keys, and leaves out remedies that the framework does not support.
        framework: Option<Framework> = of::<Framework>().optional().fixed(FOR_COMMANDS),
        /// The prefix of Kafka properties in the group's configuration, such as
        /// `"mp.messaging.incoming.orders."`. By default, the framework's prefix for all consumers.
        property_prefix: Option<String> = of::<String>().optional().fixed(FOR_COMMANDS),
        /// The group's names in Kubernetes, for the `kubectl` commands that `lagsim advise` prints.
        kubernetes: Option<Kubernetes> = of::<Kubernetes>().optional().fixed(FOR_COMMANDS),
    }
}

table! {
    pub struct Queue {
        /// How many worker threads each member has.
        workers: u64 = Whole(1, 100_000).or("1"),
        /// The order that the workers keep. With `key` or `partition`, they process one message at a time for
        /// each key or partition.
        order: Order = of::<Order>().or("none").fixed(OF_THE_PROCESS),
        /// How many messages can wait in the queue, or `unbounded`. The poll thread blocks while the queue is
        /// full.
        capacity: u64 = OrWord(Whole(1, MESSAGES.1), "unbounded", u64::MAX).or("unbounded"),
        /// The member pauses its partitions when more than this many messages wait in the queue. A paused
        /// member keeps polling.
        pause_above: Option<u64> = MESSAGES.optional(),
        /// The member resumes its partitions when fewer than this many messages wait in the queue. By
        /// default, half of `pause_above`.
        resume_below: Option<u64> = Whole(1, MESSAGES.1).optional(),
        /// If true, a poll takes only as many messages as fit in the queue's `capacity`.
        demand: bool = of::<bool>().or("false"),
        /// The pod is killed when the messages that wait in the queue take more bytes than this.
        memory_limit: Option<f64> = POSITIVE_SIZE.optional(),
        /// Which offsets are committed. `finish` commits up to the lowest unfinished offset. `poll` commits
        /// all that the polls have returned, finished or not.
        commit_on: CommitOn = of::<CommitOn>().or("finish"),
    }
}

table! {
    pub struct Errors {
        /// The percentage of messages that fail at every attempt.
        poison: f64 = SHARE.or("0%"),
        /// The percentage of messages that take `slow_service`.
        slow: f64 = SHARE.or("0%"),
        /// The time that a slow message takes, in place of `service`.
        slow_service: Option<Distribution> = of::<Distribution>().optional(),
        /// The percentage of attempts that fail at random.
        transient: f64 = SHARE.or("0%"),
        /// How many times a failed message is retried, or `forever`.
        retries: u64 = OrWord(Whole(0, 1_000_000), "forever", u64::MAX).or("9"),
        /// The wait before a retry. A list gives the wait before each retry in turn, and its last value
        /// repeats.
        backoff: Vec<Time> = List(TIME).or("0s"),
        /// How a failed message is retried. `in-place` blocks the thread, and `requeue` lets later messages
        /// pass. With `crash`, a failure kills the process.
        retry: Retry = of::<Retry>().or("in-place"),
        /// The topic that gets a message after its last retry has failed. Without this topic, the message is
        /// skipped.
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
