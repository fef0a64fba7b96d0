"""The Ray Data pipeline: read on CPU tasks, then perceive and tell in actor pools."""

import dataclasses
import random
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, TaskPoolStrategy

from scenetale_jobs.backfill import stages
from scenetale_jobs.backfill.layout import READER_CPUS, Pool, lay_out
from scenetale_jobs.backfill.options import BackfillOptions
from scenetale_jobs.backfill.reading import Item
from scenetale_jobs.backfill.stages import Models, Perceive, Tell, pack, unpack
from scenetale_jobs.datasets import (
    BY_BLOCK,
    PATIENCE_SECONDS,
    despite_losses,
    one_line_errors,
    quiet,
)

# A block is committed whole, so it must not hold many long videos.
BLOCK_BYTES_PER_FILE = 8 << 20
SLOWEST_BYTES_PER_SECOND = 100_000


class Dataflow:
    """Ray Data's pools end with each run. With `warm`, the same stages live in lasting actors."""

    def __init__(self, models: Models, options: BackfillOptions, warm: bool) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.layout = lay_out(nodes, models.settings, options.workers, options.gpu_jpeg)
        self._gpu_jpeg = options.gpu_jpeg
        decoders = self.layout.decoders
        if models.opinion.vlm and not models.opinion.vlm_url and not decoders.gpus:
            decoders = self.layout.encoders  # a local VLM is most of the work
        # The encoder starts a second block before the first ends, so that no core waits.
        self._pools = [
            (Perceive, for_pool(models, self.layout.encoders), self.layout.encoders, 2),
            (Tell, for_pool(models, decoders), decoders, 1),
        ]
        self._warm = [_Lasting(*pool) for pool in self._pools] if warm else []

    @property
    def warm_decoder(self) -> _Lasting | None:
        return self._warm[-1] if self._warm else None

    def run(self, items: Iterable[Item], known: np.ndarray) -> Iterator[list[Item]]:
        """Blocks of finished items, in no order. If an actor is lost, new pools do the rest."""
        unfinished = {item.file.uri: item for item in items}

        def attempt() -> Iterator[list[Item]]:
            for block in self._stream(unfinished.values(), known) if unfinished else ():
                for item in block:
                    unfinished.pop(item.file.uri, None)
                yield block

        return despite_losses(attempt)

    def load_models(self) -> None:
        with one_line_errors():
            ray.get([actor.load.remote() for lasting in self._warm for actor in lasting.actors])

    def close(self) -> None:
        for actor in (actor for lasting in self._warm for actor in lasting.actors):
            ray.kill(actor)

    def _stream(self, items: Collection[Item], known: np.ndarray) -> Iterator[list[Item]]:
        heaviest = max(sum(item.file.size for item in block) for block in self._blocks(items))
        with quiet(max(PATIENCE_SECONDS, heaviest // SLOWEST_BYTES_PER_SECOND)):
            dataset = ray.data.from_blocks(list(map(pack, self._blocks(items))))
        readers = {"compute": TaskPoolStrategy(size=self.layout.readers), "num_cpus": READER_CPUS}
        shared, gpu_jpeg = ray.put(known), self._gpu_jpeg

        def read(block: pa.Table) -> pa.Table:
            return stages.read(block, ray.get(shared), gpu_jpeg)

        dataset = dataset.map_batches(read, **readers, **BY_BLOCK)
        for lasting in self._warm:
            dataset = dataset.map_batches(lasting.run, **readers, **BY_BLOCK)
        for stage, models, pool, at_once in [] if self._warm else self._pools:
            actors = ActorPoolStrategy(
                min_size=1,
                initial_size=pool.at_first or pool.size,
                max_size=pool.size,
                max_tasks_in_flight_per_actor=at_once + 1,
                max_concurrent_calls_per_actor=at_once,
                enable_true_multi_threading=True,
            )
            how = {"compute": actors, "max_restarts": 0, **pool.resources}
            how |= pool.batching(self.layout.block_files)
            dataset = dataset.map_batches(stage, fn_constructor_args=[models], **how)
        yield from map(unpack, dataset.iter_batches(prefetch_batches=0, **BY_BLOCK))

    def _blocks(self, items: Iterable[Item]) -> Iterator[list[Item]]:
        block: list[Item] = []
        most, size = self.layout.block_files, 0
        for item in items:
            block.append(item)
            size += item.file.size
            if len(block) == most or size >= most * BLOCK_BYTES_PER_FILE:
                yield block
                block, size = [], 0
        if block:
            yield block


class _Lasting:
    def __init__(self, stage: type, models: Models, pool: Pool, at_once: int) -> None:
        actor = ray.remote(stage).options(
            max_concurrency=at_once, max_restarts=-1, max_task_retries=3, **pool.resources
        )
        self.version = models.manifest().decoder
        self.actors = [actor.remote(models) for _ in range(pool.size)]

    def run(self, block: pa.Table) -> pa.Table:
        return ray.get(random.choice(self.actors).__call__.remote(block))

    def tell_stories(self, *arguments: Any, **options: Any) -> Any:
        with one_line_errors():
            return ray.get(random.choice(self.actors).tell_stories.remote(*arguments, **options))


def for_pool(models: Models, pool: Pool) -> Models:
    """And with paths that hold in a worker, whose working folder may be another."""
    paths = {name: getattr(models.settings, name) for name in ("weights", "base_models")}
    update = {name: path and path.absolute() for name, path in paths.items()}
    settings = models.settings.model_copy(update={**update, "threads": pool.threads})
    return dataclasses.replace(models, settings=settings)
