"""Telling a table's stories again, in this process."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from scenetale_core.options import Telling
from scenetale_core.records import Record
from scenetale_core.stories.albums import pages, with_scenes
from scenetale_core.stories.outlines import Outline
from scenetale_core.stories.store import StoredStory, StoryTable
from scenetale_core.table import Table
from scenetale_models.stories import narrate

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder

_STORIES_A_COMMIT = 128


def narrate_to_store(
    decoder: "Decoder", outlines: Sequence[Outline], telling: Telling
) -> list[StoredStory]:
    version, how = decoder.version, telling.model_dump_json()
    return [
        StoredStory(**dict(story), fingerprint=outline.fingerprint, decoder=version, telling=how)
        for story, outline in zip(narrate(decoder, outlines, telling), outlines)
    ]


def retell_stories(
    decoder: "Decoder", table: Table, telling: Telling, albums: Iterable[str] | None = None
) -> int:
    """The same photos in new words, unless they were told this way already. -> how many stories"""
    store = StoryTable(table)
    stale = {
        row.album: row
        for row in store.albums(albums)
        if not all(story.is_told(decoder.version, telling) for story in row.stories)
    }
    count = 0
    for page in pages({album: len(row.stories) for album, row in stale.items()}, _STORIES_A_COMMIT):
        outlines = [
            Outline([Record(uri=sentence.uri) for sentence in story.sentences], album, event)
            for album in page
            for event, story in enumerate(stale[album].stories)
        ]
        told = defaultdict(list)
        for story in narrate_to_store(decoder, with_scenes(table, outlines), telling):
            told[story.album].append(story)
            count += 1
        store.write(stale[album].model_copy(update={"stories": told[album]}) for album in page)
    store.tidy()
    return count
