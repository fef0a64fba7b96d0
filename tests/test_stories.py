"""Stories with the shipped weights, from files, folders and tables, and on Ray."""

import json
import re

import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from fixtures.pictures import sample
from scenetale import Captioner, ScenetaleError
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Entry, Table
from scenetale_jobs.stories import tell_albums

BY_TIME = ["rocket.jpg", "coffee.jpg", "astronaut.jpg"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    root = tmp_path_factory.mktemp("library")
    for album in ("Launch", "Home"):
        (root / album).mkdir()
    for hour, name in enumerate(BY_TIME):
        exif = Image.Exif()
        exif[IFD.Exif] = {Base.DateTimeOriginal: f"2024:06:01 1{hour}:00:00"}
        sample(name.removesuffix(".jpg")).save(root / "Launch" / name, exif=exif.tobytes())
    sample("coffee").save(root / "Launch" / "coffee copy.jpg", quality=90)
    Image.new("RGB", (64, 64)).save(root / "Launch" / "pocket.jpg")
    (root / "Launch" / "broken.jpg").touch()
    sample("chelsea").save(root / "Home" / "cat.jpg")
    return root


@pytest.fixture(scope="module")
def table(library, captioner, tmp_path_factory):
    table = Table(tmp_path_factory.mktemp("out"), create=True)
    table.write(Entry(record, sha256=record.uri) for record in captioner.caption(library))
    return table


def files(story):
    return [sentence.uri.rpartition("/")[2] for sentence in story.sentences]


def test_each_folder_has_a_story_without_blanks_or_duplicates(library, captioner, caplog):
    home, launch = captioner.stories(library)
    assert (home.album, files(home)) == (str(library / "Home"), ["cat.jpg"])
    assert sorted(name[:4] for name in files(launch)) == ["astr", "coff", "rock"]
    for story in (home, launch):
        assert story.title
        assert all(re.fullmatch(r"[A-Z][^\[\]]+[.!?]", s.text) for s in story.sentences)
    assert "broken.jpg: the file is empty" in caplog.text


def test_named_files_keep_the_given_order_and_a_blank(library, captioner):
    named = ["coffee.jpg", "pocket.jpg", "rocket.jpg"]
    [story] = captioner.stories([library / "Launch" / name for name in named], order="given")
    assert files(story) == named


def test_the_command_orders_by_time_and_outlives_a_bad_file(library, cli):
    done = cli("story", *sorted(BY_TIME), "broken.jpg", "--json", cwd=library / "Launch")
    assert done.returncode == 0, done.stderr
    sentences = json.loads(done.stdout)["sentences"]
    assert [s["uri"] for s in sentences] == [str(library / "Launch" / name) for name in BY_TIME]
    assert "broken.jpg: the file is empty" in done.stderr


def test_nothing_readable_is_an_error_with_its_cause(library):
    with pytest.raises(ScenetaleError, match=r"no photo to tell a story of: .*file is empty"):
        Captioner().stories(library / "Launch" / "broken.jpg")


def test_a_table_tells_the_same_photos_without_their_pixels(library, table, captioner, monkeypatch):
    from_pixels = captioner.stories(library)
    monkeypatch.delattr("scenetale.inputs.decode")
    assert list(map(files, captioner.stories(table.uri))) == list(map(files, from_pixels))


def test_ray_groups_by_album_and_stores_the_stories(table, captioner, ray_cluster, monkeypatch):
    monkeypatch.setattr("scenetale_jobs.story_dataflow.PHOTOS_A_BLOCK", 2)  # Albums span blocks.
    assert tell_albums(table, Telling(), ModelSettings(), StoryOptions()) == 2
    assert list(map(files, StoryTable(table).read())) == list(
        map(files, captioner.stories(table.uri))
    )
    assert tell_albums(table, Telling(), ModelSettings(), StoryOptions()) == 0
