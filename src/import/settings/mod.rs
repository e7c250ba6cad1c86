//! A consumer's settings, from the files of any client or framework.
//!
//! Only names of groups, topics, profiles and keys, and numbers and known words under known keys, are
//! passed on, so no secret can reach the scenario or a message.

pub mod assignor;
pub mod files;
pub mod frameworks;
pub mod properties;

use self::frameworks::Framework;
pub use self::properties::Properties;
use self::properties::relaxed;
use super::caveats::Caveats;
use super::given::Given;
use super::known::Known;
use super::observed::{Observed, Settings};
use crate::error::{Problem, listed};
use crate::secrets;
use crate::units::{self, Unit, write};

/// Kafka's name for a setting, lagsim's name, and the unit.
type Number = (&'static str, &'static str, Unit);

const NUMBERS: [Number; 6] = [
    ("max.poll.records", "max_poll_records", Unit::Count),
    ("max.poll.interval.ms", "max_poll_interval", Unit::Time),
    ("session.timeout.ms", "session_timeout", Unit::Time),
    ("metadata.max.age.ms", "metadata_max_age", Unit::Time),
    ("max.partition.fetch.bytes", "max_partition_fetch_bytes", Unit::Size),
    ("fetch.max.bytes", "fetch_max_bytes", Unit::Size),
];
/// The settings with which a broker holds a fetch. Import writes them only if `fetch.min.bytes` is above 1,
/// since otherwise the broker answers as soon as it has a message.
const HELD_FETCH: [Number; 2] = [
    ("fetch.min.bytes", "fetch_min_bytes", Unit::Size),
    ("fetch.max.wait.ms", "fetch_max_wait", Unit::Time),
];
const LIBRDKAFKA: [Number; 3] = [
    ("queued.min.messages", "queued_min_messages", Unit::Count),
    ("queued.max.messages.kbytes", "queued_max_messages_kbytes", Unit::Count),
    ("fetch.queue.backoff.ms", "fetch_queue_backoff", Unit::Time),
];
const RESETS: [(&str, &[&str]); 3] = [
    ("earliest", &["earliest", "smallest", "beginning"]),
    ("latest", &["latest", "largest", "end"]),
    ("none", &["none", "error"]),
];

struct Consumer<'a> {
    properties: &'a Properties,
    framework: Framework,
    settings: &'a mut Settings,
    caveats: &'a mut Caveats,
}

/// Turns the keys of all configuration files into the group's settings.
pub fn resolve(given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let Observed { properties, settings, caveats, .. } = observed;
    if properties.keys().next().is_none() {
        return Ok(());
    }
    let framework = Framework::of(properties, given, caveats);
    framework
        .word
        .iter()
        .for_each(|word| settings.set_text("framework", word, "the keys in the settings"));
    framework
        .own_prefix()
        .iter()
        .for_each(|prefix| settings.set_text("property_prefix", prefix, ""));
    let mut consumer = Consumer { properties, framework, settings, caveats };
    consumer.read_numbers()?;
    consumer.read_membership()?;
    consumer.read_commits()?;
    if let Some(count) = properties.get(&consumer.framework.members) {
        observed.pods =
            Some(Known::read(amount("tasks.max", &count, Unit::Count)? as u64, "tasks.max"));
    }
    let group = consumer.get("group.id").or(consumer.framework.group);
    observed.group = name_in("group.id", group)?.or(observed.group.take());
    observed.topic = name_in("topic", consumer.framework.topic)?.or(observed.topic.take());
    Ok(())
}

/// The group's or topic's name in `value`, unless it is an unfilled placeholder. More than a name is an
/// error: if settings are pasted on one line, the value includes the later settings and their passwords.
fn name_in(key: &str, value: Option<String>) -> Result<Option<String>, Problem> {
    let name = value.filter(|name| !name.is_empty() && !name.contains("${"));
    let runs_on = |name: &String| {
        name.contains(['=', ';']) || name.contains(": ") || secrets::hidden(name) != *name
    };
    if name.as_ref().is_some_and(runs_on) {
        let what = format!("`{key}` is followed by more than a name on its line");
        return Err(Problem::new(what, "put each setting on a line of its own"));
    }
    Ok(name)
}

