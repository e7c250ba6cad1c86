//! Events: what fires them, and what they do.

use super::pod::PartitionName;
use super::topic::MOST_BROKERS;
use crate::scenario::expr::Condition;
use crate::scenario::form::{Form, List, Setting, choice, expect_table, of, table};
use crate::scenario::ids::{GroupId, ObjectiveId};
use crate::scenario::reader::Reader;
use crate::scenario::shape::Shape;
use crate::scenario::tree::Node;
use crate::scenario::values::{Moment, OrWord, PERIOD, PODS, Position, SHARE, TIME, Whole};
use crate::units::Time;

table! {
    pub struct Event {
        /// When it fires: a time, a moment after another event, or a list of these.
        at: Vec<Moment> = List(of::<Moment>()).or_empty(),
        /// A condition on gauges and counters that fires it.
        when: Option<Condition> = Condition::ON_GAUGES.optional(),
        /// How long `when` must hold without a break.
        r#for: Time = TIME.or("0s"),
        /// True fires it each time that `when` newly holds.
        repeat: bool = of::<bool>().or("false"),
        /// The objective that this alert is scored against.
        warns_of: Option<ObjectiveId> = of::<ObjectiveId>().optional(),
        /// Settings to change, by path.
        set: Option<Patch> = of::<Patch>().optional(),
        /// `set` is undone after this long.
        lasts: Option<Time> = PERIOD.optional(),
        /// Kills pods without warning. They are restarted.
        crash: Option<Crash> = of::<Crash>().optional(),
        /// Replaces a group's pods: one at a time, or with `max_surge` or `max_unavailable` as Kubernetes does.
        deploy: Option<Deploy> = of::<Deploy>().optional(),
        /// Moves a group's offsets.
        reset: Option<Reset> = of::<Reset>().optional(),
        /// Takes brokers down.
        fail: Option<Fail> = of::<Fail>().optional(),
    }
}

table! {
    pub struct Crash {
        /// The group that loses pods.
        group: GroupId = of::<GroupId>().required(),
        /// How many pods die.
        consumers: u64 = Whole(1, PODS.1).or("1"),
        /// The pod that dies, by its name. By default, the first pods do.
        pod: Option<String> = of::<String>().optional(),
        /// The pods stay away for this long, or `forever`, as when a zone is lost. Their `startup` comes on top.
        down_for: Time = OrWord(TIME, "forever", Time::NEVER).or("0s"),
    }
}

table! {
    pub struct Deploy {
        /// The group to restart.
        group: GroupId = of::<GroupId>().required(),
        /// The one pod to replace, by its name.
        pod: Option<String> = of::<String>().optional(),
        /// How many pods there may be above `consumers`, or a share of that. 25% if only `max_unavailable` is given.
        max_surge: Option<Pods> = of::<Pods>().optional(),
        /// How many of `consumers` may be missing, or a share. 25% if only `max_surge` is given.
        max_unavailable: Option<Pods> = of::<Pods>().optional(),
        /// Settings of the group that only the new pods get, such as `{ service = "2ms" }`.
        set: Option<PodPatch> = of::<PodPatch>().optional(),
    }
}

table! {
    pub struct Reset {
        /// The group to move.
        group: GroupId = of::<GroupId>().required(),
        /// Where to: `earliest`, `latest`, `"10m ago"`, `group.NAME`, `group.NAME.stop_at`, or so many records from its commit, as `"+1"` or `"-500"`.
        to: Position = of::<Position>().required(),
        /// The partitions to move, such as `["orders/7"]`. By default, all.
        partitions: Vec<PartitionName> = List(of::<PartitionName>()).or_empty(),
    }
}

table! {
    pub struct Fail {
        /// The brokers that fail, by their numbers from 0.
        brokers: Vec<u64> = List(Whole(0, MOST_BROKERS)).required(),
        /// `kill` ends a broker's process, `stop` is a controlled shutdown, and `hang` freezes it with its sockets open.
        how: Failure = of::<Failure>().or("kill"),
        /// The time until the brokers serve again and have caught up, or `forever`.
        down_for: Time = OrWord(PERIOD, "forever", Time::NEVER).or("forever"),
    }
}

choice! { pub enum Failure { Kill = "kill", Stop = "stop", Hang = "hang", } }

/// A number of pods, or a share of the pods that a group wants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pods {
    Count(u64),
    Share(f64),
}

/// Kubernetes's default for both `maxSurge` and `maxUnavailable`.
impl Default for Pods {
    fn default() -> Pods {
        Pods::Share(0.25)
    }
}

impl Pods {
    pub fn of(self, wanted: u64) -> f64 {
        match self {
            Pods::Count(count) => count as f64,
            // Rounded, so that 10% of 30 is not just above 3.
            Pods::Share(share) => (share * wanted as f64 * 1e6).round() / 1e6,
        }
    }
}

impl Setting for Pods {
    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Pods> {
        if node.plain().contains('%') {
            SHARE.read(node, reader).map(Pods::Share)
        } else {
            PODS.read(node, reader).map(Pods::Count)
        }
    }
}

impl Event {
    /// Whether the event has a `set`, or a deploy that has one.
    pub fn changes_settings(&self) -> bool {
        self.set.is_some() || self.pod_settings().is_some()
    }

    /// The group that the event deploys, with the settings that the new pods get.
    pub fn pod_settings(&self) -> Option<(GroupId, &Node)> {
        let deploy = self.deploy.as_ref()?;
        Some((deploy.group, &deploy.set.as_ref()?.0.0))
    }
}

impl Deploy {
    /// Whether the deploy follows Kubernetes's rolling update.
    pub fn is_rolling_update(&self) -> bool {
        self.max_surge.is_some() || self.max_unavailable.is_some()
    }
}

/// A table of overrides. Reading accepts any table; the keys are checked when they are applied to the
/// scenario.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch(pub Node);

impl Setting for Patch {
    fn shape() -> Shape {
        Shape::Patch(&[])
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Patch> {
        expect_table(node, reader).map(|()| Patch(node.clone()))
    }
}

/// Overrides of one group's table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodPatch(Patch);

impl Setting for PodPatch {
    fn shape() -> Shape {
        Shape::Patch(&["group", "NAME"])
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<PodPatch> {
        Patch::read(node, reader).map(PodPatch)
    }
}
