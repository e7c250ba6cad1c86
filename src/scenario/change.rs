//! A change to a scenario as a typed value, and the overrides that carry it out.
//!
//! For example, `Change::Deploy` at one minute becomes `event.remedy = { at = "1m", deploy = ... }`. No change
//! alters what happens before it acts.

use super::Scenario;
use super::path::{Path, free_name};
use super::settings::shape;
use super::tree::{Node, Value};
use crate::units::Time;

/// What a helper does not copy from its main group.
const NOT_COPIED: [&str; 7] =
    ["autoscale", "kubernetes", "pod", "paused", "stuck_on", "static_membership", "start_from"];

/// A change names its group, so it fits any scenario that has that group.
#[derive(Clone, PartialEq)]
pub enum Change {
    /// A setting that reaches the running pipeline at once, such as a group's `consumers`.
    Set(Path, Node),
    /// What an event cannot add, such as a topic. It is there from the start, and has no effect until it is used.
    Declare(Path, Node),
    /// All the group's pods are replaced at once, by pods with these settings.
    Deploy {
        group: String,
        set: Node,
        /// How long the old pods get to stop, if the scenario does not say.
        grace: Option<Time>,
    },
    /// One pod is replaced by a deploy of its own, or else is killed and restarted.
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
    /// A copy of the `main` group starts from that group's offsets, with `set` laid on its settings.
    AddHelper {
        main: String,
        name: String,
        set: Node,
        takes: Takeover,
    },
    /// A change with a time of its own, for a fault that comes during the run.
    At(Time, Box<Change>),
}

/// Which of its main group's messages a helper takes over.
#[derive(Clone, Copy, PartialEq)]
pub enum Takeover {
    /// The helper stops at the end of the backlog, and the main group goes on from there.
    Backlog,
    /// The main group's pods stop.
    Everything,
}

/// The overrides of a variant that makes these changes: `at` one moment, or with none, from the start.
pub fn overrides<'a>(
    changes: impl Iterator<Item = &'a Change> + Clone,
    scenario: &Scenario,
    at: Option<Time>,
) -> Node {
    let mut variant = Variant { scenario, overrides: Node::default() };
    let mut actions = Actions::default();
    for change in changes.clone() {
        variant.add(change, &mut actions);
    }
    let Some(at) = at else {
        shape().merge(&mut variant.overrides, &actions.settings());
        return variant.overrides;
    };
    // A helper copies its main group as all the other changes leave that group.
    for change in changes {
        if let Change::AddHelper { main, name, set, takes } = change {
            variant.add_helper(main, name, set, *takes, &mut actions);
        }
    }
    variant.add_events(actions, at);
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
}

/// What happens at one moment.
#[derive(Default)]
struct Actions {
    set: Node,
    /// Each group that is deployed, with its new pods' settings.
    deploys: Vec<(String, Node)>,
    graces: Vec<(String, Time)>,
    /// Any other key of an event, with its table.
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
        for (group, set) in self.deploys.iter().filter(|deploy| !deploy.1.entries().is_empty()) {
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
            Change::Deploy { group, set, grace } => {
                match actions.deploys.iter_mut().find(|deploy| deploy.0 == *group) {
                    Some((_, earlier)) => set
                        .leaves_and_empty_tables()
                        .into_iter()
                        .for_each(|(path, value)| earlier.put(&path, value.clone())),
                    None => actions.deploys.push((group.clone(), set.clone())),
                }
                actions.graces.extend(grace.map(|grace| (group.clone(), grace)));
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
            Change::AddHelper { .. } => {}
            Change::At(at, change) => {
                let mut own = Actions::default();
                self.add(change, &mut own);
                self.add_events(own, *at);
            }
        }
    }

    fn reset(&self, group: &str, to: &str) -> (&'static str, Node) {
        ("reset", Node::table([("group", group.into()), ("to", to.into())]))
    }

    fn add_helper(
        &mut self,
        main: &str,
        name: &str,
        set: &Node,
        takes: Takeover,
        actions: &mut Actions,
    ) {
        let mut changed = self.scenario.as_written();
        shape().merge(&mut changed, &self.overrides);
        shape().merge(&mut changed, &actions.settings());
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
        match takes {
            Takeover::Backlog => {
                helper.insert("stop_at", "snapshot".into());
                actions.others.push(self.reset(main, &path.join("stop_at").to_string()));
            }
            Takeover::Everything => put(&mut actions.set, &main_path.join("consumers"), 0.into()),
        }
        put(&mut self.overrides, &path, helper);
        put(&mut self.overrides, &path, set.clone());
    }

    fn deploy(&self, group: &str, set: Node) -> (&'static str, Node) {
        let mut deploy = Node::table([("group", group.into())]);
        // A static member keeps its name, so its pod is replaced in place.
        if !self
            .scenario
            .settings
            .group
            .iter()
            .any(|own| own.name == group && own.static_membership)
        {
            deploy.insert("max_surge", 0.into());
            deploy.insert("max_unavailable", "100%".into());
        }
        if !set.entries().is_empty() {
            deploy.insert("set", set);
        }
        ("deploy", deploy)
    }

    /// An event has one action of each kind, so a second of that kind takes another event.
    fn add_events(&mut self, Actions { mut set, deploys, graces, others }: Actions, at: Time) {
        for (group, grace) in graces {
            put(&mut set, &path_of(&group).join("termination_grace"), grace.into());
        }
        let set = (!set.entries().is_empty()).then_some(("set", set));
        let deploys: Vec<_> =
            deploys.into_iter().map(|(group, set)| self.deploy(&group, set)).collect();
        let mut events: Vec<Node> = Vec::new();
        for (kind, action) in set.into_iter().chain(deploys).chain(others) {
            match events.iter_mut().find(|event| event.get(kind).is_none()) {
                Some(event) => event.insert(kind, action),
                None => events.push(Node::table([("at", at.into()), (kind, action)])),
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