impl Consumer<'_> {
    fn get(&self, name: &str) -> Option<String> {
        self.framework.get(name, self.properties)
    }

    fn amount(&self, name: &str, unit: Unit) -> Result<Option<f64>, Problem> {
        self.get(name).map(|text| amount(name, &text, unit)).transpose()
    }

    fn flag(&self, name: &str) -> Result<Option<bool>, Problem> {
        let wrong =
            |_| Problem::new(format!("`{name}` is neither true nor false"), "write true or false");
        self.get(name).map(|text| text.to_lowercase().parse().map_err(wrong)).transpose()
    }

    fn read_numbers(&mut self) -> Result<(), Problem> {
        let mut numbers = NUMBERS.to_vec();
        if self.amount("fetch.min.bytes", Unit::Size)?.is_some_and(|bytes| bytes > 1.0) {
            numbers.extend(HELD_FETCH);
        }
        if self.framework.is_librdkafka {
            self.settings.set(
                "client",
                "\"librdkafka\"",
                "keys or values that only librdkafka has",
            );
            numbers.extend(LIBRDKAFKA);
        }
        for (name, key, unit) in numbers {
            if let Some(amount) = self.amount(name, unit)? {
                self.settings.set(key, as_toml(amount, unit), name);
            }
        }
        if let Some(records) = self.framework.pauses_above {
            let source = format!("{} goes on polling while it works", self.framework.name);
            self.settings.set("queue.pause_above", records.round(), &source);
        }
        if let Some(count) = self.properties.get(&self.framework.concurrency) {
            let source = format!("the threads of {}", self.framework.name);
            self.settings.set("concurrency", amount("concurrency", &count, Unit::Count)?, &source);
        }
        Ok(())
    }

    fn read_membership(&mut self) -> Result<(), Problem> {
        match self.get("partition.assignment.strategy").map(|list| assignor::of_list(&list)) {
            Some(Some(name)) => self.settings.set("assignor", format!("\"{name}\""), "partition.assignment.strategy"),
            Some(None) => self.caveats.add("partition.assignment.strategy names no assignor that lagsim knows, so `range` is used."),
            None => {}
        }
        match self.get("group.protocol").map(|word| word.to_lowercase()).as_deref() {
            Some("consumer" | "streams") => {
                self.settings.set("assignor", "\"uniform\"", "group.protocol")
            }
            Some("classic") | None => {}
            Some(_) => {
                return Err(unknown_word("group.protocol", &["classic", "consumer", "streams"]));
            }
        }
        if self.get("group.instance.id").is_some_and(|id| !id.is_empty()) {
            self.settings.set("static_membership", true, "group.instance.id");
        }
        if self.amount("heartbeat.interval.ms", Unit::Time)?.is_some_and(|seconds| seconds != 3.0) {
            self.caveats
                .add("heartbeat.interval.ms is modelled at Kafka's default, whatever its value.");
        }
        Ok(())
    }

    fn read_commits(&mut self) -> Result<(), Problem> {
        if let Some(word) = self.get("auto.offset.reset").map(|word| word.to_lowercase()) {
            match RESETS.iter().find(|reset| reset.1.contains(&word.as_str())) {
                Some((reset, _)) => self.settings.set(
                    "auto_offset_reset",
                    format!("\"{reset}\""),
                    "auto.offset.reset",
                ),
                None if word.starts_with("by_duration") => {
                    self.caveats.add("auto.offset.reset is by_duration, which lagsim does not model, so `latest` is simulated.")
                }
                None => {
                    return Err(unknown_word("auto.offset.reset", &RESETS.map(|reset| reset.0)));
                }
            }
        }
        if let (true, Some(stores)) =
            (self.framework.is_librdkafka, self.flag("enable.auto.offset.store")?)
        {
            self.settings.set("enable_auto_offset_store", stores, "enable.auto.offset.store");
        }
        if self.get("isolation.level").is_some_and(|level| relaxed(&level) == "readcommitted") {
            self.caveats.add("Under isolation.level=read_committed an open transaction holds a partition up, which is not modelled.");
        }
        if self.flag("enable.auto.commit")?.unwrap_or(true) {
            let seconds = self.amount("auto.commit.interval.ms", Unit::Time)?.unwrap_or(5.0);
            // At an interval of 0, Java commits at every poll,
            // and librdkafka leaves commits to the application.
            let commit =
                if seconds == 0.0 { "\"batch\"".to_owned() } else { as_toml(seconds, Unit::Time) };
            self.settings.set(
                "commit",
                commit,
                &format!("the timed commits of {}", self.framework.name),
            );
            return Ok(());
        }
        let mode = self.properties.get(&self.framework.ack_mode).map(|mode| relaxed(&mode));
        let takes_batches = self
            .properties
            .get(&["spring.kafka.listener.type"])
            .is_some_and(|kind| relaxed(&kind) == "batch");
        let commit = match mode.as_deref() {
            Some("record" | "manualimmediate") if !takes_batches => "\"record\"".to_owned(),
            Some("time" | "counttime") => {
                let time = self.properties.get(&["spring.kafka.listener.ack-time"]);
                let seconds = time.map_or(Ok(5.0), |time| amount("ack-time", &time, Unit::Time))?;
                as_toml(seconds, Unit::Time)
            }
            _ => "\"batch\"".to_owned(),
        };
        self.settings.set(
            "commit",
            commit,
            if mode.is_some() { "ack-mode" } else { "no auto-commit" },
        );
        Ok(())
    }
}

fn unknown_word(name: &str, known: &[&str]) -> Problem {
    Problem::new(
        format!("`{name}` has a value that lagsim does not know"),
        format!("choose from {}", listed(known)),
    )
}

/// A bare time is in milliseconds. Units are Spring's: `5M` is five minutes, and `1KB` is 1,024 bytes.
fn amount(name: &str, text: &str, unit: Unit) -> Result<f64, Problem> {
    let text = text.to_lowercase();
    let amount = match (text.parse::<f64>(), unit) {
        (Ok(millis), Unit::Time) => Some(millis / 1e3),
        (Ok(number), _) => Some(number),
        (_, Unit::Time) if text.starts_with("pt") => {
            text.parse().ok().map(|time: jiff::SignedDuration| time.as_secs_f64())
        }
        (_, Unit::Size) => units::parse(
            &text.to_uppercase().replace("KB", "KiB").replace("MB", "MiB").replace("GB", "GiB"),
            unit,
        )
        .ok(),
        _ => units::parse(&text, unit).ok(),
    };
    let fix = "write its value, or give a default as in ${NAME:500}";
    amount
        .filter(|amount| amount.is_finite())
        .ok_or_else(|| Problem::new(format!("`{name}` is not a number"), fix))
}

fn as_toml(amount: f64, unit: Unit) -> String {
    match unit {
        Unit::Time => format!("\"{}\"", write::time(amount)),
        Unit::Size => format!("\"{}\"", write::size(amount)),
        _ => amount.to_string(),
    }
}
