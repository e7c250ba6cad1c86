//! Appending single messages to hundreds of logs misses the cache each time. So messages are gathered in a
//! small buffer for each partition, and appended when that buffer is full.

use crate::engine::topic::Topic;
use crate::units::Time;

const BUFFER: usize = 32;

#[derive(Clone, Default)]
pub struct Staging {
    times: Vec<[Time; BUFFER]>,
    /// The number of messages in each partition's buffer. Empty while the buffers are not in use.
    counts: Vec<u8>,
}

impl Staging {
    /// Whether enough messages have been `dealt` for the buffers to repay the cost of flushing them all. If
    /// so, also takes the buffers into use.
    pub fn is_worthwhile(&mut self, partitions: usize, dealt: u64) -> bool {
        let is_worthwhile = (100..=20_000).contains(&partitions) && dealt >= 2 * partitions as u64;
        if is_worthwhile {
            self.times.resize(partitions, [Time::ZERO; BUFFER]);
            self.counts.resize(partitions, 0);
        }
        is_worthwhile
    }

    #[inline(always)]
    pub fn deal(&mut self, times: &[Time], mut pick: impl FnMut() -> usize, topic: &mut Topic) {
        let buffers = &mut self.times[..self.counts.len()];
        let counts = &mut self.counts[..];
        for &time in times {
            let partition = pick();
            let count = usize::from(counts[partition]) % BUFFER;
            buffers[partition][count] = time;
            counts[partition] = ((count + 1) % BUFFER) as u8;
            if count + 1 == BUFFER {
                topic.touch(partition).extend(&buffers[partition]);
            }
        }
    }

    pub fn flush(&mut self, topic: &mut Topic) {
        for (partition, count) in self.counts.drain(..).enumerate().filter(|buffer| buffer.1 > 0) {
            topic.touch(partition).extend(&self.times[partition][..usize::from(count)]);
        }
    }
}
