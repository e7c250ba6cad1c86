//! The scenario's events: which have fired, which are in force, and what is timed from them.

use typed_index_collections::TiVec;

use super::agenda::Agenda;
use super::ids::{EventId, GroupId, ObjectiveId, ProducerId, TopicId};
use super::objectives::Spell;
use crate::scenario::Layer;
use crate::scenario::settings::{Event, Failure, Pods, Settings};
use crate::scenario::values::Moment;
use crate::units::{Time, show};

/// What goes on the agenda.
#[derive(Clone, Copy)]
pub enum Control {
    Fire(EventId),
    Undo(EventId),
    StartProducer(ProducerId),
    StopProducer(ProducerId),
    StartGroup(GroupId),
    RetentionPass(TopicId),
    ProducerMetadata(ProducerId),
    GroupMetadata(GroupId),
    /// A failed broker is fenced or returns, or its clients find the new leaders.
    Brokers,
}

#[derive(Clone)]
pub struct Script {
    firings: TiVec<EventId, Firings>,
    /// What the events have set and not undone, in the order in which they fired.
    in_force: Vec<Layer>,
}

#[derive(Clone, Default)]
struct Firings {
    first_at: Option<Time>,
    count: u64,
    undo_at: Time,
    warns_of: Option<ObjectiveId>,
    /// The periods for which the event's condition held. Kept only for an alert that warns of an objective.
    spells: Vec<Spell>,
}

impl Script {
    pub fn new(settings: &Settings) -> Script {
        let unfired = settings
            .event
            .iter()
            .map(|event| Firings { warns_of: event.warns_of, ..Firings::default() });
        Script { firings: unfired.collect(), in_force: Vec::new() }
    }

    pub fn first_fired_at(&self, event: EventId) -> Option<Time> {
        self.firings[event].first_at
    }

    pub fn times_fired(&self, event: EventId) -> u64 {
        self.firings[event].count
    }

    pub fn warns_of(&self, event: EventId) -> Option<ObjectiveId> {
        self.firings[event].warns_of
    }

    pub fn spells(&self, event: EventId) -> &[Spell] {
        &self.firings[event].spells
    }

    /// Notes that the condition which last fired the event still holds `now`.
    pub fn prolong(&mut self, event: EventId, now: Time) {
        if let Some(spell) = self.firings[event].spells.last_mut() {
            spell.held_until = now;
        }
    }

    /// The layers of settings that apply to a pod: every event's `set`, and each deploy that `has_deploy`
    /// accepts.
    pub fn layers(&self, has_deploy: impl Fn(EventId) -> bool) -> Vec<Layer> {
        let reaches = |layer: &Layer| matches!(layer, Layer::Set(_)) || has_deploy(layer.event());
        self.in_force.iter().copied().filter(reaches).collect()
    }

    pub fn fire(
        &mut self,
        index: EventId,
        settings: &Settings,
        now: Time,
        agenda: &mut Agenda<Control>,
    ) {
        let event = &settings.event[index];
        let firings = &mut self.firings[index];
        firings.count += 1;
        if event.warns_of.is_some() {
            firings.spells.push(Spell { fired_at: now, held_until: now });
        }
        if let Some(lasts) = event.lasts {
            firings.undo_at = now + lasts;
            agenda.add(now + lasts, Control::Undo(index));
        }
        if firings.first_at.is_none() {
            firings.first_at = Some(now);
            schedule_followers(Some(index), settings, now, agenda);
        }
        self.in_force.retain(|layer| layer.event() != index);
        self.in_force.extend(Layer::of(index, settings));
    }

    /// Undoes the event's `set` if its `lasts` is over, and returns whether it did. If the event has fired
    /// again in the meantime, `lasts` counts from the later firing.
    pub fn undo(&mut self, index: EventId, now: Time) -> bool {
        let is_over =
            self.firings[index].undo_at == now && self.in_force.contains(&Layer::Set(index));
        if is_over {
            self.in_force.retain(|&layer| layer != Layer::Set(index));
        }
        is_over
    }
}

/// Puts on the agenda all that is timed from the event `after`, or from the start of the run.
pub fn schedule_followers(
    after: Option<EventId>,
    settings: &Settings,
    now: Time,
    agenda: &mut Agenda<Control>,
) {
    let mut schedule = |moment: &Moment, control| {
        if moment.after == after {
            agenda.add(now + moment.delay, control);
        }
    };
    for (index, group) in settings.group.iter_enumerated() {
        schedule(&group.start, Control::StartGroup(index));
    }
    for (index, event) in settings.event.iter_enumerated() {
        event.at.iter().for_each(|at| schedule(at, Control::Fire(index)));
    }
    // Producers come after the events, so that a producer draws its first arrival under what the events set.
    for (index, producer) in settings.producer.iter_enumerated() {
        schedule(&producer.start, Control::StartProducer(index));
        producer.stop.iter().for_each(|stop| schedule(stop, Control::StopProducer(index)));
    }
}

pub fn describe(event: &Event, settings: &Settings) -> String {
    let name = |group: GroupId| &settings.group[group].name;
    let leaves = event.set.iter().flat_map(|patch| patch.0.leaves());
    let mut parts: Vec<_> = event.when.iter().map(|when| when.text.clone()).collect();
    parts.extend(leaves.map(|(path, value)| format!("{path} = {}", value.plain())));
    parts.extend(event.lasts.map(|lasts| format!("for {}", show::time(lasts.seconds()))));
    parts.extend(event.reset.iter().map(|reset| format!("resets {}", name(reset.group))));
    if let Some(crash) = &event.crash {
        let counted = match crash.consumers {
            Pods::Count(count) => show::counted(count as f64, "pod"),
            Pods::Share(share) => format!("{} of the pods", show::percent(share)),
        };
        let pods = crash.pod.as_ref().map_or(counted, |pod| format!("pod {pod}"));
        parts.push(format!("crashes {pods} of {}{}", name(crash.group), lasting(crash.down_for)));
    }
    if let Some(fail) = &event.fail {
        let verb = match fail.how {
            Failure::Kill => "kills",
            Failure::Stop => "stops",
            Failure::Hang => "freezes",
        };
        parts.push(format!(
            "{verb} {}{}",
            show::numbered("broker", &fail.brokers),
            lasting(fail.down_for)
        ));
    }
    if let Some(deploy) = &event.deploy {
        parts.push(match &deploy.pod {
            Some(pod) => format!("replaces pod {pod} of {}", name(deploy.group)),
            None => format!("deploys {}", name(deploy.group)),
        });
    }
    let pod_settings = event.pod_settings().into_iter().flat_map(|(_, patch)| patch.leaves());
    parts.extend(
        pod_settings.map(|(path, value)| format!("new pods have {path} = {}", value.plain())),
    );
    parts.join("; ")
}

fn lasting(down_for: Time) -> String {
    match down_for {
        Time::ZERO => String::new(),
        Time::NEVER => " for good".to_owned(),
        _ => format!(" for {}", show::time(down_for.seconds())),
    }
}
