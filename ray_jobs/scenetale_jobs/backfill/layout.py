"""How many workers of each kind a cluster gets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings

MOST_THREADS = 8
CPUS_PER_DECODER = 6
# Stages take turns on the same cores, as their share of the work varies from file to file. So
# each reserves less than it may use, which also leaves room for a lost node's actors.
READER_CPUS, RESERVED_PER_THREAD = 0.1, 0.2


@dataclass(frozen=True)
class Pool:
    size: int
    threads: int
    gpus: float = 0.0
    at_first: int | None = None

    def batching(self, rows: int) -> dict[str, Any]:
        """Ray Data insists on a size for a GPU. Elsewhere, each block is a batch."""
        return {"batch_size": rows if self.gpus else None, "batch_format": "pyarrow"}

    @property
    def resources(self) -> dict[str, float]:
        return {"num_cpus": round(self.threads * RESERVED_PER_THREAD, 2), "num_gpus": self.gpus}


@dataclass(frozen=True)
class Layout:
    readers: int
    encoders: Pool
    decoders: Pool
    block_files: int


def lay_out(
    nodes: Sequence[Mapping[str, float]],
    settings: ModelSettings,
    workers: int | None = None,
    gpu_jpeg: bool = False,
) -> Layout:
    """`nodes` are each node's resources. `workers` may ask for more than an autoscaler has yet."""
    cores = [int(node.get("CPU", 0)) for node in nodes]
    cpus = max(1, min(sum(cores), settings.threads or sum(cores)))
    gpus = 0 if settings.device == "cpu" else int(sum(node.get("GPU", 0) for node in nodes))
    if gpus or settings.device == "cuda":
        if not (size := workers or gpus):
            raise ScenetaleError("device: cuda was asked for, but Ray finds no GPU")
        # These shares put one of each on a GPU, provided that the encoders come first.
        encoders = Pool(size, threads=min(2, cpus), gpus=0.6)
        decoders = Pool(size, threads=min(2, cpus), gpus=0.4, at_first=1)
        # Two readers a core, so that one decodes while the other waits for the store. Ray runs
        # fewer of them if their blocks would crowd its memory.
        readers = 2 * (cpus if size <= gpus else max(cpus, 4 * size))
        return Layout(readers, encoders, decoders, block_files=16 if gpu_jpeg else 64)
    if gpu_jpeg:
        raise ScenetaleError("gpu_jpeg: this run has no GPU")
    room = max(1, min(sum(math.ceil(n / MOST_THREADS) for n in cores), cpus))
    encoders = Pool(workers or room, threads=math.ceil(cpus / room) if any(cores) else 4)
    cpus = encoders.size * encoders.threads
    decoders = Pool(math.ceil(cpus / CPUS_PER_DECODER), threads=1 if cpus < 4 else 2)
    return Layout(cpus, encoders, decoders, block_files=32)
