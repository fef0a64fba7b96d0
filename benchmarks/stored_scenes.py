"""Search, retell and export on a large table, made by repeating the scenes of a few photos.

The table's files do not exist, so nothing here can read a pixel.
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from scenetale import Captioner, Library
from scenetale_core.table import Entry, Table

QUERIES = [
    ("dog on a beach at sunset", {}),
    ("person riding horse", {}),
    ("two children in red coats are building a snowman in front of a wooden house", {}),
    ("church", {"since": "2008", "album": "album-0"}),
    ("mountains", {"relation": "person"}),
]


def build(out, records, rows):
    table, random = Table(out, create=True), np.random.default_rng(0)

    def copy(number):
        record = records[number % len(records)]
        # Distinct embeddings, or Parquet would compress the table to nothing.
        vector = record.scene.vector + random.normal(0, 0.005, 768)
        scene = record.scene.model_copy(update={"embedding": vector.astype("<f2").tobytes()})
        uri = f"/unmounted/album-{number // 200}/IMG_{number}.jpg"
        return Entry(record.model_copy(update={"uri": uri, "scene": scene}))

    for start in range(0, rows, 5000):
        table.write(map(copy, range(start, min(start + 5000, rows))))
    table.tidy()


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def command(*words):
    run = [sys.executable, "-m", "scenetale", *words]
    return seconds(subprocess.run, run, check=True, capture_output=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path, help="a folder")
parser.add_argument("--rows", type=int, default=10_000, help="to search and export")
parser.add_argument("--retell", type=int, default=500, help="rows to retell")
arguments = parser.parse_args()

stream = Captioner().stream([arguments.photos])
records = list(itertools.islice((record for record in stream if record.scene), 100))
with tempfile.TemporaryDirectory() as large, tempfile.TemporaryDirectory() as small:
    build(large, records, arguments.rows)
    library = Library(large)
    library.search("load the index and the model")
    times = [seconds(library.search, text, **only) for text, only in QUERIES * 4]
    print(f"{arguments.rows} rows, from {len(records)} photos")
    print(f"warm search: median {statistics.median(times):.3f} s, slowest {max(times):.3f} s")
    library.table.correct("/unmounted/album-0/IMG_0.jpg", "Maria")
    print(f"first search after a write: {seconds(library.search, 'Maria'):.2f} s")
    print(f"scenetale search, start to end: {command('search', large, 'dog'):.1f} s")
    print(f"scenetale export --format jsonl: {command('export', large):.1f} s")

    build(small, records, arguments.retell)
    taken = command("retell", small, "--style", "romantic")
    print(f"scenetale retell, start to end: {arguments.retell / taken:.1f} captions/s")
