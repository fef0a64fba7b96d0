"""The live worker: chunks from Kafka, through Ray actors, to captions on Kafka."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import cycle

from scenetale_core.cluster import running_ray
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, OptionError, Telling
from scenetale_models.hardware import count_threads
from scenetale_models.manifest import read_manifest
from scenetale_services.streaming.captioner import ChunkCaptioner
from scenetale_services.streaming.clients import Clients
from scenetale_services.streaming.messages import Incoming, LiveCaption, Outgoing
from scenetale_services.streaming.options import Broker, Live
from scenetale_services.streaming.worker import Work, consume

# Larger batches tell faster, but every chunk in one waits for the last.
BATCH_SIZE = 16


def caption_live(
    broker: Broker,
    options: Live,
    telling: Telling,
    settings: ModelSettings,
    show: Callable[[LiveCaption], None],
) -> None:
    """Runs until it is interrupted. `show` gets each caption once it is committed."""
    read_manifest(settings).check(telling)
    topics = (options.topic, options.captions_topic, options.dead_topic)
    if len(set(topics)) < len(topics):
        raise OptionError("topic, captions-topic and dead-topic must differ")
    clients = Clients(broker)
    clients.create_topics(*topics)

    def committed(output: Outgoing) -> None:
        if output.topic == options.captions_topic:
            show(LiveCaption.model_validate_json(output.value))

    with running_ray(options.address), _actors(options, telling, settings) as start:
        consume(
            clients, options, Work(start, BATCH_SIZE, options.actors, options.newest, committed)
        )


@contextmanager
def _actors(
    options: Live, telling: Telling, settings: ModelSettings
) -> Iterator[Callable[[list[Incoming]], Future[list[Outgoing]]]]:
    import ray

    gpus = ray.cluster_resources().get("GPU", 0) if settings.device != "cpu" else 0
    if len(ray.nodes()) == 1:
        threads = settings.threads or max(1, count_threads(settings) // options.actors)
        settings = settings.model_copy(update={"threads": threads})
    kind = ray.remote(
        # A share of a GPU, and no claim on CPUs, so that other workers still fit on the cluster.
        num_cpus=0,
        num_gpus=min(0.25, gpus / options.actors),
        scheduling_strategy="SPREAD",
        max_restarts=-1,
        max_task_retries=3,
    )(ChunkCaptioner)
    actors = [kind.remote(options, telling, settings) for _ in range(options.actors)]
    turns = cycle(actors)
    try:
        ray.get([actor.load.remote() for actor in actors])
        yield lambda batch: next(turns).caption.remote(batch).future()
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or str(error).strip().partition("\n")[0]
        raise ScenetaleError(f"the models failed: {cause}") from None
