"""The layout of the large libraries that the benchmarks of scale make."""

from collections.abc import Iterator
from pathlib import Path

ALBUM = 200


def photo_paths(library: Path, count: int) -> Iterator[Path]:
    """In albums, whose folders are made on the way."""
    for number in range(count):
        path = library / f"album {number // ALBUM:05}" / f"IMG_{number:07}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
