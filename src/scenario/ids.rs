//! Ids of a scenario's topics, groups and other tables. An id is the table's index among the tables of its
//! kind. Each kind has its own id type, so that mixing two kinds up fails to compile.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(u32);

        impl From<usize> for $name {
            #[inline(always)]
            fn from(index: usize) -> $name {
                $name(index as u32)
            }
        }

        impl From<$name> for usize {
            #[inline(always)]
            fn from(id: $name) -> usize {
                id.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(out)
            }
        }
    )*};
}

pub(crate) use ids;

ids! {
    TopicId,
    ProducerId,
    GroupId,
    DownstreamId,
    EventId,
    ObjectiveId,
}

/// The id of a table that other settings refer to by its name.
pub trait TableId: From<usize> + Default {
    /// The first word of the table's heading.
    const KIND: &'static str;
}

impl TableId for TopicId {
    const KIND: &'static str = "topic";
}

impl TableId for ProducerId {
    const KIND: &'static str = "producer";
}

impl TableId for GroupId {
    const KIND: &'static str = "group";
}

impl TableId for DownstreamId {
    const KIND: &'static str = "downstream";
}

impl TableId for EventId {
    const KIND: &'static str = "event";
}

impl TableId for ObjectiveId {
    const KIND: &'static str = "slo";
}
