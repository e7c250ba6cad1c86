"""Holds lagsim's live sources to a real broker, to Kafka's own tools, and to a real Prometheus.

usage: python3 live.py    It needs Maven, and openssl, prometheus and promtool on the path.
"""

import json
import signal
import subprocess
import time
from typing import Any

from confluent_kafka import Producer
from rig import LAGSIM, Rig, free_port, run_all, started, wait_until
from secured import PORTS, SECRET, add_the_reader, broker_settings, logins, sasl, token

GROUPS = {"classic": "kafka-consumer-groups.sh", "modern": "kafka-consumer-groups.sh", "shared": "kafka-share-groups.sh"}
# Each group has read 20 messages of each of two partitions, and has not read these.
UNREAD = [300, 100]


def status(flags: str, rig: Rig) -> Any:
    return json.loads(rig.type(f"lagsim status --json {flags}", allowed=(0, 1)))


def as_flags(listener: str, properties: str, rig: Rig, host: str = "127.0.0.1") -> str:
    (rig.folder / "client.properties").write_text(properties)
    return f"--bootstrap-server {host}:{PORTS[listener]} --command-config client.properties --for 0s"


def table(group: str, rig: Rig) -> list[dict[str, str]]:
    lines = [line.split() for line in rig.type(f"{GROUPS[group]} --bootstrap-server $BROKER --describe --group {group}").splitlines()]
    header = next(line for line in lines if "PARTITION" in line)
    return sorted((dict(zip(header, line, strict=False)) for line in lines if line[:1] == [group]), key=lambda row: row["PARTITION"])


def start_a_worker(group: str, topic: str, properties: str, rig: Rig) -> subprocess.Popen[bytes]:
    file = rig.folder / f"{group}.properties"
    usual = f"bootstrap.servers={rig.address}\ngroup.id={group}\nauto.offset.reset=earliest\nenable.auto.commit=false"
    file.write_text(f"{usual}\nlab.topic={topic}\nlab.service.ms=1\n{properties}")
    return rig.spawn([*rig.java, "lab.Worker", str(file)])


def each_kind_of_group_is_read_as_kafkas_tool_reads_it(rig: Rig) -> None:
    rig.create_topic("orders", 2)
    rig.write("orders", [20, 20])
    rig.type("kafka-configs.sh --bootstrap-server $BROKER --alter --entity-type groups --entity-name shared --add-config share.auto.offset.reset=earliest")
    workers = [start_a_worker("classic", "orders", "", rig), start_a_worker("modern", "orders", "group.protocol=consumer", rig)]
    workers.append(rig.spawn([*rig.java, "lab.ShareWorker", rig.address, "shared", "orders"]))

    def all_is_read() -> bool:
        text = rig.type("lagsim status --bootstrap-server $BROKER --for 0s --json", allowed=(0, 1, 2))
        return bool(text) and [group["state"] for group in json.loads(text)["groups"]] == ["ok"] * 3

    wait_until(all_is_read, "each group has read all")
    for worker in workers:
        worker.send_signal(signal.SIGSTOP)
    # A share fetch that waits at the broker would take the new messages.
    time.sleep(1.5)
    rig.write("orders", UNREAD)
    found = status("--bootstrap-server $BROKER --for 0s --save all.json", rig)
    sample = json.loads((rig.folder / "all.json").read_text())["samples"][0]
    for name in GROUPS:
        rows, group = table(name, rig), sample["groups"][name]
        assert [one["lag"] for one in found["groups"] if one["group"] == name] == [sum(int(row["LAG"]) for row in rows)] == [sum(UNREAD)], rows
        assert len(group["members"]) == 1, group
        for row in rows:
            position = group["topics"]["orders"][row["PARTITION"]]
            assert position["committed"] == int(row.get("CURRENT-OFFSET") or row["START-OFFSET"]), (position, row)
            assert name == "shared" or group["members"][position["owner"]]["id"] == row["CONSUMER-ID"], (group, row)
    assert [sample["groups"][name]["kind"] for name in GROUPS] == ["classic", "consumer", "share"]
    for worker in workers:
        worker.kill()


