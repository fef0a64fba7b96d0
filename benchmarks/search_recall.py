"""How often a photo's first human caption finds it.

FOLDER holds index.jsonl, whose lines are {"file": path in FOLDER, "captions": [...]}.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from scenetale import Captioner, Library
from scenetale_core.table import Entry, Table
from scenetale_models.encoder.text import TextEncoder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--photos", type=int, help="use only the first so many")
arguments = parser.parse_args()

lines = (arguments.folder / "index.jsonl").read_text().splitlines()[: arguments.photos]
photos = [json.loads(line) for line in lines]
queries = [photo["captions"][0] for photo in photos]
records = Captioner().caption([arguments.folder / photo["file"] for photo in photos])
with tempfile.TemporaryDirectory() as out:
    Table(out, create=True).write(map(Entry, records))
    library = Library(out)
    found = [[hit.uri for hit in library.search(text, limit=len(records))] for text in queries]
ranks = np.array([uris.index(record.uri) for uris, record in zip(found, records)])
cosines = TextEncoder().embed(queries) @ np.stack([record.scene.vector for record in records]).T
alone = (cosines > cosines.diagonal()[:, None]).sum(1)
for name, places in (("search", ranks), ("embeddings alone", alone)):
    first, five = (np.mean(places < top) for top in (1, 5))
    print(f"{name}: first {first:.1%}, in the first five {five:.1%}, of {len(places)} photos")
