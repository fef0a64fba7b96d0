import csv
import io
import os
import signal
import time
import tracemalloc
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixtures.videos import distance, encode, scene, timed
from scenetale_core import isolation
from scenetale_core.errors import ScenetaleError
from scenetale_core.media import decode
from scenetale_core.pixels import MOST_KEYFRAMES
from scenetale_core.shots import LONGEST_SHOT, Cutter, Sample
from scenetale_core.video import decode_clip, decode_video


def shots_of(content):
    decoded = decode("clip", content)
    assert decoded.record.error is None
    return list(decoded.shots)


def error_of(source):
    decoded = decode_video("clip", source)
    try:
        list(decoded.shots or ())
    except ScenetaleError as error:
        return str(error)
    return decoded.record.error


@pytest.mark.parametrize(
    ("container", "codec", "pixels"),
    [
        ("mp4", "libx264", "yuv420p"),
        ("mov", "libx265", "yuv420p10le"),
        ("matroska", "libx264", "yuv444p"),
        ("webm", "libvpx", "yuv420p"),
        ("avi", "mjpeg", "yuvj420p"),
        ("mpegts", "libx264", "yuv420p"),
        ("3gp", "h263", "yuv420p"),
        ("vob", "mpeg2video", "yuv420p"),
        ("asf", "wmv2", "yuv420p"),
        ("flv", "flv", "yuv420p"),
    ],
)
def test_every_format_is_cut_at_its_scene_change(container, codec, pixels):
    frames = timed([(1, 2.4), (2, 2)], 25, (176, 144))
    first, second = shots_of(encode(frames, container, codec, 25, pixels))
    assert (first.start, first.end, second.end) == pytest.approx((0, 2.4, 4.4), abs=0.35)
    assert distance(first.keyframes[0], scene(1)) < 8
    assert distance(second.keyframes[0], scene(2)) < 8


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotated_video_is_seen_upright(turns):
    decoded = decode_video("clip", encode(timed([(1, 1)]), rotation=90 * turns))
    upright = np.rot90(scene(1), turns)
    assert (decoded.record.height, decoded.record.width) == upright.shape[:2]
    assert distance(next(iter(decoded.shots)).keyframes[0], upright) < 8


def test_a_variable_frame_rate_keeps_its_times():
    frames = [(t, scene(1)) for t in (0, 0.1, 0.2, 3)] + [(t, scene(2)) for t in (50, 50.1, 53)]
    shots = shots_of(encode(frames, "matroska"))
    assert [shot.end for shot in shots] == pytest.approx([20, 40, 50, 53.1], abs=0.11)
    assert distance(shots[2].keyframes[0], scene(1)) < 8


def test_joined_broadcast_files_play_through():
    shots = shots_of(b"".join(encode(timed([(seed, 4)]), "mpegts") for seed in (1, 2)))
    assert [shot.end for shot in shots] == pytest.approx([4, 8], abs=0.35)


