"""What /metrics reports. Each ingress replica counts for itself."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

REGISTRY = CollectorRegistry()

REQUESTS = Counter(
    "scenetale_requests", "Requests answered.", ["route", "status"], registry=REGISTRY
)
SECONDS = Histogram(
    "scenetale_request_seconds", "Time to a successful answer.", ["route"], registry=REGISTRY
)
IN_PROGRESS = Gauge(
    "scenetale_requests_in_progress", "Requests that count against capacity.", registry=REGISTRY
)
BATCH_SIZE = Histogram(
    "scenetale_batch_size",
    "The size of the batch in which each file ran.",
    ["model"],
    buckets=[1, 2, 4, 8, 16, 32, 64],
    registry=REGISTRY,
)
RETRIES = Counter(
    "scenetale_retries", "Calls sent again because a replica died.", ["model"], registry=REGISTRY
)
REPLICAS = Gauge("scenetale_replicas", "Running replicas.", ["model"], registry=REGISTRY)
