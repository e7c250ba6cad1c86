//! A priority queue for the many places that nearly always hold one item.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Gives its least item first. The least item is held inline, so a queue of one item never allocates.
#[derive(Clone)]
pub struct MinHeap<T> {
    first: Option<T>,
    rest: BinaryHeap<Reverse<T>>,
}

impl<T: Ord> Default for MinHeap<T> {
    fn default() -> MinHeap<T> {
        MinHeap { first: None, rest: BinaryHeap::new() }
    }
}

impl<T: Ord + Copy> MinHeap<T> {
    #[inline(always)]
    pub fn first(&self) -> Option<&T> {
        self.first.as_ref()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.rest.len()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        match &mut self.first {
            None => self.first = Some(item),
            Some(first) if item < *first => self.rest.push(Reverse(std::mem::replace(first, item))),
            Some(_) => self.rest.push(Reverse(item)),
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let first = self.first.take();
        if !self.rest.is_empty() {
            self.first = self.rest.pop().map(|next| next.0);
        }
        first
    }

    #[inline(always)]
    pub fn pop_if(&mut self, is_due: impl Fn(&T) -> bool) -> Option<T> {
        if self.first.as_ref().is_some_and(is_due) { self.pop() } else { None }
    }

    pub fn clear(&mut self) {
        self.first = None;
        self.rest.clear();
    }

    pub fn retain(&mut self, keeps: impl Fn(&T) -> bool) {
        self.rest.retain(|item| keeps(&item.0));
        if self.first.as_ref().is_some_and(|first| !keeps(first)) {
            self.pop();
        }
    }

    /// All the items, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.first.iter().chain(self.rest.iter().map(|item| &item.0))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        std::iter::from_fn(|| self.pop())
    }
}
