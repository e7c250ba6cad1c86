//! The bytes of messages that each pod holds, over all its members.

use std::collections::BTreeMap;

use crate::engine::ids::Rank;

/// The bytes that each member held at its last poll. Only a poll brings a member more messages.
#[derive(Clone, Default)]
pub struct PodMemory(BTreeMap<Rank, f64>);

impl PodMemory {
    /// Records that the member holds `bytes`, and returns the bytes that its whole pod holds.
    pub fn hold(&mut self, member: Rank, bytes: f64) -> f64 {
        self.0.insert(member, bytes);
        let of_pod = Rank { thread: 0, ..member }..=Rank { thread: usize::MAX, ..member };
        self.0.range(of_pod).map(|(_, bytes)| bytes).sum()
    }

    pub fn release(&mut self, member: Rank) {
        self.0.remove(&member);
    }
}
