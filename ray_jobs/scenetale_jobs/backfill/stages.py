"""What the workers run, each on one block of items: read, perceive, tell."""

import pickle
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from PIL import Image

from scenetale_core import media
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.pixels import Decoded
from scenetale_core.records import Record
from scenetale_core.second_opinion import SecondOpinion
from scenetale_core.sources import open_file
from scenetale_core.still import Finish
from scenetale_core.stories.options import StoryOptions
from scenetale_jobs.backfill import reading
from scenetale_jobs.backfill.reading import Item
from scenetale_models import pipeline
from scenetale_models.hardware import choose_device
from scenetale_models.manifest import Manifest, read_manifest

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder
    from scenetale_models.encoder.encoder import Encoder

# A busy machine or a lack of memory can cause these as well as a bad file can.
_PASSING = ("the decoder hung", "the decoder crashed")


@dataclass(frozen=True)
class Models:
    """How files are put into words. It travels to the workers, which load what it names."""

    telling: Telling = Telling()
    settings: ModelSettings = ModelSettings()
    opinion: SecondOpinion = SecondOpinion()
    stories: StoryOptions = StoryOptions()

    def manifest(self) -> Manifest:
        return read_manifest(self.settings)

    def teller(self) -> str:
        """The table's `decoder`: a row with another is told again by a refresh."""
        second = [self.opinion.vlm, self.opinion.vlm_below]
        return " ".join([self.manifest().decoder, *(str(x) for x in second if x is not None)])

    def encoder(self) -> Encoder:
        from scenetale_models.encoder.encoder import Encoder

        return Encoder(self.settings)

    def decoder(self) -> Decoder:
        from scenetale_models.decoder.decoder import Decoder

        return Decoder(self.settings)


def pack(items: Iterable[object]) -> pa.Table:
    return pa.table({"item": pa.array(map(pickle.dumps, items), pa.large_binary())})


def unpack(block: pa.Table) -> list[Any]:
    return [pickle.loads(item.as_buffer()) for item in block["item"]]


def read(block: pa.Table, known: np.ndarray, gpu_jpeg: bool = False) -> pa.Table:
    return pack(reading.read(item, known, gpu_jpeg) for item in unpack(block))


class _Stage:
    """Loads a model when it is first needed: a library that has only moved needs none."""

    def __init__(self, models: Models) -> None:
        self.models = models
        self._loaded: dict[str, Any] = {}
        self._loading = threading.Lock()

    def _load(self, build: Callable[[], Any]) -> Any:
        with self._loading:
            if build.__name__ not in self._loaded:
                self._loaded[build.__name__] = build()
            return self._loaded[build.__name__]


class Perceive(_Stage):
    def load(self) -> None:
        self._load(self.models.encoder)

    def __call__(self, block: pa.Table) -> pa.Table:
        items = unpack(block)
        if jpegs := [(item, *item.jpeg) for item in items if item.jpeg]:
            self._decode(jpegs)
        photos = [item for item in items if item.pixels is not None]
        videos = [item for item in items if item.is_video]
        if photos or videos:
            self.load()
        _each_or_all(self._photos, photos)
        for video in videos:
            _each_or_all(self._video, [video])
        for photo in photos:
            photo.pixels = None
        return pack(items)

    def _decode(self, jpegs: Sequence[tuple[Item, bytes, Finish]]) -> None:
        from scenetale_models.encoder.gpu_jpeg import decode_jpegs

        contents = [content for _, content, _ in jpegs]
        try:
            stored = decode_jpegs(contents, choose_device(self.models.settings))
        except RuntimeError:  # The readers' decoder knows more kinds of JPEG, and names the fault.
            stored = []
        for (item, content, finish), pixels in zip_longest(jpegs, stored):
            item.jpeg = None
            if pixels is None:
                item.decode(content)
            else:
                item.pixels = np.asarray(finish.apply(Image.fromarray(pixels)))

    def _photos(self, items: Sequence[Item]) -> list[Record]:
        files = [Decoded(item.record, item.pixels) for item in items if item.record]
        return pipeline.perceive(self._load(self.models.encoder), files)

    def _video(self, items: Sequence[Item]) -> list[Record]:
        # Decoded here, so that each shot is dropped as soon as it has been seen.
        [item] = items
        with open_file(item.file.uri) as stream:
            video = media.decode(item.file.uri, stream)
            [record] = pipeline.perceive(self._load(self.models.encoder), [video])
        item.retry = (record.error or "").startswith(_PASSING)
        return [record]


class Tell(_Stage):
    def load(self) -> None:
        self._load(self.models.decoder)
        self._load(self._reviewer)

    def __call__(self, block: pa.Table) -> pa.Table:
        items = unpack(block)
        if seen := [item for item in items if item.record and item.record.scene]:
            self.load()
            _each_or_all(self._tell, seen)
        return pack(items)

    def tell_stories(self, *arguments: Any, **options: Any) -> Any:
        return self._load(self.models.decoder).tell_stories(*arguments, **options)

    def _tell(self, items: Sequence[Item]) -> list[Record]:
        records, telling = [item.record for item in items if item.record], self.models.telling
        records = pipeline.tell(self._load(self.models.decoder), records, telling)
        reviewer = self._load(self._reviewer)
        return reviewer.review(records, open_file, telling) if reviewer else records

    def _reviewer(self) -> Any:
        if not self.models.opinion.vlm:
            return None
        from scenetale_models.vlm import Reviewer

        return Reviewer(self.models.opinion, self.models.settings)


def _each_or_all(step: Callable[[Sequence[Item]], list[Record]], items: Sequence[Item]) -> None:
    """All at once or, if that fails, one by one, so that a bad file costs one row."""
    try:
        for item, record in zip(items, step(items) if items else []):
            item.record = record
    except Exception as error:
        if len(items) == 1:
            items[0].fail_for_now(error)
        else:
            for item in items:
                _each_or_all(step, [item])
