"""What a run decides before it needs Ray."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from fixtures.cheap_models import make_photos
from fixtures.entries import made_up_entry
from fixtures.jobs import backfill, captions
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_core.records import Record
from scenetale_core.sources import list_files, s3, stat_file
from scenetale_core.table import Entry, Table
from scenetale_jobs.backfill import reading
from scenetale_jobs.backfill.layout import lay_out

RECHECK = """
import sys, scenetale
summary = scenetale.backfill(*sys.argv[1:], stories=False)
print(summary.skipped, "ray" in sys.modules, "torch" in sys.modules)
"""


def record_as_done(library, out):
    files = list_files(library)
    Table(out, create=True).write(made_up_entry(f.uri, size=f.size, stamp=f.stamp) for f in files)


def test_an_unchanged_library_by_another_path_starts_no_ray(tmp_path):
    make_photos(tmp_path / "library", range(3))
    record_as_done(tmp_path / "library", tmp_path / "out")
    command = [sys.executable, "-c", RECHECK, "./library/", "out/"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert done.stdout == "3 False False\n", done.stderr


def test_pruning_drops_only_what_is_known_to_be_deleted(tmp_path):
    library, out = tmp_path / "library", tmp_path / "out"
    for folder in ("library/kept", "library/deleted", "library/private", "disk", "library2"):
        make_photos(tmp_path / folder, [0])
    (library / "nas").symlink_to(tmp_path / "disk")
    record_as_done(library, out)
    record_as_done(tmp_path / "library2", out)
    for folder in ("library/deleted", "disk", "library2"):
        shutil.rmtree(tmp_path / folder)
    assert backfill(library, out).pruned == 0
    summary = backfill(library, out, prune=True, exclude=["private"])
    assert (summary.pruned, list(summary.unreadable)) == (1, [f"{library}/nas"])
    shutil.rmtree(library)
    with pytest.raises(ScenetaleError, match="No such file"):
        backfill(library, out, prune=True)
    library.mkdir()
    assert backfill(library, out, prune=True).pruned == 0
    assert set(captions(out)) == {
        f"{name}/0.png" for name in ("kept", "private", "nas", "library2")
    }


def test_pruning_spares_a_row_that_an_unread_file_may_have_come_from(tmp_path):
    make_photos(tmp_path / "library", [0])
    record_as_done(tmp_path / "library", tmp_path / "out")
    (tmp_path / "library/0.png").rename(tmp_path / "library/renamed.png")
    summary = backfill(tmp_path / "library", tmp_path / "out", prune=True, limit=0)
    assert (summary.left, summary.pruned) == (1, 0)


def test_earlier_failures_are_skipped_with_status_0(tmp_path, cli):
    (tmp_path / "a.jpg").touch()
    file = stat_file(f"{tmp_path}/a.jpg")
    failure = Entry(Record(uri=file.uri, error="the file is empty"), file.size, file.stamp)
    Table(tmp_path / "out", create=True).write([failure])
    done = cli("backfill", tmp_path, tmp_path / "out")
    assert (done.returncode, done.stdout) == (0, "")
    assert "0 captioned, 1 skipped (1 of them with errors), 0 failed." in done.stderr


def test_mistakes_fail_at_once_in_one_line(tmp_path, cli, bucket):
    make_photos(tmp_path / "library", [0])
    out = tmp_path / "out"
    for arguments, environment, cause in [
        ([f"s3://{bucket}", out], {"AWS_SECRET_ACCESS_KEY": "wrong"}, "SignatureDoesNotMatch"),
        (["s3://no-such-bucket", out], {}, "NoSuchBucket"),
        ([tmp_path / "library", "s3://no-such-bucket/out"], {}, "NoSuchBucket"),
        ([tmp_path / "library", tmp_path / "library/0.png/out"], {}, "cannot write"),
        ([tmp_path / "library", tmp_path / "library"], {}, "holds other files"),
        ([tmp_path / "library", out, "--style", "gothic"], {}, "is not one of"),
    ]:
        done = cli("backfill", *arguments, env={**os.environ, **environment})
        [line] = done.stderr.splitlines()
        assert done.returncode == 1 and cause in line
    assert not out.exists()


def test_a_profile_gives_the_table_its_keys_and_endpoint(tmp_path, bucket, monkeypatch):
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL")
    lines = [f"{name.lower().replace('aws_end', 'end')} = {os.environ[name]}" for name in names]
    (tmp_path / "config").write_text("\n".join(["[profile home]", *lines]))
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "home")
    for name in names:
        monkeypatch.delenv(name)
    assert s3.client().meta.endpoint_url == endpoint
    Table(f"s3://{bucket}/out", create=True).write([made_up_entry("/trip/a.jpg", "Words.")])
    assert captions(f"s3://{bucket}/out") == {"trip/a.jpg": "Words."}


def crash_on_the_first(uri, content):
    if uri.endswith("/0.png"):
        os.kill(os.getpid(), 9)
    yield reading.media.decode(uri, content)


def test_a_photo_that_crashes_the_decoder_costs_one_row(tmp_path, monkeypatch):
    make_photos(tmp_path, range(2))
    monkeypatch.setattr(reading, "_decode", crash_on_the_first)
    bad, good = (reading.read(reading.Item(f), np.empty(0, "S64")) for f in list_files(tmp_path))
    assert "crashed" in bad.record.error and bad.retry
    assert good.pixels[0, 0].tolist() == [1, 0, 0] and not good.retry


@pytest.mark.parametrize("cores", [[1], [2], [4], [12], [64], [0, 16, 16], [2, 2]])
def test_every_stage_fits_and_every_core_has_work(cores):
    layout = lay_out([{"CPU": count} for count in cores], ModelSettings())
    pools = [layout.encoders, layout.decoders]
    assert sum(pool.size * pool.resources["num_cpus"] for pool in pools) + 0.25 <= sum(cores)
    assert layout.encoders.size * layout.encoders.threads >= sum(cores)


def test_gpus_are_taken_unless_refused():
    nodes = [{"CPU": 8, "GPU": 1}] * 3
    assert lay_out(nodes, ModelSettings()).encoders.size == 3
    assert lay_out(nodes, ModelSettings(device="cpu")).encoders.gpus == 0
    with pytest.raises(ScenetaleError, match="no GPU"):
        lay_out([{"CPU": 8}], ModelSettings(device="cuda"))
    with pytest.raises(ScenetaleError, match="gpu_jpeg: this run has no GPU"):
        lay_out(nodes, ModelSettings(device="cpu"), gpu_jpeg=True)
