"""From an album's records to the photos that each of its stories will tell."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.records import Record, Story
from scenetale_core.scene import Scene
from scenetale_core.stories.events import is_roll, is_roll_name, split_events
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.order import by_name, by_time, timeline
from scenetale_core.stories.picks import pick

Order = Literal["time", "given"]


class AlbumStory(Story):
    album: str | None = None
    """The folder's uri, or None for files that were named one by one."""
    event: int = 0
    """The story's place among those of its album."""


@dataclass(frozen=True)
class Outline:
    """A story before it has words."""

    records: list[Record]
    album: str | None = None
    event: int = 0

    @property
    def name(self) -> str:
        """The folder's name, if a person chose it."""
        name = uris.name(self.album or "")
        return "" if is_roll_name(name) else name

    @property
    def fingerprint(self) -> str:
        """Changes whenever the story would."""
        shown = [(r.uri, r.scene.encoder, r.scene.embedding) for r in self.records if r.scene]
        return hashlib.sha256(ascii(shown).encode()).hexdigest()

    @property
    def scenes(self) -> list[Scene]:
        return [record.scene for record in self.records if record.scene]


def outline_files(records: Sequence[Record], order: Order = "time") -> Outline:
    """One story of all those that could be read, since somebody chose each of them."""
    readable = [record for record in records if record.scene]
    if not readable:
        causes = "".join(f"; {record.uri}: {record.error}" for record in records[:1])
        raise ScenetaleError(f"no readable photo to tell a story of{causes}")
    return Outline(by_time(readable) if order == "time" else readable)


def outline_album(
    album: str,
    records: Sequence[Record],
    options: StoryOptions,
    order: Order = "time",
) -> list[Outline]:
    """One for a folder or one an event for a camera roll; none if nothing in it could be read."""
    readable = [record for record in records if record.scene]
    photos = [r for r in readable if r.scene and r.scene.kind in ("photo", "clip")]
    # A folder of nothing but screenshots or scans has only those to tell of.
    photos = photos or [r for r in readable if r.scene and r.scene.kind != "blank"] or readable
    if not photos:
        return []
    moments = timeline(photos)
    if options.events == "always" or (
        options.events == "auto" and is_roll(uris.name(album), moments)
    ):
        events = split_events(moments)
    else:
        events = [[record for _, record in moments]]
    outlines = []
    for place, event in enumerate(events):
        chosen = [event[i] for i in pick(Outline(event).scenes, options.story_photos)]
        ordered = chosen if order == "time" else by_name(chosen)
        outlines.append(Outline(ordered, album, place))
    return outlines
