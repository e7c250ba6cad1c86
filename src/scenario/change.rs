//! A change to a scenario as a typed value, and the overrides that carry it out.
//!
//! For example, `Change::Deploy` at one minute becomes `event.remedy = { at = "1m", deploy = ... }`. No change
//! alters what happens before it acts.

use super::Scenario;
use super::path::{Path, free_name};
use super::settings::{Group, Named, shape};
use super::tree::{Node, Value};
use crate::units::Time;

/// The settings that a shadow group does not copy from its main group.
const NOT_COPIED: [&str; 7] =
    ["autoscale", "kubernetes", "pod", "paused", "stuck_on", "static_membership", "start_from"];

/// Kubernetes's default for `terminationGracePeriodSeconds`.
const USUAL_GRACE: Time = Time::secs(30);

/// A change names its group, so it fits any scenario that has that group.
#[derive(Clone, PartialEq)]
pub enum Change {
    /// A setting that reaches the running pipeline at once, such as a group's `consumers`.
    Set(Path, Node),
    /// A table that an event cannot add, such as a topic. The table exists from the start of the run, and has
    /// no effect until it is used.
    Declare(Path, Node),
    /// The group's pods are replaced by pods with these settings.
    Deploy {
        group: String,
        set: Node,
        rollout: Rollout,
    },
    /// One pod is replaced by a deploy or, if `is_killed`, is killed and restarted.
    ReplacePod {
        group: String,
        pod: String,
        is_killed: bool,
    },
    SkipToEnd(String),
    /// The group passes over one record in each of these partitions, which are named like `orders/7`.
    PassRecord {
        group: String,
        partitions: Vec<String>,
    },
    /// A copy of the `main` group, with `set` applied to its settings, takes over the main group's backlog.
    /// The main group goes on from the log end.
    AddShadow {
        main: String,
        name: String,
        set: Node,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rollout {
    /// Kubernetes's rolling update at its defaults.
    Rolling,
    /// All pods stop before any new one starts.
    AllAtOnce,
}

#[derive(Clone, PartialEq, PartialOrd)]
pub enum Trigger {
    /// The changes hold from the start of the run.
    Start,
    At(Time),
    /// Once this condition has held for a minute.
    When(String),
}

/// Returns the overrides of a variant that makes each stage's changes at that stage's trigger. `stages` must
/// be in the order in which they act.
pub fn overrides(stages: &[(Trigger, Vec<&Change>)], scenario: &Scenario) -> Node {
    let mut variant = Variant { scenario, overrides: Node::default(), changed: Node::default() };
    for (trigger, changes) in stages {
        let mut actions = Actions::default();
        changes.iter().for_each(|change| variant.add(change, &mut actions));
        shape().merge(&mut variant.changed, &actions.settings());
        let firing = match trigger {
            Trigger::Start => {
                shape().merge(&mut variant.overrides, &actions.settings());
                continue;
            }
            Trigger::At(at) => Node::table([("at", (*at).into())]),
            Trigger::When(condition) => {
                Node::table([("when", condition.as_str().into()), ("for", "1m".into())])
            }
        };
        // Shadow groups come last, so that each copies its main group with all the other changes applied.
        for change in changes {
            if let Change::AddShadow { main, name, set } = change {
                variant.add_shadow(main, name, set, &mut actions);
            }
        }
        variant.add_events(actions, &firing);
    }
    variant.overrides
}

/// The `reset` of [`Change::PassRecord`].
pub fn past_one_record(group: &str, partitions: &[String]) -> Node {
    let names = partitions.iter().map(|name| name.as_str().into()).collect();
    Node::table([
        ("group", group.into()),
        ("partitions", Value::List(names).into()),
        ("to", "+1".into()),
    ])
}

struct Variant<'a> {
    scenario: &'a Scenario,
    overrides: Node,
    /// The settings that the events so far change.
    changed: Node,
}

/// What happens at one moment.
#[derive(Default)]
struct Actions {
    set: Node,
    /// Each group that is deployed, with its new pods' settings.
    deploys: Vec<(String, Node, Rollout)>,
    /// Every other action, as the event's key (`crash`, `deploy` or `reset`) and its table.
    others: Vec<(&'static str, Node)>,
}

fn put(table: &mut Node, path: &Path, value: Node) {
    shape().merge(table, &value.nested(&path.0));
}

fn path_of(group: &str) -> Path {
    Path::of(&["group", group])
}

impl Actions {
    /// All the settings that the actions change, as overrides of the scenario.
    fn settings(&self) -> Node {
        let mut all = self.set.clone();
        for (group, set, _) in self.deploys.iter().filter(|deploy| !deploy.1.entries().is_empty()) {
            put(&mut all, &path_of(group), set.clone());
        }
        all
    }
}

impl Variant<'_> {
    fn add(&mut self, change: &Change, actions: &mut Actions) {
        match change {
            Change::Set(path, value) => put(&mut actions.set, path, value.clone()),
            Change::Declare(path, value) => put(&mut self.overrides, path, value.clone()),
            Change::Deploy { group, set, rollout } => {
                match actions.deploys.iter_mut().find(|deploy| deploy.0 == *group) {
                    Some((_, earlier, how)) => {
                        set.leaves_and_empty_tables()
                            .into_iter()
                            .for_each(|(path, value)| earlier.put(&path, value.clone()));
                        *how = (*how).max(*rollout);
                    }
                    None => actions.deploys.push((group.clone(), set.clone(), *rollout)),
                }
            }
            Change::ReplacePod { group, pod, is_killed } => {
                let action =
                    Node::table([("group", group.as_str().into()), ("pod", pod.as_str().into())]);
                actions.others.push((if *is_killed { "crash" } else { "deploy" }, action));
            }
            Change::SkipToEnd(group) => actions.others.push(self.reset(group, "latest")),
            Change::PassRecord { group, partitions } => {
                actions.others.push(("reset", past_one_record(group, partitions)))
            }
            Change::AddShadow { .. } => {}
        }
    }

