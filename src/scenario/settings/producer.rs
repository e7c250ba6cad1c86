use crate::scenario::form::{Form, Setting, choice, of, table};
use crate::scenario::ids::TopicId;
use crate::scenario::reader::Reader;
use crate::scenario::tree::Node;
use crate::scenario::values::{
    Amount, Curve, Distribution, Keys, LIMIT, MESSAGES, Moment, PERIOD, Rate, SIZE, TIME, Users,
    Whole,
};
use crate::units::{Time, Unit};

const SCHEDULE: &str = "a producer's schedule is made at the start; write `\"event.NAME.at\"` as the producer's `start` or `stop` instead";

table! {
    pub struct Producer {
        /// The topic that the producer writes to.
        topic: TopicId = of::<TopicId>().required()
            .fixed("a producer keeps its topic; stop it, and start a second producer"),
        /// Messages a second, offered whatever happens to earlier sends (an open loop). Give a rate such as
        /// `"500/s"`, points over time, a wave, or a trace from a file.
        rate: Option<Rate> = of::<Rate>().optional(),
        /// How many users send messages, each waiting for one request before it makes the next (a closed
        /// loop). Give a number, or points over time.
        users: Option<Users> = of::<Users>().optional(),
        /// The time that one user's request takes when nothing blocks it.
        request_time: Option<Distribution> = of::<Distribution>().optional(),
        /// A factor that multiplies `rate` or `users`.
        scale: f64 = Amount(Unit::Count, 0.0, 1e9).or("1"),
        /// How the messages of a `rate` are spaced in time: at random (`poisson`), or evenly.
        arrivals: Arrivals = of::<Arrivals>().or("poisson"),
        /// When the producer starts to send.
        start: Moment = of::<Moment>().or("0s").fixed(SCHEDULE),
        /// When the producer stops sending.
        stop: Option<Moment> = of::<Moment>().optional().fixed(SCHEDULE),
        /// The producer stops after it has offered this many messages.
        messages: Option<u64> = MESSAGES.optional(),
        /// How messages are spread over partitions: `random`, `round-robin`, `sticky`, `{ weights = [3, 1] }`
        /// by partition, or named keys as `{ zipf = 1.1, count = 10000 }` or
        /// `{ shares = { big = 10, small = 1 } }`.
        keys: Keys = of::<Keys>().or("random"),
        /// The keys of this producer's messages in the topic's `backlog`, which matter only with
        /// `queue.order = "key"`. By default, the `keys` that the baseline states, even if a variant or
        /// `--set` changes `keys`.
        backlog_keys: Option<Keys> = of::<Keys>().optional().fixed("the backlog is already written"),
        /// Splits each named key into this many keys, `KEY-0` and up, to spread a hot key over partitions.
        /// The topic's `backlog` is already written, and is not salted.
        salt: u64 = Whole(1, 10_000).or("1"),
        /// A rate limit on the producer's writes, such as `"400/s"`. It is a token bucket that holds one
        /// second of messages.
        limit: Option<f64> = LIMIT.optional(),
        /// When the topic's `limit` is reached, producers with a higher priority are served first.
        priority: u64 = Whole(0, 1_000_000).or("0"),
        /// The producer writes only while the slowest group's backlog on the topic is below this many
        /// messages.
        max_backlog: Option<u64> = Whole(1, MESSAGES.1).optional(),
        /// What happens to a message that a `limit` or `max_backlog` holds back: it is rejected, or it waits
        /// with no deadline.
        over_limit: OverLimit = of::<OverLimit>().or("reject"),
        /// With `all`, a write waits for every in-sync replica. With `1` or `0`, a write needs only the
        /// leader.
        acks: Acks = of::<Acks>().or("all"),
        /// What a send does while all brokers are down: `block` as in 4.x clients, or `buffer` as in 3.x
        /// clients.
        on_outage: OnOutage = of::<OnOutage>().or("block"),
        /// A send that an outage blocks fails after this long.
        max_block: Time = TIME.or("60s"),
        /// The size of the buffer that holds messages during an outage.
        buffer_memory: f64 = SIZE.or("32MiB"),
        /// A buffered message fails after this long.
        delivery_timeout: Time = TIME.or("120s"),
        /// How often the producer refreshes its metadata. The producer notices added partitions at the next
        /// multiple of this time.
        metadata_max_age: Time = PERIOD.or("5m"),
    }
}

choice! { pub enum Arrivals { Poisson = "poisson", Even = "even", } }
choice! { pub enum OverLimit { Reject = "reject", Wait = "wait", } }
choice! { pub enum OnOutage { Block = "block", Buffer = "buffer", } }

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Acks {
    #[default]
    All,
    Leader,
}

impl Setting for Acks {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Acks> {
        match node.plain().trim().to_lowercase().as_str() {
            "all" | "-1" => Some(Acks::All),
            "1" | "0" => Some(Acks::Leader),
            text => reader.fail(
                node,
                format!("`{text}` is not a value of `acks`"),
                r#"write "all", 1 or 0"#,
            ),
        }
    }
}

impl Producer {
    /// The most messages a second that the producer offers.
    pub fn peak_rate(&self) -> f64 {
        self.traffic().map_or(0.0, |(curve, factor)| curve.peak() * factor)
    }

    /// The producer's weight among the producers that wrote the topic's backlog. `scale` is left out, because
    /// it applies only to traffic during the run.
    pub fn backlog_weight(&self) -> f64 {
        Producer { scale: 1.0, ..self.clone() }.peak_rate()
    }

    /// Roughly how many messages the producer offers in a run of this length.
    pub fn expected_messages(&self, duration: Time) -> f64 {
        let fixed = |moment: Moment| moment.after.is_none().then_some(moment.delay.min(duration));
        let start = fixed(self.start).unwrap_or_default();
        let stop = self.stop.and_then(fixed).unwrap_or(duration).max(start);
        let total = self
            .traffic()
            .map_or(0.0, |(curve, factor)| (curve.area(stop) - curve.area(start)) * factor);
        self.messages.map_or(total, |most| total.min(most as f64))
    }

    /// The producer's curve of `rate` or `users`, and the factor that turns the curve's level into messages a
    /// second.
    pub fn traffic(&self) -> Option<(&Curve, f64)> {
        match (&self.rate, &self.users, &self.request_time) {
            (Some(rate), ..) => Some((&rate.0, self.scale)),
            (_, Some(users), Some(time)) => {
                Some((&users.0, self.scale / time.mean_seconds().max(1e-9)))
            }
            _ => None,
        }
    }
}
