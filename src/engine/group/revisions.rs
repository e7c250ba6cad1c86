//! The versions of a group's pod settings, and which version each new pod gets.
//!
//! A deploy with `set = { service = "2ms" }` adds a revision and makes it the template for new pods. A deploy
//! that names one pod makes its revision the template for that pod alone, which is a canary.

use std::collections::BTreeMap;
use std::sync::Arc;

use typed_index_collections::{TiVec, ti_vec};

use super::pod_spec::PodSpec;
use crate::engine::ids::{EventId, RevisionId};
use crate::scenario::settings::Settings;

/// The current settings of each revision that is in use, other than the template.
pub type PodSettings = Vec<(RevisionId, Arc<Settings>)>;

#[derive(Clone)]
pub struct Revisions {
    all: TiVec<RevisionId, Revision>,
    template: RevisionId,
    /// The revision of each canary, by the ordinal of its pod.
    canaries: BTreeMap<usize, RevisionId>,
}

#[derive(Clone)]
struct Revision {
    /// The events whose `deploy.set` this revision includes.
    deploys: Vec<EventId>,
    spec: Arc<PodSpec>,
    live_members: u64,
}

impl Revisions {
    pub fn new(spec: PodSpec) -> Revisions {
        let first = Revision { deploys: Vec::new(), spec: Arc::new(spec), live_members: 0 };
        Revisions { all: ti_vec![first], template: 0.into(), canaries: BTreeMap::new() }
    }

    pub fn spec(&self, revision: RevisionId) -> &Arc<PodSpec> {
        &self.all[revision].spec
    }

    pub fn ids(&self) -> impl Iterator<Item = RevisionId> {
        self.all.keys()
    }

    pub fn template(&self) -> &PodSpec {
        self.spec(self.template)
    }

    /// The revision that a pod of this ordinal gets if it starts now.
    pub fn for_new_pod(&self, ordinal: usize) -> RevisionId {
        self.canaries.get(&ordinal).copied().unwrap_or(self.template)
    }

    pub fn is_in_template(&self, deploy: EventId) -> bool {
        self.all[self.template].deploys.contains(&deploy)
    }

    /// The specs that a running pod has, or that a new pod could get.
    pub fn in_use(&self) -> impl Iterator<Item = &PodSpec> {
        self.all.keys().filter(|&id| self.is_in_use(id)).map(|id| &**self.spec(id))
    }

    /// The revisions in use other than the template, each with its deploy events.
    pub fn beside_the_template(&self) -> impl Iterator<Item = (RevisionId, &[EventId])> {
        let others = self.all.keys().filter(|&id| id != self.template && self.is_in_use(id));
        others.map(|id| (id, &self.all[id].deploys[..]))
    }

    /// Chooses the revision for all new pods, or `only` for the pod of one ordinal. `set_by` is the deploy's
    /// event, if the deploy has a `set`. That adds a revision, which gets its settings from the next
    /// [`Revisions::apply`].
    pub fn deploy(&mut self, only: Option<usize>, set_by: Option<EventId>) {
        let revision = set_by.map_or(self.template, |event| {
            let Revision { mut deploys, spec, .. } = self.all[self.template].clone();
            deploys.push(event);
            self.all.push_and_get_key(Revision { deploys, spec, live_members: 0 })
        });
        if let Some(ordinal) = only {
            self.canaries.insert(ordinal, revision);
        } else {
            self.canaries.clear();
            self.template = revision;
        }
    }

    pub fn apply(&mut self, template: &Settings, others: &PodSettings) {
        let group = self.template().group_id;
        let others = others.iter().map(|(revision, settings)| (*revision, &**settings));
        for (revision, settings) in others.chain([(self.template, template)]) {
            self.all[revision].spec = Arc::new(PodSpec::new(group, settings));
        }
    }

    pub fn member_started(&mut self, revision: RevisionId) {
        self.all[revision].live_members += 1;
    }

    pub fn member_ended(&mut self, revision: RevisionId) {
        self.all[revision].live_members -= 1;
    }

    /// The threads of all live members.
    pub fn threads(&self) -> u64 {
        self.all.iter().map(|revision| revision.live_members * revision.spec.threads()).sum()
    }

    fn is_in_use(&self, id: RevisionId) -> bool {
        id == self.template
            || self.all[id].live_members > 0
            || self.canaries.values().any(|&canary| canary == id)
    }
}
