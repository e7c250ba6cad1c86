//! What leaves the logs: by retention, and because nobody needs it any more.

use super::{Control, World};

impl World<'_> {
    pub(super) fn delete_expired(&mut self, topic: usize) {
        self.agenda.add(
            self.now + self.settings.topic[topic].retention_check,
            Control::RetentionPass(topic),
        );
        if self.broker.is_up {
            let shortened = self.shared.topics[topic].delete_expired(self.now);
            for &group in &self.wiring.readers[topic] {
                self.groups[group].lose_deleted(topic, &shortened, self.now, &mut self.shared);
            }
        }
    }

    /// Forgets and shrinks the parts of logs that nobody needs exactly.
    pub(super) fn tidy_logs(&mut self) {
        for (index, partition) in self.untidy.drain(..) {
            let topic = &mut self.shared.topics[index];
            let (exact, log) = (topic.exact_messages(), &mut topic.logs[partition]);
            if !log.is_untidy() {
                continue;
            }
            let cursors = self.wiring.readers[index]
                .iter()
                .filter_map(|&group| self.groups[group].cursor(index, partition));
            let unread = cursors.map(|cursor| cursor.oldest_needed(log)).fold(log.end(), u64::min);
            let needed =
                if self.wiring.is_replayed[index] { unread.min(log.start) } else { unread };
            log.tidy(needed, unread, exact, &topic.rules, self.now);
        }
    }
}
