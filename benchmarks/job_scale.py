"""A real backfill of very many tiny files, with a stand-in for the models: stopped, resumed, rerun.

Most of the files are no photos, and get an error row by the same road, since only the job's own
work is of interest. `table_scale.py` commits rows of their true size.
"""

import argparse
import io
import math
import os
import resource
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from PIL import Image

from libraries import photo_paths
from scenetale_core.records import Caption
from scenetale_core.scene import Scene
from scenetale_jobs.backfill.job import Backfill
from scenetale_jobs.backfill.options import BackfillOptions
from scenetale_jobs.backfill.stages import Models


class StandIn(Models):
    def encoder(self):
        return self

    def decoder(self):
        return self

    @property
    def version(self):
        return self.manifest().decoder

    def perceive(self, pictures):
        encoder = self.manifest().encoder
        return [Scene(encoder=encoder, embedding=os.urandom(1536)) for _ in pictures]

    def tell(self, scenes, telling):
        return [Caption(caption="A caption.", confidence=0.5) for _ in scenes]


def make_files(library, count, photo_every):
    Image.new("RGB", (16, 16)).save(photo := io.BytesIO(), "jpeg")
    for number, path in enumerate(photo_paths(library, count)):
        path.write_bytes(b"" if number % photo_every else photo.getvalue() + b"%d" % number)


def run(name, library, out, stop_at, stretch):
    clocks, reached = (time.perf_counter(), time.process_time()), 0

    def report(what):
        nonlocal clocks
        now, peak = (time.perf_counter(), time.process_time()), resource.getrusage(0).ru_maxrss
        wall, cpu = (after - before for after, before in zip(now, clocks))
        print(f"{name}, {what}: {wall:.0f} s, driver {cpu:.0f} s, peak {peak / 1e6:.2f} GB")
        clocks = now

    def progress(summary):
        nonlocal reached
        if summary.done > reached:
            report(f"{summary.done:,} done")
            reached += stretch
        if summary.done >= stop_at:
            raise KeyboardInterrupt

    options = BackfillOptions(stories=False, address="local")
    with Backfill(library, out, options, StandIn(), progress=progress) as job:
        with suppress(KeyboardInterrupt):
            job.run()
        listed = job.table.read(["uri"])["uri"]
    report(f"ended with {len(listed):,} rows of {len(listed.unique()):,} files")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int)
    parser.add_argument("--photo-every", type=int, default=50)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        places, tenth = (Path(folder, "library"), Path(folder, "out")), arguments.files // 10
        make_files(places[0], arguments.files, arguments.photo_every)
        run("stopped halfway", *places, arguments.files // 2, tenth)
        run("resumed", *places, math.inf, tenth)
        run("unchanged", *places, math.inf, tenth)
