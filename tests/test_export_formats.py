import base64
import csv
import html
import io
import json

import av
import lxml.html
import pyarrow.parquet as pq
import pytest
from PIL import Image

from fixtures.entries import made_up_entry, made_up_scene
from fixtures.libraries import HOSTILE, contents, photo, store_story, table_of
from scenetale import Library, Record, ScenetaleError
from scenetale_core.records import Segment
from scenetale_core.table import Entry, Table

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Photos with hostile names, captions and story, a corrected one, a video and a bad file."""
    folder = tmp_path_factory.mktemp("exports")
    odd = {str(photo(folder / "photos/odd" / f"{text}.jpg")): text for text in HOSTILE}
    coco = str(photo(folder / "photos/coco/COCO_val2014_000000000042.jpg"))
    (folder / "photos/clip.mp4").write_bytes(b"never read")
    table = table_of(folder / "photos", folder / "out", {f"{text}.jpg": text for text in HOSTILE})
    table.write([Entry(Record(uri=f"{folder}/photos/bad.jpg", error="the file is empty"))])
    table.correct(coco, SCRIPT)
    store_story(table, SCRIPT, odd)
    store_story(table, "A Ride", {coco: "We rode."})
    return folder


@pytest.fixture
def exported(folder, tmp_path):
    def export(format, name="file", **options):
        Library(folder / "out").export(format, tmp_path / name, **options)
        return tmp_path / name

    return export


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_command_prints_one_object_a_file_with_its_story(folder, cli):
    done = cli("export", folder / "out", "--format", "jsonl")
    rows = {row["uri"].rpartition("/")[2]: row for row in lines(done.stdout)}
    assert (done.returncode, done.stderr, len(rows)) == (0, "", 7)
    assert rows["bad.jpg"]["error"] == "the file is empty"
    assert rows["clip.mp4"]["segments"] == [{"start": 0, "end": 2.5, "caption": "A horse runs."}]
    assert [rows[f"{text}.jpg"]["caption"] for text in HOSTILE] == HOSTILE
    corrected = rows["COCO_val2014_000000000042.jpg"]
    assert (corrected["caption"], corrected["written_by"]) == (SCRIPT, "person")
    assert (corrected["story_title"], corrected["story_text"]) == ("A Ride", "We rode.")
    assert corrected["relations"][0]["predicate"] == "riding"


def test_parquet_holds_what_jsonl_does(exported):
    assert pq.read_table(exported("parquet")).to_pylist() == lines(exported("jsonl").read_text())


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(exported):
    with exported("csv", album="odd").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["caption"] for row in rows} == {*HOSTILE, "'=1+1"} - {"=1+1"}
    assert {row["story_text"] for row in rows} == {row["caption"] for row in rows}
    assert (rows[0]["longitude"], rows[0]["relations"]) == ("-11.25", "person riding horse")


@pytest.mark.parametrize("text", ["+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\uff1d1"])
def test_csv_guards_every_way_to_start_a_formula(text, tmp_path):
    Table(tmp_path / "out", create=True).write([made_up_entry("/p/a.jpg", text)])
    Library(tmp_path / "out").export("csv", tmp_path / "a.csv")
    assert f'"\'{text}"'.encode() in (tmp_path / "a.csv").read_bytes()


def test_pycocotools_loads_the_coco_results(exported):
    from pycocotools.coco import COCO

    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": 42}]}
    truth.createIndex()
    results = truth.loadRes(str(exported("coco", album="coco")))
    assert results.imgToAnns[42][0]["caption"] == SCRIPT
    assert "odd/=1+1.jpg" in [result["image_id"] for result in json.load(exported("coco").open())]


@pytest.mark.parametrize("place", [".", "photos"])
def test_metadata_names_each_photo_from_its_own_folder(folder, place):
    Library(folder / "out").export("metadata", folder / place / "metadata.jsonl")
    rows = lines((folder / place / "metadata.jsonl").read_text())
    assert {row["text"] for row in rows} == {*HOSTILE, SCRIPT}
    assert all((folder / place / row["file_name"]).is_file() for row in rows)


def test_stories_and_selections(exported):
    assert [story["title"] for story in lines(exported("stories").read_text())] == [
        "A Ride",
        SCRIPT,
    ]
    assert len(lines(exported("stories", album="coco").read_text())) == 1
    assert len(lines(exported("jsonl", since="2020-06").read_text())) == 6
    assert exported("jsonl", until="2019").read_text() == ""


def test_a_story_page_is_whole_and_its_words_stay_text(exported, folder):
    source = exported("html", "odd.html", album="odd").read_text()
    page = lxml.html.fromstring(source)
    assert page.findtext(".//h1") == page.findtext(".//title") == SCRIPT
    assert [caption.text for caption in page.iter("figcaption")] == HOSTILE
    assert [image.get("alt") for image in page.iter("img")] == HOSTILE
    assert not page.xpath("//script | //*[@href]")
    for address in page.xpath("//@src"):
        jpeg = base64.b64decode(address.removeprefix("data:image/jpeg;base64,"))
        assert Image.open(io.BytesIO(jpeg)).size == (64, 48)
    assert str(folder) not in source


def test_a_folder_gets_a_page_a_story_with_corrections(exported):
    pages = exported("html", "pages")
    assert set(contents(pages)) == {pages / "coco/story.html", pages / "odd/story.html"}
    assert lxml.html.parse(pages / "coco/story.html").findtext(".//small") == SCRIPT
    (pages / "odd/story.html").write_text("mine")
    assert (exported("html", "pages") / "odd/story.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("format", "name", "options", "cause"),
    [
        ("html", "one.html", {}, "there are 2 stories"),
        ("csv", "a.csv", {"album": "paris"}, "no folder 'paris'"),
        ("csv", "a.JPG", {}, "name of a photo"),
        ("coco", "a.json", {"root": "/elsewhere"}, "not under the root"),
        ("pdf", "a.pdf", {}, "format"),
    ],
)
def test_a_failed_export_leaves_the_earlier_file(exported, tmp_path, format, name, options, cause):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(ScenetaleError, match=cause):
        exported(format, name, **options)
    assert contents(tmp_path) == {tmp_path / name: b"earlier"}


def test_an_object_key_cannot_climb_out_of_the_folder(tmp_path):
    entries = [made_up_entry(f"s3://b/p/{key}", video=True) for key in ("a.mp4", "../up.mp4")]
    Table(tmp_path / "out", create=True).write(entries)
    changes = Library(tmp_path / "out").export("vtt", tmp_path / "vtt")
    assert [change.action for change in changes] == ["failed", "created"]
    assert list(tmp_path.rglob("*.vtt")) == [tmp_path / "vtt/a.vtt"]


def videos(tmp_path, names, captions):
    entries = []
    for name in names:
        (tmp_path / name).touch()
        entries.append(made_up_entry(str(tmp_path / name), content=str(captions), video=True))
        entries[-1].record.segments = [
            Segment(start=1800 * n, end=1800 * n + 59.9996, caption=text, scene=made_up_scene(text))
            for n, text in enumerate(captions)
        ]
    Table(tmp_path / "out", create=True).write(entries)
    return Library(tmp_path / "out")


def cues(path):
    """As FFmpeg reads them."""
    with av.open(path) as file:
        return [
            (p.pts * p.time_base, p.duration * p.time_base, html.unescape(bytes(p).decode()))
            for p in file.demux()
            if p.size
        ]


def test_ffmpeg_reads_the_subtitles_and_they_stay_text(tmp_path):
    captions = [*HOSTILE, "one\n\n00:01.000 --> 00:02.000\ntwo"]
    library = videos(tmp_path, ["a --> b.mp4"], captions)
    library.table.correct(str(tmp_path / "a --> b.mp4"), "From a --> b")
    library.export("vtt")
    expected = [(1800 * n, 60, " ".join(text.split())) for n, text in enumerate(captions)]
    assert cues(tmp_path / "a --> b.vtt") == expected
    text = (tmp_path / "a --> b.vtt").read_text()
    assert ("<" in text, text.count("-->"), "NOTE From a" in text) == (False, 5, True)


def test_subtitles_do_not_collide_and_only_ours_are_replaced(tmp_path):
    names = ["a.mov", "a.mp4", "b.mp4", "c.mp4"]
    (tmp_path / "b.vtt").write_text("WEBVTT\n\nmine")
    videos(tmp_path, names, ["A horse."]).export("vtt")
    edited = (tmp_path / "c.vtt").read_text().replace("A horse.", "Blitz")
    (tmp_path / "c.vtt").write_text(edited)
    library = videos(tmp_path, names, ["A cow."])
    library.table.correct(str(tmp_path / "a.mov"), "Daisy")
    assert [c.action for c in library.export("vtt")] == ["updated", "updated", "kept", "kept"]
    assert [cues(tmp_path / f"{name}.vtt")[0][2] for name in names[:2]] == ["Daisy", "A cow."]
    assert (tmp_path / "b.vtt").read_text() == "WEBVTT\n\nmine"
    assert (tmp_path / "c.vtt").read_text() == edited
