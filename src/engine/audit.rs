//! The invariants that every run is checked against when it ends. A breach is a bug in lagsim.

use super::World;

impl World<'_> {
    pub(super) fn audit(&self) {
        for group in &self.groups {
            let (name, gauges) = (&group.core.name, &group.gauges);
            let accounted = group.core.tally.finishes.distinct()
                + gauges.handed_over
                + gauges.lost
                + gauges.backlog.unfinished.count;
            assert_eq!(
                accounted,
                group.given(&self.shared),
                "group {name}: each message is accounted for"
            );
            for cursor in &group.core.cursors {
                let log = self.shared.log_of(cursor);
                assert_eq!(
                    cursor.open.count_in(0..log.end()),
                    cursor.backlog(log),
                    "group {name}: the backlog is what is open"
                );
                let is_in_order = cursor.committed <= cursor.delivered
                    && cursor.delivered <= cursor.fetched
                    && cursor.fetched <= log.end();
                assert!(
                    is_in_order,
                    "group {name}: offsets are committed, delivered and fetched in that order"
                );
            }
        }
        for (intake, topic) in self.intakes.iter().zip(&self.shared.topics) {
            for producer in &intake.producers {
                let counts = producer.counts;
                assert_eq!(
                    counts.offered,
                    counts.accepted + counts.rejected + counts.failed + producer.waiting(),
                    "each send is accounted for"
                );
            }
            assert_eq!(
                topic.written,
                topic.logs.iter().map(|log| log.end() - log.initial).sum::<u64>(),
                "each write is in a log"
            );
        }
    }
}
