//! Assignors, by the names of their classes and protocols.

use super::properties::relaxed;
use crate::scenario::settings::Assignor;

/// lagsim's word for an assignor. A class's name begins with that word, as `RoundRobinAssignor` does.
pub fn named(name: &str) -> Option<&'static str> {
    let name = relaxed(name.rsplit('.').next().unwrap_or(name));
    let begins_it = |word: &&str| name.trim().starts_with(&relaxed(word));
    Assignor::WORDS.iter().copied().filter(begins_it).max_by_key(|word| word.len())
}

/// The assignor that a group uses, which is the first in `list`. Rebalances are cooperative only if every
/// assignor in the list is cooperative.
pub fn of_list(list: &str) -> Option<&'static str> {
    let all: Vec<_> = list.split(',').map(named).collect();
    match all[0] {
        Some("cooperative-sticky") if all.iter().any(|other| *other != all[0]) => Some("sticky"),
        first => first,
    }
}
