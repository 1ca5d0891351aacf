"""An asyncio service in the group "answerers": it answers each record of "questions" in "answers", and then commits.

Takes the bootstrap servers, and a name with which it signs. SIGTERM makes it leave the group.
"""

import asyncio
import signal
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError


class Service(ConsumerRebalanceListener):
    def __init__(self, servers: str, name: str) -> None:
        self._name = name.encode()
        self._producer = AIOKafkaProducer(bootstrap_servers=servers, enable_idempotence=True)
        self._consumer = AIOKafkaConsumer(
            bootstrap_servers=servers,
            group_id="answerers",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            heartbeat_interval_ms=300,
        )
        self._in_batch = asyncio.Lock()

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        async with self._in_batch:
            pass  # the next owner then starts after the batch in hand

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        pass

    async def run(self, stopping: asyncio.Event) -> None:
        self._consumer.subscribe(["questions"], listener=self)
        async with self._producer, self._consumer:
            while not stopping.is_set():
                await self._answer_batch()

    async def _answer_batch(self) -> None:
        batch = await self._consumer.getmany(timeout_ms=200)
        if not batch:
            return
        async with self._in_batch:
            deliveries = [
                await self._producer.send("answers", key=question.key, value=self._name)
                for questions in batch.values()
                for question in questions
            ]
            await asyncio.gather(*deliveries)
            try:
                await self._consumer.commit({partition: read[-1].offset + 1 for partition, read in batch.items()})
            except CommitFailedError as error:
                print("the batch will be answered again:", error, file=sys.stderr)


async def main(servers: str, name: str) -> None:
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    await Service(servers, name).run(stopping)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
