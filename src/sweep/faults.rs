//! Whether a sweep's rows simulate different faults. A lost zone and a lost broker are not alternatives to
//! choose between, so such rows get no rank.

use std::collections::BTreeSet;

use super::design::Design;
use crate::scenario::BASELINE;
use crate::scenario::path::Path;
use crate::scenario::tree::Node;

/// Whether a variant has a fault that the baseline lacks, or a varied setting is part of a fault.
/// A variant that only takes a fault away is a remedy.
pub fn are_varied(design: &Design) -> bool {
    let of_baseline = faults_of(design, BASELINE);
    let adds_one = design
        .variants
        .iter()
        .any(|(variant, _)| !faults_of(design, variant).is_subset(&of_baseline));
    let is_in_a_fault = |path: Path| {
        let is_in_it = |(fault, _): &(Vec<String>, String)| path.0.starts_with(fault);
        is_a_stall(&path) || of_baseline.iter().any(is_in_it)
    };
    adds_one
        || design.axes.iter().filter_map(|axis| Path::parse(&axis.path).ok()).any(is_in_a_fault)
}

pub fn has_any(design: &Design, variant: &str) -> bool {
    !faults_of(design, variant).is_empty()
}

/// Each fault as its path, and what is written there.
fn faults_of(design: &Design, variant: &str) -> BTreeSet<(Vec<String>, String)> {
    let Ok(written) = design.outline(variant).map(|scenario| scenario.as_written()) else {
        return BTreeSet::new();
    };
    let events = written.get("event").into_iter().flat_map(Node::named_tables);
    let events = events
        .filter(|(_, event)| is_a_fault(event))
        .map(|(name, event)| (Path::of(&["event", name]), event));
    let settings = written
        .leaves()
        .into_iter()
        .filter(|(path, value)| path.0[0] != "event" && breaks(path, value));
    events.chain(settings).map(|(path, node)| (path.0, node.to_string())).collect()
}

/// Whether an event injects a fault. A crash of one named pod does not count, since that is how a remedy
/// replaces the pod.
fn is_a_fault(event: &Node) -> bool {
    event.get("fail").is_some_and(Node::is_table)
        || event.get("crash").is_some_and(|crash| crash.is_table() && crash.get("pod").is_none())
        || event
            .get("set")
            .is_some_and(|set| set.leaves().iter().any(|(path, value)| breaks(path, value)))
}

fn breaks(path: &Path, value: &Node) -> bool {
    let is_down = path.0.last().is_some_and(|key| key == "up") && value.plain() == "false";
    let is_empty = value.is_word("none") || value.items().is_empty();
    is_down || is_a_stall(path) && !is_empty
}

fn is_a_stall(path: &Path) -> bool {
    path.0.last().is_some_and(|key| key == "stuck_on" || key == "stalled")
}
