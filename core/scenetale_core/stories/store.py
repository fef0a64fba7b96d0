"""Stories beside a table's captions. docs/stories.md describes the format."""

from collections.abc import Iterable

import pyarrow as pa
from pydantic import BaseModel

from scenetale_core.options import Telling
from scenetale_core.stories.outlines import AlbumStory
from scenetale_core.table import Table, one_of


def _list_of(**fields: pa.DataType) -> pa.DataType:
    return pa.list_(pa.field("element", pa.struct(fields)))


_TEXT = pa.string()
# An album's stories share a row, so that they are replaced together or not at all.
SCHEMA = pa.schema(
    {
        "album": _TEXT,
        "fingerprint": _TEXT,
        "stories": _list_of(
            title=_TEXT,
            sentences=_list_of(uri=_TEXT, text=_TEXT),
            fingerprint=_TEXT,
            decoder=_TEXT,
            telling=_TEXT,
        ),
    }
)


class StoredStory(AlbumStory):
    fingerprint: str
    """Of its outline."""
    decoder: str
    telling: str

    def is_told(self, decoder: str, telling: Telling) -> bool:
        return self.decoder == decoder and Telling.model_validate_json(self.telling) == telling


class StoredAlbum(BaseModel):
    album: str
    fingerprint: str
    stories: list[StoredStory]


class StoryTable:
    """Reads as empty until the first story is written."""

    def __init__(self, table: Table) -> None:
        self._rows = table.beside("_stories", SCHEMA, "album")

    @property
    def version(self) -> int:
        return self._rows.version

    def read(self, albums: Iterable[str] | None = None) -> list[AlbumStory]:
        """By album, then in order of time. `albums` are folders' uris."""
        return [
            AlbumStory(title=story.title, sentences=story.sentences, album=row.album, event=event)
            for row in self.albums(albums)
            for event, story in enumerate(row.stories)
        ]

    def albums(self, albums: Iterable[str] | None = None) -> list[StoredAlbum]:
        rows = self._rows.read(where=_among(albums))
        return [StoredAlbum.model_validate(row) for row in rows.sort_by("album").to_pylist()]

    def fingerprints(self, albums: Iterable[str] | None = None) -> dict[str, str]:
        rows = self._rows.read(["album", "fingerprint"], _among(albums)).to_pydict()
        return dict(zip(rows["album"], rows["fingerprint"]))

    def write(self, albums: Iterable[StoredAlbum]) -> None:
        self._rows.upsert(pa.Table.from_pylist([album.model_dump() for album in albums], SCHEMA))

    def delete(self, albums: Iterable[str]) -> None:
        self._rows.delete(albums)

    def tidy(self) -> None:
        self._rows.compact()
        self._rows.remove_dead_files()


def _among(albums: Iterable[str] | None) -> str | None:
    return None if albums is None else one_of("album", albums)
