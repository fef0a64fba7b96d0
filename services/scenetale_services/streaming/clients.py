"""kafka-python's clients, with the user's settings passed through."""

import logging
import tomllib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import NewTopic
from kafka.errors import (
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    TopicAlreadyExistsError,
)

from scenetale_core.errors import ScenetaleError
from scenetale_services.streaming.options import Broker

KINDS = (KafkaAdminClient, KafkaConsumer, KafkaProducer)
DEFAULTS = {
    "client_id": "scenetale",
    "auto_offset_reset": "earliest",
    "bootstrap_timeout_ms": 20_000,
    "reconnect_backoff_max_ms": 2_000,
    "metrics_enabled": False,
    # These two bound how long a killed worker holds up its streams.
    "session_timeout_ms": 10_000,
    "transaction_timeout_ms": 15_000,
    "heartbeat_interval_ms": 1_000,
    "fetch_max_wait_ms": 200,
}
# Order and exactly-once rest on these.
FIXED = {
    "acks": "all",
    "enable_idempotence": True,
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
}
OURS = {*FIXED, "bootstrap_servers", "group_id", "transactional_id"}


class Clients:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        servers = [server.strip() for server in broker.bootstrap.split(",")]
        self._settings = {**_read_settings(broker), **FIXED, "bootstrap_servers": servers}

    def consumer(self, **settings: Any) -> KafkaConsumer:
        return self._make(KafkaConsumer, settings)

    def producer(self, **settings: Any) -> KafkaProducer:
        return self._make(KafkaProducer, settings)

    def create_topics(self, *names: str) -> None:
        """Also the first contact with the broker, where wrong settings show."""
        with self._explained(), closing(self._make(KafkaAdminClient, {})) as admin:
            for name in sorted({*names} - {*admin.list_topics()}):
                with suppress(TopicAlreadyExistsError):  # another worker was first
                    admin.create_topics([NewTopic(name, self.broker.partitions, -1)])
            admin.wait_for_topics(list(names))

    def _make(self, kind: Any, own: dict[str, Any]) -> Any:
        settings = {**DEFAULTS, **own, **self._settings}
        return kind(**{name: settings[name] for name in settings.keys() & kind.DEFAULT_CONFIG})

    @contextmanager
    def _explained(self) -> Iterator[None]:
        where, complaints = f"Kafka at {self.broker.bootstrap}", _LastComplaint()
        logging.getLogger("kafka").addHandler(complaints)
        try:
            yield
        except KafkaTimeoutError:
            raise ScenetaleError(f"cannot reach {where}: {complaints.text}") from None
        except (KafkaError, OSError, ValueError, TypeError, AssertionError) as error:
            raise ScenetaleError(f"cannot use {where}: {error}") from None
        finally:
            logging.getLogger("kafka").removeHandler(complaints)


def close_producer(producer: Any, seconds: float) -> None:
    try:
        producer.close(timeout=seconds)
    except KafkaError:  # `close` gave up before it stopped the thread
        producer._sender.force_close()


class _LastComplaint(logging.Handler):
    """The client retries a refused connection or certificate, and only logs why."""

    text, is_specific = "no answer", False

    def emit(self, record: logging.LogRecord) -> None:
        reasons = [a for a in record.args or () if isinstance(a, Exception)]
        if reasons and not isinstance(reasons[0], KafkaTimeoutError):
            # A broker that refuses a password then hangs up, which says less.
            is_specific = not isinstance(reasons[0], KafkaConnectionError)
            if is_specific >= self.is_specific:
                self.text, self.is_specific = str(reasons[0]), is_specific


def _read_settings(broker: Broker) -> dict[str, Any]:
    if broker.kafka_config is None:
        return {}
    try:
        settings = tomllib.loads(broker.kafka_config.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ScenetaleError(f"kafka-config: {error}") from None
    for name in settings:
        if name in OURS:
            raise ScenetaleError(f"kafka-config: {name} is set by scenetale")
        if not any(name in kind.DEFAULT_CONFIG for kind in KINDS):
            raise ScenetaleError(f"kafka-config: {name} is not a setting of kafka-python")
    return settings
