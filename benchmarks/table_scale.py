"""Commits a row for each of many empty files, then times a backfill that finds nothing to do.

python benchmarks/table_scale.py [FILES]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from libraries import photo_paths
from scenetale_core.records import Record
from scenetale_core.scene import Scene
from scenetale_core.sources import list_files
from scenetale_core.table import Entry, Table
from scenetale_jobs.backfill.writer import COMMITS_PER_TIDY
from scenetale_models.manifest import read_manifest

COMMIT = 250


def entry(file, encoder):
    scene = Scene(encoder=encoder, embedding=os.urandom(1536), regions=os.urandom(2048))
    record = Record(uri=file.uri, caption="A caption.", scene=scene)
    return Entry(record, file.size, file.stamp, os.urandom(32).hex())


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        library, out = Path(folder, "library"), Path(folder, "out")
        for path in photo_paths(library, count):
            path.touch()
        files, table = sorted(list_files(library)), Table(out, create=True)
        encoder, seconds = read_manifest().encoder, []
        for commit, start in enumerate(range(0, count, COMMIT), 1):
            entries = [entry(file, encoder) for file in files[start : start + COMMIT]]
            started = time.perf_counter()
            table.write(entries)
            if commit % COMMITS_PER_TIDY == 0:
                table.tidy()
            seconds.append(time.perf_counter() - started)
        table.tidy()
        half = len(seconds) // 2
        for name, part in (("first", seconds[:half]), ("second", seconds[half:])):
            each = 1000 * sum(part) / len(part)
            print(f"{name} half: {each:.0f} ms a commit of {COMMIT} rows, upkeep included")
        started = time.perf_counter()
        command = [sys.executable, "-m", "scenetale", "backfill", library, out, "--no-stories"]
        subprocess.run(command, check=True)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        print(f"recheck of {count:,} files: {time.perf_counter() - started:.1f} s, {peak:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
