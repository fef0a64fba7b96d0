import json
import os
import re
import subprocess
import sys
import zipfile

import pytest
from PIL import Image

from fixtures.pictures import quarters, sample, saved
from scenetale import Captioner, ScenetaleError, inputs
from scenetale_core.sources import File

ODD_NAME = "a b #1 100% [é] ?😀.JPG"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    photo = saved(sample("astronaut"))
    (folder / ODD_NAME).write_bytes(photo)
    (folder / os.fsdecode(b"caf\xe9.jpg")).write_bytes(saved(sample("coffee"), "HEIF"))
    (folder / "cut.jpg").write_bytes(photo[:9000])
    Image.new("RGB", (64, 48)).save(folder / "dark.png")
    (folder / "empty.jpg").touch()
    (folder / "@eaDir").mkdir()
    for clutter in ("._dark.png", "dark.xmp", "cut.CR2", "@eaDir/thumb.jpg"):
        (folder / clutter).write_bytes(photo)
    (folder / "loop").symlink_to(folder)
    return folder


def test_a_messy_folder_gives_one_record_a_photo(folder, captioner):
    odd, latin, cut, dark, empty = captioner.caption(folder)
    assert (odd.uri, odd.width, odd.height) == (str(folder / ODD_NAME), 512, 512)
    for record in (odd, latin):
        assert re.fullmatch(r"[A-Z][^.]+\.", record.caption)
        assert record.keywords and record.objects and record.written_by.startswith("scenetale")
    assert "blank" in dark.caption
    assert "truncated" in cut.error and "empty" in empty.error
    assert cut.caption is empty.caption is None


def test_records_line_up_with_the_paths_given(folder, captioner):
    paths = [folder / "dark.png", str(folder / "missing.jpg"), f"file://{folder}/._dark.png"]
    dark, missing, hidden = captioner.caption(paths)
    assert dark.caption and hidden.caption
    assert "No such file" in missing.error


def test_any_store_can_be_read(tmp_path, captioner):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("trip/a.jpg", saved(quarters()))
    [record] = captioner.caption(f"zip://trip::{tmp_path}/photos.zip")
    assert record.caption and record.width == 96


def test_reading_keeps_one_batch_ahead_and_no_more(folder):
    listed = []

    def endless():
        while True:
            listed.append(File(str(folder / "dark.png"), 1, ""))
            yield listed[-1]

    assert len(next(inputs.decode_ahead(endless()))) == inputs.BATCH_FILES
    assert len(listed) == 2 * inputs.BATCH_FILES


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "gothic"}, "plain, romantic"),
        ({"objects": 9}, "-2 to 2"),
        ({"stile": 1}, "stile"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(options, message):
    with pytest.raises(ScenetaleError, match=message):
        Captioner().stream("missing.jpg", **options)


def test_the_command_prints_a_json_line_a_file_and_needs_no_ray(folder):
    script = "import sys; sys.modules['ray'] = None; from scenetale.cli import main; main()"
    command = [sys.executable, "-P", "-c", script, "caption", folder, "--json", "--objects", "-1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [bool(row["caption"]) for row in rows] == [True, True, False, True, False]
    assert {"uri", "keywords", "width", "height", "error", "objects", "relations"} <= set(rows[0])
    assert "cut.jpg: damaged photo" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing\x1b.jpg"], r"missing\x1b.jpg: No such file"),
        (["."], "no photos or videos in ."),
        ([".", "--style", "gothic"], "plain, romantic"),
        ([".", "--attributes", "-7"], "from -2 to 2"),
        ([".", "--vlm-below", "0.5"], "name the model"),
    ],
)
def test_a_mistake_is_one_line_and_a_failure(arguments, message, cli, tmp_path):
    done = cli("caption", *arguments, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert message in line
    assert (done.returncode, done.stdout) == (1, "")
