//! Dealing single messages to hundreds of logs misses the cache each time. So they are gathered in
//! a small tray for each partition, and appended by the trayful.

use crate::engine::topic::Topic;
use crate::units::Time;

const TRAY: usize = 32;

#[derive(Default)]
pub struct Trays {
    times: Vec<[Time; TRAY]>,
    /// Empty while the trays are not in use.
    counts: Vec<u8>,
}

impl Trays {
    /// Takes them into use, once so many messages have been `dealt` that it pays to empty them all.
    pub fn are_worthwhile(&mut self, partitions: usize, dealt: u64) -> bool {
        let are_worthwhile = (100..=20_000).contains(&partitions) && dealt >= 2 * partitions as u64;
        if are_worthwhile {
            self.times.resize(partitions, [Time::ZERO; TRAY]);
            self.counts.resize(partitions, 0);
        }
        are_worthwhile
    }

    #[inline(always)]
    pub fn deal(&mut self, times: &[Time], mut pick: impl FnMut() -> usize, topic: &mut Topic) {
        let (trays, counts) = (&mut self.times[..self.counts.len()], &mut self.counts[..]);
        for &time in times {
            let partition = pick();
            let count = usize::from(counts[partition]) % TRAY;
            trays[partition][count] = time;
            counts[partition] = ((count + 1) % TRAY) as u8;
            if count + 1 == TRAY {
                topic.touch(partition).extend(&trays[partition]);
            }
        }
    }

    pub fn empty(&mut self, topic: &mut Topic) {
        for (partition, count) in self.counts.drain(..).enumerate().filter(|tray| tray.1 > 0) {
            topic.touch(partition).extend(&self.times[partition][..usize::from(count)]);
        }
    }
}
