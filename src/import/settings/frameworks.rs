//! Where each framework keeps a consumer's settings, and which of Kafka's defaults it overrides.

use std::collections::BTreeSet;

use super::properties::{Key, Properties};
use crate::error::listed;
use crate::import::caveats::Caveats;
use crate::import::given::Given;

const SPRING_CONSUMER: &str = "spring.kafka.consumer.";
/// The keys that Spring Boot binds under `spring.kafka.consumer`,
/// each with Kafka's name if the key affects lag.
const SPRING_KEYS: [(&str, &str); 16] = [
    ("auto-commit-interval", "auto.commit.interval.ms"),
    ("auto-offset-reset", "auto.offset.reset"),
    ("enable-auto-commit", "enable.auto.commit"),
    ("fetch-max-wait", "fetch.max.wait.ms"),
    ("fetch-min-size", "fetch.min.bytes"),
    ("group-id", "group.id"),
    ("heartbeat-interval", "heartbeat.interval.ms"),
    ("isolation-level", "isolation.level"),
    ("max-poll-interval", "max.poll.interval.ms"),
    ("max-poll-records", "max.poll.records"),
    ("bootstrap-servers", ""),
    ("client-id", ""),
    ("key-deserializer", ""),
    ("value-deserializer", ""),
    ("security.protocol", ""),
    ("ssl", ""),
];
/// Kafka's keys that only a consumer has, and that affect lag.
const CONSUMER_KEYS: [&str; 9] = [
    "max.poll.records",
    "max.poll.interval.ms",
    "max.partition.fetch.bytes",
    "fetch.min.bytes",
    "fetch.max.bytes",
    "enable.auto.commit",
    "auto.commit.interval.ms",
    "auto.offset.reset",
    "partition.assignment.strategy",
];
const LIBRDKAFKA_KEYS: [&str; 12] = [
    "sasl.mechanisms",
    "sasl.username",
    "ssl.ca.location",
    "topic.metadata.refresh.interval.ms",
    "statistics.interval.ms",
    "queued.min.messages",
    "queued.max.messages.kbytes",
    "fetch.wait.max.ms",
    "fetch.message.max.bytes",
    "fetch.queue.backoff.ms",
    "enable.auto.offset.store",
    "metadata.broker.list",
];

#[derive(Default)]
pub struct Framework {
    pub name: &'static str,
    /// The value of a scenario's `framework`.
    pub word: Option<&'static str>,
    /// The prefixes that go before Kafka's name for a setting, in order of precedence.
    prefixes: Vec<String>,
    /// Kafka's name for a setting, the framework's own key for it,
    /// and the index of the prefix that this key ranks just above.
    own_keys: Vec<(&'static str, String, usize)>,
    /// Values that hold whatever the files say, by Kafka's names.
    fixed: Vec<(&'static str, &'static str)>,
    /// Values that hold unless the files say otherwise, by Kafka's names.
    defaults: Vec<(&'static str, &'static str)>,
    pub concurrency: Vec<String>,
    pub ack_mode: Vec<String>,
    pub topic: Option<String>,
    /// The group's name, if no key gives it.
    pub group: Option<String>,
    /// The keys that can give the number of members.
    pub members: Vec<String>,
    /// Set if the framework keeps polling while it works:
    /// the number of waiting records at which it pauses its partitions.
    pub pauses_above: Option<f64>,
    pub is_librdkafka: bool,
}

/// Whether a key, or an environment variable, sets something of a consumer.
pub fn is_a_consumer_key(written: &str) -> bool {
    let key = Key::new(written);
    [
        "spring.kafka.consumer.",
        "spring.kafka.listener.",
        "spring.cloud.stream.",
        "mp.messaging.incoming.",
    ]
    .iter()
    .any(|start| key.relaxed.starts_with(start))
        || CONSUMER_KEYS.iter().chain(&["group.id"]).any(|name| key.ends_in(name))
}

impl Framework {
    pub fn of(properties: &Properties, given: &Given, caveats: &mut Caveats) -> Framework {
        if properties.get(&["connector.class", "tasks.max"]).is_some() {
            let mut framework = connect(properties);
            framework.note_unread_keys(properties, caveats);
            return framework;
        }
        let mut framework = if properties.has_prefix("mp.messaging.incoming.") {
            quarkus(properties, given, caveats)
        } else if properties
            .get(&["application.id", "spring.kafka.streams.application-id"])
            .is_some()
        {
            streams(properties, caveats)
        } else if properties.has_prefix("spring.cloud.stream.") {
            cloud_stream(properties, given, caveats)
        } else if properties.has_prefix("spring.") {
            spring(properties, caveats)
        } else {
            plain(properties, caveats)
        };
        // A file of Kafka's own keys may stand beside a framework's.
        framework.prefixes.push(String::new());
        framework.note_unread_keys(properties, caveats);
        framework
    }

