//! A consumer's settings: Java `.properties`, and Spring's `application.yml` or `.properties`.
//!
//! Only the names of the group and of profiles, and numbers and known words under known keys, are
//! passed on, so no secret can reach the scenario or a message.

use super::given::Given;
use super::observed::Observed;
use super::yaml::{self, Pairs};
use crate::error::{Problem, listed};
use crate::units::{self, Unit};

/// Kafka's name, lagsim's, and the unit of a bare number.
const NUMBERS: [(&str, &str, &str); 6] = [
    ("max.poll.records", "max_poll_records", ""),
    ("max.poll.interval.ms", "max_poll_interval", "ms"),
    ("session.timeout.ms", "session_timeout", "ms"),
    ("metadata.max.age.ms", "metadata_max_age", "ms"),
    ("max.partition.fetch.bytes", "max_partition_fetch_bytes", "B"),
    ("fetch.max.bytes", "fetch_max_bytes", "B"),
];
const NOT_MODELLED: [&str; 1] = ["heartbeat.interval.ms"];

/// Keys in Spring's relaxed form, the last of a key winning.
struct Settings(Pairs);

pub fn recognises(text: &str) -> bool {
    let starts = [
        "spring:",
        "spring.",
        "bootstrap.servers",
        "group.",
        "enable.auto.commit",
        "auto.offset.reset",
        "partition.assignment",
        "sasl.",
    ];
    text.lines().map(|line| line.trim_start().to_lowercase()).any(|line| {
        let is_setting = starts
            .into_iter()
            .chain(NUMBERS.map(|entry| entry.0))
            .any(|start| line.starts_with(start));
        is_setting && !line.contains(".lag")
    })
}

pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let is_yaml = text
        .lines()
        .any(|line| line.split('#').next().is_some_and(|line| line.trim_end().ends_with(':')));
    let documents = if is_yaml {
        yaml::documents(text)?
    } else {
        text.split("\n#---\n").map(properties).collect()
    };
    let settings = Settings::of(documents, given, observed)?;
    let is_spring = settings.0.iter().any(|(key, _)| key.starts_with("spring."));
    let get = |name: &str| settings.consumer(name, is_spring);
    let number = |name: &str, text: String, unit: &str| {
        let typed = match units::parse_any(&text) {
            Some((number, Unit::Count)) if unit.is_empty() => return Ok(number.to_string()),
            Some((number, Unit::Count)) => format!("{number}{unit}"),
            Some(_) => text,
            None => {
                return Err(Problem::new(
                    format!("`{name}` is not a number"),
                    "write its value, or give a default as in ${NAME:500}",
                ));
            }
        };
        Ok(format!("\"{typed}\""))
    };
    for (name, key, unit) in NUMBERS {
        if let Some(text) = get(name) {
            observed.set(key, number(name, text, unit)?, name);
        }
    }
    // Spring has names of its own for both. The wait shows only where a fetch is held for more bytes.
    if let Some(size) =
        get("fetch.min.bytes").or(get("fetch.min.size")).filter(|size| size.trim() != "1")
    {
        observed.set("fetch_min_bytes", number("fetch.min.bytes", size, "B")?, "fetch.min.bytes");
        if let Some(wait) = get("fetch.max.wait.ms").or(get("fetch.max.wait")) {
            observed.set(
                "fetch_max_wait",
                number("fetch.max.wait.ms", wait, "ms")?,
                "fetch.max.wait.ms",
            );
        }
    }
    let word = |name: &str, known: &[&str]| match get(name).map(|word| word.to_lowercase()) {
        Some(word) if !known.contains(&word.as_str()) => Err(Problem::new(
            format!("`{name}` has a value that lagsim does not know"),
            format!("choose from {}", listed(known)),
        )),
        word => Ok(word),
    };
    if let Some(reset) = word("auto.offset.reset", &["earliest", "latest", "none"])? {
        observed.set("auto_offset_reset", format!("\"{reset}\""), "auto.offset.reset");
    }
    get("partition.assignment.strategy")
        .into_iter()
        .for_each(|names| set_assignor(&names, "partition.assignment.strategy", observed));
    if word("group.protocol", &["classic", "consumer"])?
        .is_some_and(|protocol| protocol == "consumer")
    {
        observed.set("assignor", "\"uniform\"", "group.protocol");
    }
    if get("group.instance.id").is_some_and(|id| !id.is_empty()) {
        observed.set("static_membership", true, "group.instance.id");
    }
    let listener = |name: &str| {
        settings.get(&format!("spring.kafka.listener.{name}")).map(|value| relaxed(&value))
    };
    // Spring turns auto-commit off unless it is asked for; a bare client has it on.
    if word("enable.auto.commit", &["true", "false"])?.map_or(!is_spring, |flag| flag == "true") {
        let interval = get("auto.commit.interval.ms").map_or(Ok("\"5s\"".to_owned()), |text| {
            number("auto.commit.interval.ms", text, "ms")
        })?;
        // Committing at every poll is what an interval of 0 comes to.
        let interval = if interval == "\"0ms\"" { "\"batch\"".to_owned() } else { interval };
        observed.set("commit", interval, "enable.auto.commit");
    } else {
        let each = matches!(listener("ack-mode").as_deref(), Some("record" | "manualimmediate"))
            && listener("type").is_none_or(|kind| kind != "batch");
        observed.set(
            "commit",
            if each { "\"record\"" } else { "\"batch\"" },
            if is_spring { "ack-mode" } else { "enable.auto.commit" },
        );
    }
    if let Some(count) = listener("concurrency") {
        observed.set("concurrency", number("concurrency", count, "")?, "listener.concurrency");
    }
    observed.group = get("group.id").filter(|id| !id.contains("${")).or(observed.group.take());
    let ignored: Vec<_> = NOT_MODELLED.into_iter().filter(|name| get(name).is_some()).collect();
    if !ignored.is_empty() {
        observed.notes.push(format!(
            "These are modelled at Kafka's defaults, whatever their value: {}.",
            ignored.join(", ")
        ));
    }
    Ok(())
}

