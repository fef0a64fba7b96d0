"""Faults of stores and files. Each ends with one right row a file, at once or after a rerun."""

import itertools
import os
import resource
from functools import partial

import pytest

from fixtures.cheap_models import caption_of, make_photos
from fixtures.faults import decode_or_crash, unreliable
from fixtures.jobs import backfill_here, captions
from scenetale_core.errors import ScenetaleError
from scenetale_jobs.backfill import reading, writer

PHOTOS = 24
EVERY_CAPTION = {f"library/{n}.png": caption_of(n) for n in range(PHOTOS)}


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MOST_WAITING", 5)
    make_photos(tmp_path / "library", range(PHOTOS))
    return tmp_path / "library"


@pytest.mark.parametrize("fault", ["503", "stall", "gone"])
def test_s3_fails(fault, library, s3_server, bucket, luck, monkeypatch):
    for path in library.iterdir():
        s3_server.put_object(Bucket=bucket, Key=f"library/{path.name}", Body=path.read_bytes())
    source, out = f"s3://{bucket}/library", f"s3://{bucket}/table"
    requests, first, struck = itertools.count(), luck.randrange(5, 80), []

    def fate():
        if next(requests) >= first and (fault == "gone" or luck.random() < 0.06):
            struck.append(fault)
            return fault

    with unreliable(os.environ["AWS_ENDPOINT_URL"], fate) as url, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        try:
            backfill_here(source, out)
            assert fault != "gone"
        except ScenetaleError as error:
            assert str(error).startswith("cannot ") and "\n" not in str(error)
    assert struck
    backfill_here(source, out)
    assert captions(out) == EVERY_CAPTION


def test_the_disk_fills(library, tmp_path, luck):
    limits, moment = resource.getrlimit(resource.RLIMIT_FSIZE), luck.randrange(1, PHOTOS - 5)
    room = luck.randrange(8000)

    def fill(summary):
        if summary.done == moment:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))

    with pytest.raises(ScenetaleError, match=r"^cannot write .*File too large"):
        try:
            backfill_here(library, tmp_path / "out", progress=fill)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(captions(tmp_path / "out")) == moment // 5 * 5
    backfill_here(library, tmp_path / "out")
    assert captions(tmp_path / "out") == EVERY_CAPTION


def test_files_change_and_vanish(library, tmp_path, luck):
    moment, (gone, changed) = luck.randrange(1, PHOTOS), luck.sample(range(PHOTOS), 2)
    make_photos(tmp_path, [999])

    def meddle(summary):
        if summary.done == moment:
            (library / f"{gone}.png").unlink()
            (tmp_path / "999.png").rename(library / f"{changed}.png")

    assert backfill_here(library, tmp_path / "out", progress=meddle).failed == {}
    backfill_here(library, tmp_path / "out", prune=True)
    expected = EVERY_CAPTION | {f"library/{changed}.png": caption_of(999)}
    del expected[f"library/{gone}.png"]
    assert captions(tmp_path / "out") == expected


def test_a_file_crashes_the_decoders_process(library, tmp_path, luck, monkeypatch):
    fatal = f"{library}/{luck.randrange(PHOTOS)}.png"
    with monkeypatch.context() as patch:
        patch.setattr(reading, "_decode", partial(decode_or_crash, fatal))
        summary = backfill_here(library, tmp_path / "out")
    assert summary.failed == {fatal: "the decoder crashed (status -9)"}
    assert summary.captioned == PHOTOS - 1
    assert backfill_here(library, tmp_path / "out").captioned == 1
    assert captions(tmp_path / "out") == EVERY_CAPTION