    /// Adds a caveat for consumer keys under a prefix that the framework does not read.
    /// A key under the wrong prefix never reaches the consumer.
    fn note_unread_keys(&mut self, properties: &Properties, caveats: &mut Caveats) {
        let unset = CONSUMER_KEYS.iter().filter(|name| self.get(name, properties).is_none());
        let unread: Vec<_> = unset
            .filter_map(|name| properties.keys().find(|key| key.ends_in(name)))
            // Spring's unbound keys have a caveat of their own.
            .filter(|key| !key.relaxed.starts_with(SPRING_CONSUMER))
            .map(|key| &key.written)
            .collect();
        if !unread.is_empty() {
            caveats.add(format!(
                "Nothing shows that these keys reach the consumer, so they are left out: {}.",
                listed(&unread)
            ));
        }
        let has_unread_poll_size = properties.keys().any(|key| key.ends_in("max.poll.records"));
        self.defaults.extend(has_unread_poll_size.then_some(("max.poll.records", "500")));
    }

    /// The prefix under which a new property outranks all others. None if that is the framework's usual one.
    pub fn own_prefix(&self) -> Option<&String> {
        let usual =
            ["", "spring.kafka.consumer.properties.", "main.consumer.", "consumer.override."];
        self.prefixes.first().filter(|prefix| !usual.contains(&prefix.as_str()))
    }

