"""Which rows a selection of album and dates allows."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scenetale_core import uris
from scenetale_core.options import OptionError
from scenetale_core.search.query import Selection


def common_folder(folders: Iterable[str]) -> str:
    """The deepest folder that holds them all, or "" if they are in different stores."""
    top = None
    for folder in folders:
        top = folder if top is None else top
        while top and not _within(folder, top):
            above = uris.parent(top)
            top = "" if above == top else above
    return top or ""


def select(rows: pa.Table, selection: Selection) -> np.ndarray:
    """-> bool [rows], from the columns `album` and `taken_at`."""
    allowed = np.ones(rows.num_rows, bool)
    if selection.album:
        albums = _named(selection.album, pc.unique(rows["album"]).to_pylist())
        allowed &= pc.is_in(rows["album"], pa.array(albums)).to_numpy()
    if times := selection.times():
        start, end = (time.date().isoformat() for time in times)
        within = pc.and_(pc.greater_equal(rows["taken_at"], start), pc.less(rows["taken_at"], end))
        allowed &= within.fill_null(False).to_numpy()
    return allowed


def _named(typed: str, albums: list[str]) -> list[str]:
    top = common_folder(albums)
    above = uris.parent(top) if top else ""
    name = f"/{_fold(typed).strip('/')}/"
    by_name = [] if typed.startswith("/") else albums
    found = [a for a in by_name if name in f"/{_fold(uris.relative(a, above) or a)}/"]
    if not found:
        folder = uris.canonical(typed)
        found = [album for album in albums if _within(album, folder)]
    if not found:
        raise OptionError(f"album: the table has no folder {typed!r}")
    return found


def _within(uri: str, folder: str) -> bool:
    return uri == folder or uris.relative(uri, folder) is not None


def _fold(name: str) -> str:
    # macOS stores an accent apart from its letter, and keyboards type them as one.
    return unicodedata.normalize("NFC", name).casefold()
