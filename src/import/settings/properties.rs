//! The keys of all configuration files together. A later file changes only what it states.

use crate::error::Problem;
use crate::import::caveats::Caveats;
use crate::import::given::Given;

const SECRETS: [&str; 5] = ["password", "secret", "token", "jaas", "key"];

/// The prefixes of the keys that a framework binds.
/// Any other key in a framework's file is the application's own.
const BOUND: [&str; 4] = ["spring.", "mp.", "quarkus.", "kafka."];

pub type Pairs = Vec<(String, String)>;

#[derive(Default)]
pub struct Properties {
    entries: Vec<Entry>,
    files: usize,
}

struct Entry {
    /// The entry's precedence, which is the number of its file. An environment variable outranks every file.
    rank: usize,
    key: Key,
    value: String,
    /// False for a key such as `max.poll.records` in a Spring file, which only a placeholder can refer to.
    is_bound: bool,
}

#[derive(Clone)]
pub struct Key {
    pub written: String,
    /// The key in Spring's relaxed form: lower case, with no dashes, and with dots for brackets.
    pub relaxed: String,
    /// Whether the key is an environment variable, whose underscores may stand for dots or for dashes.
    is_variable: bool,
}

pub fn relaxed(key: &str) -> String {
    key.replace('[', ".").replace("..", ".").replace([']', '-', '_'], "").to_lowercase()
}

impl Key {
    pub fn new(written: &str) -> Key {
        let is_variable = written.contains('_') && !written.contains(char::is_lowercase);
        let dotted = if is_variable { written.replace('_', ".") } else { written.to_owned() };
        Key { written: written.to_owned(), relaxed: relaxed(&dotted), is_variable }
    }

    pub fn is(&self, name: &str) -> bool {
        let name = relaxed(name);
        self.relaxed == name
            || self.is_variable && self.relaxed.replace('.', "") == name.replace('.', "")
    }

    /// The key's nth part, as the name of a binding or a channel.
    pub fn part(&self, nth: usize) -> Option<String> {
        match self.is_variable {
            true => self.relaxed.split('.').nth(nth).map(str::to_owned),
            false => self.written.split('.').nth(nth).map(str::to_owned),
        }
    }

    /// Whether the key's last words are this name, however they are joined.
    pub fn ends_in(&self, name: &str) -> bool {
        self.relaxed.replace('.', "").ends_with(&name.replace('.', ""))
    }
}

impl Properties {
    /// Adds the documents that apply always, and those of the active profiles.
    pub fn add_file(
        &mut self,
        documents: Vec<Pairs>,
        given: &Given,
        caveats: &mut Caveats,
    ) -> Result<(), Problem> {
        self.files += 1;
        let value_in = |pairs: &Pairs, name: &str| {
            pairs.iter().rfind(|pair| Key::new(&pair.0).is(name)).map(|pair| pair.1.clone())
        };
        let has_the_group = documents
            .iter()
            .any(|pairs| given.group.is_some() && value_in(pairs, "group.id") == given.group);
        let mut profiles = Vec::new();
        for pairs in documents {
            let only_for = value_in(&pairs, "spring.config.activate.on-profile")
                .or(value_in(&pairs, "spring.profiles"));
            let active = given
                .profile
                .clone()
                .or(self.get(&["spring.profiles.active"]))
                .unwrap_or("default".to_owned());
            let group = value_in(&pairs, "group.id");
            profiles.extend(only_for.clone());
            match only_for {
                Some(profile) if !applies(&profile, &active) => {
                    caveats.add(format!("The settings for the profile `{profile}` are left out; --profile chooses it."));
                }
                _ if has_the_group && group.is_some() && group != given.group => {}
                _ => self.add_document(pairs, given),
            }
        }
        match &given.profile {
            Some(wanted) if !profiles.is_empty() && !is_mentioned(wanted, &profiles, self) => {
                Err(Problem::unknown("profile", wanted, &profiles))
            }
            _ => Ok(()),
        }
    }

    /// Quarkus marks a key of one profile as `%prod.KEY`, and that wins over the plain key.
    fn add_document(&mut self, mut pairs: Pairs, given: &Given) {
        let prefix = format!("%{}.", given.profile.as_deref().unwrap_or("prod"));
        pairs.sort_by_key(|pair| pair.0.starts_with('%'));
        let key_of = |written: &str| Key::new(written.strip_prefix(&prefix).unwrap_or(written));
        let starts_with =
            |key: &Key, starts: &[&str]| starts.iter().any(|start| key.relaxed.starts_with(start));
        let is_a_frameworks = pairs.iter().any(|pair| starts_with(&key_of(&pair.0), &BOUND[..2]));
        for (written, value) in pairs {
            let key = key_of(&written);
            let rank = if key.is_variable { usize::MAX } else { self.files };
            let is_bound = !is_a_frameworks || starts_with(&key, &BOUND);
            self.entries.push(Entry { rank, key, value, is_bound });
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.entries.iter().map(|entry| &entry.key)
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.keys().any(|key| key.relaxed.starts_with(prefix))
    }

    /// The value of any of these `keys`. A later file wins, and within a file the earlier of the `keys` wins.
    /// Placeholders such as `${KEY:default}` are filled in where possible.
    pub fn get<S: AsRef<str>>(&self, keys: &[S]) -> Option<String> {
        let found = keys.iter().rev().flat_map(|key| self.named(key.as_ref()));
        let strongest = found.filter(|entry| entry.is_bound).max_by_key(|entry| entry.rank)?;
        let mut value = strongest.value.trim().to_owned();
        for _ in 0..8 {
            let Some(from) = value.rfind("${") else { break };
            let Some(to) = value[from..].find('}').map(|length| from + length) else { break };
            let Some(filling) = self.filling(&value[from + 2..to]) else { break };
            value.replace_range(from..=to, &filling);
        }
        Some(value)
    }

    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.entries.iter().filter(move |entry| entry.key.is(name))
    }

    fn filling(&self, placeholder: &str) -> Option<String> {
        let (name, default) = match placeholder.split_once(':') {
            Some((name, default)) => (name, Some(default)),
            None => (placeholder, None),
        };
        let is_secret = SECRETS.iter().any(|word| name.to_lowercase().contains(word));
        let filling = self
            .named(name)
            .max_by_key(|entry| entry.rank)
            .map(|entry| entry.value.trim())
            .or(default);
        filling.filter(|filling| !is_secret && filling.len() < 1_000).map(str::to_owned)
    }
}

/// Whether a profile expression such as `prod | staging` or `!local & eu` holds.
fn applies(expression: &str, active: &str) -> bool {
    let holds = |term: &str| {
        let term = term.trim_matches(['(', ')', ' ']);
        let name = term.trim_start_matches('!').trim();
        active.split(',').any(|active| active.trim() == name) != term.starts_with('!')
    };
    expression.split([',', '|']).any(|option| option.split('&').all(holds))
}

fn is_mentioned(wanted: &str, profiles: &[String], properties: &Properties) -> bool {
    let active = properties.get(&["spring.profiles.active"]);
    let mentions =
        |name: &str| profiles.iter().chain(&active).any(|known| known.contains(name.trim()));
    wanted.split(',').all(mentions) || profiles.iter().any(|profile| profile.contains('!'))
}
