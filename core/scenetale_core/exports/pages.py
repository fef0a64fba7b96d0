"""A story as one HTML page that holds its photos, and names no path or place."""

import base64
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import IO

import jinja2

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.exports.files import Change, Snapshot
from scenetale_core.exports.part import Part
from scenetale_core.sources import open_file
from scenetale_core.stories.outlines import AlbumStory
from scenetale_core.table import PERSON, one_of
from scenetale_core.thumbnail import thumbnail

SIDE, THREADS = 1280, 4
OURS = b'<meta name="generator" content="scenetale">'

_PAGE = jinja2.Template(
    (files(__package__) / "story.html").read_text("utf-8"), autoescape=True, trim_blocks=True
)


def write_page(part: Part, stream: IO[bytes]) -> None:
    if len(_stories(part)) > 1:
        raise ScenetaleError(
            f"there are {len(part.stories)} stories: choose one with --album or dates, "
            "or give --to a folder"
        )
    stream.write(_render(part, part.stories[0]))


def write_pages(part: Part) -> Iterator[Change]:
    """In folders that mirror the albums: story.html, and story-2.html for a second event."""
    for story in _stories(part):
        name = f"story-{story.event + 1}.html" if story.event else "story.html"
        try:
            page = Snapshot.take(uris.join(part.folder_for(story.sentences[0].uri), name))
            if page.content is None or OURS in page.content:
                yield page.replace(_render(part, story), part.options.dry_run, story.title)
            else:
                yield Change(page.uri, "kept", "scenetale did not write this page")
        except ScenetaleError as error:
            yield Change(story.album or "", "failed", str(error))


def _stories(part: Part) -> list[AlbumStory]:
    if not part.stories:
        raise ScenetaleError("there is no story to export: `scenetale backfill` tells them")
    return part.stories


def _render(part: Part, story: AlbumStory) -> bytes:
    texts = {sentence.uri: sentence.text for sentence in story.sentences}
    found = {r.uri: r for r in part.table.records(one_of("uri", texts), scenes=False) if r.caption}
    records = [found[uri] for uri in texts if uri in found]
    with ThreadPoolExecutor(THREADS) as threads:
        figures = [
            {
                "jpeg": jpeg,
                "text": texts[record.uri],
                "caption": record.caption,
                "corrected": record.written_by == PERSON,
            }
            for record, jpeg in zip(records, threads.map(_picture, [r.uri for r in records]))
        ]
    days = sorted(record.taken_at.date() for record in records if record.taken_at)
    span = [f"{day.day} {day:%B %Y}" for day in dict.fromkeys(days[:1] + days[-1:])]
    return _PAGE.render(title=story.title, days=span, figures=figures).encode()


def _picture(uri: str) -> str:
    with open_file(uri) as stream:
        try:
            return base64.b64encode(thumbnail(stream, SIDE)).decode()
        except (OSError, ScenetaleError) as error:
            raise ScenetaleError(f"cannot read {uri}: {error}") from error
