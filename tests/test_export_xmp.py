import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base

from fixtures.libraries import HOSTILE, contents, photo, table_of
from fixtures.videos import encode, timed
from scenetale import Library, ScenetaleError
from scenetale_core.exports.files import Snapshot
from scenetale_core.exports.xmp import Packet

DESCRIPTION, SUBJECT, OURS = "XMP-dc:Description", "XMP-dc:Subject", "A man on a horse."


@pytest.fixture
def source(tmp_path):
    photo(tmp_path / "photos" / "a.jpg")
    return tmp_path / "photos"


def export(source, captions=None, **options):
    table_of(source, source.parent / "out", captions)
    return Library(source.parent / "out").export("xmp", **options)


def sidecars(folder):
    return sorted(str(p.relative_to(folder)) for p in folder.rglob("*.[xX][mM][pP]"))


def listed(value):
    return value if isinstance(value, list) else [value]


def test_exiftool_reads_back_what_is_exported_and_a_second_export_changes_nothing(source, exiftool):
    captions = {f"{text}.jpg": text for text in HOSTILE}
    for name in captions:
        photo(source / name)
    originals = contents(source)
    export(source, captions)
    for name, text in captions.items():
        tags = exiftool(source / f"{name}.xmp")
        assert tags[DESCRIPTION] == text
        assert tags[SUBJECT] == tags["XMP-digiKam:TagsList"] == ["horse", "beach"]
    first = contents(source)
    assert originals.items() <= first.items()
    assert {change.action for change in export(source, captions)} == {"unchanged"}
    assert contents(source) == first


@pytest.mark.shared
def test_real_sidecars_keep_every_field(shared_data, tmp_path, exiftool):
    source = tmp_path / "photos"
    source.mkdir()
    for folder in ("sidecars", "raw", "heic"):
        for file in (shared_data / "formats" / folder).iterdir():
            shutil.copyfile(file, source / file.name)
    shutil.copyfile(source / "canon_eos_6d.dng", source / "hlrecovery.arw")
    before = {name: exiftool(source / name) for name in sidecars(source)}
    assert len(before) == 6
    assert {change.action for change in export(source)} == {"created", "updated"}
    new = set(sidecars(source)) - set(before)
    assert new == {"IMG_4120.JPG.xmp", "IMG_E4120.JPG.xmp", "arrow.heic.xmp"}
    for name, old in before.items():
        tags = exiftool(source / name)
        assert tags[DESCRIPTION] == old.get(DESCRIPTION, OURS)
        assert tags[SUBJECT][-2:] == ["horse", "beach"]
        for tag, value in old.items():
            assert listed(tags[tag]) in (listed(value), [*listed(value), "horse", "beach"]), tag
    first = contents(source)
    export(source)
    assert contents(source) == first


@pytest.mark.shared
@pytest.mark.filterwarnings("ignore:The demuxer did not use")
def test_every_real_format_gets_a_sidecar_and_only_real_descriptions_win(shared_data, tmp_path):
    table_of(shared_data / "formats", tmp_path / "out")
    changes = Library(tmp_path / "out").export("xmp", tmp_path / "xmp")
    assert {change.action for change in changes} == {"created"}
    assert {change.uri.rpartition("/")[2] for change in changes if change.note != OURS} == {
        "long_description.jpg.xmp",
        "mongolels.jpg.xmp",
        "testimagedesc1.xmp",
    }


def test_only_our_own_text_is_replaced(source, exiftool):
    sidecar = source / "a.jpg.xmp"
    export(source)
    exiftool(sidecar, "-Rating=4", f"-XMP-tiff:ImageDescription={OURS}")
    export(source, {"a.jpg": "A cow."})
    tags = exiftool(sidecar)
    assert tags[DESCRIPTION] == tags["XMP-tiff:ImageDescription"] == "A cow."
    assert tags["XMP-xmp:Rating"] == 4
    exiftool(sidecar, "-Description=Our Daisy")
    edited = sidecar.read_bytes()
    export(source, {"a.jpg": "A goat."})
    assert sidecar.read_bytes() == edited


def test_a_correction_is_exported(source, exiftool):
    export(source)
    library = Library(source.parent / "out")
    library.table.correct(str(source / "a.jpg"), "Maria on\nBlitz\x07")
    library.export("xmp")
    assert exiftool(source / "a.jpg.xmp")[DESCRIPTION] == "Maria on\nBlitz"
    table_of(source, source.parent / "rebuilt")
    assert Library(source.parent / "rebuilt").export("xmp")[0].action == "unchanged"
    library.table.correct(str(source / "a.jpg"), None)
    library.export("xmp")
    assert exiftool(source / "a.jpg.xmp")[DESCRIPTION] == OURS


