"""A Delta Lake table of ours, local or on S3, that several processes may write at once."""

import random
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from deltalake import ColumnProperties, CommitProperties, DeltaTable, WriterProperties
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError

from scenetale_core import uris
from scenetale_core.errors import ScenetaleError
from scenetale_core.table import folders

FORMAT = 1
ATTEMPTS = 40
# Changing a row rewrites its file, so files are kept small.
FILE_BYTES = 16 << 20
SMALL_FILES_ALLOWED = 32
DEAD_FILE_HOURS = 1

_FORMAT_PROPERTY = "scenetale.format"
_DATA_FILE = re.compile(r"part-\d+-[0-9a-f-]{36}-c\d+(\.\w+)?\.parquet")


class TableError(ScenetaleError):
    pass


def quote(text: str) -> str:
    """A string literal for a predicate."""
    return "'" + text.replace("'", "''") + "'"


def one_of(column: str, values: Iterable[str]) -> str:
    """A predicate. Its range lets Delta pass over most files."""
    ordered = [quote(value) for value in sorted(set(values))]
    if not ordered:
        return "false"
    span = f"{column} >= {ordered[0]} AND {column} <= {ordered[-1]}"
    return f"{span} AND {column} IN ({', '.join(ordered)})"


class KeyedTable:
    """One row for each value of `key`. Reads see the latest commit; threads may share one.

    Until its first write, a table that does not exist reads as empty. `indexed` names the columns,
    beside the key, by which a read can pass over files.
    """

    def __init__(self, uri: str, schema: pa.Schema, key: str, indexed: Sequence[str] = ()) -> None:
        if not (uris.is_local(uri) or uris.is_s3(uri)):
            raise TableError(f"a table must be in a local folder or on S3, not at {uri}")
        self.uri, self.schema, self.key, self.indexed = uri, schema, key, [key, *indexed]
        self._lock = threading.RLock()
        self._delta: DeltaTable | None = None
        self._options: dict[str, str] = {}
        # Whole keys in the statistics: uris share long prefixes.
        self._files = WriterProperties(
            compression="ZSTD",
            compression_level=1,
            statistics_truncate_length=1024,
            default_column_properties=ColumnProperties(False, statistics_enabled="NONE"),
            column_properties={
                name: ColumnProperties(False, statistics_enabled="CHUNK") for name in self.indexed
            },
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyedTable, (self.uri, self.schema, self.key, self.indexed[1:])

    @property
    def version(self) -> int:
        """Rises with every commit, from -1 before the table exists."""
        with self._using("read") as delta:
            return delta.version() if delta else -1

    @property
    def id(self) -> str:
        """Stays with the table wherever it is moved. Empty before it exists."""
        with self._using("read") as delta:
            return str(delta.metadata().id) if delta else ""

    def create(self) -> None:
        """Makes the table if need be, and finds out now whether it can be written."""
        with self._using("write") as delta:
            if not delta and folders.holds_other_files(self.uri) and not self._latest():
                raise TableError(f"{self.uri} holds other files: name a new or empty folder")
            folders.try_writing(self.uri)
            if not self._latest():
                self._create()

    def batches(
        self, columns: Sequence[str] | None = None, where: str | None = None
    ) -> Iterator[pa.RecordBatch]:
        """From one version, in no order. `where` is SQL."""
        schema = self._schema(columns)
        with self._using("read") as delta:
            reader = delta.scan(schema.names, where) if delta else None
        if reader is not None:
            with self._errors("read"):
                for batch in pa.RecordBatchReader.from_stream(reader):
                    yield batch.cast(schema)

    def read(self, columns: Sequence[str] | None = None, where: str | None = None) -> pa.Table:
        return pa.Table.from_batches(self.batches(columns, where), self._schema(columns))

    def upsert(self, rows: pa.Table) -> None:
        self.merge(rows, lambda m: m.when_matched_update_all().when_not_matched_insert_all())

    def merge(self, rows: pa.Table, clauses: Callable[[Any], Any]) -> dict[str, Any]:
        """`clauses` adds to Delta's merger what to do with a `new` row and its `old` one."""
        if not rows.num_rows:
            return {}
        match, rows = f"old.{self.key} = new.{self.key}", rows.sort_by(self.key)
        return self._commit(
            lambda delta, **how: clauses(
                delta.merge(rows, match, "new", "old", streamed_exec=False, **how)
            ).execute()
        )

    def delete(self, keys: Iterable[str]) -> int:
        """Returns how many rows there were."""
        doomed = pa.table({self.key: pa.array(set(keys), pa.string())})
        done = self.merge(doomed, lambda merger: merger.when_matched_delete())
        return done.get("num_target_rows_deleted", 0)

    def compact(self) -> None:
        """Joins small files, if there are many."""
        with self._using("read") as delta:
            if not delta:
                return
            sizes = delta.get_add_actions().column("size_bytes").to_pylist()
        if sum(size < FILE_BYTES // 4 for size in sizes) > SMALL_FILES_ALLOWED:
            self._commit(lambda delta, **how: delta.optimize.compact(max_concurrent_tasks=1, **how))

    def remove_dead_files(self) -> None:
        """Those that no version of the last DEAD_FILE_HOURS uses."""
        with self._using("write") as delta:
            if delta:
                # Delta's own vacuum would also delete whatever a person has put in the folder.
                unused = delta.vacuum(DEAD_FILE_HOURS, True, False, full=True)
                folders.remove(self.uri, list(filter(_DATA_FILE.fullmatch, unused)))

    def _commit[T](self, change: Callable[..., T]) -> T:
        # Delta's own retry commits the same files on top of the rival's. Ours reads them first.
        once = CommitProperties(max_commit_retries=0)
        for attempt in range(ATTEMPTS):
            with self._using("write") as delta:
                try:
                    delta = delta or self._create()
                    return change(delta, commit_properties=once, writer_properties=self._files)
                except CommitFailedError:
                    if not delta or delta.version() == self._open().version():
                        raise
            time.sleep(random.uniform(0, min(2, 0.05 * 2**attempt)))
        raise TableError(f"cannot write {self.uri}: other writers keep getting there first")

    def _create(self) -> DeltaTable:
        configuration = {
            _FORMAT_PROPERTY: str(FORMAT),
            "delta.targetFileSize": str(FILE_BYTES),
            "delta.dataSkippingStatsColumns": ",".join(self.indexed),
            "delta.checkpointInterval": "20",
            "delta.deletedFileRetentionDuration": "interval 1 days",
            "delta.logRetentionDuration": "interval 1 days",
        }
        try:
            DeltaTable.create(
                folders.delta_location(self.uri),
                self.schema,
                configuration=configuration,
                storage_options=self._options,
                commit_properties=CommitProperties(max_commit_retries=0),
                raise_if_key_not_exists=False,
            )
        except DeltaError:
            if not self._latest():  # else another process has just made it
                raise
        return self._open()

    def _open(self) -> DeltaTable:
        delta = DeltaTable(folders.delta_location(self.uri), storage_options=self._options)
        stored = delta.metadata().configuration.get(_FORMAT_PROPERTY)
        if stored is None:
            raise TableError(f"{self.uri} is a Delta table that scenetale did not write")
        if int(stored) > FORMAT:
            raise TableError(f"{self.uri} has format {stored}: upgrade scenetale to use it")
        return delta

    def _latest(self) -> DeltaTable | None:
        options = folders.storage_options(self.uri)
        if options != self._options:
            self._delta, self._options = None, options
        if self._delta:
            self._delta.update_incremental()
        elif folders.holds_table(self.uri):
            try:
                self._delta = self._open()
            except TableNotFoundError:  # its first commit has not landed
                return None
        return self._delta

    def _schema(self, columns: Sequence[str] | None) -> pa.Schema:
        return pa.schema(map(self.schema.field, columns or self.schema.names))

    @contextmanager
    def _using(self, verb: str) -> Iterator[DeltaTable | None]:
        with self._lock, self._errors(verb):
            yield self._latest()

    @contextmanager
    def _errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, DeltaError, pa.ArrowInvalid) as error:
            plain = re.sub(r"\x1b\[[\d;]*m|↳", "", getattr(error, "strerror", None) or str(error))
            raise TableError(f"cannot {verb} {self.uri}: {' '.join(plain.split())}") from error