def test_a_pan_is_not_a_cut_and_shows_as_motion():
    wide = np.hstack([scene(seed) for seed in range(8)])
    [shot] = shots_of(
        encode(
            timed([(0, 0.1)])
            + [(i / 10, wide[:, i * i // 8 : i * i // 8 + 160]) for i in range(1, 80)]
        )
    )
    assert len(shot.keyframes) == 2
    assert np.abs(np.diff(shot.motion[1].astype(int), axis=0)).mean() > 5


def test_something_that_passes_a_fixed_camera_is_in_the_keyframe():
    visited = scene(1).copy()
    visited[30:70, 60:100] = 255 - visited[30:70, 60:100].mean() // 128 * 255
    frames = [(i / 10, visited if 3 <= i < 10 else scene(1)) for i in range(40)]
    [keyframe] = decode_clip(encode(frames)).keyframes
    assert distance(keyframe, visited) < distance(keyframe, scene(1))


def test_a_fade_from_black_gives_no_black_keyframe():
    frames = [(i / 10, scene(1) * (i >= 25)) for i in range(40)]
    assert distance(decode_clip(encode(frames)).keyframes[0], scene(1)) < 8


def test_date_and_place_are_read():
    tags = {"creation_time": "2021-07-04T10:00:00Z", "location": "+43.7696+011.2558/"}
    record = decode_video("clip", encode(timed([(1, 0.5)]), tags=tags)).record
    assert record.taken_at == datetime(2021, 7, 4, 10, tzinfo=UTC)
    assert (record.latitude, record.longitude) == pytest.approx((43.7696, 11.2558), abs=1e-3)


@given(
    st.lists(st.tuples(st.floats(0.3, 45), st.integers(0, 3)), min_size=1, max_size=40),
)
def test_shots_tile_the_video_and_none_is_too_long(samples):
    cutter, shots, now = Cutter(), [], 0.0
    for seconds, seed in samples:
        shots += cutter.add(Sample(now, scene(seed, (32, 32))), now)
        now += seconds
    shots += cutter.finish(now)
    assert (shots[0].start, shots[-1].end) == (0, round(now, 3))
    assert all(before.end == after.start for before, after in pairwise(shots))
    assert all(0 < shot.end - shot.start <= LONGEST_SHOT + 0.001 for shot in shots)
    assert all(1 <= len(s.keyframes) == len(s.motion) <= MOST_KEYFRAMES for s in shots)


def test_memory_does_not_grow_with_length():
    def peak(seconds):
        cutter, picture = Cutter(), scene(1, (64, 64))
        tracemalloc.start()
        try:
            for step in range(3 * seconds):
                cutter.add(Sample(step / 3, picture.copy()), step / 3)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(400) < 1.5 * peak(40)


def test_broken_files_name_their_fault():
    frames = [(i / 10, scene(i)) for i in range(100)]
    mp4, matroska = encode(frames), encode(frames, "matroska")
    assert "damaged or incomplete" in error_of(mp4[: mp4.rindex(b"moov") - 4])
    assert "truncated" in error_of(matroska[: len(matroska) // 2])
    assert "damaged" in error_of(b"")


def test_videos_seen_together_are_told_as_they_are_alone(captioner, tmp_path):
    long = encode(timed([(seed, 3) for seed in range(7)]), "matroska")
    contents = {"a.mkv": long, "b.mkv": long[: len(long) // 2], "c.mp4": encode(timed([(9, 3)]))}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    records = first, cut, last = captioner.caption(tmp_path)
    assert [segment.start for segment in first.segments] == pytest.approx(range(0, 21, 3), abs=0.4)
    assert "truncated" in cut.error and not cut.segments and len(last.segments) == 1
    assert records == [captioner.caption(tmp_path / name)[0] for name in contents]


def test_a_playlist_cannot_bring_in_another_file(tmp_path):
    (tmp_path / "private.mp4").write_bytes(encode(timed([(1, 1)])))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    assert decode_video("list", tmp_path / "list.mp4").record.error


def test_a_remote_stream_leaves_no_temporary_file():
    decoded = decode_video("clip", io.BytesIO(encode(timed([(1, 1)]))))
    copy = decoded.shots.source
    assert len(list(decoded.shots)) == 1
    del decoded
    assert not copy.exists()


def test_a_hanging_decoder_is_one_error(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "hangs.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(isolation, "STALL_SECONDS", 0.5)
        assert "hung" in error_of(tmp_path / "hangs.mp4")
    assert error_of(encode(timed([(1, 1)]))) is None


def crash_after_one_item():
    yield "first"
    signal.raise_signal(signal.SIGKILL)


def test_a_crashing_decoder_is_one_error():
    items = isolation.isolated(crash_after_one_item)
    assert next(items) == "first"
    with pytest.raises(ScenetaleError, match="crashed"):
        next(items)
    assert error_of(encode(timed([(1, 1)]))) is None


def test_a_slow_reader_is_not_a_hang(monkeypatch):
    items = isolation.isolated(range, 2)
    assert next(items) == 0
    monkeypatch.setattr(isolation, "STALL_SECONDS", 0.5)
    time.sleep(0.7)
    assert list(items) == [1]


@pytest.mark.shared
def test_real_files_have_their_displayed_size(shared_data):
    with (shared_data / "formats" / "MANIFEST.tsv").open() as manifest:
        rows = [r for r in csv.DictReader(manifest, delimiter="\t") if r["path"][:6] == "video/"]
    assert len(rows) > 10
    for row in rows:
        decoded = decode_video(row["path"], shared_data / "formats" / row["path"])
        if row["displayed size"]:
            assert f"{decoded.record.width}x{decoded.record.height}" == row["displayed size"]
            assert all(frame.std() > 5 for shot in decoded.shots for frame in shot.keyframes)
        else:
            assert "only audio" in decoded.record.error
