"""CUDA graphs: a GPU replays small kernels far sooner than Python launches them.

Recorded work must keep its tensors' shapes and places, and never read their values.
"""

import threading
from collections.abc import Callable, Iterator

import torch

_ONE_AT_A_TIME = threading.Lock()
"""torch allows a process one recording."""


class Recorder:
    """Its graphs share their memory: read one's results before another is replayed."""

    def __init__(self) -> None:
        # torch hands out each priority's streams in turn, and other code takes the usual ones.
        self.stream = torch.cuda.Stream(priority=-1)
        # Kept, since a pool of memory lasts only as long as a graph that uses it.
        self.latest: torch.cuda.CUDAGraph | None = None

    def record[Result](self, work: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
        """Runs `work` once. Gives its replay, and the tensors that each replay fills."""
        # Libraries set themselves up on first use, which cannot be recorded. Not on our stream:
        # the end of any graph frees its stream's cuBLAS workspace, which is safe only in our pool.
        work()
        graph = torch.cuda.CUDAGraph()
        # Not `torch.cuda.graph`, which waits for the whole GPU and empties its caches.
        with _ONE_AT_A_TIME, torch.cuda.stream(self.stream):
            graph.capture_begin(self.latest.pool() if self.latest else None, "thread_local")
            try:
                result = work()
            finally:
                graph.capture_end()
            self.latest = graph
        return graph.replay, result

    def repeat(self, step: Callable[[], None]) -> Iterator[None]:
        """Runs `step` once for each item."""
        replay, _ = self.record(step)
        while True:
            yield
            replay()
