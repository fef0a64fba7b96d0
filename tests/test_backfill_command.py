"""The commands as users run them, with the shipped weights."""

import json
import os
import shutil
from importlib import resources
from pathlib import Path

import av
import numpy as np
from PIL import Image

from scenetale.cli.demo import SAMPLES
from scenetale_core.cache import cache_folder
from scenetale_core.stories.store import StoryTable
from scenetale_core.table import Table

SAMPLE_FOLDER = resources.files("skimage") / "data"


def film(path, photo):
    frame = np.asarray(Image.open(photo).convert("RGB").resize((320, 240)))
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", rate=5, width=320, height=240)
        for _ in range(15):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        video.mux(stream.encode())


def test_photos_and_a_video_from_s3_to_s3(s3_server, bucket, cli, tmp_path):
    film(tmp_path / "cat.mp4", SAMPLE_FOLDER / "chelsea.png")
    (tmp_path / "broken.mp4").write_bytes((tmp_path / "cat.mp4").read_bytes()[:2000])
    shutil.copy(SAMPLE_FOLDER / "coffee.png", tmp_path / "café #1.PNG")
    for path in tmp_path.iterdir():
        s3_server.upload_file(path, bucket, f"photos/trip/{path.name}")
    for name in ("models.py", "services.py"):
        (tmp_path / name).write_text("raise SystemExit('a file of the user was imported')")
    source, out = f"s3://{bucket}/photos", f"s3://{bucket}/table"
    done = cli("backfill", source, out, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert list(json.loads(done.stdout)["failed"]) == [f"{source}/trip/broken.mp4"]
    assert "2 captioned, 0 skipped, 1 failed, 1 story told." in done.stderr
    broken, coffee, cat = Table(out).records()
    assert broken.error and coffee.caption.endswith(".") and coffee.width == 600
    assert cat.segments[0].caption and cat.segments[0].scene and cat.segments[-1].end > 2.5
    assert len(StoryTable(Table(out)).read()) == 1
    again = json.loads(cli("backfill", f"{source}/", out, "--json").stdout)
    assert (again["skipped"], again["due"], again["stories"]) == (3, 0, 0)


def test_the_demo_shows_its_table(cli, tmp_path):
    (cache_folder() / "int8").mkdir(parents=True, exist_ok=True)
    (tmp_path / "int8").symlink_to(cache_folder() / "int8")
    done = cli("demo", env={**os.environ, "SCENETALE_CACHE": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    records = list(Table(tmp_path / "demo" / "table").records())
    assert [Path(record.uri).name for record in records] == list(SAMPLES)
    assert all(f"{Path(r.uri).name}: {r.caption}\n" in done.stdout for r in records)