def test_a_copied_description_follows_edits_and_outlives_its_source(source):
    for text, expected in [("Mine", "Mine"), ("Ours", "Ours"), ("", "Ours")]:
        exif = Image.Exif()
        exif[Base.ImageDescription] = text
        photo(source / "a.jpg", exif=exif)
        export(source)
        assert Packet((source / "a.jpg.xmp").read_bytes()).descriptions() == [expected]


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("b.jpg", "EXIF:ImageDescription"),
        ("b.jpg", "EXIF:XPTitle"),
        ("b.jpg", "IPTC:Caption-Abstract"),
        ("b.jpg", "XMP-dc:Description"),
        ("b.png", "PNG:Description"),
        ("b.png", "XMP-dc:Description"),
        ("b.tif", "IPTC:Caption-Abstract"),
        ("b.tif", "XMP-dc:Description"),
        ("b.webp", "XMP-dc:Description"),
        ("b.heic", "XMP-dc:Description"),
        ("b.mp4", "XMP-dc:Description"),
        ("b.mp4", "ItemList:Description"),
        ("b.mp4", "Keys:Description"),
    ],
)
def test_a_description_in_the_file_wins_even_if_written_later(source, exiftool, name, tag):
    import scenetale_core.photo  # noqa: F401

    if name.endswith("mp4"):
        (source / name).write_bytes(encode(timed([(1, 1)])))
    else:
        photo(source / name)
    export(source)
    exiftool(source / name, f"-{tag}=Zoë at the café")
    export(source)
    assert Packet((source / f"{name}.xmp").read_bytes()).descriptions() == ["Zoë at the café"]


def test_a_cameras_boilerplate_is_no_description_and_the_photos_keywords_stay(source, exiftool):
    exiftool(source / "a.jpg", "-ImageDescription=OLYMPUS DIGITAL CAMERA", "-TagsList=People/Zoë")
    export(source)
    tags = exiftool(source / "a.jpg.xmp")
    assert tags[DESCRIPTION] == OURS
    assert tags["XMP-lr:HierarchicalSubject"] == ["People|Zoë", "horse", "beach"]
    assert tags[SUBJECT] == ["Zoë", "horse", "beach"]


def test_what_a_person_deleted_stays_away(source, exiftool):
    export(source)
    exiftool(source / "a.jpg.xmp", "-Subject-=horse", "-Description=")
    packet = Packet((source / "a.jpg.xmp").read_bytes())
    packet.describe(OURS, "model")
    packet.tag(["horse", "sea"])
    assert (packet.descriptions(), packet.values("dc:subject")) == ([], ["sea"])


def test_short_names_do_not_collide(source):
    for name in ("a.png", "b.jpg", "c.jpg", "c.jpg.png"):
        photo(source / name)
    export(source, sidecar_name="short")
    assert sidecars(source) == ["a.jpg.xmp", "a.png.xmp", "b.xmp", "c.jpg.png.xmp", "c.xmp"]


def test_a_short_name_can_be_asked_for_later(source):
    export(source)
    export(source, sidecar_name="short")
    export(source, {"a.jpg": "A cow."})
    told = [Packet((source / name).read_bytes()).descriptions() for name in sidecars(source)]
    assert told == [["A cow."]] * 2


@pytest.mark.parametrize("name", ["a.xmp", "a.XMP", "a.jpg.xmp"])
@pytest.mark.parametrize("habit", ["long", "short"])
def test_an_existing_sidecar_is_used_under_either_habit(source, exiftool, name, habit):
    exiftool(source / name, "-Rating=2")
    (source / name).chmod(0o640)
    export(source, sidecar_name=habit)
    assert sidecars(source) == [name]
    assert Packet((source / name).read_bytes()).descriptions() == [OURS]
    assert (source / name).stat().st_mode & 0o777 == 0o640


def test_a_sidecar_that_two_photos_share_is_copied_unless_it_names_one(source, exiftool):
    for name in ("a.png", "b.jpg", "b.png"):
        photo(source / name)
    exiftool(source / "a.xmp", "-Rating=2")
    exiftool(source / "b.xmp", "-Description=Mine", "-SidecarForExtension=JPG")
    shared = (source / "a.xmp").read_bytes()
    export(source, {"a.png": "A cow."})
    assert sidecars(source) == ["a.jpg.xmp", "a.png.xmp", "a.xmp", "b.png.xmp", "b.xmp"]
    assert (source / "a.xmp").read_bytes() == shared
    assert {DESCRIPTION: "A cow.", "XMP-xmp:Rating": 2}.items() <= exiftool(
        source / "a.png.xmp"
    ).items()
    assert exiftool(source / "b.png.xmp")[DESCRIPTION] == OURS


