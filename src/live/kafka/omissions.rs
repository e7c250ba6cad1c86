//! What a cluster answered with an error, gathered into a sentence for each kind.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;

use crate::error::listed;

/// The names of the groups or topics, by what is missing and by Kafka's error code.
#[derive(Default)]
pub struct Omissions(BTreeMap<(&'static str, i16), BTreeSet<String>>);

impl Omissions {
    /// Returns whether `code` means success, and records the omission if not.
    /// `what` is a phrase like `the members of`.
    pub fn is_fine(&mut self, code: i16, what: &'static str, name: &str) -> bool {
        if code != 0 {
            self.0.entry((what, code)).or_default().insert(name.to_owned());
        }
        code == 0
    }

    pub fn add_all<'a>(
        &mut self,
        code: i16,
        what: &'static str,
        names: impl IntoIterator<Item = &'a String>,
    ) {
        for name in names {
            self.is_fine(code, what, name);
        }
    }

    pub fn extend(&mut self, other: Omissions) {
        other.0.into_iter().for_each(|(kind, names)| self.0.entry(kind).or_default().extend(names));
    }

    /// Errors that may be gone in a moment, as while a leader moves.
    pub fn passing(&self) -> Vec<String> {
        self.sentences(true)
    }

    /// Errors that stay, such as those of an ACL.
    pub fn lasting(&self) -> Vec<String> {
        self.sentences(false)
    }

    fn sentences(&self, are_passing: bool) -> Vec<String> {
        let sentence = |(&(what, code), names): (&(&str, i16), &BTreeSet<String>)| {
            let error = ResponseError::try_from_code(code)?;
            let why = match error {
                ResponseError::TopicAuthorizationFailed
                | ResponseError::GroupAuthorizationFailed
                | ResponseError::ClusterAuthorizationFailed => {
                    "no ACL allows this login to read that".to_owned()
                }
                other => format!("Kafka answered {other}"),
            };
            let more = names
                .len()
                .checked_sub(4)
                .map_or(String::new(), |more| format!(" and {} more", more + 1));
            let is_passing =
                error.is_retriable() && error != ResponseError::UnknownTopicOrPartition;
            (is_passing == are_passing).then(|| {
                format!(
                    "The cluster did not give {what} {}{more}: {why}.",
                    listed(&Vec::from_iter(names.iter().take(3)))
                )
            })
        };
        self.0.iter().filter_map(sentence).collect()
    }
}
