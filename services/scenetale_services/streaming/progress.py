"""A worker's counts and lag, on standard error and for Prometheus."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack

import prometheus_client as prometheus

from scenetale_core.errors import ScenetaleError
from scenetale_services.streaming.options import Consuming

log = logging.getLogger(__name__)
MEASURE_SECONDS, LOG_SECONDS = 1.0, 10.0


class Progress(ExitStack):
    def __init__(self, options: Consuming) -> None:
        super().__init__()
        registry = prometheus.CollectorRegistry()
        self._lag = prometheus.Gauge(
            "scenetale_kafka_lag", "Records of this worker not yet committed.", registry=registry
        )
        self._records = prometheus.Counter(
            "scenetale_kafka_records", "Records by outcome.", ["outcome"], registry=registry
        )
        self._counts: Counter[str] = Counter()
        for outcome in ("read", "dead", "dropped"):
            self.count(outcome, 0)
        self._measured, self._logged, self._line = 0.0, time.monotonic(), ""
        if options.metrics_port:
            try:
                server, _ = prometheus.start_http_server(
                    options.metrics_port, options.metrics_host, registry
                )
            except OSError as error:
                raise ScenetaleError(f"metrics-port: {error.strerror}") from None
            self.callback(server.server_close)
            self.callback(server.shutdown)

    def count(self, outcome: str, records: int = 1) -> None:
        self._counts[outcome] += records
        self._records.labels(outcome).inc(records)

    def report(self, measure_lag: Callable[[], int]) -> None:
        now = time.monotonic()
        if now - self._measured < MEASURE_SECONDS:
            return
        self._measured, lag = now, measure_lag()
        self._lag.set(lag)
        line = ", ".join([f"lag {lag}", *(f"{name} {n}" for name, n in self._counts.items())])
        if now - self._logged >= LOG_SECONDS and (lag or line != self._line):
            log.info("%s", line)
            self._logged, self._line = now, line
