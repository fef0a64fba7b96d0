from pathlib import Path

import pytest
import skimage

from fixtures.entries import made_up_entry
from fixtures.libraries import store_story
from scenetale import Captioner, Library, Record, ScenetaleError, Telling
from scenetale_core.records import Segment
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Entry, Table

OLD = "Old words."


@pytest.fixture(scope="module")
def records():
    """Real scenes, of files that no longer exist."""
    seen = Captioner().caption([Path(skimage.data_dir) / n for n in ("chelsea.png", "coffee.png")])
    cat, cup = (record.model_copy(update={"caption": OLD}) for record in seen)
    shot = Segment(start=0, end=2, caption=OLD, scene=cup.scene)
    return [
        cat.model_copy(update={"uri": "/gone/home/cat.png"}),
        cup.model_copy(update={"uri": "/gone/home/cup.png"}),
        cup.model_copy(update={"uri": "/gone/work/clip.mp4", "segments": [shot]}),
        Record(uri="/gone/work/bad.jpg", error="the file is empty"),
    ]


@pytest.fixture
def table(records, tmp_path):
    table = Table(tmp_path, create=True)
    table.write(Entry(r, sha256=r.uri, decoder="old", telling=Telling()) for r in records)
    store_story(table, OLD, {record.uri: OLD for record in records[:2]})
    return table


def test_the_command_retells_captions_and_stories_and_keeps_corrections(table, records, cli):
    table.correct(records[0].uri, "Chelsea")
    done = cli("retell", table.uri, "--style", "romantic", "--objects", "-1")
    assert (done.returncode, done.stdout) == (0, "")
    assert "retold 3 captions and 1 stories" in done.stderr
    cat, cup, bad, clip = table.entries()
    assert (cat.as_shown().caption, bad.record) == ("Chelsea", records[3])
    assert cup.telling == Telling(style="romantic", objects=-1)
    assert cup.record.scene == records[1].scene
    [story] = StoryTable(table).read()
    texts = [cat.record.caption, cup.record.caption, clip.record.segments[0].caption, story.title]
    texts += [sentence.text for sentence in story.sentences]
    assert len(texts) == 6
    assert all(text and text != OLD for text in texts)


def test_a_part_can_be_retold_and_a_rerun_does_only_the_rest(table):
    library = Library(table.uri)
    assert library.retell(album="work").stories == 0
    assert [record.caption == OLD for record in library.records()] == [True, True, False, False]
    rest = library.retell("captions")
    assert (rest.captions, rest.unchanged, rest.stories) == (2, 1, 0)
    version = table.version
    assert (library.retell().stories, table.version) == (1, version)
    plain = [record.caption for record in library.records()]
    library.retell("captions", style="humorous", attributes=2)
    assert [record.caption for record in library.records()] != plain


def test_a_scene_of_another_encoder_is_reported_and_left(table):
    table.write([made_up_entry("/gone/old/a.jpg", OLD)])
    retold = Library(table.uri).retell()
    assert (retold.captions, list(retold.refused)) == (3, ["/gone/old/a.jpg"])
    assert table.get("/gone/old/a.jpg").caption == OLD


def test_an_unknown_style_changes_nothing(table):
    version = table.version
    with pytest.raises(ScenetaleError, match="'gothic' is not one of"):
        Library(table.uri).retell(style="gothic")
    assert table.version == version
