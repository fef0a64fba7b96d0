"""The job's one writer, which commits finished items every few seconds."""

import dataclasses
import threading
from collections.abc import Sequence
from typing import Self

from scenetale_core.sources import File, stat_file
from scenetale_core.table import Entry, Table, one_of
from scenetale_jobs.backfill.origins import Origins
from scenetale_jobs.backfill.reading import Item
from scenetale_jobs.backfill.stages import Models
from scenetale_jobs.backfill.summary import Summary

COMMIT_SECONDS = 5.0
MOST_WAITING = 4096
COMMITS_PER_TIDY = 64


class Writer:
    """Commits from a thread, so that finished rows never wait for a long video."""

    def __init__(self, table: Table, models: Models, origins: Origins, summary: Summary) -> None:
        self.table, self.origins, self.summary = table, origins, summary
        self.teller, self.telling = models.teller(), models.telling
        self.corrections = table.corrections()
        self.unmatched: list[File] = []
        """Files that were known by a row which has since been replaced."""
        self._waiting: list[Item] = []
        self._commits = 0
        self._error: Exception | None = None
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._keep_committing, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._commit()

    def add(self, items: Sequence[Item]) -> None:
        # If the store itself has gone, asking about a failed file raises, and the run ends.
        present = [item for item in items if not item.retry or stat_file(item.file.uri)]
        self.summary.vanished += len(items) - len(present)
        with self._lock:
            self._waiting += present
        if self._error or len(self._waiting) >= MOST_WAITING:
            self._commit()

    def _keep_committing(self) -> None:
        try:
            while not self._stop.wait(COMMIT_SECONDS):
                self._commit()
        except Exception as error:
            self._error = error

    def _commit(self) -> None:
        if self._error:
            raise self._error
        with self._lock:
            items, self._waiting = self._waiting, []
            if items:
                self._write(items)
                self._commits += 1
                if self._commits % COMMITS_PER_TIDY == 0:
                    self.table.tidy()

    def _write(self, items: list[Item]) -> None:
        entries, moved, reused = [], [], 0
        traces = [self.origins.trace(None if i.retry else i.sha256, i.file.uri) for i in items]
        wanted = [origin for origin, _ in traces if origin]
        rows = self.table.entries(one_of("uri", wanted)) if wanted else []
        stored = {(e.record.uri, e.sha256): e for e in rows if not e.record.error}
        for item, (origin, is_gone) in zip(items, traces):
            file, old = item.file, stored.get((origin or "", item.sha256))
            if item.record:
                entry = Entry(item.record, sha256=item.sha256, retry=item.retry)
                if not item.record.error:
                    entry.decoder, entry.telling = self.teller, self.telling
            elif old:
                record = old.record.model_copy(update={"uri": file.uri})
                entry, reused = dataclasses.replace(old, record=record), reused + 1
            else:
                self.unmatched.append(file)
                continue
            entry.size, entry.stamp = file.size, file.stamp
            entry.correction = old.correction if old else self.corrections.get(item.sha256 or "")
            entry.is_another_file = origin not in (None, file.uri)
            entries.append(entry)
            if origin and is_gone and not entry.record.error:
                moved.append(origin)
                stored[file.uri, item.sha256] = entry
        self.table.write(entries)
        self.table.delete(moved)
        failed = {e.record.uri: e.record.error for e in entries if e.record.error}
        self.summary.failed |= failed
        self.summary.reused += reused
        self.summary.captioned += len(entries) - len(failed) - reused
