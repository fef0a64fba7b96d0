"""Stories on Ray Data: tasks outline photos grouped by album, and an actor pool tells them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset
from ray.data.context import ShuffleStrategy

from scenetale_core.options import ModelSettings, Telling
from scenetale_core.stories.albums import outline_glances
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.outlines import Outline
from scenetale_core.stories.store import StoredStory
from scenetale_jobs.backfill.dataflow import for_pool
from scenetale_jobs.backfill.layout import lay_out
from scenetale_jobs.backfill.stages import Models, pack, unpack
from scenetale_jobs.datasets import BY_BLOCK, despite_losses, one_line_errors, quiet
from scenetale_models.stored_stories import narrate_to_store
from scenetale_models.stories import STORIES_AT_ONCE

PHOTOS_A_BLOCK = 5000


def outline(glances: pa.Table, options: StoryOptions) -> Iterator[Outline]:
    def outline_one(album: pa.Table) -> pa.Table:
        return pack(outline_glances(album, options))

    albums = _dataset(glances, PHOTOS_A_BLOCK).groupby("album")
    with one_line_errors():
        yield from _results(albums.map_groups(outline_one, batch_format="pyarrow"))


def tell(
    outlines: Sequence[Outline], telling: Telling, settings: ModelSettings
) -> Iterator[StoredStory]:
    # Nothing else runs by now, so the storytellers take the place of the encoders.
    pool = lay_out([node["Resources"] for node in ray.nodes() if node["Alive"]], settings).encoders
    untold = {(outline.album, outline.event): outline for outline in outlines}

    def attempt() -> Iterator[StoredStory]:
        if not untold:
            return
        size = min(pool.size, math.ceil(len(untold) / STORIES_AT_ONCE))
        told = _dataset(pack(list(untold.values())), STORIES_AT_ONCE).map_batches(
            Storyteller,
            fn_constructor_args=[for_pool(Models(telling, settings), pool)],
            compute=ActorPoolStrategy(min_size=1, initial_size=size, max_size=size),
            max_restarts=0,
            **pool.resources,
            **pool.batching(STORIES_AT_ONCE),
        )
        for story in _results(told):
            del untold[story.album, story.event]
            yield story

    return despite_losses(attempt)


class Storyteller:
    def __init__(self, models: Models) -> None:
        self.decoder, self.telling = models.decoder(), models.telling

    def __call__(self, block: pa.Table) -> pa.Table:
        return pack(narrate_to_store(self.decoder, unpack(block), self.telling))


def _dataset(rows: pa.Table, block_rows: int) -> Dataset:
    # `take` copies: a slice would carry the whole table's buffers to each worker.
    starts = range(0, len(rows), block_rows)
    blocks = [rows.take(list(range(s, min(s + block_rows, len(rows))))) for s in starts]
    with quiet():
        dataset = ray.data.from_blocks(blocks)
    # Sorting takes as many tasks as there are blocks; hashing makes hundreds of partitions.
    dataset.context.shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED
    return dataset


def _results(dataset: Dataset) -> Iterator[Any]:
    for block in dataset.iter_batches(prefetch_batches=0, **BY_BLOCK):
        # Sorting may leave a block empty, and then without columns.
        yield from unpack(block) if len(block) else ()
