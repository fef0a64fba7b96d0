"""kafka-python's clients, with the user's settings passed through."""

import logging
import re
import tomllib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import NewTopic
from kafka.errors import (
    InvalidReceiveError,
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    RequestTimedOutError,
    TopicAlreadyExistsError,
)

from scenetale_core.errors import ScenetaleError
from scenetale_services.streaming.options import Broker

KINDS = (KafkaAdminClient, KafkaConsumer, KafkaProducer)
TIMEOUTS = (KafkaTimeoutError, RequestTimedOutError)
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
        where, complaints = f"Kafka at {self.broker.bootstrap}", _Complaints()
        logging.getLogger("kafka").addHandler(complaints)
        try:
            yield
        except KafkaTimeoutError:
            cause = complaints.likeliest_cause("sasl_mechanism" in self._settings)
            raise ScenetaleError(f"cannot reach {where}: {cause}") from None
        except (KafkaError, OSError, ValueError, TypeError, AssertionError) as error:
            raise ScenetaleError(f"cannot use {where}: {error}") from None
        finally:
            logging.getLogger("kafka").removeHandler(complaints)


def close_producer(producer: Any, seconds: float) -> None:
    try:
        producer.close(timeout=seconds)
    except KafkaError:  # `close` gave up before it stopped the thread
        producer._sender.force_close()


class _Complaints(logging.Handler):
    """The client retries a refused connection, certificate or password, and only logs why."""

    def __init__(self) -> None:
        super().__init__()
        self.reasons: list[Exception] = []

    def emit(self, record: logging.LogRecord) -> None:
        for reason in record.args or ():
            # The last try is cut short by the deadline, whatever the cause.
            if isinstance(reason, Exception) and not isinstance(reason, TIMEOUTS):
                self.reasons.append(reason)

    def likeliest_cause(self, with_sasl: bool) -> str:
        # A TLS listener answers plain text with an alert, which is read as a frame too long.
        vague = (KafkaConnectionError, InvalidReceiveError)
        if specific := [reason for reason in self.reasons if not isinstance(reason, vague)]:
            return str(specific[-1])
        # kafka-python drops a refusal that reaches it together with the broker's hanging up.
        if any(re.search("disconnected|reset by peer|frame", str(r)) for r in self.reasons):
            password = "a wrong username or password, or " if with_sasl else ""
            return f"the broker hung up, as it does on {password}a wrong security_protocol"
        return str(self.reasons[-1]) if self.reasons else "no answer"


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
