"""Backfill's rate, CPU time and memory, beside the peer's rate on the same photos."""

import statistics
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil
from pydantic import BaseModel

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_core.photo import open_photo
from scenetale_core.sources import open_file
from scenetale_jobs.backfill.job import Backfill
from scenetale_jobs.backfill.options import BackfillOptions
from scenetale_jobs.backfill.stages import Models
from scenetale_jobs.backfill.summary import Summary
from scenetale_models.vlm import BATCH, HubVlm

SAMPLE_SECONDS = 3.0
# The encoder runs ahead while the decoder loads, and the pipeline empties at the end. Both would
# flatter the rate, so it is taken between these shares of the photos.
STEADY_FROM, STEADY_TO, FEWEST_STEADY = 0.4, 0.9, 500
_STAGES = {"Perceive": "encoder", "Tell": "decoder", "(read)": "read", "core.isolation": "read"}


class Figures(BaseModel):
    photos: int
    seconds: float
    steady_rate: float | None
    busy_cores: float
    cpu_shares: dict[str, float]
    peak_memory: dict[int, int]
    """Bytes of PSS over all the processes, for each stretch of photos, by the stretch's end."""
    peer_photos: int = 0
    peer_rate: float | None = None
    ratio: float | None = None


class _Sample(NamedTuple):
    at: float
    done: int
    cpu: dict[int, float]
    memory: int


def measure(
    photos: str,
    settings: ModelSettings,
    limit: int,
    peer_photos: int,
    progress: Callable[[Summary], None],
) -> Figures:
    options = BackfillOptions(limit=limit, stories=False, address="local")
    watch = _Watch(progress)
    with (
        tempfile.TemporaryDirectory(prefix="scenetale-bench-") as out,
        Backfill(photos, out, options, Models(settings=settings), progress=watch.note) as job,
    ):
        with watch:
            summary = job.run()
        stills = job.table.read(["uri"], "kind <> 'clip'").sort_by("uri")["uri"].to_pylist()
    if not stills:
        raise ScenetaleError(f"no photos that can be read in {photos}")
    figures = watch.figures(summary)
    if peer_photos:
        chosen = stills[:: max(1, len(stills) // peer_photos)][:peer_photos]
        figures.peer_photos, figures.peer_rate = len(chosen), _peer_rate(chosen, settings)
        figures.ratio = (
            figures.steady_rate or figures.photos / figures.seconds
        ) / figures.peer_rate
    return figures


def _peer_rate(uris: Sequence[str], settings: ModelSettings) -> float:
    peer = HubVlm(settings=settings)

    def caption(batch: Sequence[str]) -> None:
        images = []
        for uri in batch:
            with open_file(uri) as stream:
                images.append(open_photo(stream, peer.side))
        peer.caption(images)

    caption(uris[:BATCH])  # warms it up
    started = time.monotonic()
    for start in range(0, len(uris), BATCH):
        caption(uris[start : start + BATCH])
    return len(uris) / (time.monotonic() - started)


class _Watch:
    """Samples this process and all its descendants, which include an embedded Ray."""

    def __init__(self, progress: Callable[[Summary], None]) -> None:
        self.progress = progress
        self.arrivals: list[tuple[float, int]] = [(time.monotonic(), 0)]
        self.samples: list[_Sample] = []
        self.stages = {psutil.Process().pid: "driver and commits"}
        self._cpu: dict[int, float] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_sampling, daemon=True)

    def __enter__(self) -> None:
        self._sample()
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._sample()

    def note(self, summary: Summary) -> None:
        self.arrivals.append((time.monotonic(), summary.done))
        self.progress(summary)

    def figures(self, summary: Summary) -> Figures:
        total, rate, samples = summary.done, None, self.samples
        if total >= FEWEST_STEADY:
            steady = [a for a in self.arrivals if STEADY_FROM <= a[1] / total <= STEADY_TO]
            start, end = steady[0][0], steady[-1][0]
            # Blocks arrive in bursts, so a fitted line is steadier than its two ends.
            rate = statistics.linear_regression(*zip(*steady)).slope
            inside = [sample for sample in samples if start <= sample.at <= end]
            samples = inside if len(inside) > 1 else samples
        spent: defaultdict[str, float] = defaultdict(float)
        for pid, seconds in samples[-1].cpu.items():
            spent[self.stages.get(pid, "Ray")] += seconds - samples[0].cpu.get(pid, 0)
        stretch = max(1000, total // 10)
        peaks: dict[int, int] = {}
        for sample in self.samples:
            upto = min(total, (sample.done // stretch + 1) * stretch)
            peaks[upto] = max(sample.memory, peaks.get(upto, 0))
        return Figures(
            photos=total,
            seconds=summary.seconds,
            steady_rate=rate,
            busy_cores=sum(spent.values()) / (samples[-1].at - samples[0].at),
            cpu_shares={
                stage: seconds / sum(spent.values()) for stage, seconds in sorted(spent.items())
            },
            peak_memory=peaks,
        )

    def _keep_sampling(self) -> None:
        while not self._stop.wait(SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        memory, driver = 0, psutil.Process()
        for process in [driver, *driver.children(recursive=True)]:
            with suppress(psutil.Error):
                self._cpu[process.pid] = sum(process.cpu_times()[:2])
                used = process.memory_full_info()
                memory += getattr(used, "pss", used.uss)  # only Linux has PSS
                # Ray names a worker after what it runs.
                title = " ".join(process.cmdline()[:4])
                for mark in filter(title.__contains__, _STAGES):
                    self.stages.setdefault(process.pid, _STAGES[mark])
        self.samples.append(
            _Sample(time.monotonic(), self.arrivals[-1][1], dict(self._cpu), memory)
        )
