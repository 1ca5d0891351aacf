"""Consumes, transforms and produces in librdkafka's transactions. loop_test.go describes the steps."""

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, Producer, TopicPartition

from driver import Json


class Loop:
    def __init__(self, settings: Json, spec: Json) -> None:
        self._spec = spec
        self._producer = Producer(settings | {"transactional.id": spec["name"]})
        self._producer.init_transactions()
        consuming = {
            "group.id": spec["name"],
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "session.timeout.ms": spec["sessionMs"],
            "heartbeat.interval.ms": spec["heartbeatMs"],
            "fetch.wait.max.ms": 100,  # a seek waits for the last fetch
        }
        self._batch: list[Message] = []
        self._consumer = Consumer(settings | consuming)
        # After a rebalance the consumer delivers what is uncommitted again.
        self._consumer.subscribe([spec["input"]], on_revoke=lambda *_: self._batch.clear())

    def _poll(self) -> list[Message]:
        self._batch = []
        while len(self._batch) < self._spec["batch"]:
            message = self._consumer.poll(self._spec["heartbeatMs"] / 1000)
            if message is None:
                break
            if message.error():
                raise KafkaException(message.error())
            self._batch.append(message)
        return self._batch

    def transform(self, label: str) -> int:
        batch = self._poll()
        if not batch:
            return 0
        self._producer.begin_transaction()
        for message in batch:
            value = f"{message.value().decode().upper()} {label}"
            self._producer.produce(self._spec["output"], value, partition=message.partition())
        self._producer.flush()  # a failed delivery fails the commit
        ends = {message.partition(): message.offset() + 1 for message in batch}
        offsets = [TopicPartition(self._spec["input"], partition, end) for partition, end in ends.items()]
        self._producer.send_offsets_to_transaction(offsets, self._consumer.consumer_group_metadata())
        return len(batch)

    def commit(self) -> None:
        self._producer.commit_transaction()

    def abort(self) -> None:
        self._producer.abort_transaction()
        for committed in self._consumer.committed(self._consumer.assignment()):
            if committed.error:
                raise KafkaException(committed.error)
            if committed.offset < 0:
                committed.offset = OFFSET_BEGINNING
            self._consumer.seek(committed)

    def close(self) -> None:
        self._consumer.close()