@pytest.mark.parametrize(
    "content",
    [b"", b"<x:xmpmeta", b"<html/>", b'<!DOCTYPE a [<!ENTITY e "x">]>' + bytes(Packet())[54:]],
)
def test_a_sidecar_that_cannot_be_parsed_is_left_alone_and_reported(source, content):
    photo(source / "b.jpg")
    (source / "a.jpg.xmp").write_bytes(content)
    bad, good = export(source)
    assert (bad.action, good.action) == ("failed", "created")
    assert "a.jpg.xmp was left alone" in bad.note
    assert (source / "a.jpg.xmp").read_bytes() == content


def test_another_root_mirrors_the_library_and_leaves_it_untouched(source, exiftool, tmp_path):
    photo(source / "trip" / os.fsdecode(b"caf\xe9.jpg"))
    exiftool(source / "a.xmp", "-Description=Mine", "-Rating=5")
    before = contents(source)
    export(source, to=tmp_path / "xmp")
    assert contents(source) == before
    assert sidecars(tmp_path / "xmp") == ["a.xmp", os.fsdecode(b"trip/caf\xe9.jpg.xmp")]
    tags = exiftool(tmp_path / "xmp" / "a.xmp")
    assert (tags[DESCRIPTION], tags["XMP-xmp:Rating"]) == ("Mine", 5)


def test_the_command_shows_a_dry_run_and_fails_for_an_unmounted_library(source, cli, tmp_path):
    table_of(source, tmp_path / "out")
    done = cli("export", tmp_path / "out", "--format", "xmp", "--dry-run")
    assert done.stdout == f"would be created {source}/a.jpg.xmp: {OURS}\n"
    assert (done.returncode, sidecars(source)) == (0, [])
    shutil.rmtree(source)
    done = cli("export", tmp_path / "out", "--format", "xmp")
    assert done.returncode == 1
    assert "mounted" in done.stderr
    assert not source.exists()


def test_sidecars_on_s3_are_merged(s3_server, bucket, source, exiftool, tmp_path):
    exiftool(source / "a.xmp", "-Rating=2")
    for key, name in {"p/a #1.jpg": "a.jpg", "p/a #1.xmp": "a.xmp", "p/x/b.jpg": "a.jpg"}.items():
        s3_server.upload_file(source / name, bucket, key)
    table_of(f"s3://{bucket}/p", f"s3://{bucket}/out")
    library = Library(f"s3://{bucket}/out")
    assert [change.action for change in library.export("xmp")] == ["updated", "created"]
    assert [change.action for change in library.export("xmp")] == ["unchanged"] * 2
    s3_server.download_file(bucket, "p/a #1.xmp", tmp_path / "got.xmp")
    tags = exiftool(tmp_path / "got.xmp")
    assert (tags[DESCRIPTION], tags["XMP-xmp:Rating"]) == (OURS, 2)
    library.export("csv", f"s3://{bucket}/all.csv")
    assert OURS.encode() in Snapshot.take(f"s3://{bucket}/all.csv").content


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_save_by_another_program_meanwhile_is_not_lost(on_s3, bucket, tmp_path):
    uri = f"s3://{bucket}/a.xmp" if on_s3 else str(tmp_path / "a.xmp")
    for theirs in (b"first", b"second"):
        stale = Snapshot.take(uri)
        Snapshot.take(uri).replace(theirs, dry_run=False)
        with pytest.raises(ScenetaleError, match="cannot write"):
            stale.replace(b"ours", dry_run=False)
        assert Snapshot.take(uri).content == theirs
    assert not list(tmp_path.glob(".*"))


@given(st.lists(st.tuples(st.text(), st.lists(st.text(max_size=5))), min_size=1, max_size=3))
def test_any_words_leave_a_persons_keywords_and_settle_at_once(exports):
    def merged(content, text, keywords):
        packet = Packet(content)
        packet.describe(text, "model")
        packet.tag(keywords)
        return bytes(packet)

    theirs = b'<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:subject="Our Zoe"'
    content = bytes(Packet()).replace(b"<rdf:Description", theirs)
    for text, keywords in exports:
        content = merged(content, text, keywords)
        assert merged(content, text, keywords) == content
        assert Packet(content).persons_description() is None
    assert Packet(merged(content, "x", [])).values("dc:subject") == ["Our Zoe"]
