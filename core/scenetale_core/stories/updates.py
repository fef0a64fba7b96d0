"""Bringing a table's stored stories up to date, whoever outlines and tells them."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import pyarrow as pa

from scenetale_core.options import Telling
from scenetale_core.stories import albums
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.outlines import Outline
from scenetale_core.stories.store import StoredAlbum, StoredStory, StoryTable
from scenetale_core.table import Table, one_of

# What the driver holds at once: 2 KB a photo to outline, and 15 KB a photo to tell.
PHOTOS_A_PASS, TOLD_PHOTOS_A_PASS = 100_000, 20_000
COMMIT_SECONDS = 10

Outliner = Callable[[pa.Table], Iterable[Outline]]
Teller = Callable[[Sequence[Outline]], Iterable[StoredStory]]
"""Both may answer in any order."""


class StoryUpdate:
    """Finds what has changed, at the cost of reading a few small columns.

    With `refresh`, a decoder's version and a telling, stories told in any other way count too.
    """

    def __init__(
        self,
        table: Table,
        encoders: Collection[str],
        options: StoryOptions,
        only: Collection[str] | None = None,
        refresh: tuple[str, Telling] | None = None,
    ) -> None:
        self.table, self.store, self.refresh = table, StoryTable(table), refresh
        where = albums.HAS_SCENE + ("" if only is None else f" AND {one_of('album', only)}")
        self.tellable = f"{where} AND {one_of('encoder', encoders)}"
        self.fingerprints = albums.album_fingerprints(table, options, where)
        stored = self.store.fingerprints(only)
        self.gone = stored.keys() - self.fingerprints.keys()
        self.changed = {a for a, now in self.fingerprints.items() if stored.get(a) != now}
        if refresh:
            rows = self.store.albums(only)
            stale = {row.album for row in rows if not all(map(self._keeps, row.stories))}
            self.changed |= stale & albums.album_sizes(table, self.tellable).keys()

    def drop_gone(self) -> None:
        self.store.delete(self.gone)

    def run(self, outline: Outliner, tell: Teller) -> int:
        """Commits whole albums as they finish. -> how many stories were told"""
        sizes = albums.album_sizes(self.table, self.tellable)
        count = 0
        for page in albums.pages({album: sizes[album] for album in self.changed}, PHOTOS_A_PASS):
            glances = albums.read_glances(self.table, page, self.tellable)
            count += self._tell_page(page, list(outline(glances)) if len(glances) else [], tell)
        self.store.tidy()
        return count

    def _tell_page(self, page: list[str], outlines: list[Outline], tell: Teller) -> int:
        # A camera roll that gains a day keeps the stories of its other days.
        stored = (story for row in self.store.albums(page) for story in row.stories)
        kept = {story.fingerprint: story for story in stored if self._keeps(story)}
        stories: dict[str, dict[int, StoredStory]] = {album: {} for album in page}
        untold = []
        for outline in sorted(outlines, key=lambda outline: (outline.album, outline.event)):
            if story := kept.get(outline.fingerprint):
                stories[outline.album or ""][outline.event] = story
            else:
                untold.append(outline)
        owed = Counter(outline.album for outline in untold)

        def commit() -> None:
            done = {album: stories.pop(album) for album in list(stories) if not owed[album]}
            self.store.write(
                StoredAlbum(
                    album=album,
                    fingerprint=self.fingerprints[album],
                    stories=[events[event] for event in sorted(events)],
                )
                for album, events in done.items()
            )

        committed = time.monotonic()
        for story in self._told(untold, tell):
            stories[story.album or ""][story.event] = story
            owed[story.album] -= 1
            if time.monotonic() - committed > COMMIT_SECONDS:
                commit()
                committed = time.monotonic()
        commit()
        return len(untold) - owed.total()

    def _told(self, outlines: list[Outline], tell: Teller) -> Iterator[StoredStory]:
        step = TOLD_PHOTOS_A_PASS // max((len(o.records) for o in outlines), default=1)
        for start in range(0, len(outlines), step):
            if whole := albums.with_scenes(self.table, outlines[start : start + step]):
                yield from tell(whole)

    def _keeps(self, story: StoredStory) -> bool:
        return not self.refresh or story.is_told(*self.refresh)
