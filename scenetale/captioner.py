"""Captions and stories in this process, without Ray."""

import logging
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

from scenetale import inputs
from scenetale.inputs import Found, Locations
from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, OptionError, Options, Telling
from scenetale_core.records import Record
from scenetale_core.second_opinion import SecondOpinion
from scenetale_core.sources import stat_file
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.outlines import AlbumStory, Order, Outline, outline_album, outline_files
from scenetale_models.manifest import read_manifest
from scenetale_models.pipeline import perceive, tell
from scenetale_models.stories import STORIES_AT_ONCE, narrate

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder
    from scenetale_models.encoder.encoder import Encoder
    from scenetale_models.vlm import Reviewer

log = logging.getLogger("scenetale")


class Captioner:
    """Keep one: it loads the models on first use and holds them.

    `options` are the fields of ModelSettings and SecondOpinion, such as `device` and `vlm`.
    """

    def __init__(self, **options: Any) -> None:
        self.second_opinion = _take(SecondOpinion, options)
        self.settings = ModelSettings(**options)
        self._manifest = read_manifest(self.settings)

    def caption(self, paths: Locations, **telling: Any) -> list[Record]:
        """A record for each file, in order. One that cannot be read has an `error`.

        A path is a file, a folder or a store's URL. `telling` is `style`, `objects`, `attributes`.
        """
        return list(self.stream(paths, **telling))

    def stream(self, paths: Locations, **telling: Any) -> Iterator[Record]:
        """`caption`, as records are ready, in constant memory."""
        return self._captions(paths, self._telling(telling))

    def stories(self, paths: Locations, order: Order = "time", **options: Any) -> list[AlbumStory]:
        """A story for each album or event under a folder or in a table, and one for all files.

        `options` are the fields of Telling and StoryOptions. Unreadable files are logged.
        """
        return list(self.stream_stories(paths, order, **options))

    def stream_stories(
        self, paths: Locations, order: Order = "time", **options: Any
    ) -> Iterator[AlbumStory]:
        """`stories`, as they are ready."""
        if order not in ("time", "given"):
            raise OptionError(f"order: {order!r} is not one of time, given")
        choosing = _take(StoryOptions, options)
        return self._stories(paths, order, choosing, self._telling(options))

    def _captions(self, paths: Locations, telling: Telling) -> Iterator[Record]:
        found = (file for path in inputs.each(paths) for file in inputs.find(path))
        for records in self._perceive(found):
            if any(record.scene for record in records):
                records = tell(self._decoder, records, telling)
                if self.second_opinion.vlm:
                    records = self._reviewer.review(records, inputs.read_bytes, telling)
            yield from records

    def _stories(
        self, paths: Locations, order: Order, options: StoryOptions, telling: Telling
    ) -> Iterator[AlbumStory]:
        errors: list[str] = []
        outlines, told = self._outlines(paths, order, options, errors), False
        while batch := list(islice(outlines, STORIES_AT_ONCE)):
            yield from narrate(self._decoder, batch, telling)
            told = True
        if not told:
            raise ScenetaleError(
                "no photo to tell a story of" + "".join(f": {e}" for e in errors[:1])
            )
        for error in errors:
            log.warning("left out: %s", error)

    def _outlines(
        self, paths: Locations, order: Order, options: StoryOptions, errors: list[str]
    ) -> Iterator[Outline]:
        # Imported here because captions need neither Arrow nor Delta.
        from scenetale_core.stories.albums import outline_table
        from scenetale_core.table import Table, is_table

        named = [(uri, stat_file(uri)) for uri in map(uris.canonical, inputs.each(paths))]
        if records := list(self._readable((file for _, file in named if file), errors)):
            yield outline_files(records, order)
        for folder in (uri for uri, file in named if not file):
            if is_table(folder):
                yield from outline_table(Table(folder), options, order)
                continue
            found = self._readable(inputs.find(folder), errors)
            for album, members in groupby(found, lambda record: uris.parent(record.uri)):
                yield from outline_album(album, list(members), options, order)

    def _readable(self, found: Iterable[Found], errors: list[str]) -> Iterator[Record]:
        for records in self._perceive(found):
            errors += [inputs.describe_error(record) for record in records if record.error]
            yield from (record for record in records if not record.error)

    def _perceive(self, found: Iterable[Found]) -> Iterator[list[Record]]:
        for files in inputs.decode_ahead(found):
            if all(file.record.error for file in files):  # No need to wait for a model.
                yield [file.record for file in files]
            else:
                yield perceive(self._encoder, files)

    def _telling(self, values: dict[str, Any]) -> Telling:
        telling = Telling(**values)
        self._manifest.check(telling)
        return telling

    @cached_property
    def _encoder(self) -> Encoder:
        from scenetale_models.encoder.encoder import Encoder

        return Encoder(self.settings)

    @cached_property
    def _decoder(self) -> Decoder:
        from scenetale_models.decoder.decoder import Decoder

        return Decoder(self.settings)

    @cached_property
    def _reviewer(self) -> Reviewer:
        from scenetale_models.vlm import Reviewer

        return Reviewer(self.second_opinion, self.settings)


def _take[Group: Options](group: type[Group], values: dict[str, Any]) -> Group:
    return group(**{name: values.pop(name) for name in group.model_fields if name in values})
