//! The worker pool behind a poll loop, and its back-pressure.

use super::cursor::OffsetRange;
use super::member::{Notice, Thread, Turn};

impl Turn<'_> {
    /// Hands messages from the poll to the queue and from the queue to workers, then pauses or resumes.
    pub fn feed_pool(&mut self) {
        let Some(pool) = &self.core.rules.queue else { return };
        let (workers, capacity, pause_above, memory_limit) =
            (pool.workers, pool.capacity, pool.pause_above, pool.memory_limit);
        let resume_below =
            pool.resume_below.or(pause_above.map(|mark| mark / 2 + 1)).unwrap_or(u64::MAX);
        loop {
            let member = &mut *self.member;
            while member.thread == Thread::Busy
                && let Some(piece) = member.batch.take(capacity.saturating_sub(member.queue.len()))
            {
                member.queue.push(piece);
            }
            if member.jobs.len() as u64 >= workers {
                break;
            }
            // A bundle takes no more than its share, or the other workers would starve.
            let bundle = if self.core.rules.bundle > 1 {
                self.core.rules.bundle.min(member.queue.len().div_ceil(workers))
            } else {
                1
            };
            let Some(piece) = member.queue.take(bundle) else { break };
            self.start_job(piece);
        }
        let member = &mut *self.member;
        if member.is_paused {
            member.is_paused = member.queue.len() >= resume_below;
        } else if pause_above.is_some_and(|mark| member.queue.len() > mark) {
            member.is_paused = true;
            self.core.tally.pauses += 1;
        }
        if member.thread == Thread::Idle || member.thread == Thread::Busy && member.batch.is_empty()
        {
            member.thread = Thread::Polling;
        }
        if memory_limit.is_some_and(|limit| self.queued_bytes() > limit) {
            self.core.notices.push(Notice::OutOfMemory(self.id));
        }
    }

    fn queued_bytes(&self) -> f64 {
        let size = |topic: usize| self.shared.topics[topic].rules.message_size;
        match self.core.rules.topic[..] {
            [topic] => self.member.queue.len() as f64 * size(topic),
            _ => self
                .member
                .queue
                .iter()
                .map(|piece| piece.len() as f64 * size(self.core.cursors[piece.slot].topic))
                .sum(),
        }
    }

    /// A worker is done with these messages, one way or another.
    #[inline(always)]
    pub fn release(&mut self, piece: &OffsetRange) {
        let cursor = &mut self.core.cursors[piece.slot];
        if cursor.epoch == piece.epoch {
            cursor.in_hand.remove(piece.offsets());
            self.mark_uncommitted(piece.slot);
            if self.core.rules.is_rocketmq {
                self.list(piece.slot);
            }
        }
    }
}
