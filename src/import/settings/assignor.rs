//! Assignors, by the names of their classes and protocols.

use super::properties::relaxed;
use crate::scenario::settings::Assignor;

/// A class's name begins with the assignor's word, as `RoundRobinAssignor` does.
pub fn named(name: &str) -> Option<&'static str> {
    let name = relaxed(name.rsplit('.').next().unwrap_or(name));
    let begins_it = |word: &&str| name.trim().starts_with(&relaxed(word));
    Assignor::WORDS.iter().copied().filter(begins_it).max_by_key(|word| word.len())
}

/// The group uses the first of a list. It is cooperative only if all of the list can be.
pub fn of_list(list: &str) -> Option<&'static str> {
    let all: Vec<_> = list.split(',').map(named).collect();
    match all[0] {
        Some("cooperative-sticky") if all.iter().any(|other| *other != all[0]) => Some("sticky"),
        first => first,
    }
}
