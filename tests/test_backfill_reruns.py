"""What a run does and leaves undone, with the cheap models."""

import os
import shutil
from dataclasses import replace

from fixtures.cheap_models import caption_of, make_photos
from fixtures.jobs import backfill_here, captions
from scenetale_core.options import Telling
from scenetale_core.table import Table


def test_bad_files_cost_a_row_each_and_a_rerun_does_only_what_is_due(library, out, cheap):
    trip = library / "trip"
    (trip / "empty.jpg").touch()
    (trip / "cut.png").write_bytes((trip / "0.png").read_bytes()[:45])
    (trip / "1.png").rename(trip / os.fsdecode(b"caf\xe9 #1 100%.PNG"))
    summary = backfill_here(library, out, replace(cheap, chokes_on=2))
    assert summary.captioned == 3
    assert summary.failed == {
        f"{trip}/empty.jpg": "the file is empty",
        f"{trip}/cut.png": "damaged photo: the file is truncated",
        f"{trip}/2.png": "the model failed: FloatingPointError: not a number",
    }
    make_photos(trip, [4, 9])
    (trip / "9.png").rename(trip / "3.png")
    seen = cheap.noted("photo")
    summary = backfill_here(library, out, cheap)
    assert cheap.noted("photo") == sorted([*seen, "2", "4", "9"])
    assert (summary.captioned, summary.skipped, summary.failed_before) == (3, 4, 2)
    assert captions(out) == {
        "trip/caf\\xe9 #1 100%.PNG": caption_of(1),
        "trip/3.png": caption_of(9),
        "trip/empty.jpg": None,
        "trip/cut.png": None,
        **{f"trip/{n}.png": caption_of(n) for n in (0, 2, 4)},
    }


def test_a_moved_library_is_not_captioned_twice_and_keeps_corrections(library, out, cheap):
    shutil.copy(library / "trip/0.png", library / "trip/twin.png")
    backfill_here(library, out, cheap)
    Table(out).correct(f"{library}/trip/0.png", "Mine.")
    Table(out).correct(f"{library}/trip/twin.png", "The twin's.")
    Table(out).correct(f"{library}/trip/2.png", "Two.")
    moved = library.rename(library.with_name("mount"))
    album = (moved / "trip").rename(moved / "Rome")
    shutil.copy(album / "0.png", album / "copy of 0.png")
    assert backfill_here(moved, out, cheap).reused == 6
    for old, new in [("2", "spare"), ("1", "2"), ("spare", "1")]:
        (album / f"{old}.png").rename(album / f"{new}.png")
    for name, stamp in [("1", 1), ("2", 2), ("3", 3)]:
        os.utime(album / f"{name}.png", (stamp, stamp))
    assert backfill_here(moved, out, cheap).reused == 3
    found = captions(out)
    assert found.pop("Rome/copy of 0.png") in ("Mine.", "The twin's.")
    assert found == {
        "Rome/0.png": "Mine.",
        "Rome/twin.png": "The twin's.",
        "Rome/1.png": "Two.",
        "Rome/2.png": caption_of(1),
        "Rome/3.png": caption_of(3),
    }
    assert len(cheap.noted("photo")) == 5
    assert len(cheap.noted("load")) == 1


def test_an_upgrade_waits_for_a_refresh_which_reads_pixels_only_for_an_encoder(library, out, cheap):
    backfill_here(library, out, cheap)
    Table(out).correct(f"{library}/trip/0.png", "Mine.")
    newer = replace(cheap, decoder_version="d2", telling=Telling(style="romantic"))
    assert backfill_here(library, out, newer).due == 0
    assert backfill_here(library, out, newer, refresh=True).retold == 4
    assert captions(out)["trip/1.png"] == caption_of(1, "romantic", "d2")
    assert backfill_here(library, out, newer, refresh=True).due == 0
    assert len(cheap.noted("photo")) == 4
    newest = replace(cheap, encoder_version="e2")
    assert backfill_here(library, out, newest).other_encoder == 4
    (library / "trip/0.png").rename(library / "trip/renamed.png")
    summary = backfill_here(library, out, newest, refresh=True)
    assert (summary.captioned, summary.other_encoder) == (4, 0)
    others = {f"trip/{n}.png": caption_of(n) for n in (1, 2, 3)}
    assert captions(out) == {"trip/renamed.png": "Mine.", **others}


def test_a_limit_and_files_that_vanish_or_change_during_the_run(library, out):
    def meddle(summary):
        if summary.due and not summary.done:
            (library / "trip/0.png").unlink()
            make_photos(library / "trip", [999])
            (library / "trip/999.png").rename(library / "trip/1.png")

    summary = backfill_here(library, out, progress=meddle, limit=3)
    assert (summary.captioned, summary.vanished, summary.left, summary.failed) == (2, 1, 1, {})
    assert captions(out) == {"trip/1.png": caption_of(999), "trip/2.png": caption_of(2)}
