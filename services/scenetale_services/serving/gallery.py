"""A backfilled table as the page shows it. No file is opened unless the table lists it."""

import hashlib
import logging
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from scenetale_core.cache import cache_folder
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_core.search.query import Query
from scenetale_core.search.searcher import Searcher
from scenetale_core.sources import SourceError, open_file
from scenetale_core.stories.outlines import AlbumStory
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Table
from scenetale_models.encoder.text import TextEncoder
from scenetale_services.serving.catalogue import Album, Catalogue
from scenetale_services.serving.pictures import paint

FIRST_COVERS = 48


class NotFound(ScenetaleError):
    pass


class Latest[Value]:
    """A value that is loaded on first use, and again whenever its version has changed."""

    def __init__(self, load: Callable[[], Value], version: Callable[[], int] = int) -> None:
        self.load, self.version, self.lock = load, version, threading.Lock()
        self.held: tuple[int, Value] | None = None
        self.checked_at = 0.0

    def __call__(self) -> Value:
        asked_at = time.monotonic()
        with self.lock:
            # On S3 a check is a request, so those who waited together share one.
            if self.held is None or self.checked_at <= asked_at:
                now, version = time.monotonic(), self.version()
                if self.held is None or self.held[0] != version:
                    self.held = version, self.load()
                self.checked_at = now
            return self.held[1]


class Gallery:
    def __init__(self, location: str, settings: ModelSettings) -> None:
        self.table = table = Table(location)
        stories = StoryTable(table)
        self.catalogue = Latest(lambda: Catalogue(table), lambda: table.version)
        self.stories = Latest(lambda: _by_album(stories.read()), lambda: stories.version)
        self.text_encoder = Latest(lambda: TextEncoder(settings))
        self.searcher = Searcher(table, self._embed)
        self.catalogue()
        for prepare in (self._prepare_covers, self._prepare_search):
            threading.Thread(target=prepare, daemon=True).start()

    def albums(self, offset: int, limit: int) -> list[Album]:
        albums, stories = self.catalogue().list_albums(offset, limit), self.stories()
        for album in albums:
            if told := stories.get(album.album):
                album.title = told[0].title if len(told) == 1 else f"{len(told)} stories"
                album.cover = told[0].sentences[0].uri
        return albums

    def check_listed(self, uri: str) -> str:
        if (stamp := self.catalogue().stamp_of(uri)) is None:
            raise NotFound(f"the library has no captioned file {uri}")
        return stamp

    @contextmanager
    def opened(self, uri: str) -> Iterator[IO[bytes]]:
        self.check_listed(uri)
        try:
            with open_file(uri) as stream:
                yield stream
        except SourceError as error:
            raise NotFound(str(error)) from error
        except OSError as error:
            raise NotFound(f"cannot read {uri}: {error}") from error

    def thumbnail(self, uri: str, large: bool) -> bytes:
        """Small ones are kept on disk."""
        key = hashlib.sha256(f"{self.check_listed(uri)} {uri}".encode()).hexdigest()
        kept = cache_folder() / "thumbnails" / key[:2] / f"{key}.jpg"
        if not large and kept.is_file():
            return kept.read_bytes()
        with self.opened(uri) as stream:
            jpeg = paint(stream, large)
        if not large:
            _keep(kept, jpeg)
        return jpeg

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.text_encoder().embed(texts)

    def _prepare_covers(self) -> None:
        for album in self.albums(0, FIRST_COVERS):
            with suppress(ScenetaleError):  # the page asks again, and shows the cause
                self.thumbnail(album.cover, large=False)

    def _prepare_search(self) -> None:
        try:
            self.searcher.search(Query(text="dog"))
        except ScenetaleError as error:
            logging.getLogger("ray.serve").error("Search will not work: %s", error)


def _by_album(stories: list[AlbumStory]) -> dict[str | None, list[AlbumStory]]:
    albums = defaultdict(list)
    for story in stories:
        albums[story.album].append(story)
    return dict(albums)


def _keep(path: Path, content: bytes) -> None:
    with suppress(OSError):  # a full or read-only cache costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)
