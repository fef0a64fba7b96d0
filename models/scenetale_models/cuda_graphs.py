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
        self.stream = torch.cuda.Stream()
        # Kept, since a pool of memory lasts only as long as a graph that uses it.
        self.latest: torch.cuda.CUDAGraph | None = None

    def record[Result](self, work: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
        """Runs `work` once. Gives its replay, and the tensors that each replay fills."""
        graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            work()  # Libraries set themselves up on first use, which cannot be recorded.
            with _ONE_AT_A_TIME:
                # Not `torch.cuda.graph`, which waits for the whole GPU and empties its caches.
                graph.capture_begin(self.latest.pool() if self.latest else None, "thread_local")
                try:
                    result = work()
                finally:
                    graph.capture_end()
        torch.cuda.current_stream().wait_stream(self.stream)
        self.latest = graph
        return graph.replay, result

    def repeat(self, step: Callable[[], None]) -> Iterator[None]:
        """Runs `step` once for each item."""
        replay, _ = self.record(step)
        while True:
            yield
            replay()
