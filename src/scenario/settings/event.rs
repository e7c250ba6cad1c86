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
        /// When the event fires: a time such as `"10m"`, a time after another event such as
        /// `"event.NAME.at + 2m"`, or a list of times.
        at: Vec<Moment> = List(of::<Moment>()).or_empty(),
        /// A condition that fires the event, such as `"group.billing.lag > 100k"`. It can read gauges and
        /// counters.
        when: Option<Condition> = Condition::ON_GAUGES.optional(),
        /// How long `when` must hold without a break before the event fires.
        r#for: Time = TIME.or("0s"),
        /// If true, the event fires each time that `when` becomes true, and not only the first time.
        repeat: bool = of::<bool>().or("false"),
        /// The name of the `slo` that this event is an alert for. The run then gives the alert's lead time,
        /// false alarms and misses.
        warns_of: Option<ObjectiveId> = of::<ObjectiveId>().optional(),
        /// The settings that the event changes, by path, as in `set.group.billing.consumers = 8`. A change
        /// reaches all running pods at once.
        set: Option<Patch> = of::<Patch>().optional(),
        /// The changes in `set` are undone after this long.
        lasts: Option<Time> = PERIOD.optional(),
        /// Kills pods without warning. The pods then restart.
        crash: Option<Crash> = of::<Crash>().optional(),
        /// Replaces a group's pods one at a time. With `max_surge` or `max_unavailable`, the deploy is a
        /// Kubernetes rolling update.
        deploy: Option<Deploy> = of::<Deploy>().optional(),
        /// Resets a group's offsets.
        reset: Option<Reset> = of::<Reset>().optional(),
        /// Takes brokers down.
        fail: Option<Fail> = of::<Fail>().optional(),
    }
}

table! {
    pub struct Crash {
        /// The group that loses pods.
        group: GroupId = of::<GroupId>().required(),
        /// How many pods die: a number, or a share of the running pods, rounded up. `"33%"` is one zone of three.
        consumers: Pods = SomePods.or("1"),
        /// The name of the pod that dies. By default, the group's first pods die.
        pod: Option<String> = of::<String>().optional(),
        /// How long the pods stay down, as when a zone is lost, or `forever`. The group's `startup` time
        /// comes on top.
        down_for: Time = OrWord(TIME, "forever", Time::NEVER).or("0s"),
    }
}

table! {
    pub struct Deploy {
        /// The group whose pods are replaced.
        group: GroupId = of::<GroupId>().required(),
        /// The name of a single pod to replace. By default, all pods are replaced.
        pod: Option<String> = of::<String>().optional(),
        /// Kubernetes's `maxSurge`: how many pods may run above `consumers`, as a number or a percentage. 25%
        /// if only `max_unavailable` is given.
        max_surge: Option<Pods> = of::<Pods>().optional(),
        /// Kubernetes's `maxUnavailable`: how many of the `consumers` may be missing, as a number or a
        /// percentage. 25% if only `max_surge` is given.
        max_unavailable: Option<Pods> = of::<Pods>().optional(),
        /// Settings of the group that only the new pods get, such as `{ service = "2ms" }`.
        set: Option<PodPatch> = of::<PodPatch>().optional(),
    }
}

table! {
    pub struct Reset {
        /// The group whose offsets are reset.
        group: GroupId = of::<GroupId>().required(),
        /// Where the offsets move to: `earliest`, `latest`, `"10m ago"`, `group.NAME` (that group's commits),
        /// `group.NAME.stop_at` (where that group stops), or a number of records from the committed offset,
        /// such as `"+1"` or `"-500"`.
        to: Position = of::<Position>().required(),
        /// The partitions to reset, such as `["orders/7"]`. By default, all of the group's partitions.
        partitions: Vec<PartitionName> = List(of::<PartitionName>()).or_empty(),
    }
}

table! {
    pub struct Fail {
        /// The brokers that fail, such as `[0, 3]`. Brokers are numbered from 0.
        brokers: Vec<u64> = List(Whole(0, MOST_BROKERS)).required(),
        /// How the brokers fail. `kill` ends a broker's process, `stop` is a controlled shutdown, and `hang`
        /// freezes a broker with its sockets open.
        how: Failure = of::<Failure>().or("kill"),
        /// The time until the brokers serve again and have caught up, or `forever`.
        down_for: Time = OrWord(PERIOD, "forever", Time::NEVER).or("forever"),
    }
}

choice! { pub enum Failure { Kill = "kill", Stop = "stop", Hang = "hang", } }

/// A number of pods, or a share of a group's pods.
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

/// At least one pod, or a share of a group's pods.
struct SomePods;

impl Form for SomePods {
    type Value = Pods;

    fn shape(&self) -> Shape {
        PODS.shape()
    }

    fn read(&self, node: &Node, reader: &mut Reader<'_>) -> Option<Pods> {
        match Pods::read(node, reader)? {
            pods if pods.of(1) > 0.0 => Some(pods),
            _ => reader.fail(
                node,
                "this crash would kill no pod",
                "write 1 or more, or a share such as \"33%\"",
            ),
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
