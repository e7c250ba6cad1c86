use crate::scenario::expr::Condition;
use crate::scenario::form::{Form, List, Setting, expect_table, of, table};
use crate::scenario::ids::GroupId;
use crate::scenario::reader::Reader;
use crate::scenario::shape::Shape;
use crate::scenario::tree::Node;
use crate::scenario::values::{Moment, PERIOD, PODS, Position, TIME, Whole};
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
        /// Settings to change, by path.
        set: Option<Patch> = of::<Patch>().optional(),
        /// `set` is undone after this long.
        lasts: Option<Time> = PERIOD.optional(),
        /// Kills pods without warning. They are restarted.
        crash: Option<Crash> = of::<Crash>().optional(),
        /// Restarts a group's pods one at a time.
        deploy: Option<Deploy> = of::<Deploy>().optional(),
        /// Moves a group's offsets.
        reset: Option<Reset> = of::<Reset>().optional(),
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
    }
}

table! {
    pub struct Deploy {
        /// The group to restart.
        group: GroupId = of::<GroupId>().required(),
        /// The one pod to replace, by its name.
        pod: Option<String> = of::<String>().optional(),
    }
}

table! {
    pub struct Reset {
        /// The group to move.
        group: GroupId = of::<GroupId>().required(),
        /// Where to: `earliest`, `latest`, `"10m ago"`, `group.NAME` or `group.NAME.stop_at`.
        to: Position = of::<Position>().required(),
    }
}

/// Overrides, checked by laying them on the scenario.
#[derive(Clone, Debug, Default)]
pub struct Patch(pub Node);

impl PartialEq for Patch {
    fn eq(&self, other: &Patch) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

impl Setting for Patch {
    fn shape() -> Shape {
        Shape::Patch
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Patch> {
        expect_table(node, reader).map(|()| Patch(node.clone()))
    }
}
