//! Remedies, each at one of its sizes, taken together.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::change::{Change, Edit, Effort, Risk};
use super::remedies::Remedy;
use crate::scenario::ids::GroupId;

/// With no parts it is doing nothing.
#[derive(Clone, Default)]
pub struct Plan {
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub struct Part {
    pub remedy: Arc<Remedy>,
    /// Which of its sizes.
    pub size: usize,
}

impl Plan {
    pub fn and(&self, remedy: &Arc<Remedy>, size: usize) -> Plan {
        let mut plan = self.clone();
        plan.parts.push(Part { remedy: Arc::clone(remedy), size });
        plan
    }

    pub fn resized(&self, part: usize, size: usize) -> Plan {
        let mut plan = self.clone();
        plan.parts[part].size = size;
        plan
    }

    pub fn without(&self, part: usize) -> Plan {
        let mut plan = self.clone();
        plan.parts.remove(part);
        plan
    }

    /// Each part one size up, unless none can grow.
    pub fn stronger(&self) -> Option<Plan> {
        let mut plan = self.clone();
        let mut has_grown = false;
        for part in plan.parts.iter_mut().filter(|part| part.size + 1 < part.remedy.sizes.len()) {
            part.size += 1;
            has_grown = true;
        }
        has_grown.then_some(plan)
    }

    pub fn placebo(&self) -> Plan {
        let placebo = |part: &Part| {
            let sizes = vec![part.remedy.sizes[part.size].placebo()];
            Part {
                remedy: Arc::new(Remedy { sizes, name: String::new(), ..*part.remedy }),
                size: 0,
            }
        };
        Plan { parts: self.parts.iter().map(placebo).collect() }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.parts.iter().map(|part| &part.remedy.sizes[part.size])
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.changes().flat_map(|change| &change.edits)
    }

    /// The name of its variant, which is the same in whatever order its parts were found.
    pub fn name(&self) -> String {
        let names: BTreeSet<_> = self.parts.iter().map(|part| part.remedy.name.as_str()).collect();
        Vec::from_iter(names).join("-and-")
    }

    pub fn title(&self) -> String {
        let titles: Vec<_> = self.changes().map(|change| change.title.as_str()).collect();
        titles.join(", and ")
    }

    pub fn weight(&self) -> Effort {
        self.changes().map(Change::weight).max().unwrap_or(Effort::Command)
    }

    /// The weights of all its parts, the heaviest first.
    pub fn weights(&self) -> Vec<Effort> {
        let mut weights: Vec<_> = self.changes().map(Change::weight).collect();
        weights.sort_by(|a, b| b.cmp(a));
        weights
    }

    pub fn risks(&self) -> BTreeSet<Risk> {
        self.changes().flat_map(|change| change.risks.iter().copied()).collect()
    }

    pub fn drops_messages(&self) -> bool {
        self.changes().any(Change::drops_messages)
    }

    pub fn is_for(&self, group: GroupId) -> bool {
        self.parts.iter().any(|part| part.remedy.group == group)
    }

    /// Whether it has each of the other's remedies, in whatever size.
    pub fn includes(&self, other: &Plan) -> bool {
        let has = |part: &Part| self.parts.iter().any(|own| own.remedy.name == part.remedy.name);
        other.parts.iter().all(has)
    }

    /// Whether the remedy would only repeat or undo one of the parts.
    pub fn overlaps(&self, remedy: &Remedy) -> bool {
        let main_path = remedy.sizes[0].paths().next();
        self.parts.iter().any(|part| part.remedy.name == remedy.name)
            || self.changes().flat_map(Change::paths).any(|path| Some(path) == main_path)
    }
}