/// The first of the listed assignors is the one in use.
pub fn set_assignor(names: &str, source: &str, observed: &mut Observed) {
    let first = relaxed(names.split(',').next().unwrap_or_default());
    let known = [
        ("cooperativesticky", "cooperative-sticky"),
        ("sticky", "sticky"),
        ("roundrobin", "round-robin"),
        ("range", "range"),
        ("uniform", "uniform"),
    ];
    match known.iter().find(|(part, _)| first.contains(part)) {
        Some((_, name)) => observed.set("assignor", format!("\"{name}\""), source),
        None => observed
            .notes
            .push(format!("{source} names no assignor that lagsim knows, so `range` is used.")),
    }
}

fn relaxed(key: &str) -> String {
    key.replace('[', ".").replace("..", ".").replace([']', '-', '_'], "").to_lowercase()
}

impl Settings {
    /// The documents that apply always, and those of the chosen profile.
    fn of(
        documents: Vec<Pairs>,
        given: &Given,
        observed: &mut Observed,
    ) -> Result<Settings, Problem> {
        let mut all = Settings(Vec::new());
        let mut profiles = Vec::new();
        for pairs in documents {
            let own =
                Settings(pairs.into_iter().map(|(key, value)| (relaxed(&key), value)).collect());
            let only_for =
                own.get("spring.config.activate.on-profile").or(own.get("spring.profiles"));
            let active =
                given.profile.clone().or(all.get("spring.profiles.active")).unwrap_or_default();
            match only_for {
                Some(names)
                    if !names.split([',', '|']).any(|name| {
                        active.split(',').any(|active| active.trim() == name.trim())
                    }) =>
                {
                    profiles.push(names)
                }
                _ => all.0.extend(own.0),
            }
        }
        let is_named = |wanted: &str| {
            all.0.iter().any(|(key, names)| key.contains("profile") && names.contains(wanted))
        };
        if let Some(wanted) =
            given.profile.as_ref().filter(|wanted| !is_named(wanted) && !profiles.is_empty())
        {
            return Err(Problem::unknown("profile", wanted, &profiles));
        }
        observed.notes.extend(profiles.iter().map(|name| {
            format!("The profile `{name}` is left out; --profile {name} takes its settings.")
        }));
        Ok(all)
    }

    /// A value with its `${KEY:default}` placeholders filled in, as far as they can be.
    fn get(&self, key: &str) -> Option<String> {
        let raw = |key: &str| {
            self.0.iter().rev().find(|pair| pair.0 == relaxed(key)).map(|pair| pair.1.trim())
        };
        let mut value = raw(key)?.to_owned();
        for _ in 0..8 {
            let Some((from, to)) =
                value.rfind("${").and_then(|from| Some((from, from + value[from..].find('}')?)))
            else {
                break;
            };
            let (name, default) = value[from + 2..to]
                .split_once(':')
                .map_or((&value[from + 2..to], None), |(name, default)| (name, Some(default)));
            let is_secret = ["password", "secret", "token", "jaas", "key"]
                .iter()
                .any(|word| name.to_lowercase().contains(word));
            let Some(filling) = raw(name)
                .or(default)
                .filter(|filling| !is_secret && filling.len() < 1_000)
                .map(str::to_owned)
            else {
                break;
            };
            value.replace_range(from..=to, &filling);
        }
        Some(value)
    }

    /// A consumer setting by Kafka's name. In Spring, raw properties win over its own keys.
    fn consumer(&self, name: &str, is_spring: bool) -> Option<String> {
        if !is_spring {
            return self.get(name);
        }
        let own = name.trim_end_matches(".ms").replace('.', "");
        let keys = [
            format!("consumer.properties.{name}"),
            format!("consumer.{own}"),
            format!("properties.{name}"),
        ];
        keys.iter().find_map(|key| self.get(&format!("spring.kafka.{key}")))
    }
}

fn properties(text: &str) -> Pairs {
    let mut pairs = Vec::new();
    let mut pending = String::new();
    for line in text.lines().map(str::trim_start).chain([""]) {
        if pending.is_empty() && line.starts_with(['#', '!']) {
            continue;
        }
        let is_continued = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        pending += &line[..line.len() - usize::from(is_continued)];
        if !is_continued && let Some(at) = pending.find(['=', ':', ' ', '\t']) {
            let value = pending[at..].trim_start();
            pairs.push((
                pending[..at].to_owned(),
                value.strip_prefix(['=', ':']).unwrap_or(value).trim().trim_matches('"').to_owned(),
            ));
        }
        if !is_continued {
            pending.clear();
        }
    }
    pairs
}
