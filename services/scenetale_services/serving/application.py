"""The Ray Serve application. A Serve config imports `from_config`."""

from typing import Any

import ray
from fastapi import FastAPI
from ray import serve

from scenetale_core.options import ModelSettings, OptionError
from scenetale_core.second_opinion import SecondOpinion
from scenetale_models.manifest import read_manifest
from scenetale_services.serving.access import read_token
from scenetale_services.serving.admission import Admission
from scenetale_services.serving.api import build_api
from scenetale_services.serving.deployments import DecoderReplica, EncoderReplica, ReviewerReplica
from scenetale_services.serving.loopback import keep_replica_on_loopback
from scenetale_services.serving.options import Serving
from scenetale_services.serving.remote import Remote

# Models this small gain little from more threads, so further cores go to further replicas.
THREADS_A_REPLICA, REPLICAS_A_GPU = 4, 2
LEAST_CAPACITY, CAPACITY_A_REPLICA = 48, 24
QUIET = {"enable_access_log": False, "log_level": "ERROR"}


@serve.ingress()
class Ingress:
    def __init__(
        self, serving: Serving, settings: ModelSettings, token: str | None, **handles: Any
    ) -> None:
        keep_replica_on_loopback()
        self.admission = Admission(serving.capacity or LEAST_CAPACITY, serving.max_upload_mb)
        models = {name: Remote(name, handle) for name, handle in handles.items()}
        self.api = build_api(serving, settings, models, self.admission, token)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self.api

    async def drain(self) -> None:
        await self.admission.drain()


def build(serving: Serving, settings: ModelSettings, opinion: SecondOpinion) -> serve.Application:
    """Sized so that every model's replicas, at their most, fit the cluster as it is now."""
    read_manifest(settings)
    resources = ray.cluster_resources()
    cores = max(1, int(resources.get("CPU", 0)))
    gpus = 0 if settings.device == "cpu" else int(resources.get("GPU", settings.device == "cuda"))
    threads = settings.threads or min(cores, THREADS_A_REPLICA)
    most = max(1, min(cores // threads, REPLICAS_A_GPU * gpus or cores))
    capacity = serving.capacity or max(LEAST_CAPACITY, CAPACITY_A_REPLICA * most)
    settings = settings.model_copy(update={"threads": threads})

    def model(replica: type, name: str, share: float, target: int) -> serve.Deployment:
        return serve.deployment(
            replica,
            name=name,
            ray_actor_options={
                "num_cpus": share * min(threads, cores),
                "num_gpus": share / REPLICAS_A_GPU if gpus else 0,
            },
            max_ongoing_requests=4 * target,  # which also caps a batch
            autoscaling_config={
                "min_replicas": 1,
                "max_replicas": most,
                "target_ongoing_requests": target,
                "look_back_period_s": 15,
                "upscale_delay_s": 5,
                "downscale_delay_s": 120,
            },
            graceful_shutdown_wait_loop_s=0.2,
            logging_config=QUIET,
        )

    models = {
        "encoder": model(EncoderReplica, "encoder", 0.5, 8).bind(settings),
        "decoder": model(DecoderReplica, "decoder", 0.25, 16).bind(settings),
    }
    if opinion.vlm:
        models["reviewer"] = model(ReviewerReplica, "reviewer", 0.25, 16).bind(opinion, settings)
    ingress = serve.deployment(
        Ingress,
        name="ingress",
        ray_actor_options={"num_cpus": 0},
        # Admission refuses first. These leave room for its refusals, the page and health checks.
        max_ongoing_requests=capacity + 1000,
        max_queued_requests=1000,
        backpressure_config={"status_code": 429, "retry_after_s": 1},
        graceful_shutdown_wait_loop_s=0.2,
        logging_config=QUIET,
    )
    serving = serving.model_copy(update={"capacity": capacity})
    return ingress.bind(serving, settings, read_token(), **models)


def from_config(args: dict[str, Any]) -> serve.Application:
    """`args` are the flags of `scenetale serve` but for the address, with underscores."""
    left = dict(args)
    serving, settings, opinion = (
        {name: left.pop(name) for name in group.model_fields if name in left}
        for group in (Serving, ModelSettings, SecondOpinion)
    )
    if left:
        raise OptionError(f"args: {', '.join(left)} is not an option")
    return build(Serving(**serving), ModelSettings(**settings), SecondOpinion(**opinion))
