"""Outlines get their words. Every interface tells stories through this."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scenetale_core.options import Telling
from scenetale_core.records import Sentence
from scenetale_core.stories.outlines import AlbumStory, Outline

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder

STORIES_AT_ONCE = 64


def narrate(decoder: "Decoder", outlines: Sequence[Outline], telling: Telling) -> list[AlbumStory]:
    stories = []
    for start in range(0, len(outlines), STORIES_AT_ONCE):
        batch = outlines[start : start + STORIES_AT_ONCE]
        told = decoder.tell_stories([o.scenes for o in batch], telling, [o.name for o in batch])
        for outline, (title, texts) in zip(batch, told, strict=True):
            sentences = [
                Sentence(uri=record.uri, text=text)
                for record, text in zip(outline.records, texts, strict=True)
            ]
            stories.append(
                AlbumStory(
                    title=title, sentences=sentences, album=outline.album, event=outline.event
                )
            )
    return stories