    /// A consumer's setting by Kafka's name, or the framework's default for it.
    pub fn get(&self, name: &str, properties: &Properties) -> Option<String> {
        if let Some((_, value)) = self.fixed.iter().find(|fixed| fixed.0 == name) {
            return Some((*value).to_owned());
        }
        let mut keys: Vec<_> =
            self.prefixes.iter().map(|prefix| format!("{prefix}{name}")).collect();
        for (_, key, place) in self.own_keys.iter().filter(|own| own.0 == name) {
            keys.insert(*place, key.clone());
        }
        let default = || {
            self.defaults
                .iter()
                .find(|default| default.0 == name)
                .map(|default| default.1.to_owned())
        };
        properties.get(&keys).or_else(default)
    }
}

fn plain(properties: &Properties, caveats: &mut Caveats) -> Framework {
    let has_its_words = |key: &str, words: &[&str]| {
        properties
            .get(&[key])
            .is_some_and(|value| value.split(',').any(|word| words.contains(&word.trim())))
    };
    let is_librdkafka = properties.get(&LIBRDKAFKA_KEYS).is_some()
        || has_its_words(
            "auto.offset.reset",
            &["smallest", "largest", "beginning", "end", "error"],
        )
        || has_its_words(
            "partition.assignment.strategy",
            &["range", "roundrobin", "cooperative-sticky"],
        );
    let own_keys = vec![
        ("fetch.max.wait.ms", "fetch.wait.max.ms".to_owned(), 0),
        ("max.partition.fetch.bytes", "fetch.message.max.bytes".to_owned(), 0),
        ("metadata.max.age.ms", "topic.metadata.refresh.interval.ms".to_owned(), 0),
    ];
    let prefixes = application_prefix(properties).into_iter().collect::<Vec<_>>();
    if let Some(prefix) = prefixes.first() {
        caveats.add(format!("The keys under `{prefix}` are taken to reach the consumer."));
    }
    Framework { name: "the client", prefixes, is_librdkafka, own_keys, ..Framework::default() }
}

/// The prefix under which an application keeps Kafka's keys, such as `app.kafka.`.
/// None if the files have several.
fn application_prefix(properties: &Properties) -> Option<String> {
    let mut prefixes = BTreeSet::new();
    for key in properties.keys() {
        prefixes.extend(CONSUMER_KEYS.iter().filter_map(|name| key.written.strip_suffix(name)));
    }
    let only = prefixes.first().filter(|prefix| prefixes.len() == 1 && prefix.ends_with('.'));
    only.map(|prefix| (*prefix).to_owned())
}

fn spring(properties: &Properties, caveats: &mut Caveats) -> Framework {
    let is_bound = |key: &Key| {
        let is_own = SPRING_KEYS.iter().any(|own| key.is(&format!("{SPRING_CONSUMER}{}", own.0)));
        let rest = &key.relaxed[SPRING_CONSUMER.len()..];
        // Raw properties reach Kafka as they are written, and Kafka's names have dots.
        is_own
            || rest.starts_with("ssl.")
            || rest.strip_prefix("properties.").is_some_and(|raw| raw.contains('.'))
    };
    let unbound =
        properties.keys().filter(|key| key.relaxed.starts_with(SPRING_CONSUMER) && !is_bound(key));
    let unbound: Vec<_> = unbound.map(|key| &key.written).collect();
    if !unbound.is_empty() {
        caveats.add(format!(
            "These keys never reach Kafka, so they are left out: {}. Spring passes such settings on only under `spring.kafka.consumer.properties`, and by Kafka's dotted names.",
            listed(&unbound)
        ));
    }
    if properties.get(&["spring.kafka.listener.idle-between-polls"]).is_some() {
        caveats.add("The listener's idle-between-polls is not simulated, except as part of the measured pace.");
    }
    Framework {
        name: "Spring",
        word: Some("spring"),
        prefixes: vec![
            format!("{SPRING_CONSUMER}properties."),
            "spring.kafka.properties.".to_owned(),
        ],
        own_keys: SPRING_KEYS
            .iter()
            .map(|(own, name)| (*name, format!("{SPRING_CONSUMER}{own}"), 1))
            .collect(),
        defaults: vec![("enable.auto.commit", "false")],
        concurrency: vec!["spring.kafka.listener.concurrency".to_owned()],
        ack_mode: vec!["spring.kafka.listener.ack-mode".to_owned()],
        ..Framework::default()
    }
}

fn cloud_stream(properties: &Properties, given: &Given, caveats: &mut Caveats) -> Framework {
    const STREAM: &str = "spring.cloud.stream";
    let mut framework = spring(properties, caveats);
    let group_key = |binding: &str| format!("{STREAM}.bindings.{binding}.group");
    let mut bindings = names_under(&format!("{STREAM}.bindings."), properties);
    bindings.retain(|binding| {
        properties.get(&[group_key(binding)]).is_some() || binding.contains("in")
    });
    bindings.sort_by_key(|binding| properties.get(&[group_key(binding)]).is_none());
    let binding =
        chosen(&bindings, |binding| properties.get(&[group_key(binding)]), given, caveats);
    let kafka = format!("{STREAM}.kafka.bindings.{binding}.consumer");
    let stronger = [
        format!("{kafka}.configuration."),
        format!("{STREAM}.kafka.default.consumer.configuration."),
        format!("{STREAM}.kafka.binder.consumer-properties."),
        format!("{STREAM}.kafka.binder.configuration."),
    ];
    // The binder drops Spring Boot's `enable-auto-commit`.
    framework.own_keys.retain(|own| own.0 != "enable.auto.commit");
    framework.own_keys.iter_mut().for_each(|own| own.2 += stronger.len());
    framework.prefixes.splice(..0, stronger);
    // A key that is pushed later ranks higher, so a binding's own key outranks the default.
    let usual = format!("{STREAM}.kafka.default.consumer");
    for key in [format!("{STREAM}.default.group"), group_key(&binding)] {
        framework.own_keys.push(("group.id", key, 0));
    }
    for start in [&usual, &kafka] {
        framework.own_keys.push(("auto.offset.reset", format!("{start}.start-offset"), 0));
    }
    framework.defaults.push(("auto.offset.reset", "earliest"));
    framework.concurrency = [&format!("bindings.{binding}"), "default"]
        .map(|at| format!("{STREAM}.{at}.consumer.concurrency"))
        .to_vec();
    framework.ack_mode.splice(..0, [&kafka, &usual].map(|start| format!("{start}.ack-mode")));
    framework.topic = properties.get(&[format!("{STREAM}.bindings.{binding}.destination")]);
    Framework { name: "Spring Cloud Stream", word: Some("cloud-stream"), ..framework }
}

fn quarkus(properties: &Properties, given: &Given, caveats: &mut Caveats) -> Framework {
    const INCOMING: &str = "mp.messaging.incoming.";
    let channels = names_under(INCOMING, properties);
    let channel = chosen(
        &channels,
        |channel| properties.get(&[format!("{INCOMING}{channel}.group.id")]),
        given,
        caveats,
    );
    let own = format!("{INCOMING}{channel}.");
    let prefixes =
        vec![own.clone(), "mp.messaging.connector.smallrye-kafka.".to_owned(), "kafka.".to_owned()];
    let under_each =
        |name: &str| Vec::from_iter(prefixes.iter().map(|prefix| format!("{prefix}{name}")));
    let number =
        |name: &str| properties.get(&under_each(name)).and_then(|text| text.parse::<f64>().ok());
    // With `enable.auto.commit=false`, the `throttled` strategy commits at the same interval as Kafka would.
    let commits_each =
        properties.get(&under_each("commit-strategy")).is_some_and(|word| word == "latest");
    Framework {
        name: "Quarkus",
        word: Some("quarkus"),
        own_keys: vec![("group.id", "quarkus.application.name".to_owned(), 3)],
        fixed: vec![("enable.auto.commit", if commits_each { "false" } else { "true" })],
        concurrency: vec![format!("{own}concurrency"), format!("{own}partitions")],
        topic: properties.get(&[format!("{own}topic"), format!("{own}topics")]).or(Some(channel)),
        pauses_above: Some(
            number("max-queue-size-factor").unwrap_or(2.0)
                * number("max.poll.records").unwrap_or(500.0),
        ),
        prefixes,
        ..Framework::default()
    }
}

/// Only the `consumer.` keys of the worker, and the `consumer.override.` keys of the connector,
/// reach a sink's consumer.
fn connect(properties: &Properties) -> Framework {
    Framework {
        name: "Kafka Connect",
        word: Some("connect"),
        prefixes: vec!["consumer.override.".to_owned(), "consumer.".to_owned()],
        own_keys: vec![("auto.commit.interval.ms", "offset.flush.interval.ms".to_owned(), 0)],
        fixed: vec![("enable.auto.commit", "true")],
        defaults: vec![("auto.offset.reset", "earliest"), ("auto.commit.interval.ms", "60000")],
        topic: properties.get(&["topics"]),
        group: properties.get(&["name"]).map(|name| format!("connect-{name}")),
        members: vec!["tasks.max".to_owned()],
        ..Framework::default()
    }
}

fn streams(properties: &Properties, caveats: &mut Caveats) -> Framework {
    let mut starts = ["", "spring.kafka.streams.properties."];
    starts.sort_by_key(|start| start.is_empty() == properties.has_prefix("spring.kafka.streams."));
    let keys = |name: &str| starts.map(|start| format!("{start}{name}"));
    let is_exactly_once = properties
        .get(&keys("processing.guarantee"))
        .is_some_and(|word| word.starts_with("exactly"));
    if is_exactly_once {
        caveats.add("Transactions under processing.guarantee are not modelled, nor the markers that add to lag.");
    }
    caveats.add("The scenario assumes that a rebalance restores no state. If this Kafka Streams application has state, set the group's `restore_time`.");
    let mut own_keys = vec![("group.id", "spring.kafka.streams.application-id".to_owned(), 0)];
    own_keys.push(("group.id", "application.id".to_owned(), 0));
    own_keys.extend(keys("commit.interval.ms").map(|key| ("auto.commit.interval.ms", key, 0)));
    Framework {
        name: "Kafka Streams",
        word: Some("streams"),
        prefixes: ["main.consumer.", "consumer.", ""].into_iter().flat_map(keys).collect(),
        own_keys,
        defaults: vec![
            ("max.poll.records", "1000"),
            ("auto.offset.reset", "earliest"),
            ("partition.assignment.strategy", "cooperative-sticky"),
            ("auto.commit.interval.ms", if is_exactly_once { "100" } else { "30000" }),
        ],
        fixed: vec![("enable.auto.commit", "true")],
        concurrency: keys("num.stream.threads").to_vec(),
        pauses_above: Some(
            properties
                .get(&keys("buffered.records.per.partition"))
                .and_then(|text| text.parse().ok())
                .unwrap_or(1_000.0),
        ),
        ..Framework::default()
    }
}

/// The names that follow `prefix`, as they were written and in the files' order.
fn names_under(prefix: &str, properties: &Properties) -> Vec<String> {
    let keys = properties.keys().filter(|key| key.relaxed.starts_with(prefix));
    let depth = prefix.matches('.').count();
    let mut seen = BTreeSet::new();
    let names = keys.filter_map(|key| key.part(depth));
    names.filter(|name| seen.insert(name.clone())).collect()
}

/// The binding or channel of the group that the user chose, or else the first.
fn chosen(
    names: &[String],
    group_of: impl Fn(&str) -> Option<String>,
    given: &Given,
    caveats: &mut Caveats,
) -> String {
    if let Some(name) =
        names.iter().find(|name| given.group.is_some() && group_of(name) == given.group)
    {
        return name.clone();
    }
    if names.len() > 1 {
        caveats.add(format!(
            "The settings have several inputs: {}. The first is used; --group chooses another.",
            listed(names)
        ));
    }
    names.first().cloned().unwrap_or_default()
}
