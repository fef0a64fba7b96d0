"""Consume, work, produce. A batch's output and its offsets commit in one transaction.

The work runs elsewhere, so polling never stops. Batches commit in the order they were read. After
a rebalance or any fault, all that is not committed is forgotten and read again, and the broker
refuses a commit from an earlier generation of the group.
"""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from kafka import ConsumerRebalanceListener, errors

from scenetale_core.errors import ScenetaleError
from scenetale_services.streaming.clients import Clients
from scenetale_services.streaming.messages import Incoming, Outgoing
from scenetale_services.streaming.options import Consuming
from scenetale_services.streaming.progress import Progress
from scenetale_services.streaming.transactions import Transactions

log = logging.getLogger(__name__)
REFUSALS = (
    errors.AuthorizationError,
    errors.InvalidSessionTimeoutError,
    errors.KafkaConfigurationError,
    errors.MessageSizeTooLargeError,
    errors.SaslAuthenticationFailedError,
)


@dataclass(frozen=True)
class Work:
    start: Callable[[list[Incoming]], Future[list[Outgoing]]]
    batch_size: int
    at_once: int = 1
    newest: bool = False
    """A waiting record gives way to a later one with its key."""
    committed: Callable[[Outgoing], None] = lambda _: None


def consume(clients: Clients, options: Consuming, work: Work) -> None:
    """Runs until it is interrupted, or meets a fault that waiting cannot mend."""
    transactional_id = f"{options.group}-{uuid.uuid4()}"
    with Progress(options) as progress:
        while True:
            try:
                with ExitStack() as stack:
                    transactions = Transactions(clients, transactional_id)
                    stack.callback(transactions.close)
                    transactions.open()
                    consumer = clients.consumer(group_id=options.group)
                    stack.callback(_leave, consumer)
                    _Member(consumer, transactions, options, work, progress).run()
            except REFUSALS as error:
                raise ScenetaleError(f"Kafka refused: {error}") from None
            except errors.KafkaError as error:
                log.warning("Connecting to Kafka again, after: %s", error)
                time.sleep(1)


def _leave(consumer: Any) -> None:
    with suppress(errors.KafkaError):
        consumer.close(timeout_ms=2000)


class _Member(ConsumerRebalanceListener):
    def __init__(
        self,
        consumer: Any,
        transactions: Transactions,
        options: Consuming,
        work: Work,
        progress: Progress,
    ) -> None:
        self.consumer, self.transactions, self.options = consumer, transactions, options
        self.work, self.progress = work, progress
        self.waiting: dict[Hashable, Incoming] = {}
        self.running: deque[tuple[list[Incoming], Future[list[Outgoing]]]] = deque()
        self.assigned = False
        self.generation: Any = None
        """The membership under which the records now held were read."""

    # The client calls these two on its own thread, where nothing may block.
    def on_partitions_revoked(self, revoked: Any) -> None:
        self.assigned, self.generation = False, None

    def on_partitions_assigned(self, assigned: Any) -> None:
        self.assigned, self.generation = True, None

    def run(self) -> None:
        self.consumer.subscribe([self.options.topic], listener=self)
        while True:
            # A join that ends between two polls is started afresh, so wait for it in a long one.
            timeout_ms = 20 if self.running else 1000
            polled = self.consumer.poll(timeout_ms, max_records=self.work.batch_size)
            if self.generation is None:
                self._rewind()
                continue
            for records in polled.values():
                for record in records:
                    self._hold(record)
            self._commit_finished()
            self._start_batches()
            self._throttle()
            self.progress.report(self._lag)

    def _rewind(self) -> None:
        """The client keeps its positions through a rebalance, past the records forgotten here."""
        self.waiting.clear()
        self.running.clear()
        if not self.assigned:
            return
        partitions = self.consumer.assignment()
        for partition in partitions:
            offset = self.consumer.committed(partition, timeout_ms=60_000)
            if offset is not None:
                self.consumer.seek(partition, offset)
            elif self.consumer.config["auto_offset_reset"] == "earliest":
                self.consumer.seek_to_beginning(partition)
        self.generation = self.consumer.group_metadata()
        log.info("Reading %d partitions of %s", len(partitions), self.options.topic)

    def _hold(self, record: Any) -> None:
        place = record.key if self.work.newest and record.key else record.offset
        if self.waiting.pop((record.partition, place), None):
            self.progress.count("dropped")
        self.waiting[record.partition, place] = Incoming(
            record.topic,
            record.partition,
            record.offset,
            record.timestamp,
            record.key,
            record.value or b"",
            {name: value or b"" for name, value in record.headers},
        )

    def _start_batches(self) -> None:
        while self.waiting and len(self.running) < self.work.at_once:
            places = list(islice(self.waiting, self.work.batch_size))
            batch = [self.waiting.pop(place) for place in places]
            self.running.append((batch, self.work.start(batch)))

    def _commit_finished(self) -> None:
        while self.running and self.running[0][1].done():
            batch, result = self.running.popleft()
            outputs = result.result()
            self._start_batches()  # the models need not wait for the broker
            self.transactions.commit(batch, outputs, self.generation)
            self.progress.count("read", len(batch))
            for output in outputs:
                if output.topic == self.options.dead_topic:
                    self.progress.count("dead")
                self.work.committed(output)

    def _throttle(self) -> None:
        full = len(self.waiting) >= self.work.batch_size * self.work.at_once
        if full and not self.work.newest:
            self.consumer.pause(*self.consumer.assignment())
        else:
            self.consumer.resume(*self.consumer.paused())

    def _lag(self) -> int:
        """Records of this worker's partitions that are not yet committed."""
        lag = len(self.waiting) + sum(len(batch) for batch, _ in self.running)
        for partition in self.consumer.assignment():
            if end := self.consumer.highwater(partition):
                position = self.consumer.position(partition, timeout_ms=0)
                lag += 0 if position is None else max(0, end - position)
        return lag
