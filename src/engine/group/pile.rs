//! Messages in line, as pieces.

use std::collections::VecDeque;

use super::cursor::Piece;

#[derive(Default)]
pub struct Pile {
    pieces: VecDeque<Piece>,
    messages: u64,
}

impl Pile {
    /// In messages.
    #[inline]
    pub fn len(&self) -> u64 {
        self.messages
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.messages == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter()
    }

    #[inline]
    pub fn front(&self) -> Option<&Piece> {
        self.pieces.front()
    }

    #[inline]
    pub fn push(&mut self, piece: Piece) {
        self.messages += piece.len();
        let continues = |last: &Piece| {
            (last.slot, last.to, last.epoch, last.attempt)
                == (piece.slot, piece.from, piece.epoch, piece.attempt)
                && !last.reaches_end
        };
        match self.pieces.back_mut() {
            Some(last) if continues(last) => {
                (last.to, last.reaches_end) = (piece.to, piece.reaches_end)
            }
            _ => self.pieces.push_back(piece),
        }
    }

    /// Takes up to `most` messages of the first piece.
    #[inline(always)]
    pub fn take(&mut self, most: u64) -> Option<Piece> {
        let first = self.pieces.front_mut().filter(|_| most > 0)?;
        let taken = first.split(most);
        if first.len() == 0 {
            self.pieces.pop_front();
        }
        self.messages -= taken.len();
        Some(taken)
    }

    pub fn extract(&mut self, goes: impl Fn(&Piece) -> bool) -> Vec<Piece> {
        let gone: Vec<_> = self.pieces.iter().copied().filter(&goes).collect();
        self.pieces.retain(|piece| !goes(piece));
        self.messages -= gone.iter().map(Piece::len).sum::<u64>();
        gone
    }
}
