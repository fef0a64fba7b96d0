"""CUDA graphs: a GPU replays small kernels far sooner than Python launches them.

Recorded work must keep its tensors' shapes and places, and never read their values.
"""

import threading
import warnings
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
        self.enabled = True

    def record[Result](self, work: Callable[[], Result]) -> Callable[[], Result]:
        """Runs `work` once, and gives a quicker way to run it again."""
        # Libraries set themselves up on first use, which cannot be recorded. Not on our stream:
        # the end of any graph frees its stream's cuBLAS workspace, which is safe only in our pool.
        work()
        try:
            return self._capture(work) if self.enabled else work
        except RuntimeError as error:  # as when a caller's own thread waits for the whole GPU
            warnings.warn(f"going on without CUDA graphs, more slowly: {error}", stacklevel=1)
            self.enabled = False
            return work

    def repeat(self, step: Callable[[], None]) -> Iterator[None]:
        """Runs `step` once for each item."""
        replay = self.record(step)
        while True:
            yield
            replay()

    def _capture[Result](self, work: Callable[[], Result]) -> Callable[[], Result]:
        graph = torch.cuda.CUDAGraph()
        # Not `torch.cuda.graph`, which waits for the whole GPU and empties its caches.
        with _ONE_AT_A_TIME, torch.cuda.stream(self.stream):
            graph.capture_begin(self.latest.pool() if self.latest else None, "thread_local")
            try:
                result = work()
            finally:
                graph.capture_end()
            self.latest = graph

        def replay() -> Result:
            graph.replay()
            return result

        return replay
