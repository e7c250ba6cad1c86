//! Why a group passes over messages.

use crate::units::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassCause {
    Reset,
    Deleted,
    /// Retention has taken records that a share group had handed out.
    DeletedInHand,
    ResetToLatest,
    NewPartition,
    CommittedEarly,
    OutOfDeliveries,
}

/// The messages that have been passed over for one cause.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub cause: PassCause,
    pub count: u64,
    pub first_at: Time,
}

impl PassCause {
    /// What happened to the messages, as words that follow "messages are".
    pub fn fate(self) -> &'static str {
        match self {
            PassCause::Reset => "passed over by the offset reset",
            PassCause::Deleted => "deleted by retention before they were read",
            PassCause::DeletedInHand => "deleted by retention before they were finished",
            PassCause::ResetToLatest => "passed over when `auto_offset_reset` jumps to `latest`",
            PassCause::NewPartition => "written to a new partition before the group read it",
            PassCause::CommittedEarly => "committed, then dropped before they were finished",
            PassCause::OutOfDeliveries => "archived unfinished at `delivery_count_limit`",
        }
    }
}