def each_login_works_with_describe_alone_and_changes_nothing(rig: Rig) -> None:
    def state() -> object:
        groups = sorted(group.group_id for group in rig.admin.list_consumer_groups().result().valid)
        return sorted(rig.admin.list_topics().topics), groups, rig.committed("classic"), rig.committed("modern")

    def holds(flags: str) -> None:
        found = status(flags, rig)
        assert sorted((group["group"], group["lag"]) for group in found["groups"]) == [(name, sum(UNREAD)) for name in GROUPS], found
        assert "DescribeConfigs" in str(found["notes"]), found

    add_the_reader(rig)
    before = state()
    for listener, properties in logins(rig):
        holds(as_flags(listener, properties, rig))
    (rig.folder / "token").write_text(token(600))
    holds(as_flags("SECURE", sasl("SASL_SSL", "OAUTHBEARER"), rig) + " --token-command 'cat token'")
    holds(as_flags("SECURE", sasl("SASL_SSL", "PLAIN") + "ssl.endpoint.identification.algorithm=", rig, "localhost"))
    scenario = rig.type(f"lagsim import --group classic {as_flags('SECURE', sasl('SASL_SSL', 'PLAIN'), rig)} 2>&1")
    assert "needs Describe on the cluster" in scenario and SECRET not in scenario, scenario
    rig.type("lagsim status --bootstrap-server $BROKER --group absent", allowed=(2,))
    assert state() == before
    rig.type(f"! grep -r -e {SECRET} -e $(cat token) output")


def each_failure_names_its_cause(rig: Rig) -> None:
    good, no_names = sasl("SASL_SSL", "PLAIN"), "ssl.endpoint.identification.algorithm=\n"
    (rig.folder / "token").write_text(token(-300))
    for listener, properties, more, words in [
        ("SECURE", "", "", "security.protocol=SSL or SASL_SSL"),
        ("LOGIN", good, "", "TLS"),
        ("LOGIN", "", "", "needs SASL"),
        ("FAR", sasl("SASL_PLAINTEXT", "PLAIN"), "", "takes no SASL login"),
        ("SECURE", sasl("SASL_SSL", "PLAIN", password=f"{SECRET}2"), "", "refused the user name or the password"),
        ("SECURE", sasl("SASL_SSL", "SCRAM-SHA-512", password=f"{SECRET}2"), "", "refused the user name or the password"),
        ("SECURE", sasl("SASL_SSL", "PLAIN", user="nobody"), "", "ACL Describe"),
        ("SECURE", good, "--token-command 'cat token'", "refused the token"),
        ("SECURE", good, "--token-command false", "--token-command failed"),
        ("SECURE", f"{good}ssl.truststore.location=stranger.pem", "", "no trusted authority"),
        ("SECURE", f"{good}{no_names}ssl.truststore.location=stranger.pem", "", "no trusted authority"),
        ("SECURE", f"{good}ssl.truststore.location=trust.p12\nssl.truststore.password={SECRET}2", "", "password is wrong"),
        ("MUTUAL", "security.protocol=SSL\nssl.truststore.location=ca.pem", "", "mutual TLS"),
        ("FAR", "", "", "advertises that address"),
        ("SECURE", good, "--group clasic", "did you mean `classic`?"),
    ]:
        message = rig.type(f"lagsim status {as_flags(listener, properties, rig)} {more} 2>&1", allowed=(2,))
        print(message, end="")
        assert words in message and SECRET not in message, words
    assert "another name" in rig.type(f"lagsim status {as_flags('SECURE', good, rig, 'localhost')} 2>&1", allowed=(2,))


def an_old_backlog_and_an_open_transaction_are_measured(rig: Rig) -> None:
    rig.create_topic("ledger", 1)
    now = time.time()
    # One message a second for an hour. The group stops after the first 600, which leaves one that is 50 minutes old.
    for second in range(3600):
        rig.producer.produce("ledger", bytes(1000), timestamp=int(1e3 * (now - 3600 + second)))
    rig.producer.flush()
    rig.type("kafka-consumer-groups.sh --bootstrap-server $BROKER --group late --reset-offsets --topic ledger --to-offset 600 --execute")
    producer = Producer({"bootstrap.servers": rig.address, "transactional.id": "open", "log_level": 0})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce("ledger", b"")
    producer.flush()
    rig.write("ledger", [50])
    start_a_worker("held", "ledger", "isolation.level=read_committed", rig)
    wait_until(lambda: rig.committed("held") == {0: 3600}, "the group has reached the transaction")
    groups = {group["group"]: group for group in status("--bootstrap-server $BROKER --for 16s", rig)["groups"]}
    assert abs(groups["late"]["age"] - (3000 + time.time() - now)) < 35, groups["late"]
    assert "an open transaction holds ledger/0 at offset 3600" in groups["held"]["reason"], groups["held"]
    assert 'message_size = "1' in rig.type("lagsim import --bootstrap-server $BROKER --group late --for 0s")


