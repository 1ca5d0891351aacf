"""What the Python drivers share. driver_test.go describes the protocol."""

import json
import sys
import threading
import traceback
from collections.abc import Iterable
from typing import Any, Protocol

Json = dict[str, Any]


class Subscriber(Protocol):
    """A library's consumer that has subscribed to a topic. One thread uses it."""

    def poll(self) -> Iterable[tuple[int, Json]]:
        """Waits briefly, and returns new records with their partitions."""

    def partitions(self) -> list[int]: ...

    def close(self) -> None: ...


class Member:
    """Polls a subscriber in the background until it leaves."""

    def __init__(self, subscriber: Subscriber) -> None:
        self._subscriber = subscriber
        self._leaving = threading.Event()
        self._lock = threading.Lock()
        self._partitions: list[int] = []
        self._records: dict[int, list[Json]] = {}
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        try:
            while not self._leaving.is_set():
                polled, partitions = self._subscriber.poll(), self._subscriber.partitions()
                with self._lock:
                    self._partitions = partitions
                    for partition, record in polled:
                        self._records.setdefault(partition, []).append(record)
            self._subscriber.close()
        except Exception as failure:
            self._failure = failure

    def progress(self) -> Json:
        if self._failure:
            raise self._failure
        with self._lock:
            return {"partitions": self._partitions, "records": {p: list(r) for p, r in self._records.items()}}

    def leave(self) -> None:
        self._leaving.set()
        self._thread.join()
        if self._failure:
            raise self._failure


class Driver:
    """Each public method is an operation. A library's subclass adds the others."""

    def __init__(self) -> None:
        self._members: list[Member] = []

    def _subscribe(self, subscription: Json) -> Subscriber:
        raise NotImplementedError

    def join(self, subscription: Json) -> int:
        self._members.append(Member(self._subscribe(subscription)))
        return len(self._members) - 1

    def progress(self, member: int) -> Json:
        return self._members[member].progress()

    def leave(self, member: int) -> None:
        self._members[member].leave()


def serve(driver: Driver) -> None:
    """Answers calls until standard input ends."""
    for line in sys.stdin:
        call = json.loads(line)
        method = "".join(f"_{c.lower()}" if c.isupper() else c for c in call["op"])
        try:
            reply = {"result": getattr(driver, method)(call["args"])}
        except Exception as failure:
            traceback.print_exc()
            reply = {"error": repr(failure)}
        print(json.dumps(reply), flush=True)
