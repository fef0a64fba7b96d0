"""The replicas that hold the models. A bad input comes back as a record with an error."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from ray import serve

from scenetale_core.media import decode, is_video
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.pixels import SIDE, Decoded
from scenetale_core.records import Record, Story
from scenetale_core.second_opinion import SecondOpinion
from scenetale_core.signatures import HEAD
from scenetale_core.stories.outlines import Outline
from scenetale_models import pipeline
from scenetale_models.hardware import count_threads
from scenetale_models.stories import narrate
from scenetale_services.serving.loopback import keep_replica_on_loopback
from scenetale_services.serving.quarantine import decode_apart

log = logging.getLogger("ray.serve")
SEGMENTS_AT_ONCE = 32


class Answer(NamedTuple):
    record: Record
    batch_size: int = 1


class Batching:
    """Runs one batch at a time, off the event loop, while the next one gathers."""

    def __init__(self, largest: int, wait_seconds: float) -> None:
        keep_replica_on_loopback()
        self.model_thread = ThreadPoolExecutor(1)
        self._gather.set_max_batch_size(largest)
        self._gather.set_batch_wait_timeout_s(wait_seconds)

    async def ping(self) -> None:
        """Answers once the constructor has loaded the model."""

    def run(self, jobs: list[Any]) -> list[Record]:
        raise NotImplementedError

    async def batched(self, job: object) -> Answer:
        result, size = await self._gather(job)
        if isinstance(result, Exception):
            raise result
        return Answer(result, size)

    @serve.batch
    async def _gather(self, jobs: list[object]) -> list[tuple[Record | Exception, int]]:
        results = await _on(self.model_thread, self._run_or_split, jobs)
        return [(result, len(jobs)) for result in results]

    def _run_or_split(self, jobs: list[object]) -> list[Record | Exception]:
        """A job that makes the model raise fails alone."""
        try:
            return list(self.run(jobs))
        except Exception as error:
            if len(jobs) == 1:
                return [error]
            log.error("A batch failed (%r); running its jobs one by one.", error)
            return [result for job in jobs for result in self._run_or_split([job])]


class EncoderReplica(Batching):
    def __init__(self, settings: ModelSettings) -> None:
        from scenetale_models.encoder.encoder import Encoder

        super().__init__(largest=16, wait_seconds=0.002)
        self.encoder = Encoder(settings)
        self.readers = ThreadPoolExecutor(count_threads(settings))
        # A video takes up to minutes, so it neither joins a batch nor holds one up.
        self.watchers = ThreadPoolExecutor(2)
        noise = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
        self.encoder.perceive([noise])  # a first call is slow, and may be the one to fail

    async def perceive(self, name: str, content: bytes, suspect: bool = False) -> Answer:
        """A `suspect` was in a replica that died. It is read where a crash harms only itself."""
        if is_video(content[:HEAD]):
            [record] = await _on(self.watchers, lambda: self.run([decode(name, content)]))
            return Answer(record)
        file = await _on(self.readers, decode_apart if suspect else decode, name, content)
        return Answer(file.record) if file.record.error else await self.batched(file)

    def run(self, jobs: list[Decoded]) -> list[Record]:
        return pipeline.perceive(self.encoder, jobs)


class DecoderReplica(Batching):
    def __init__(self, settings: ModelSettings) -> None:
        from scenetale_models.decoder.decoder import Decoder

        # The wait lets the scenes of one encoder batch arrive together.
        super().__init__(largest=64, wait_seconds=0.02)
        self.decoder = Decoder(settings)

    async def tell(self, record: Record, telling: Telling) -> Answer:
        if error := self.decoder.refusal([record.scene, *(s.scene for s in record.segments)]):
            return Answer(Record(uri=record.uri, error=error))
        # A long video goes in slices, so that other requests get a turn between them.
        segments = record.segments
        first = record.model_copy(update={"segments": segments[:SEGMENTS_AT_ONCE]})
        answer = await self.batched((first, telling))
        for start in range(SEGMENTS_AT_ONCE, len(segments), SEGMENTS_AT_ONCE):
            rest = Record(uri=record.uri, segments=segments[start : start + SEGMENTS_AT_ONCE])
            answer.record.segments += (await self.batched((rest, telling))).record.segments
        return answer

    async def narrate(self, outline: Outline, telling: Telling) -> Story | str:
        """The story, or why there is none."""
        if error := self.decoder.refusal(outline.scenes):
            return error
        [story] = await _on(self.model_thread, narrate, self.decoder, [outline], telling)
        return story

    def run(self, jobs: list[tuple[Record, Telling]]) -> list[Record]:
        return _by_telling(jobs, lambda records, how: pipeline.tell(self.decoder, records, how))


class ReviewerReplica(Batching):
    def __init__(self, opinion: SecondOpinion, settings: ModelSettings) -> None:
        from scenetale_models.vlm import BATCH, Reviewer

        super().__init__(largest=BATCH, wait_seconds=0.02)
        self.reviewer = Reviewer(opinion, settings)

    async def review(self, record: Record, content: bytes, telling: Telling) -> Answer:
        return await self.batched(((record, content), telling))

    def run(self, jobs: list[tuple[tuple[Record, bytes], Telling]]) -> list[Record]:
        return _by_telling(jobs, self._review)

    def _review(self, uploads: list[tuple[Record, bytes]], telling: Telling) -> list[Record]:
        # Two clients' files may have one name, so they go by their place in the batch.
        numbered = [
            r.model_copy(update={"uri": str(place)}) for place, (r, _) in enumerate(uploads)
        ]
        reviewed = self.reviewer.review(numbered, lambda uri: uploads[int(uri)][1], telling)
        return [new.model_copy(update={"uri": old.uri}) for new, (old, _) in zip(reviewed, uploads)]


def _by_telling(
    jobs: list[tuple[Any, Telling]], work: Callable[[list[Any], Telling], list[Record]]
) -> list[Record]:
    """A model takes one telling a call, but a batch holds every client's own."""
    groups = defaultdict(list)
    for item, telling in jobs:
        groups[telling].append(item)
    results = {telling: iter(work(items, telling)) for telling, items in groups.items()}
    return [next(results[telling]) for _, telling in jobs]


async def _on[Result](
    pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any
) -> Result:
    return await asyncio.get_running_loop().run_in_executor(pool, work, *arguments)
