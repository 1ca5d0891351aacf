"""Drives kafka-python, with only what both its releases 2.0 and 3.0 offer."""

import json
import logging
import sys
from contextlib import closing

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import NewTopic

from driver import Driver, Json, serve


def poll(consumer: KafkaConsumer) -> list[tuple[int, Json]]:
    return [
        (record.partition, {"offset": record.offset, "value": record.value.decode()})
        for records in consumer.poll(timeout_ms=100).values()
        for record in records
    ]


class Subscriber:
    def __init__(self, consumer: KafkaConsumer) -> None:
        self._consumer = consumer

    def poll(self) -> list[tuple[int, Json]]:
        return poll(self._consumer)

    def partitions(self) -> list[int]:
        return [assigned.partition for assigned in self._consumer.assignment()]

    def close(self) -> None:
        self._consumer.close()


class KafkaPython(Driver):
    def __init__(self, settings: Json) -> None:
        super().__init__()
        self._settings = settings | {"bootstrap_servers": settings["bootstrap_servers"].split(",")}
        self._admin = KafkaAdminClient(**self._settings)

    def produce(self, write: Json) -> None:
        codec = None if write["codec"] == "none" else write["codec"]
        acks = -1 if write["acks"] == "all" else int(write["acks"])
        with closing(KafkaProducer(**self._settings, compression_type=codec, acks=acks)) as producer:
            sends = [producer.send(write["topic"], v.encode(), partition=write["partition"]) for v in write["values"]]
            for send in sends:
                send.get()

    def consume(self, read: Json) -> list[Json]:
        partition = TopicPartition(read["topic"], read["partition"])
        with closing(KafkaConsumer(**self._settings, auto_offset_reset="none")) as consumer:
            consumer.assign([partition])
            offset = read["offset"]
            if read["time"]:
                offset = consumer.offsets_for_times({partition: read["time"]})[partition].offset
            consumer.seek(partition, offset)
            records: list[Json] = []
            while len(records) < read["count"]:
                records += [record for _, record in poll(consumer)]
            return records[: read["count"]]

    def _subscribe(self, subscription: Json) -> Subscriber:
        consumer = KafkaConsumer(
            subscription["topic"],
            **self._settings,
            group_id=subscription["group"],
            auto_offset_reset="earliest",
            auto_commit_interval_ms=subscription["commitMs"],
            session_timeout_ms=subscription["sessionMs"],
            heartbeat_interval_ms=subscription["heartbeatMs"],
        )
        # Release 3.0 rejoins if it joined before it knew the topic, and may then fall silent.
        consumer.partitions_for_topic(subscription["topic"])
        return Subscriber(consumer)

    def describe_cluster(self, _: None) -> Json:
        cluster = self._admin.describe_cluster()
        # Release 3.0 asks with DescribeCluster and 2.0 with Metadata, whose fields differ.
        brokers = {b.get("broker_id", b.get("node_id")): f"{b['host']}:{b['port']}" for b in cluster["brokers"]}
        return {"controller": cluster["controller_id"], "brokers": brokers}

    def list_topics(self, _: None) -> list[str]:
        return self._admin.list_topics()

    def create_topic(self, topic: Json) -> None:
        self._admin.create_topics([NewTopic(topic["name"], topic["partitions"], topic["replicas"])])

    def delete_topic(self, name: str) -> None:
        self._admin.delete_topics([name])


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    serve(KafkaPython(json.loads(sys.argv[1])))
