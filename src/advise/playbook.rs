//! Remedies, each at one of its sizes, taken together.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::proposal::{Effort, Proposal, Risk};
use super::remedies::{Remedy, Role};
use super::terms::Timing;
use crate::scenario::Scenario;
use crate::scenario::change::{self, Trigger};
use crate::scenario::tree::Node;
use crate::units::Time;

/// A playbook with no parts stands for doing nothing.
#[derive(Clone, Default)]
pub struct Playbook {
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub struct Part {
    pub remedy: Arc<Remedy>,
    /// An index into the remedy's `sizes`.
    pub size: usize,
    /// A command that does no good before a slower step waits for that step.
    pub waits_until: Option<Time>,
}

impl Part {
    pub fn trigger(&self, timing: Timing) -> Trigger {
        self.waits_until.map_or_else(|| self.proposal().trigger(timing), Trigger::At)
    }

    pub fn proposal(&self) -> &Proposal {
        &self.remedy.sizes[self.size]
    }
}

impl Playbook {
    pub fn and(&self, remedy: &Arc<Remedy>, size: usize) -> Playbook {
        let mut playbook = self.clone();
        let probe = remedy.probe.iter().filter(|probe| !self.overlaps(probe));
        playbook.parts.extend(probe.map(|probe| Part {
            remedy: Arc::clone(probe),
            size: 0,
            waits_until: None,
        }));
        playbook.parts.push(Part { remedy: Arc::clone(remedy), size, waits_until: None });
        playbook
    }

    pub fn resized(&self, part: usize, size: usize) -> Playbook {
        let mut playbook = self.clone();
        playbook.parts[part].size = size;
        playbook
    }

    pub fn without(&self, part: usize) -> Playbook {
        let mut playbook = self.clone();
        playbook.parts.remove(part);
        playbook
    }

    /// Each part one size up, unless none can grow.
    pub fn stronger(&self) -> Option<Playbook> {
        let mut playbook = self.clone();
        let mut has_grown = false;
        for part in playbook.parts.iter_mut().filter(|part| part.size + 1 < part.remedy.sizes.len())
        {
            part.size += 1;
            has_grown = true;
        }
        has_grown.then_some(playbook)
    }

    pub fn control(&self) -> Playbook {
        let control = |part: &Part| {
            let sizes = vec![part.remedy.sizes[part.size].control()];
            Part { remedy: Arc::new(part.remedy.with_only(sizes)), size: 0, waits_until: None }
        };
        Playbook { parts: self.parts.iter().map(control).collect() }
    }

    pub fn proposals(&self) -> impl Iterator<Item = &Proposal> + Clone {
        self.parts.iter().map(Part::proposal)
    }

    /// The parts by when they act, the earliest first.
    pub fn stages(&self, timing: Timing) -> Vec<(Trigger, Vec<&Part>)> {
        let mut parts: Vec<_> = self
            .parts
            .iter()
            .map(|part| {
                (part.trigger(timing), (part.waits_until.is_some(), !part.remedy.comes_first), part)
            })
            .collect();
        parts.sort_by(|a, b| {
            (&a.0, a.1).partial_cmp(&(&b.0, b.1)).unwrap_or(std::cmp::Ordering::Equal)
        });
        let stages = parts.chunk_by(|a, b| a.0 == b.0);
        stages
            .map(|alike| (alike[0].0.clone(), alike.iter().map(|entry| entry.2).collect()))
            .collect()
    }

    /// The seconds until the playbook's last part acts, not counting a part that waits for the backlog to go.
    pub fn last_moment(&self, timing: Timing) -> f64 {
        let seconds = |proposal: &Proposal| {
            if let Trigger::At(at) = proposal.trigger(timing) { at.seconds() } else { 0.0 }
        };
        self.proposals().map(seconds).fold(0.0, f64::max)
    }

    /// The overrides of a variant that carries the playbook out.
    pub fn overrides(&self, scenario: &Scenario, timing: Timing) -> Node {
        let stages = self.stages(timing).into_iter();
        let stages = stages.map(|(trigger, parts)| {
            (trigger, parts.into_iter().flat_map(|part| &part.proposal().changes).collect())
        });
        change::overrides(&Vec::from_iter(stages), scenario)
    }

    /// The parts that cure: neither a probe before them, nor the way back after them.
    pub fn cures(&self) -> impl Iterator<Item = &Part> + Clone {
        self.parts.iter().filter(|part| part.remedy.role == Role::Cure)
    }

    /// Adds the remedies of a playbook for other groups. If both change one setting, such as a topic's
    /// retention, the larger size is kept.
    pub fn beside(mut self, other: &Playbook) -> Playbook {
        for part in &other.parts {
            match self.parts.iter_mut().find(|own| {
                own.remedy.main_setting().is_some()
                    && own.remedy.main_setting() == part.remedy.main_setting()
            }) {
                Some(own) if own.size < part.size => *own = part.clone(),
                Some(_) => {}
                None => self.parts.push(part.clone()),
            }
        }
        self
    }

    /// The name of its variant, which is the same in whatever order its parts were found.
    pub fn name(&self) -> String {
        let names: BTreeSet<_> = self.cures().map(|part| part.remedy.name.as_str()).collect();
        Vec::from_iter(names).join("-and-")
    }

    pub fn title(&self) -> String {
        let mut cures: Vec<_> = self.cures().collect();
        cures.sort_by_key(|part| {
            (part.waits_until.is_some(), part.proposal().effort, !part.remedy.comes_first)
        });
        Vec::from_iter(cures.iter().map(|part| part.proposal().title.as_str())).join(", and ")
    }

    pub fn weight(&self) -> Effort {
        self.proposals().map(Proposal::weight).max().unwrap_or(Effort::Command)
    }

    /// The weights of all its parts, the heaviest first.
    pub fn weights(&self) -> Vec<Effort> {
        let mut weights: Vec<_> = self.cures().map(|part| part.proposal().weight()).collect();
        weights.sort_by(|a, b| b.cmp(a));
        weights
    }

    pub fn risks(&self) -> BTreeSet<Risk> {
        self.proposals().flat_map(|proposal| proposal.risks.iter().copied()).collect()
    }

    pub fn has_a_command(&self) -> bool {
        self.cures()
            .any(|part| part.proposal().effort == Effort::Command && part.waits_until.is_none())
    }

    /// Whether a part removes the fault itself, as replacing a slow pod does, where more pods would only outweigh it.
    pub fn removes_the_fault(&self) -> bool {
        self.cures().any(|part| part.remedy.comes_first)
    }

    pub fn drops_messages(&self) -> bool {
        self.proposals().any(Proposal::drops_messages)
    }

    pub fn is_for(&self, group: &str) -> bool {
        self.parts.iter().any(|part| part.remedy.group == group)
    }

    /// Whether this playbook has every remedy of `other`, in any size.
    pub fn includes(&self, other: &Playbook) -> bool {
        let has = |part: &Part| self.parts.iter().any(|own| own.remedy.name == part.remedy.name);
        other.cures().all(has)
    }

    /// Whether the remedy would only repeat or undo one of the parts.
    pub fn overlaps(&self, remedy: &Remedy) -> bool {
        let main = remedy.main_setting();
        self.parts.iter().any(|part| part.remedy.name == remedy.name)
            || self.proposals().flat_map(Proposal::settings).any(|(path, _)| Some(path) == main)
    }
}
