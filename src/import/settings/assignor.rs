//! Assignors, by the names of their classes and protocols.

use super::properties::relaxed;

/// A name means the first of these that it holds.
const NAMES: [(&str, &str); 5] = [
    ("cooperativesticky", "cooperative-sticky"),
    ("sticky", "sticky"),
    ("roundrobin", "round-robin"),
    ("range", "range"),
    ("uniform", "uniform"),
];

pub fn named(name: &str) -> Option<&'static str> {
    let name = relaxed(name.rsplit('.').next().unwrap_or(name));
    NAMES.iter().find(|known| name.trim().starts_with(known.0)).map(|known| known.1)
}

/// The group uses the first of a list. It is cooperative only if all of the list can be.
pub fn of_list(list: &str) -> Option<&'static str> {
    let all: Vec<_> = list.split(',').map(named).collect();
    match all[0] {
        Some("cooperative-sticky") if all.iter().any(|other| *other != all[0]) => Some("sticky"),
        first => first,
    }
}
