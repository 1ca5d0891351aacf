"""Drives librdkafka through confluent-kafka."""

import json
import sys

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from confluent_loop import Loop
from driver import Driver, Json, serve


def poll(consumer: Consumer) -> list[tuple[int, Json]]:
    message = consumer.poll(0.1)
    if message is None:
        return []
    if message.error():
        raise KafkaException(message.error())
    return [(message.partition(), {"offset": message.offset(), "value": message.value().decode()})]


class Subscriber:
    def __init__(self, consumer: Consumer) -> None:
        self._consumer = consumer

    def poll(self) -> list[tuple[int, Json]]:
        return poll(self._consumer)

    def partitions(self) -> list[int]:
        return [assigned.partition for assigned in self._consumer.assignment()]

    def close(self) -> None:
        self._consumer.close()


class Confluent(Driver):
    def __init__(self, settings: Json) -> None:
        super().__init__()
        self._settings = settings
        self._admin = AdminClient(self._settings)

    def produce(self, write: Json) -> None:
        failures = []

        def delivered(failure: KafkaError | None, _: Message) -> None:
            if failure:
                failures.append(failure)

        settings = {"compression.type": write["codec"], "acks": write["acks"]}
        producer = Producer(self._settings | settings | {"enable.idempotence": write["acks"] == "all"})
        for value in write["values"]:
            producer.produce(write["topic"], value, partition=write["partition"], on_delivery=delivered)
        producer.flush()
        if failures:
            raise KafkaException(failures[0])

    def consume(self, read: Json) -> list[Json]:
        settings = {
            "group.id": "never-joined",  # the library insists on one
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
            "check.crcs": True,
            "client.rack": read["rack"],
            "fetch.wait.max.ms": 10,  # closing waits for the last fetch
        }
        with Consumer(self._settings | settings) as consumer:
            start = [TopicPartition(read["topic"], read["partition"], read["time"] or read["offset"])]
            consumer.assign(consumer.offsets_for_times(start) if read["time"] else start)
            records: list[Json] = []
            while len(records) < read["count"]:
                records += [record for _, record in poll(consumer)]
            return records

    def _subscribe(self, subscription: Json) -> Subscriber:
        settings = {
            "group.id": subscription["group"],
            "group.protocol": subscription["protocol"],
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": subscription["commitMs"],
        }
        if subscription["protocol"] == "classic":
            settings["session.timeout.ms"] = subscription["sessionMs"]
            settings["heartbeat.interval.ms"] = subscription["heartbeatMs"]
        consumer = Consumer(self._settings | settings)
        consumer.subscribe([subscription["topic"]])
        return Subscriber(consumer)

    def open_loop(self, spec: Json) -> None:
        self._loop = Loop(self._settings, spec)

    def transform(self, label: str) -> int:
        return self._loop.transform(label)

    def commit(self, _: None) -> None:
        self._loop.commit()

    def abort(self, _: None) -> None:
        self._loop.abort()

    def close_loop(self, _: None) -> None:
        self._loop.close()
        del self._loop

    def describe_cluster(self, _: None) -> Json:
        cluster = self._admin.describe_cluster().result()
        brokers = {node.id: f"{node.host}:{node.port}" for node in cluster.nodes}
        return {"controller": cluster.controller.id, "brokers": brokers}

    def list_topics(self, _: None) -> list[str]:
        return list(self._admin.list_topics().topics)

    def create_topic(self, topic: Json) -> None:
        created = self._admin.create_topics([NewTopic(topic["name"], topic["partitions"], topic["replicas"])])
        created[topic["name"]].result()

    def delete_topic(self, name: str) -> None:
        self._admin.delete_topics([name])[name].result()


if __name__ == "__main__":
    serve(Confluent(json.loads(sys.argv[1])))
