"""The frozen models' view of the training data. All of it is slow, and all of it is remembered."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from scenetale_core.errors import ScenetaleError
from scenetale_core.media import decode
from scenetale_core.options import ModelSettings
from scenetale_core.photo import open_photo
from scenetale_core.video import decode_video
from scenetale_models.encoder.backbones import Backbones, Glimpses
from scenetale_models.encoder.text import TextEncoder
from scenetale_models.training.memo import remembered

ShotFeatures = tuple[float, Glimpses, list[np.ndarray]]
"""A shot's seconds, its keyframes, and their pairs of frames for motion."""


class Looker:
    def __init__(self, work: Path, settings: ModelSettings) -> None:
        self.work, self.settings = work, settings

    @cached_property
    def backbones(self) -> Backbones:
        return Backbones(self.settings)

    @cached_property
    def text_encoder(self) -> TextEncoder:
        return TextEncoder(self.settings)

    def photos(self, files: Sequence[Path]) -> Glimpses:
        rows = remembered(self.work / "glimpses.db", files, self._photos)
        return Glimpses(*map(np.stack, zip(*rows)))

    def clips(self, files: Sequence[Path]) -> list[list[ShotFeatures]]:
        return remembered(self.work / "clips.db", files, lambda part: map(self._clip, part), 16)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        return np.stack(
            remembered(self.work / "texts.db", texts, lambda t: self.text_encoder.embed(t))
        )

    def peer_captions(self, files: Sequence[Path]) -> list[str | None]:
        from scenetale_models.vlm import PEER, HubVlm

        peers: list[HubVlm] = []

        def caption(part: list[Path]) -> list[str | None]:
            peers[:] = peers or [HubVlm(PEER, self.settings)]
            return peers[0].caption([open_photo(file.read_bytes(), HubVlm.side) for file in part])

        return remembered(self.work / "peer.db", files, caption, 32)

    def _photos(self, files: list[Path]) -> list[tuple]:
        pictures = []
        for file in files:
            photo = decode(file.name, file.read_bytes())
            if photo.pixels is None:
                raise ScenetaleError(f"{file}: {photo.record.error or 'not a photo'}")
            pictures.append(photo.pixels)
        return list(zip(*self.backbones.look(pictures)))

    def _clip(self, file: Path) -> list[ShotFeatures]:
        video = decode_video(file.name, file)
        if video.shots is None:
            raise ScenetaleError(f"{file}: {video.record.error}")
        shots = list(video.shots)
        glimpses = self.backbones.look([frame for shot in shots for frame in shot.keyframes])
        ends = np.cumsum([len(shot.keyframes) for shot in shots])
        return [
            (
                shot.end - shot.start,
                glimpses.take(slice(end - len(shot.keyframes), end)),
                shot.motion,
            )
            for shot, end in zip(shots, ends)
        ]
