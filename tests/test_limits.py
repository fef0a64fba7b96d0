"""Input past a stated limit is refused by name, in little memory and little CPU time."""

import io
import os
import resource
import struct
import subprocess
import sys

import pytest
from PIL import Image

from fixtures.videos import encode, timed
from scenetale_core.exports.files import LARGEST_SIDECAR
from scenetale_core.photo import LARGEST_PHOTO

MEMORY, CPU_SECONDS = 400 << 20, 20
PROGRAM = """
import pathlib, sys
from scenetale_core.errors import ScenetaleError
from scenetale_core.exports import files, xmp
from scenetale_core.media import decode
from scenetale_core.video import decode_clip

path = pathlib.Path(sys.argv[1])
try:
    if path.suffix == ".xmp":
        xmp.Packet(files.Snapshot.take(str(path)).content)
    elif path.suffix == ".chunk":
        decode_clip(path)
    else:
        print(decode(path.name, path.open("rb")).record.error)
except ScenetaleError as error:
    print(error)
"""


def saved(format, size=(16, 16), mode="RGB"):
    Image.new(mode, size).save(file := io.BytesIO(), format)
    return file.getvalue()


def claiming(side, content):
    """The first JPEG in `content` says that it is `side` pixels square."""
    place = content.index(b"\xff\xc0\x00\x11\x08") + 5
    return content[:place] + struct.pack(">HH", side, side) + content[place + 4 :]


def vast_video():
    content = encode(timed([(0, 0.1)]), "avi", "mjpeg", pixels="yuvj420p")
    headers = struct.pack("<II", 160, 96), struct.pack("<II", 12_000, 12_000)
    return claiming(12_000, content.replace(*headers))


def laughs():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]><x a="&e10;"/>'.encode()


CASES = {
    "vast.png": (lambda: saved("PNG", (20_000, 16_000), "1"), None, "limit of 300 megapixels"),
    "vast.jpg": (lambda: claiming(60_000, saved("JPEG")), None, "limit of 300 megapixels"),
    "heavy.jpg": (lambda: saved("JPEG"), LARGEST_PHOTO + 1, "limit of 1024 MiB"),
    "vast.avi": (vast_video, None, "limit of 67 megapixels"),
    "long.chunk": (lambda: encode(timed([(0, 3000)], 1), rate=1), None, "longer than 60 s"),
    "heavy.xmp": (lambda: b"<x>", LARGEST_SIDECAR + 1, "limit of 64 MiB"),
    "deep.xmp": (lambda: b"<x>" * 10**6, None, "depth"),
    "laughs.xmp": (laughs, None, "entity"),
}


def hold_down():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_by_name(name, tmp_path):
    make, size, cause = CASES[name]
    (tmp_path / name).write_bytes(make())
    if size:
        os.truncate(tmp_path / name, size)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path / name],
        capture_output=True,
        text=True,
        preexec_fn=hold_down,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    assert cause in done.stdout, (done.stdout, done.stderr)
