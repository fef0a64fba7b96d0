"""Sends a file or a camera to Kafka, in chunks. Logs omit the source, which may hold a password."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from kafka.errors import KafkaError

from scenetale_core.chunks import Chunk, Opened, cut_chunks
from scenetale_core.errors import ScenetaleError
from scenetale_core.isolation import isolated
from scenetale_services.streaming.clients import Clients, close_producer
from scenetale_services.streaming.messages import ChunkHeaders
from scenetale_services.streaming.options import Broker, Publishing

log = logging.getLogger(__name__)
OUTAGE_SECONDS, MOST_UNSENT = 600, 256
LONGEST_PAUSE = 10.0


def publish(source: str, broker: Broker, options: Publishing) -> None:
    """Returns when a file has all been acknowledged. A camera runs until it is interrupted."""
    clients = Clients(broker)
    clients.create_topics(options.topic)
    unsent: deque[Any] = deque()
    count = 0
    try:
        producer = clients.producer(delivery_timeout_ms=1000 * OUTAGE_SECONDS)
        try:
            for headers, video in _timed_chunks(source, options):
                key = options.stream.encode()
                unsent.append(producer.send(options.topic, video, key, headers.encode()))
                count += 1
                while unsent and (unsent[0].is_done or len(unsent) > MOST_UNSENT):
                    unsent.popleft().get()
            for delivery in unsent:
                delivery.get()
        finally:
            close_producer(producer, 10)
    except KafkaError as error:
        raise ScenetaleError(f"Kafka did not take a chunk: {error}") from None
    log.info("Published %d chunks of %s to %s", count, options.stream, options.topic)


def _timed_chunks(source: str, options: Publishing) -> Iterator[tuple[ChunkHeaders, bytes]]:
    """The stream's clock runs on while a camera is away, so an outage shows as a gap."""
    device = options.input_format or ("v4l2" if source.startswith("/dev/video") else None)
    began: float | None = None
    endless, shift, reached, pause = False, 0.0, 0.0, 0.25
    while True:
        try:
            with closing(isolated(cut_chunks, source, device, options.seconds)) as items:
                for item in items:
                    if isinstance(item, Opened):
                        endless = endless or item.endless
                        shift = 0 if began is None else max(reached, time.monotonic() - began)
                        began = began or time.monotonic()
                    elif isinstance(item, Chunk) and began:
                        reached, pause = shift + item.end, 0.25
                        if options.realtime and not endless:
                            time.sleep(max(0, began + reached - time.monotonic()))
                        yield _headers(item, shift), item.video
            cause = "the source ended"
        except ScenetaleError as error:
            if not endless:
                raise
            cause = str(error)
        if not endless:
            return
        log.warning("Reconnecting %s in %g s: %s", options.stream, pause, cause)
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


def _headers(chunk: Chunk, shift: float) -> ChunkHeaders:
    return ChunkHeaders(
        start=round(shift + chunk.start, 3),
        end=round(shift + chunk.end, 3),
        captured_at=datetime.fromtimestamp(time.time() - (chunk.end - chunk.start), UTC),
    )
