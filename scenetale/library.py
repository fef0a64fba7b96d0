"""A backfilled table, in this process, without Ray."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from scenetale.retelling import Progress, Retold, retell_captions
from scenetale_core import uris
from scenetale_core.exports.export import export
from scenetale_core.exports.files import Change
from scenetale_core.exports.options import Exporting, Format
from scenetale_core.options import ModelSettings, OptionError, Telling
from scenetale_core.records import Record
from scenetale_core.search.query import Query, Selection
from scenetale_core.search.searcher import Hit, Searcher
from scenetale_core.search.selection import select
from scenetale_core.table import Table
from scenetale_models.manifest import read_manifest
from scenetale_models.stored_stories import retell_stories

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder
    from scenetale_models.encoder.text import TextEncoder


class Library:
    """Keep one: it loads the models and the search index on first use and holds them.

    `settings` are the fields of ModelSettings, such as `device`.
    """

    def __init__(self, out: str | os.PathLike[str], **settings: Any) -> None:
        self.settings = ModelSettings(**settings)
        self.table = Table(out)
        self._searcher = Searcher(self.table, self._embed)

    def records(self) -> Iterator[Record]:
        """Every file's, by uri, with corrections applied."""
        return self.table.records()

    def search(self, text: str = "", **narrowing: Any) -> list[Hit]:
        """Best first. `narrowing` is `album`, `since`, `until`, `relation`, `limit`, `offset`."""
        return self._searcher.search(Query(text=text, **narrowing))

    def export(
        self, format: Format, to: str | os.PathLike[str] | None = None, **options: Any
    ) -> list[Change]:
        """What became of each file; one that failed does not raise. `options` are Exporting's."""
        options |= {"format": format, "to": to}
        return list(export(self.table, Exporting(**options)))

    def retell(
        self,
        only: Literal["captions", "stories"] | None = None,
        progress: Progress = lambda done, total: None,
        **options: Any,
    ) -> Retold:
        """Rewrites captions and stories. `options` are the fields of Telling and Selection."""
        if only not in (None, "captions", "stories"):
            raise OptionError(f"only: {only!r} is not one of captions, stories")
        selection = Selection(**{name: options.pop(name, None) for name in Selection.model_fields})
        telling = Telling(**options)
        read_manifest(self.settings).check(telling)
        rows = self.table.read(["uri", "album", "taken_at"], "error IS NULL")
        rows = rows.filter(pa.array(select(rows, selection)))
        retold = Retold()
        if only != "stories":
            chosen = set(rows["uri"].to_pylist())
            retold = retell_captions(self.table, chosen, self._decoder, telling, progress)
        if only != "captions":
            albums = set(rows["album"].to_pylist()) - set(map(uris.parent, retold.refused))
            retold.stories = retell_stories(self._decoder, self.table, telling, albums)
        return retold

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._text_encoder.embed(texts)

    @cached_property
    def _text_encoder(self) -> TextEncoder:
        from scenetale_models.encoder.text import TextEncoder

        return TextEncoder(self.settings)

    @cached_property
    def _decoder(self) -> Decoder:
        from scenetale_models.decoder.decoder import Decoder

        return Decoder(self.settings)
