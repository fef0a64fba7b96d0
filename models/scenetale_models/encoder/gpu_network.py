"""Runs a base network on a GPU: in bf16, and as one CUDA graph for each size of batch."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scenetale_core.options import ModelSettings
from scenetale_models.cuda_graphs import Recorder
from scenetale_models.encoder.networks import load_network
from scenetale_models.hardware import has_bf16

BATCHES = (1, 4, 16, 64)
"""A batch is padded to one of these, since cuDNN plans anew for each shape."""


class Recording(NamedTuple):
    inputs: list[Tensor]
    replay: Callable[[], None]
    outputs: Sequence[Tensor]


class GpuNetwork:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        dtype = torch.bfloat16 if has_bf16("cuda") else torch.float32
        self.network = load_network(name, settings.base_models).to("cuda", dtype)
        self.recorder, self.stream = Recorder(), torch.cuda.Stream()
        self.recordings: dict[int, Recording] = {}
        # Callers take turns with a graph's tensors.
        self.thread = ThreadPoolExecutor(1)

    def __call__(self, *batches: np.ndarray) -> list[np.ndarray]:
        cuts = range(BATCHES[-1], len(batches[0]), BATCHES[-1])
        outputs = self.thread.map(self._run, *(np.split(batch, cuts) for batch in batches))
        return [np.concatenate(parts) for parts in zip(*outputs)]

    @torch.inference_mode()
    def _run(self, *batches: np.ndarray) -> list[np.ndarray]:
        count = len(batches[0])
        size = min(size for size in BATCHES if size >= count)
        # On a stream of its own, so that waiting for it is not waiting for another network.
        with torch.cuda.stream(self.stream):
            given = [torch.from_numpy(batch) for batch in batches]
            if size not in self.recordings:
                self.recordings[size] = self._record(given, size)
            inputs, replay, outputs = self.recordings[size]
            for place, batch in zip(inputs, given):
                place[:count] = batch
            replay()
            return [output[:count].cpu().numpy() for output in outputs]

    def _record(self, like: list[Tensor], size: int) -> Recording:
        inputs = [x.new_zeros(size, *x.shape[1:], device="cuda") for x in like]
        replay, outputs = self.recorder.record(lambda: self.network(*inputs))
        return Recording(inputs, replay, outputs if isinstance(outputs, tuple) else [outputs])
