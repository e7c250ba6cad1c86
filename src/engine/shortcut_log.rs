//! The switch that turns the engine's shortcuts off, and a count of how often each is taken. Tests use
//! both, to show that each shortcut is taken and gives what the poll loop gives.

#[derive(Clone, Copy, Debug)]
pub enum ShortcutKind {
    OnePartition,
    WholePolls,
    FreeWorkers,
    Calls,
    LongPoll,
}

#[derive(Clone, Default)]
pub struct ShortcutLog {
    pub is_switched_off: bool,
    /// The number of times that each shortcut was taken, indexed by [`ShortcutKind`].
    pub taken: [u64; ShortcutKind::LongPoll as usize + 1],
}

impl ShortcutLog {
    #[inline(always)]
    pub fn count(&mut self, kind: ShortcutKind) {
        self.taken[kind as usize] += 1;
    }
}
