"""Writes a batch's output and its offsets to Kafka: both or neither."""

import threading
from concurrent.futures import Future
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaTimeoutError

from scenetale_services.streaming.clients import Clients, close_producer
from scenetale_services.streaming.messages import Incoming, Outgoing


class Transactions:
    """After any error it must be closed. The next one with its id settles what it left open."""

    def __init__(self, clients: Clients, transactional_id: str) -> None:
        self._producer = clients.producer(transactional_id=transactional_id, max_block_ms=20_000)

    def open(self) -> None:
        self._producer.init_transactions()

    def commit(self, batch: list[Incoming], outputs: list[Outgoing], generation: Any) -> None:
        # kafka-python 3.0 loses a request whose connection is refused, and then waits for ever.
        outcome: Future[None] = Future()

        def attempt() -> None:
            try:
                self._commit(batch, outputs, generation)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        try:
            outcome.result(self._producer.config["transaction_timeout_ms"] / 1000)
        except TimeoutError:
            raise KafkaTimeoutError("a transaction got no answer") from None

    def close(self) -> None:
        close_producer(self._producer, 1)

    def _commit(self, batch: list[Incoming], outputs: list[Outgoing], generation: Any) -> None:
        offsets = {
            TopicPartition(record.topic, record.partition): OffsetAndMetadata(record.offset + 1)
            for record in batch
        }
        self._producer.begin_transaction()
        sent = [self._producer.send(output.topic, output.value, output.key) for output in outputs]
        self._producer.send_offsets_to_transaction(offsets, generation)
        for delivery in sent:
            delivery.get()
        self._producer.commit_transaction()
