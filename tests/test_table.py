import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures.entries import made_up_entry
from scenetale_core.options import Telling
from scenetale_core.records import Record
from scenetale_core.table import PERSON, Entry, Table, TableError, delta, is_table

STORED = Path(__file__).parent / "stored" / "table-format-1"


def samples():
    return [
        made_up_entry("/photos/a #1 [é].jpg", correction="Granny's horse."),
        Entry(Record(uri="/photos/broken.jpg", error="the file is empty"), 0, "2", "e3b0"),
        made_up_entry("s3://bucket/it's 100%/clip.mp4", video=True),
    ]


def captions(table):
    stored = {row["uri"]: row["caption"] for row in table.read(["uri", "caption"]).to_pylist()}
    assert stored == {record.uri: record.caption for record in table.records()}
    return stored


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path / "out", create=True)


@pytest.mark.parametrize("name", ["out", "my table #1 100%25? [é]"])
def test_rows_come_back_whole(tmp_path, name):
    Table(tmp_path / name, create=True).write(samples())
    table = pickle.loads(pickle.dumps(Table(f"{tmp_path}/{name}/")))
    assert list(table.entries()) == samples()
    assert table.get(samples()[2].record.uri) == samples()[2].record
    assert table.get("' OR ''='") is None
    assert [r.scene for r in table.records(scenes=False)] == [None] * 3
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert is_table(tmp_path / name) and not is_table(tmp_path)


@pytest.mark.parametrize("name", ["out", "my table #1 [é]"])
def test_rows_come_back_whole_from_s3(bucket, name):
    Table(f"s3://{bucket}/{name}/", create=True).write(samples())
    table = Table(f"s3://{bucket}/{name}")
    table.tidy()
    assert list(table.entries()) == samples()


def test_the_first_format_still_opens():
    table = Table(STORED)
    assert list(table.entries()) == samples()
    assert list(table.corrections().values()) == ["Set aside.", "Granny's horse."]


@settings(max_examples=10)
@given(st.sets(st.text(min_size=1).map("/".__add__), min_size=1, max_size=4))
def test_any_name_is_a_key(tmp_path_factory, names):
    table = Table(tmp_path_factory.mktemp("out"), create=True)
    for _ in range(2):
        table.write(map(made_up_entry, names))
    assert [record.uri for record in table.records()] == sorted(names)


def test_a_correction_outlives_every_write(table):
    table.write([made_up_entry("/a"), made_up_entry("/b")])
    corrected = table.correct("/a", " It's 'Dobbin'. ")
    assert (corrected.caption, corrected.written_by) == ("It's 'Dobbin'.", PERSON)
    table.write([made_up_entry("/a", "Refreshed.")])
    assert captions(table)["/a"] == "It's 'Dobbin'."
    table.write([Entry(Record(uri="/a", error="truncated"), sha256="half")])
    assert captions(table)["/a"] is None
    table.write([made_up_entry("/a", "Edited.", content="edited")])
    retold = [r.model_copy(update={"caption": "Retold."}) for r in table.records()]
    table.rewrite(retold, "next", Telling(style="romantic"))
    assert captions(table) == {"/a": "It's 'Dobbin'.", "/b": "Retold."}
    assert table.correct("/a", None).caption == "Retold."


def test_a_correction_is_kept_for_content_that_has_left(table):
    first, second = made_up_entry("/a"), made_up_entry("/b")
    table.write([first, second])
    table.correct("/a", "First.")
    table.correct("/b", "Second.")
    table.write([made_up_entry("/a", "Other.", content="other", is_another_file=True)])
    table.delete(["/b"])
    assert captions(table) == {"/a": "Other."}
    assert table.corrections() == {first.sha256: "First.", second.sha256: "Second."}


def test_bad_corrections_are_refused(table):
    table.write(samples())
    for uri, text, cause in [
        ("/nowhere", "Words.", "does not list"),
        ("/photos/broken.jpg", "Words.", "the file is empty"),
        (samples()[0].record.uri, "x" * 2001, "at most 2000"),
    ]:
        with pytest.raises(TableError, match=cause):
            table.correct(uri, text)


def test_stale_words_and_passing_errors_replace_nothing(table):
    table.write([made_up_entry("/a", "Current.")])
    table.rewrite([made_up_entry("/a", "Stale.", content="older").record], "next", Telling())
    table.write(Entry(Record(uri=uri, error="timed out"), retry=True) for uri in ("/a", "/b"))
    assert captions(table) == {"/a": "Current.", "/b": None}


@pytest.mark.parametrize("store", ["local", "s3"])
def test_rival_writers_leave_one_row_a_file(tmp_path, request, store):
    out = tmp_path if store == "local" else f"s3://{request.getfixturevalue('bucket')}/out"

    def write(_):
        table = Table(out, create=True)
        for step in range(4):
            table.write(made_up_entry(f"/{step}/{n}") for n in range(3))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, range(3)))
    listed = Table(out).read(["uri"])["uri"].to_pylist()
    assert len(listed) == len(set(listed)) == 12


def test_tidying_removes_dead_files_and_nothing_else(table, monkeypatch):
    folder = Path(table.uri)
    monkeypatch.setattr(delta, "SMALL_FILES_ALLOWED", 3)
    for n in range(5):
        table.write([made_up_entry(f"/{n}")])
    mine = [folder / "captions.csv", folder / "captions.parquet"]
    for path in mine:
        path.touch()
        os.utime(path, (0, 0))
    table.tidy()
    assert len(list(folder.glob("part-*"))) == 6, "a slow reader may still need the old ones"
    monkeypatch.setattr(delta, "DEAD_FILE_HOURS", 0)
    table.tidy()
    assert len(list(folder.glob("part-*"))) == 1
    assert len(captions(table)) == 5
    assert all(path.exists() for path in mine)


def test_a_commit_reads_only_the_files_that_its_uris_could_be_in(table):
    deep = "/a long way down" * 12
    for album in range(4):
        table.write(made_up_entry(f"{deep}/{album}/{n}") for n in range(2))
    table.write([made_up_entry(f"{deep}/2/1", "Again.")])
    metrics = next(iter(DeltaTable(table.uri).history(1)))["operationMetrics"]
    assert metrics["num_target_files_scanned"] == 1


def test_what_is_not_our_table_is_refused(tmp_path):
    (tmp_path / "photo.jpg").touch()
    write_deltalake(tmp_path / "theirs", pa.table({"x": [1]}))
    Table(tmp_path / "newer", create=True)
    DeltaTable(tmp_path / "newer").alter.set_table_properties({"scenetale.format": "2"}, False)
    for location, cause in [
        (tmp_path, "holds other files"),
        (tmp_path / "photo.jpg" / "out", "cannot write"),
        (tmp_path / "theirs", "did not write"),
        (tmp_path / "newer", "upgrade"),
        ("memory://out", "local folder or on S3"),
    ]:
        with pytest.raises(TableError, match=cause):
            Table(location, create=True)
    with pytest.raises(TableError, match="no table at"):
        Table(tmp_path / "missing")
    assert not (tmp_path / "missing").exists()