    fn reset(&self, group: &str, to: &str) -> (&'static str, Node) {
        ("reset", Node::table([("group", group.into()), ("to", to.into())]))
    }

    fn add_shadow(&mut self, main: &str, name: &str, set: &Node, actions: &mut Actions) {
        let mut changed = self.scenario.as_written();
        shape().merge(&mut changed, &self.overrides);
        shape().merge(&mut changed, &self.changed);
        let (main_path, path) = (path_of(main), Path::of(&["group", name]));
        let mut helper = changed.at(&main_path.0).cloned().unwrap_or_default();
        for key in NOT_COPIED {
            helper.remove(key);
        }
        helper.insert("helps", main.into());
        helper.insert(
            "start",
            Path::of(&["event", &self.next_event_name(), "at"]).to_string().into(),
        );
        helper.insert("start_from", main_path.to_string().into());
        helper.insert("stop_at", "snapshot".into());
        actions.others.push(self.reset(main, &path.join("stop_at").to_string()));
        put(&mut self.overrides, &path, helper);
        put(&mut self.overrides, &path, set.clone());
    }

    fn rules_of(&self, group: &str) -> Option<&Named<Group>> {
        self.scenario.settings.group.iter().find(|own| own.name == group)
    }

    fn deploy(&self, group: &str, set: Node, rollout: Rollout) -> (&'static str, Node) {
        let mut deploy = Node::table([("group", group.into())]);
        // A static member keeps its name, so its pod is replaced in place.
        if !self.rules_of(group).is_some_and(|rules| rules.static_membership) {
            let [surge, unavailable] =
                if rollout == Rollout::Rolling { ["25%", "25%"] } else { ["0%", "100%"] };
            deploy.insert("max_surge", surge.into());
            deploy.insert("max_unavailable", unavailable.into());
        }
        if !set.entries().is_empty() {
            deploy.insert("set", set);
        }
        ("deploy", deploy)
    }

    /// An event holds one action of each kind, so a second action of the same kind needs another event.
    fn add_events(&mut self, Actions { mut set, deploys, others }: Actions, firing: &Node) {
        let replaced = others
            .iter()
            .filter(|action| action.0 == "deploy")
            .filter_map(|action| action.1.get("group")?.text());
        for group in deploys.iter().map(|deploy| deploy.0.as_str()).chain(replaced) {
            if self.rules_of(group).is_some_and(|rules| rules.termination_grace.is_none()) {
                put(&mut set, &path_of(group).join("termination_grace"), USUAL_GRACE.into());
            }
        }
        let set = (!set.entries().is_empty()).then_some(("set", set));
        let deploys: Vec<_> = deploys
            .into_iter()
            .map(|(group, set, rollout)| self.deploy(&group, set, rollout))
            .collect();
        let mut events: Vec<Node> = Vec::new();
        for (kind, action) in set.into_iter().chain(deploys).chain(others) {
            match events.iter_mut().find(|event| event.get(kind).is_none()) {
                Some(event) => event.insert(kind, action),
                None => {
                    let mut event = firing.clone();
                    event.insert(kind, action);
                    events.push(event);
                }
            }
        }
        for event in events {
            let path = Path::of(&["event", &self.next_event_name()]);
            put(&mut self.overrides, &path, event);
        }
    }

    fn next_event_name(&self) -> String {
        free_name("remedy", |name| {
            self.scenario.settings.event.iter().any(|event| event.name == name)
                || self.overrides.at(&Path::of(&["event", name]).0).is_some()
        })
    }
}
