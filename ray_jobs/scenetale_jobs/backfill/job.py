"""A run from top to bottom: list, subtract the table, caption, prune, tell the stories."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pyarrow as pa

from scenetale_core import uris
from scenetale_core.cluster import running_ray
from scenetale_core.errors import ScenetaleError
from scenetale_core.names import choose_media, is_media, split_name
from scenetale_core.sources import Exclusions, File, check_source, list_files, stat_file
from scenetale_core.table import Table, one_of, quote
from scenetale_jobs.backfill.options import BackfillOptions
from scenetale_jobs.backfill.origins import Origins
from scenetale_jobs.backfill.reading import Item
from scenetale_jobs.backfill.stages import Models
from scenetale_jobs.backfill.summary import Summary
from scenetale_jobs.backfill.writer import Writer

if TYPE_CHECKING:
    from scenetale_jobs.backfill.dataflow import Dataflow
    from scenetale_models.decoder.decoder import Decoder

SCENES_IN_MEMORY = 16384

_STATE = ["uri", "size", "stamp", "retry", "error", "encoder"]
_NOTHING_KNOWN = np.empty(0, "S64")


class Backfill:
    """A context manager. Ray starts when there is first work for it, and stops on exit.

    With `warm`, the models stay loaded between calls. `progress` gets the summary as it grows.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        out: str | os.PathLike[str],
        options: BackfillOptions | None = None,
        models: Models | None = None,
        *,
        warm: bool = False,
        progress: Callable[[Summary], None] = lambda summary: None,
    ) -> None:
        self.options, self.models = options or BackfillOptions(), models or Models()
        self.warm, self.progress = warm, progress
        self.manifest = self.models.manifest()
        self.manifest.check(self.models.telling)
        if self.options.gpu_jpeg and not find_spec("torchcodec"):
            raise ScenetaleError('gpu_jpeg needs the `gpu-jpeg` extra: pip install ".[gpu-jpeg]"')
        self.source = uris.canonical(source)
        check_source(self.source)
        self.table = Table(out, create=True)
        self._excluded = Exclusions(self.options.exclude, self.source)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)
        self.__dict__.pop("_dataflow", None)

    def load_models(self) -> None:
        """With `warm`: now, so that a fault shows at once and the first file need not wait."""
        self._dataflow.load_models()

    def run(self) -> Summary:
        """Brings the table up to date with the whole source."""
        summary, started = Summary(), time.monotonic()
        # Read first: a row that another job adds meanwhile must not pass for a deleted file.
        stored, files = self.table.read(_STATE), {}
        for file in list_files(self.source, self.options.exclude, summary.unreadable.__setitem__):
            files[file.uri] = file
            summary.files += 1
            if summary.files % 1000 == 0:
                self.progress(summary)
        due = self._subtract(files, stored, summary)
        now = due[: self.options.limit]
        summary.left = len(due) - len(now)
        self._caption(now, files, summary)
        if self.options.refresh:
            self._retell(files, summary)
        if self.options.prune and files:
            unfinished = [*due[len(now) :], *(files[uri] for uri in summary.failed)]
            self._prune(stored, files, {file.size for file in unfinished}, summary)
        other = f"encoder <> {quote(self.manifest.encoder)}"
        summary.other_encoder = self.table.read(["encoder"], other).num_rows
        self._tell_stories(None, summary)
        self.table.tidy()
        summary.seconds = time.monotonic() - started
        return summary

    def update(self, named: Iterable[str]) -> Summary:
        """Brings the rows of these uris up to date, whether they were added, changed or deleted.

        One that a listing of the source would not give is ignored.
        """
        summary, started = Summary(), time.monotonic()
        check_source(self.source)
        found = {uri: stat_file(uri) for uri in set(named) if self._is_wanted(uri)}
        albums = {uris.parent(uri) for uri in found}
        stored = self.table.read(_STATE, one_of("album", albums))
        # The two halves of a RAW pair or a Live Photo may arrive apart.
        sizes = {uri: file.size for uri, file in found.items() if file}
        stems = set(map(_stem, sizes))
        rows = {uri: size for uri, size in _rows(stored, "uri", "size") if _stem(uri) in stems}
        sizes |= {uri: size for uri, size in rows.items() if uri not in found}
        paths = {uris.relative(uri, self.source) or "": uri for uri in sizes}
        chosen = {paths[path] for path in choose_media({p: sizes[uri] for p, uri in paths.items()})}
        files = {uri: file for uri, file in found.items() if file and uri in chosen}
        summary.files = len(files)
        self._caption(self._subtract(files, stored, summary), files, summary)
        summary.pruned = self.table.delete((found.keys() | rows.keys()) - chosen)
        self._tell_stories(albums, summary)
        self.table.tidy()
        summary.seconds = time.monotonic() - started
        return summary

    def _subtract(self, files: dict[str, File], stored: pa.Table, summary: Summary) -> list[File]:
        """The files to read. In order, so that each commit touches few of Delta's files."""
        due, failed = dict(files), set()
        for uri, size, stamp, retry, error, encoder in _rows(stored, *_STATE):
            if files.get(uri) != (uri, size, stamp):
                continue
            if retry or (self.options.refresh and error):
                failed.add(uri)
            elif not self.options.refresh or encoder == self.manifest.encoder:
                del due[uri]
                summary.skipped += 1
                summary.failed_before += bool(error)
        # Failed files go last, or they would use up a limit run after run.
        return sorted(due.values(), key=lambda file: (file.uri in failed, file.uri))

    def _caption(self, due: Sequence[File], files: dict[str, File], summary: Summary) -> None:
        if not due:
            return
        summary.due += len(due)
        encoder = self.manifest.encoder if self.options.refresh else None
        origins = Origins(self.table, due, files, encoder)
        for known in (origins.known, _NOTHING_KNOWN):
            with Writer(self.table, self.models, origins, summary) as writer:
                for items in self._flow(map(Item, due), known, summary):
                    writer.add(items)
            if not (due := writer.unmatched):
                break
            summary.done -= len(due)

    def _retell(self, files: dict[str, File], summary: Summary) -> None:
        teller, telling = self.models.teller(), self.models.telling
        stale = f"decoder <> {quote(teller)} OR telling <> {quote(telling.model_dump_json())}"
        rows = self.table.read(["uri"], f"encoder = {quote(self.manifest.encoder)} AND ({stale})")
        due = sorted(uri for (uri,) in _rows(rows, "uri") if uri in files)
        now = due if self.options.limit is None else due[: self.options.limit - summary.due]
        summary.due += len(now)
        summary.left += len(due) - len(now)
        summary.skipped = max(0, summary.skipped - len(due))
        for start in range(0, len(now), SCENES_IN_MEMORY):
            entries = self.table.entries(one_of("uri", now[start : start + SCENES_IN_MEMORY]))
            items = (Item(File(e.record.uri, 0, ""), record=e.record) for e in entries)
            blocks = self._flow(items, _NOTHING_KNOWN, summary)
            # Many blocks to a commit, since each one rewrites whole files of the table.
            while told := [i.record for b in itertools.islice(blocks, 32) for i in b if i.record]:
                self.table.rewrite(told, teller, telling)
                summary.failed |= {record.uri: record.error for record in told if record.error}
                summary.retold += sum(not record.error for record in told)
            self.table.tidy()

    def _prune(
        self, stored: pa.Table, files: dict[str, File], unfinished: set[int], summary: Summary
    ) -> None:
        """A row of an unfinished file's size is kept: that file may be this one, renamed."""
        hidden = tuple(f"{uris.relative(uri, self.source)}/" for uri in summary.unreadable)
        summary.pruned = self.table.delete(
            uri
            for uri, size in _rows(stored, "uri", "size")
            if uri not in files and size not in unfinished and self._is_wanted(uri)
            if not f"{uris.relative(uri, self.source)}/".startswith(hidden)
        )

    def _tell_stories(self, albums: set[str] | None, summary: Summary) -> None:
        if self.options.stories and albums != set():
            from scenetale_jobs.stories import tell_albums

            summary.stories = tell_albums(
                self.table,
                self.models.telling,
                self.models.settings,
                self.models.stories,
                albums=albums,
                refresh=self.options.refresh,
                address=self.options.address,
                decoder=cast("Decoder", self._dataflow.warm_decoder) if self.warm else None,
            )

    def _is_wanted(self, uri: str) -> bool:
        path = uris.relative(uri, self.source)
        return path is not None and is_media(path) and path not in self._excluded

    def _flow(
        self, items: Iterable[Item], known: np.ndarray, summary: Summary
    ) -> Iterator[list[Item]]:
        self.progress(summary)
        for block in self._dataflow.run(items, known):
            yield block
            summary.done += len(block)
            self.progress(summary)

    @cached_property
    def _dataflow(self) -> Dataflow:
        self._stack.enter_context(running_ray(self.options.address))
        from scenetale_jobs.backfill.dataflow import Dataflow

        dataflow = Dataflow(self.models, self.options, self.warm)
        self._stack.callback(dataflow.close)
        return dataflow


def _rows(table: pa.Table, *columns: str) -> Iterator[tuple]:
    for batch in table.select(columns).to_batches(8192):
        yield from zip(*batch.to_pydict().values())


def _stem(uri: str) -> tuple[str, str]:
    return uris.parent(uri), split_name(uris.name(uri))[0].removesuffix("_hevc")
