"""Stories from stored scenes: albums a second in backfill, and one album's time against its size.

The tables repeat the scenes of a few photos, under names that do not exist.
"""

import argparse
import itertools
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from scenetale import Captioner
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Entry, Table
from scenetale_jobs.stories import tell_albums


def build(out, records, albums, photos):
    table, random = Table(out, create=True), np.random.default_rng(0)

    def copy(number):
        record = records[random.integers(len(records))]
        vector = record.scene.vector + random.normal(0, 0.005, 768)
        scene = record.scene.model_copy(update={"embedding": vector.astype("<f2").tobytes()})
        changes = {
            "uri": f"/unmounted/trip {number // photos}/IMG_{number}.jpg",
            "taken_at": datetime(2024, 6, 1) + timedelta(minutes=number),
            "scene": scene,
        }
        return Entry(record.model_copy(update=changes), sha256=str(number))

    for start in range(0, albums * photos, 5000):
        table.write(map(copy, range(start, min(start + 5000, albums * photos))))
    return table


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path, help="a folder")
parser.add_argument("--albums", type=int, default=100, help="to tell on Ray; 0 for none")
parser.add_argument("--album-size", type=int, default=20)
parser.add_argument("--sizes", type=int, nargs="*", default=[500, 5000], help="of single albums")
parser.add_argument("--scenes", type=int, default=100, help="photos to take from the folder")
arguments = parser.parse_args()

captioner = Captioner()
seen = (record for record in captioner.stream(arguments.photos) if record.scene)
records = list(itertools.islice(seen, arguments.scenes))

for size in arguments.sizes:
    with tempfile.TemporaryDirectory() as out:
        build(out, records, 1, size)
        best = min(seconds(captioner.stories, out) for _ in range(3))
        print(f"one album of {size} photos, models loaded, best of 3: {best:.2f} s")

if arguments.albums:
    with tempfile.TemporaryDirectory() as out:
        table = build(out, records, arguments.albums, arguments.album_size)
        job = (tell_albums, table, Telling(), ModelSettings(), StoryOptions())
        taken, stories = seconds(*job), StoryTable(table).read()
        sentences = sum(len(story.sentences) for story in stories)
        print(
            f"{len(stories)} albums of {arguments.album_size} photos, {sentences} sentences, with "
            f"Ray's start and the model's load: {taken:.1f} s, {len(stories) / taken:.2f} albums/s"
        )
        print(f"again, with nothing changed: {seconds(*job):.2f} s")
