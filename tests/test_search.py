import json
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pytest
import skimage
from hypothesis import given
from hypothesis import strategies as st

from fixtures.entries import made_up_scene
from scenetale import Captioner, Library, Record, ScenetaleError
from scenetale_core.records import Segment
from scenetale_core.scene import Relation, SceneObject
from scenetale_core.search.query import Query
from scenetale_core.search.searcher import Searcher
from scenetale_core.table import Entry, Table


def scene(likeness, triple=None):
    """`likeness` is its cosine to every query."""
    vector = np.zeros(768, "<f2")
    vector[:2] = likeness, (1 - likeness**2) ** 0.5
    labels = triple[::2] if triple else []
    graph = {
        "objects": [SceneObject(label=label, box=None, score=1) for label in labels],
        "relations": [Relation(subject=0, predicate=triple[1], object=1, score=1)]
        if triple
        else [],
    }
    return made_up_scene("").model_copy(
        update={**graph, "keywords": [], "embedding": vector.tobytes()}
    )


def entry(path, caption, likeness, triple=None, taken=None, segments=()):
    seen = scene(likeness, triple)
    graph = {"objects": seen.objects, "relations": seen.relations, "segments": segments}
    record = Record(uri=f"/library/{path}", caption=caption, taken_at=taken, scene=seen, **graph)
    return Entry(record, sha256=path)


def embed(texts):
    return np.eye(len(texts), 768, dtype="f")


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    riding = ("person", "riding", "horse")
    shots = [
        Segment(start=0, end=4, caption="A gate.", scene=scene(0.01)),
        Segment(start=4, end=9, caption="A meadow.", scene=scene(0.05)),
        Segment(start=9, end=12, caption="A gallop.", scene=scene(0.02, riding)),
    ]
    table = Table(tmp_path_factory.mktemp("search"), create=True)
    table.write([entry("farm/ride.jpg", "A field.", 0.1, riding, "2024-06-30T23:59:59-08:00")])
    table.write(
        [
            entry("farm/barn/near.jpg", "A field.", 0.11, ("person", "next to", "horse")),
            entry("farmers/a.jpg", "Two dogs.", 0.1, ("dog", "sitting on", "couch"), "2024-07-01"),
            entry("Cafe\u0301 Rome/IMG_0042.jpg", "A cup.", 0, taken=datetime(2023, 12, 31, 12)),
            entry("clip.mp4", "A farm.", 0.9, segments=shots),
            Entry(Record(uri="/library/bad.jpg", error="the file is empty")),
        ]
    )
    return Searcher(table, embed)


def found(searcher, text="", **narrowing):
    return [Path(hit.uri).stem for hit in searcher.search(Query(text=text, **narrowing))]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("anything", "near"),
        ("a DOG", "a"),
        ("person riding horse", "ride"),
        ("a woman rides a brown horse", "ride"),
        ("horse riding person", "near"),
        ("café", "IMG_0042"),
        ("img_0042", "IMG_0042"),
    ],
)
def test_embeddings_captions_graphs_and_names_all_count(searcher, text, first):
    assert found(searcher, text)[0] == first


@pytest.mark.parametrize(
    ("narrowing", "expected"),
    [
        ({}, ["a", "ride", "IMG_0042", "clip", "near"]),
        ({"limit": 2, "offset": 1}, ["ride", "IMG_0042"]),
        ({"album": "farm"}, ["ride", "near"]),
        ({"album": "/library/farm/barn/"}, ["near"]),
        ({"album": "caf\u00e9 rome"}, ["IMG_0042"]),
        ({"since": 2024, "until": "2024-06"}, ["ride"]),
        ({"since": date(2024, 7, 1)}, ["a"]),
        ({"until": "2023-12-31"}, ["IMG_0042"]),
        ({"relation": "man riding a horse"}, ["ride", "clip"]),
        ({"relation": "sits on the sofa"}, ["a"]),
        ({"relation": "horse riding person"}, []),
    ],
)
def test_filters(searcher, narrowing, expected):
    assert found(searcher, **narrowing) == expected


def test_a_video_is_one_hit_with_the_time_of_its_best_segment(searcher):
    def moments(**query):
        hits = [hit for hit in searcher.search(Query(**query)) if hit.uri.endswith("mp4")]
        return [(hit.start, hit.end, hit.segment_caption) for hit in hits]

    assert moments(text="anything") == [(4, 9, "A meadow.")]
    assert moments(relation="person riding horse") == [(9, 12, "A gallop.")]


@pytest.mark.parametrize(
    ("narrowing", "cause"),
    [
        ({"album": "far"}, "no folder 'far'"),
        ({"since": "03/04/2024"}, "write a date as"),
        ({"until": "2024-13"}, "month"),
        ({"since": "2025", "until": "2024"}, "later than"),
        ({"limit": 0}, "limit"),
        ({"text": "a" * 1001}, "1000"),
    ],
)
def test_a_bad_query_names_its_fault(searcher, narrowing, cause):
    with pytest.raises(ScenetaleError, match=cause):
        found(searcher, **narrowing)


@given(st.text())
def test_any_text_ranks_every_captioned_file_once(searcher, text):
    hits = searcher.search(Query(text=text))
    assert len({hit.uri for hit in hits}) == len(hits) == 5
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_new_rows_and_corrections_are_found_at_once(tmp_path):
    table = Table(tmp_path, create=True)
    searcher = Searcher(Table(tmp_path), embed)
    assert found(searcher, "Maria") == []
    table.write([entry("a.jpg", "A woman.", 0.15), entry("b.jpg", "A cake.", 0)])
    assert found(searcher, "Maria") == ["a", "b"]
    table.correct("/library/b.jpg", "María's birthday")
    assert searcher.search(Query(text="Maria"))[0].caption == "María's birthday"


def test_real_photos_are_found_by_what_they_show(tmp_path, cli):
    queries = {
        "chelsea.png": "a tabby cat",
        "coffee.png": "an espresso on a saucer",
        "rocket.jpg": "a launch pad at dusk",
    }
    records = Captioner().caption([Path(skimage.data_dir) / name for name in queries])
    named = [r.model_copy(update={"uri": f"/library/{n}.jpg"}) for n, r in enumerate(records)]
    Table(tmp_path, create=True).write(map(Entry, named))
    library = Library(tmp_path)
    assert [library.search(text)[0].uri for text in queries.values()] == [r.uri for r in named]
    done = cli("search", tmp_path, "a", "launch", "pad", "--json", "--limit", "1")
    hit = json.loads(done.stdout)
    assert (hit["uri"], hit["caption"]) == ("/library/2.jpg", records[2].caption)
