"""Which stories are told, and stored. test_stories.py covers their words, with the real model."""

from datetime import datetime, timedelta

import pytest

from fixtures.pictures import seen
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.records import Record
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Entry, Table
from scenetale_jobs.stories import tell_albums
from scenetale_models.manifest import read_manifest
from scenetale_models.stored_stories import retell_stories


class Echo:
    """Titles each story with its style, and notes the albums that it is asked about."""

    version = read_manifest().decoder

    def __init__(self):
        self.asked = []

    def tell_stories(self, albums, telling, names):
        self.asked += names
        return [(telling.style, [scene.kind for scene in album]) for album in albums]


def photo(uri, day=0, content=None, encoder=None):
    content = content or uri
    record = seen(uri, list(content.encode()), taken_at=datetime(2024, 6, 1) + timedelta(day))
    record.scene.encoder = encoder or read_manifest().encoder
    return Entry(record, sha256=content)


@pytest.fixture
def table(tmp_path):
    table = Table(tmp_path / "out", create=True)
    table.write(photo(f"/{album}/{n}.jpg") for album in ("Rome", "l'été") for n in range(3))
    assert update(table) == ["Rome", "l'été"]
    return table


def update(table, style="plain", story_photos=6, **how):
    decoder, options = Echo(), StoryOptions(story_photos=story_photos)
    told = tell_albums(
        table, Telling(style=style), ModelSettings(), options, decoder=decoder, **how
    )
    assert told == len(decoder.asked)
    return decoder.asked


def stored(table):
    return [(s.album, s.title, len(s.sentences)) for s in StoryTable(table).read()]


def test_unchanged_albums_are_left_alone_without_starting_ray(table, monkeypatch):
    version = StoryTable(table).version
    table.correct("/Rome/0.jpg", "Us in Rome.")
    table.write([Entry(Record(uri="/Rome/bad.jpg", error="the file is empty"))])
    monkeypatch.delattr("scenetale_jobs.stories.running_ray")
    assert tell_albums(table, Telling(), ModelSettings(), StoryOptions(), refresh=True) == 0
    assert StoryTable(table).version == version
    assert stored(table) == [("/Rome", "plain", 3), ("/l'été", "plain", 3)]


def test_an_album_is_told_again_when_a_photo_comes_changes_or_goes(table):
    table.write([photo("/Rome/3.jpg")])
    assert update(table) == ["Rome"]
    table.write([photo("/l'été/0.jpg", content="edited")])
    assert update(table) == ["l'été"]
    table.delete(["/Rome/0.jpg", "/Rome/1.jpg", *(f"/l'été/{n}.jpg" for n in range(3))])
    assert update(table) == ["Rome"]
    assert stored(table) == [("/Rome", "plain", 2)]


def test_naming_albums_leaves_the_others(table):
    table.write([photo("/Rome/3.jpg"), photo("/l'été/3.jpg")])
    assert update(table, albums={"/Rome"}) == ["Rome"]
    assert stored(table) == [("/Rome", "plain", 4), ("/l'été", "plain", 3)]


def test_a_roll_that_gains_a_day_keeps_its_other_stories(table):
    table.write(photo(f"/DCIM/{day}-{n}.jpg", day) for day in (2, 3) for n in range(2))
    assert len(update(table)) == 2
    table.write(photo(f"/DCIM/1-{n}.jpg", 1) for n in range(2))
    assert len(update(table)) == 1
    told = [(story.event, story.sentences[0].uri) for story in StoryTable(table).read(["/DCIM"])]
    assert told == [(0, "/DCIM/1-0.jpg"), (1, "/DCIM/2-0.jpg"), (2, "/DCIM/3-0.jpg")]


def test_new_options_apply_at_once_and_a_new_style_on_refresh(table):
    assert len(update(table, story_photos=2)) == 2
    assert update(table, "romantic", story_photos=2) == []
    assert len(update(table, "romantic", story_photos=2, refresh=True)) == 2
    assert stored(table) == [("/Rome", "romantic", 2), ("/l'été", "romantic", 2)]


def test_scenes_of_another_encoder_never_reach_the_decoder(table):
    table.write([photo("/Rome/3.jpg", encoder="old"), photo("/Old/0.jpg", encoder="old")])
    assert update(table) == []
    assert stored(table) == [("/Rome", "plain", 3), ("/l'été", "plain", 3)]


def test_a_retelling_survives_the_next_backfill(table):
    assert retell_stories(Echo(), table, Telling(style="humorous"), ["/Rome"]) == 1
    assert retell_stories(Echo(), table, Telling(style="humorous"), ["/Rome"]) == 0
    assert update(table) == []
    assert stored(table) == [("/Rome", "humorous", 3), ("/l'été", "plain", 3)]


def test_a_run_that_dies_is_finished_by_the_next(table, monkeypatch):
    table.write([photo("/Rome/3.jpg")])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Echo, "tell_stories", lambda *_: 1 / 0)
        update(table)
    assert stored(table)[0] == ("/Rome", "plain", 3)
    assert update(table) == ["Rome"]
