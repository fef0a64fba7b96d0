"""Backfill's stories: tasks outline each album, actors tell them, and the driver commits."""

import functools
import math
import pickle
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from scenetale_core.cluster import running_ray
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.stories.albums import outline_glances
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.outlines import Outline
from scenetale_core.stories.store import StoredStory
from scenetale_core.stories.updates import StoryUpdate
from scenetale_core.table import Table
from scenetale_models.manifest import read_manifest
from scenetale_models.stored_stories import narrate_to_store
from scenetale_models.stories import STORIES_AT_ONCE

if TYPE_CHECKING:
    from ray.data import Dataset

    from scenetale_models.decoder.decoder import Decoder

PHOTOS_A_BLOCK = 5000


def tell_albums(
    table: Table,
    telling: Telling,
    settings: ModelSettings,
    options: StoryOptions,
    albums: Collection[str] | None = None,
    refresh: bool = False,
    address: str | None = None,
    decoder: "Decoder | None" = None,
) -> int:
    """Tells the albums that have changed, among `albums` or all. -> how many stories were told

    Ray starts only if there are any. Given a `decoder`, the work is done with it, in this process.
    """
    manifest = read_manifest(settings)
    current = (manifest.decoder, telling) if refresh else None
    update = StoryUpdate(table, manifest.encoder, options, albums, current)
    update.drop_gone()
    if not update.changed:
        return 0
    if decoder:
        return update.run(
            functools.partial(outline_glances, options=options),
            functools.partial(narrate_to_store, decoder, telling=telling),
        )
    with running_ray(address):
        return update.run(
            functools.partial(_outline_on_ray, options=options),
            functools.partial(_tell_on_ray, telling=telling, settings=settings),
        )


class Storyteller:
    def __init__(self, settings: ModelSettings, telling: Telling) -> None:
        from scenetale_models.decoder.decoder import Decoder

        self.decoder, self.telling = Decoder(settings), telling

    def __call__(self, batch: pa.Table) -> pa.Table:
        return _pack(narrate_to_store(self.decoder, _unpack(batch), self.telling))


def _outline_on_ray(glances: pa.Table, options: StoryOptions) -> Iterator[Outline]:
    def outline(album: pa.Table) -> pa.Table:
        return _pack(outline_glances(album, options))

    groups = _dataset(glances, PHOTOS_A_BLOCK).groupby("album")
    return _results(groups.map_groups(outline, batch_format="pyarrow"))


def _tell_on_ray(
    outlines: Sequence[Outline], telling: Telling, settings: ModelSettings
) -> Iterator[StoredStory]:
    import ray

    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0)) if settings.device != "cpu" else 0
    threads = settings.threads or 1
    room = gpus or max(1, int(resources.get("CPU", 1)) // threads)
    told = _dataset(_pack(outlines), STORIES_AT_ONCE).map_batches(
        Storyteller,
        fn_constructor_args=(settings.model_copy(update={"threads": threads}), telling),
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(
            min_size=1, max_size=min(room, math.ceil(len(outlines) / STORIES_AT_ONCE))
        ),
        num_cpus=0 if gpus else threads,
        num_gpus=1 if gpus else 0,
    )
    return _results(told)


def _dataset(rows: pa.Table, block_rows: int) -> "Dataset":
    import ray.data
    from ray.data.context import ShuffleStrategy

    # `take` copies: a slice would carry the whole table's buffers to each worker.
    starts = range(0, len(rows), block_rows)
    blocks = [rows.take(list(range(s, min(s + block_rows, len(rows))))) for s in starts]
    dataset = ray.data.from_arrow(blocks)
    # Sorting needs only tasks, and as many as there are blocks; hashing makes 200 partitions.
    dataset.context.shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED
    return dataset


def _pack(items: Iterable[Outline | StoredStory]) -> pa.Table:
    return pa.table({"item": pa.array(map(pickle.dumps, items), pa.binary())})


def _unpack(batch: pa.Table) -> list[Any]:
    return [pickle.loads(item) for item in batch["item"].to_pylist()]


def _results(dataset: "Dataset") -> Iterator[Any]:
    for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from _unpack(batch)
