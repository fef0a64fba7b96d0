"""Chunks in, captions out. Each live actor is one of these."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.pixels import Shot
from scenetale_core.shots import thumbnail
from scenetale_core.video import decode_clip
from scenetale_services.streaming.messages import (
    Incoming,
    LiveCaption,
    Outgoing,
    dead_letter,
    read_chunk,
)
from scenetale_services.streaming.options import Live

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder
    from scenetale_models.encoder.encoder import Encoder

MOST_STREAMS = 4096
# On a grid of 32 x 32, in levels of 255: noise moves every cell a little, a newcomer a few a lot.
GRID, NOISE_LEVELS, NEWCOMER_LEVELS, NEWCOMER_CELLS = 32, 4, 16, 2


@dataclass
class _View:
    """What a stream showed when the model last looked, and what it said."""

    thumbnails: list[np.ndarray]
    told: dict[str, object] = field(default_factory=dict)

    def matches(self, other: _View) -> bool:
        if len(self.thumbnails) != len(other.thumbnails):
            return False
        changes = np.abs(np.subtract(self.thumbnails, other.thumbnails)).max(-1)
        newcomer = (changes > NEWCOMER_LEVELS).sum() >= NEWCOMER_CELLS
        return bool(changes.mean() < NOISE_LEVELS and not newcomer)


class ChunkCaptioner:
    def __init__(self, options: Live, telling: Telling, settings: ModelSettings) -> None:
        self.options, self.telling, self.settings = options, telling, settings
        self._views: dict[str, _View] = {}

    @cached_property
    def _models(self) -> tuple[Encoder, Decoder]:
        from scenetale_models.decoder.decoder import Decoder
        from scenetale_models.encoder.encoder import Encoder

        return Encoder(self.settings), Decoder(self.settings)

    def load(self) -> None:
        """Not in the constructor, where Ray would bury the cause of a failure."""
        _ = self._models

    def caption(self, records: Sequence[Incoming]) -> list[Outgoing]:
        """One caption or dead letter for each record; a stream's captions keep their order."""
        dead: list[Outgoing] = []
        chunks: list[tuple[Incoming, dict[str, object], _View]] = []
        changed: list[tuple[_View, Shot]] = []
        views: dict[str, _View] = {}
        for record in records:
            try:
                stream, headers = read_chunk(record)
                shot = decode_clip(record.value)
            except ScenetaleError as error:
                dead.append(dead_letter(self.options.dead_topic, record, str(error)))
                continue
            view = _View([thumbnail(keyframe, GRID) for keyframe in shot.keyframes])
            last = views.get(stream) or self._views.get(stream)
            if last and last.matches(view):
                view = last
            else:
                changed.append((view, shot))
            views[stream] = view
            end = round(headers.start + shot.end, 3) if headers.end is None else headers.end
            known = {**dict(headers), "stream": stream, "end": end, "reused": view is last}
            chunks.append((record, known, view))
        self._tell(changed)
        self._remember(views)
        return dead + [
            Outgoing(
                self.options.captions_topic,
                record.key,
                LiveCaption.model_validate(known | view.told).model_dump_json().encode(),
            )
            for record, known, view in chunks
        ]

    def _tell(self, changed: Sequence[tuple[_View, Shot]]) -> None:
        if not changed:
            return
        encoder, decoder = self._models
        scenes = encoder.perceive_shots([shot for _, shot in changed])
        for (view, _), scene, told in zip(changed, scenes, decoder.tell(scenes, self.telling)):
            view.told = {**dict(told), "keywords": scene.keywords, "objects": scene.objects}

    def _remember(self, views: dict[str, _View]) -> None:
        for stream, view in views.items():
            self._views.pop(stream, None)
            self._views[stream] = view
        while len(self._views) > MOST_STREAMS:
            del self._views[next(iter(self._views))]
