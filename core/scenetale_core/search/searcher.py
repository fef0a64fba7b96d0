import threading
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np
from pydantic import BaseModel

from scenetale_core.search.index import Index
from scenetale_core.search.query import Query
from scenetale_core.search.selection import select
from scenetale_core.table import Table


class Hit(BaseModel):
    """For a video, `start` and `end` are its best segment's, in seconds."""

    uri: str
    caption: str
    score: float
    album: str
    taken_at: datetime | None = None
    start: float | None = None
    end: float | None = None
    segment_caption: str | None = None


class Searcher:
    """Keeps a table's index in memory, and up to date. Threads may share one.

    `embed` puts texts in the space of scenes' embeddings, which every encoder version shares.
    """

    def __init__(self, table: Table, embed: Callable[[Sequence[str]], np.ndarray]) -> None:
        self.table, self.embed = table, embed
        self._lock = threading.Lock()
        self._index: Index | None = None
        self._version = -1

    def search(self, query: Query) -> list[Hit]:
        """Best first, one hit a file. Equal scores, as with no text, go newest first."""
        index, text = self._current(), query.text.strip()
        allowed = select(index.rows, query)[index.row_of] & index.is_hit
        if query.relation:
            allowed &= index.related(query.relation)
        if not allowed.any():
            return []
        scores = index.score(text, self.embed([text])[0]) if text else np.zeros(index.size)
        scores = np.where(allowed, scores, -np.inf)
        # Each row takes the score of its best entry: itself, or one of its segments.
        count = index.rows.num_rows
        best = scores[:count].copy()
        np.maximum.at(best, index.row_of[count:], scores[count:])
        rows = index.newest_first[np.isfinite(best[index.newest_first])]
        rows = rows[np.argsort(-best[rows], kind="stable")][query.offset :][: query.limit]
        hits = []
        for row, shown in zip(rows, index.rows.take(rows).to_pylist()):
            first, last = np.searchsorted(index.row_of[count:], [row, row + 1])
            if first < last:
                place = first + scores[count + first : count + last].argmax()
                segment = index.segments.slice(place, 1).to_pylist()[0]
                shown |= {"segment_caption": segment.pop("caption"), **segment}
            hits.append(Hit(**shown, score=round(float(best[row]), 4)))
        return hits

    def _current(self) -> Index:
        with self._lock:
            version = self.table.version
            if self._index is None or version != self._version:
                self._index = None  # so that two are not in memory at once
                self._index, self._version = Index(self.table), version
            return self._index
