//! The invariants that every run is checked against when it ends. A breach is a bug in lagsim.

use super::pipeline::Pipeline;

pub fn audit(pipeline: &Pipeline) {
    let cluster = &pipeline.shared.cluster;
    for group in &pipeline.groups {
        let name = &group.rules().name;
        let ledger = group.ledger();
        let gauges = ledger.gauges();
        let accounted = ledger.finishes().distinct()
            + gauges.losses.handed_over
            + gauges.losses.lost
            + gauges.backlog.unfinished.count;
        assert_eq!(accounted, ledger.given(cluster), "group {name}: each message is accounted for");
        for cursor in ledger.cursors() {
            let log = cluster.log(cursor.at());
            let open = cursor.open().count_in(0..log.end());
            assert_eq!(open, cursor.backlog(log), "group {name}: the backlog is what is open");
        }
        group.audit_positions(cluster);
    }
    for (intake, topic) in pipeline.intakes.iter().zip(&cluster.topics) {
        for producer in &intake.producers {
            let counts = producer.sender().counts();
            let accounted =
                counts.accepted + counts.rejected + counts.failed + producer.sender().waiting();
            assert_eq!(counts.offered, accounted, "each send is accounted for");
        }
        let in_logs: u64 = topic.logs.iter().map(|log| log.end() - log.initial).sum();
        assert_eq!(topic.written, in_logs, "each write is in a log");
    }
}
