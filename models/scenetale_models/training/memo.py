"""Slow results of frozen models, kept on disk so that a stopped run goes on where it was."""

import hashlib
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track


def key_of(item: str | Path) -> bytes:
    return hashlib.sha256(item.read_bytes() if isinstance(item, Path) else item.encode()).digest()


def remembered[Item: (str, Path)](
    store: Path, items: Sequence[Item], compute: Callable[[list[Item]], Iterable], batch: int = 64
) -> list[Any]:
    """`compute`'s result for each text or file, computing only those that `store` lacks."""
    store.parent.mkdir(parents=True, exist_ok=True)
    keys = [key_of(item) for item in items]
    with closing(sqlite3.connect(store, timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS memo (key BLOB PRIMARY KEY, value BLOB)")
        known = {key for (key,) in database.execute("SELECT key FROM memo")}
        missing = list({key: item for key, item in zip(keys, items) if key not in known}.items())
        starts = range(0, len(missing), batch)
        for start in track(starts, store.stem, console=Console(stderr=True), disable=not missing):
            part = dict(missing[start : start + batch])
            results = [pickle.dumps(result) for result in compute(list(part.values()))]
            with database:
                database.executemany("REPLACE INTO memo VALUES (?, ?)", zip(part, results))
        query = "SELECT value FROM memo WHERE key = ?"
        return [pickle.loads(database.execute(query, [key]).fetchone()[0]) for key in keys]
