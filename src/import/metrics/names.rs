//! The metrics and labels of kafka_exporter, kafka-lag-exporter, KMinion, Burrow, Redpanda, Confluent
//! Cloud, Datadog and MSK.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    Lag,
    Committed,
    LogStart,
    LogEnd,
    Members,
    Partitions,
    /// Lag as a time, which is no count of messages.
    LagInTime,
    /// A maximum, a mean or anything else from which no total follows.
    Other,
}

/// A metric's name has the reading of the first entry whose parts it all contains. Dots count as underscores.
const NAMES: &[(&[&str], Reading)] = &[
    (&["lag", "seconds"], Reading::LagInTime),
    (&["lag", "_ms"], Reading::LagInTime),
    (&["lag", "time"], Reading::LagInTime),
    (&["estimated_consumer_lag"], Reading::LagInTime),
    (&["lag", "max"], Reading::Other),
    (&["lag_avg"], Reading::Other),
    (&["lag_status"], Reading::Other),
    (&["replica"], Reading::Other),
    (&["seconds"], Reading::Other),
    (&["commits"], Reading::Other),
    (&["group_members"], Reading::Members),
    (&["group_consumers"], Reading::Members),
    (&["topic_partitions"], Reading::Partitions),
    (&["oldest_offset"], Reading::LogStart),
    (&["earliest_offset"], Reading::LogStart),
    (&["low_water"], Reading::LogStart),
    (&["consumer_offset"], Reading::Committed),
    (&["lag"], Reading::Lag),
    (&["group", "offset"], Reading::Committed),
    (&["consumer_current_offset"], Reading::Committed),
    (&["offset"], Reading::LogEnd),
    (&["high_water"], Reading::LogEnd),
];

pub const GROUP: &[&str] = &[
    "consumergroup",
    "group",
    "group_id",
    "groupId",
    "consumer_group",
    "consumer_group_id",
    "redpanda_group",
];
pub const TOPIC: &[&str] = &["topic", "topic_name", "redpanda_topic"];
pub const PARTITION: &[&str] = &["partition", "partition_id", "redpanda_partition"];
pub const MEMBER: &[&str] = &["consumer_id", "member_id"];
pub const HOST: &[&str] = &["member_host", "client_host"];
pub const CLIENT: &[&str] = &["client_id"];
/// Series that differ in one of these labels come from different Kafka clusters.
pub const CLUSTER: &[&str] =
    &["cluster", "cluster_name", "kafka_id", "kafka_cluster", "env", "environment", "region"];
/// Labels that identify the scraper or the exporter, and not what is measured.
pub const SCRAPER: &[&str] = &[
    "instance",
    "job",
    "pod",
    "kubernetes_pod_name",
    "pod_template_hash",
    "container",
    "endpoint",
    "service",
    "node",
    "replica",
    "prometheus",
    "prometheus_replica",
];

/// What a metric measures. MSK has a single metric, with the real name in the label `name`.
pub fn reading(metric: &str, name_label: Option<&str>) -> Reading {
    let name =
        if metric.contains("ConsumerLagMetrics") { name_label.unwrap_or(metric) } else { metric };
    let name = name.to_lowercase().replace('.', "_").replace("flag", "");
    let found = NAMES.iter().find(|(parts, _)| parts.iter().all(|part| name.contains(part)));
    found.map_or(Reading::Other, |entry| entry.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exporters_names_are_known() {
        for (wanted, names) in [
            (
                Reading::Lag,
                "kafka_consumergroup_lag_sum kafka_consumergroup_group_sum_lag burrow_kafka_consumer_lag_total",
            ),
            (
                Reading::Lag,
                "kafka.consumer_lag confluent_kafka_server_consumer_lag_offsets SumOffsetLag",
            ),
            (
                Reading::Committed,
                "kafka_consumergroup_group_offset burrow_kafka_consumer_current_offset kafka.consumer_offset",
            ),
            (
                Reading::Committed,
                "kminion_kafka_consumer_group_topic_offset_sum kafka_consumergroup_current_offset",
            ),
            (
                Reading::LogEnd,
                "kafka_topic_partition_current_offset kafka_partition_latest_offset kafka.broker_offset",
            ),
            (
                Reading::LogEnd,
                "kminion_kafka_topic_partition_high_water_mark burrow_kafka_topic_partition_offset",
            ),
            (
                Reading::LagInTime,
                "kafka_consumergroup_group_lag_seconds kafka.estimated_consumer_lag EstimatedTimeLag",
            ),
            (
                Reading::Other,
                "kafka_consumergroup_group_max_lag redpanda_kafka_consumer_group_lag_max MaxOffsetLag up",
            ),
        ] {
            names.split(' ').for_each(|name| assert_eq!(reading(name, None), wanted, "{name}"));
        }
        let msk = "kafka_consumer_group_ConsumerLagMetrics_Value";
        assert_eq!(reading(msk, Some("EstimatedMaxTimeLag")), Reading::LagInTime);
    }
}
