//! Messages in line, as pieces.

use std::collections::VecDeque;

use super::cursor::OffsetRange;

#[derive(Default)]
pub struct RecordQueue {
    messages: u64,
    /// Held in place, since most piles have no other. It means nothing in an empty pile.
    first: OffsetRange,
    rest: VecDeque<OffsetRange>,
}

impl RecordQueue {
    /// In messages.
    #[inline]
    pub fn len(&self) -> u64 {
        self.messages
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.messages == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &OffsetRange> {
        self.front().into_iter().chain(&self.rest)
    }

    #[inline]
    pub fn front(&self) -> Option<&OffsetRange> {
        (!self.is_empty()).then_some(&self.first)
    }

    #[inline(always)]
    pub fn push(&mut self, piece: OffsetRange) {
        if self.is_empty() {
            self.first = piece;
        } else {
            let last = self.rest.back_mut().unwrap_or(&mut self.first);
            let continues = (last.slot, last.to, last.epoch, last.attempt)
                == (piece.slot, piece.from, piece.epoch, piece.attempt);
            if continues {
                last.to = piece.to;
            } else {
                self.rest.push_back(piece);
            }
        }
        self.messages += piece.len();
    }

    /// Takes up to `most` messages of the first piece.
    #[inline(always)]
    pub fn take(&mut self, most: u64) -> Option<OffsetRange> {
        if self.is_empty() || most == 0 {
            return None;
        }
        let taken = self.first.split(most);
        self.messages -= taken.len();
        if !self.rest.is_empty() && self.first.len() == 0 {
            self.first = self.rest.pop_front().unwrap_or_default();
        }
        Some(taken)
    }

    pub fn extract(&mut self, goes: impl Fn(&OffsetRange) -> bool) -> Vec<OffsetRange> {
        let (gone, kept): (Vec<_>, Vec<_>) = self.iter().copied().partition(goes);
        *self = RecordQueue::default();
        kept.into_iter().for_each(|piece| self.push(piece));
        gone
    }
}
