package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;

/** Sets up the scenario's topics, and the group's place in them. */
final class Topics {
  private Topics() {}

  /** Returns the partitions. The group starts at the start of the backlog, as in lagsim. */
  static List<TopicPartition> create(Admin admin, Plan plan) throws InterruptedException, ExecutionException {
    List<TopicPartition> partitions = new ArrayList<>();
    for (Map.Entry<String, JsonNode> topic : plan.root.get("topic").properties()) {
      int count = topic.getValue().get("partitions").asInt();
      NewTopic placed = new NewTopic(topic.getKey(), count, (short) 1);
      if (plan.brokers() > 1) {
        Map<Integer, List<Integer>> replicas = new HashMap<>();
        IntStream.range(0, count).forEach(number -> replicas.put(number, replicas(number, topic.getValue().get("replicas").asInt(), plan)));
        placed = new NewTopic(topic.getKey(), replicas);
      }
      admin.createTopics(List.of(placed.configs(settings(topic.getValue())))).all().get();
      for (int number = 0; number < count; number++) {
        partitions.add(new TopicPartition(topic.getKey(), number));
      }
    }
    if (plan.client() == Plan.Client.SHARE) {
      List<AlterConfigOp> settings = List.of(
          set("share.auto.offset.reset", "earliest"),
          set("share.record.lock.duration.ms", Plan.millis(plan.group.get("record_lock_duration").asDouble())));
      admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, "g"), settings)).all().get();
    } else {
      Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
      partitions.forEach(partition -> offsets.put(partition, new OffsetAndMetadata(0)));
      admin.alterConsumerGroupOffsets("g", offsets).all().get();
    }
    if (plan.group.has("quota")) {
      ClientQuotaEntity client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, plan.clientId(0)));
      var quota = new ClientQuotaAlteration.Op("consumer_byte_rate", plan.group.get("quota").asDouble());
      admin.alterClientQuotas(List.of(new ClientQuotaAlteration(client, List.of(quota)))).all().get();
    }
    return partitions;
  }

  /** Puts the one partition of `__consumer_offsets` on the brokers where lagsim has the group's coordinator. */
  static void placeTheCoordinator(String brokers, Plan plan) throws InterruptedException, ExecutionException {
    if (plan.brokers() == 1) {
      return;
    }
    NewTopic offsets = new NewTopic("__consumer_offsets", Map.of(0, replicas("g".hashCode() % 50, Math.min(3, plan.brokers()), plan)))
        .configs(Map.of("cleanup.policy", "compact", "min.insync.replicas", plan.root.at("/topic/t/min_insync_replicas").asText()));
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", brokers))) {
      admin.createTopics(List.of(offsets)).all().get();
    }
  }

  /** As in lagsim, partition 4 on three brokers has its replicas on the brokers 1, 2 and 0. */
  private static List<Integer> replicas(int partition, int count, Plan plan) {
    return IntStream.range(0, count).mapToObj(nth -> (partition + nth) % plan.brokers()).toList();
  }

  private static Map<String, String> settings(JsonNode topic) {
    return Map.of(
        "min.insync.replicas", topic.path("min_insync_replicas").asText("1"),
        "retention.ms", Plan.millis(topic.get("retention").asDouble()),
        "retention.bytes", Long.toString(topic.path("retention_bytes").asLong(-1)),
        "segment.ms", Plan.millis(topic.get("segment_time").asDouble()),
        "segment.bytes", Long.toString(topic.get("segment_bytes").asLong()));
  }

  private static AlterConfigOp set(String key, String value) {
    return new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET);
  }
}
