"""Times `lagsim status` on a real broker with 50 groups, and then with 500. Each group is behind on 40 partitions, and four groups share a topic.

usage: python3 scale.py    It needs Maven, GNU time, and a quiet machine for three minutes.
"""

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from rig import Rig, started

PARTITIONS = 40


def add_group(nth: int, rig: Rig) -> None:
    topic = f"topic-{nth // 4}"
    if nth % 4 == 0:
        rig.create_topic(topic, PARTITIONS)
        rig.write(topic, [20] * PARTITIONS)
    commits = [TopicPartition(topic, number, nth % 4) for number in range(PARTITIONS)]
    rig.admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(f"group-{nth}", commits)])[f"group-{nth}"].result()


def main() -> None:
    with started(lambda _: "log.index.size.max.bytes=4096\n") as rig:
        print("| Groups | Their partitions | Sampled for | Seconds | Peak memory, KiB |")
        for before, groups in [(0, 50), (50, 500)]:
            for nth in range(before, groups):
                add_group(nth, rig)
            for flags in ["0s", "0s", "30s --interval 2s"]:
                rig.type(f"/usr/bin/time -qo cost -f '%e | %M' lagsim status --bootstrap-server $BROKER --for {flags}", allowed=(0, 1))
                print(f"| {groups} | {groups * PARTITIONS} | {flags} | {(rig.folder / 'cost').read_text().strip()} |", flush=True)


if __name__ == "__main__":
    main()