def yesterdays_incident_is_replayed_from_prometheus(rig: Rig) -> None:
    """100 a second come in, and the group can do 200. It stops for 20 minutes, so lag reaches 120,000 and is gone 20 minutes later."""
    end = int(time.time()) // 60 * 60 - 86_400
    seconds = range(0, 7_201, 30)
    lags = [max(0, 120_000 - 100 * abs(second - 3_000)) for second in seconds]
    place, group = 'topic="t",partition="0"', 'consumergroup="g"'
    lines = []
    for series, values in [
        (f"kafka_consumergroup_lag{{{group},{place}}}", lags),
        (f"kafka_consumergroup_current_offset{{{group},{place}}}", [100 * second - lag for second, lag in zip(seconds, lags, strict=True)]),
        (f"kafka_topic_partition_current_offset{{{place}}}", [100 * second for second in seconds]),
    ]:
        lines += [f"{series} {value} {end - 7_200 + second}\n" for second, value in zip(seconds, values, strict=True)]
    (rig.folder / "history").write_text("".join(lines) + "# EOF\n")
    rig.type("promtool tsdb create-blocks-from openmetrics history tsdb && touch prometheus.yml")
    address = f"127.0.0.1:{free_port()}"
    rig.spawn(["prometheus", f"--config.file={rig.folder}/prometheus.yml", f"--storage.tsdb.path={rig.folder}/tsdb", f"--web.listen-address={address}"])
    source = f"--prometheus http://{address} --to {time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(end))}"
    wait_until(lambda: rig.type(f"lagsim status {source}", allowed=(0, 2)), "Prometheus answers")
    rig.type(f"lagsim import --replay {source} --from 2h > day.toml")
    peak = json.loads(rig.type("lagsim run day.toml --json", allowed=(1,)))["group"]["g"]["lag"]["peak"]
    assert abs(peak / 120_000 - 1) < 0.03, peak
    fit = json.loads(rig.type(f"lagsim fit day.toml --set grain=100 {source} --from 2h --vary group.g.service=2ms..9ms --json"))
    assert abs(fit["values"]["group.g.service"]["value"] / 0.005 - 1) < 0.03, fit
    # Ten days at a point a minute is more than one answer holds.
    assert status(f"{source} --from 10d", rig)["groups"][0]["state"] == "ok"


def sampling_ends_well_on_ctrl_c_and_when_the_broker_dies(rig: Rig) -> None:
    line = [str(LAGSIM), "status", "--bootstrap-server", rig.address, "--group", "classic", "--for", "1m", "--interval", "1s", "--json"]
    for kills_the_broker in [False, True]:
        with subprocess.Popen(line, cwd=rig.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
            assert command.stderr and "400 messages behind" in command.stderr.readline()
            time.sleep(1.5)
            rig.broker.kill() if kills_the_broker else command.send_signal(signal.SIGINT)
            found = json.loads(command.communicate(timeout=30)[0])
        assert found["groups"][0]["lag"] == 400 and ("stopped answering" in str(found["notes"])) == kills_the_broker, found


def main() -> None:
    with started(broker_settings) as rig:
        checks = [
            each_kind_of_group_is_read_as_kafkas_tool_reads_it,
            each_login_works_with_describe_alone_and_changes_nothing,
            each_failure_names_its_cause,
            an_old_backlog_and_an_open_transaction_are_measured,
            yesterdays_incident_is_replayed_from_prometheus,
            sampling_ends_well_on_ctrl_c_and_when_the_broker_dies,
        ]
        run_all(list(checks), rig)


if __name__ == "__main__":
    main()
