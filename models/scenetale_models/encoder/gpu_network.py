"""Runs a base network on a GPU, as one CUDA graph for each size of batch."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from scenetale_models.cuda_graphs import Recorder
from scenetale_models.hardware import has_bf16

BATCHES = (1, 4, 16, 64)
"""A batch is padded to one of these, since cuDNN plans anew for each shape."""


class GpuNetwork:
    def __init__(self, network: nn.Module, device: str = "cuda") -> None:
        self.network = network.to(device, torch.bfloat16 if has_bf16(device) else torch.float32)
        self.device, self.recorder, self.stream = device, Recorder(), torch.cuda.Stream()
        self.recordings: dict[int, tuple[list[Tensor], Callable]] = {}
        # Callers take turns with a graph's tensors.
        self.thread = ThreadPoolExecutor(1)

    def __call__(self, *batches: np.ndarray) -> list[np.ndarray]:
        cuts = range(BATCHES[-1], len(batches[0]), BATCHES[-1])
        outputs = self.thread.map(self._run, *(np.split(batch, cuts) for batch in batches))
        return [np.concatenate(parts) for parts in zip(*outputs)]

    @torch.inference_mode()
    def _run(self, *batches: np.ndarray) -> list[np.ndarray]:
        given, count = list(map(torch.from_numpy, batches)), len(batches[0])
        size = min(size for size in BATCHES if size >= count)
        # On a stream of its own, so that waiting for it is not waiting for another network.
        with torch.cuda.stream(self.stream):
            if size not in self.recordings:
                inputs = [x.new_zeros(size, *x.shape[1:], device=self.device) for x in given]
                self.recordings[size] = inputs, self.recorder.record(partial(self.network, *inputs))
            inputs, replay = self.recordings[size]
            for place, batch in zip(inputs, given):
                place[:count] = batch
            outputs = replay()
            parts = outputs if isinstance(outputs, tuple) else [outputs]
            return [part[:count].to("cpu", copy=True).numpy() for part in parts]
