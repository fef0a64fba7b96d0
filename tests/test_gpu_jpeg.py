"""`--gpu-jpeg` changes no row. Without a GPU, TorchCodec's own CPU decoder stands in for nvJPEG."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import IFD, Base

from fixtures.cheap_models import caption_of
from fixtures.jobs import backfill, backfill_here, captions
from fixtures.pictures import RED_AS_GREEN, quarters, sample, saved
from scenetale_core.cluster import running_ray
from scenetale_core.options import ModelSettings
from scenetale_core.photo import read_photo, read_plain_jpeg
from scenetale_core.sources import File
from scenetale_core.table import Table
from scenetale_jobs.backfill.reading import Item
from scenetale_models.encoder import gpu_jpeg
from scenetale_models.hardware import choose_device

LARGE = (2000, 1200)


def camera_exif(orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2020:01:02 03:04:05"
    return exif


@settings(max_examples=12)
@given(
    size=st.tuples(st.integers(1500, 3000), st.integers(1400, 2700)),
    orientation=st.integers(1, 8),
    profile=st.sampled_from([None, RED_AS_GREEN]),
    subsampling=st.integers(0, 2),
)
def test_the_picture_is_the_one_that_a_reader_gives(size, orientation, profile, subsampling):
    photo, exif = sample("coffee").resize(size), camera_exif(orientation)
    content = saved(photo, exif=exif, icc_profile=profile, subsampling=subsampling)
    (item := Item(File("a", 0, ""))).decode(content, gpu_jpeg=True)
    carried, finish = item.jpeg
    [stored] = gpu_jpeg.decode_jpegs([carried], choose_device(ModelSettings()))
    expected = read_photo("a", io.BytesIO(content))
    assert item.record == expected.record and item.record.taken_at
    shown = np.asarray(finish.apply(Image.fromarray(stored)), int)
    assert np.abs(shown - expected.pixels).mean() < 3


def odd_files():
    photo = quarters(LARGE)
    return {
        "small": saved(quarters()),
        "progressive": saved(photo, progressive=True),
        "grey": saved(photo.convert("L")),
        "cmyk": saved(photo.convert("CMYK")),
        "rgb": saved(photo, keep_rgb=True),
        "cut": saved(photo)[:-2000],
        "headless": b"\xff\xd8\xff\xe0 not a photo \xff\xd9",
        "png": saved(photo, "PNG"),
    }


def test_unusual_and_damaged_files_are_left_to_the_readers():
    assert not [name for name, content in odd_files().items() if read_plain_jpeg(name, content)]


@pytest.mark.parametrize("refuses", [False, True])
def test_rows_are_the_same_even_if_the_gpu_refuses_a_file(tmp_path, monkeypatch, refuses):
    calls, decode = [], gpu_jpeg.decode_jpegs

    def watched(contents, device):
        calls.append(len(contents))
        return decode([b"rubbish"] if refuses else contents, device)

    monkeypatch.setattr(gpu_jpeg, "decode_jpegs", watched)
    (library := tmp_path / "library").mkdir()
    plain = saved(Image.new("RGB", LARGE, "gray"), exif=camera_exif(6))
    for name, content in {**odd_files(), "plain": plain}.items():
        (library / f"{name}.jpg").write_bytes(content)

    def rows(name, **options):
        backfill_here(library, tmp_path / name, **options)
        columns = ["uri", "caption", "error", "retry", "width", "taken_at", "sha256"]
        return Table(tmp_path / name).read(columns).sort_by("uri").to_pylist()

    assert rows("gpu", gpu_jpeg=True) == rows("cpu")
    assert calls == [1]


def test_a_job_carries_the_files_to_the_encoder(tmp_path, ray_guard):
    (album := tmp_path / "library" / "trip").mkdir(parents=True)
    for grey in range(20):
        Image.new("RGB", LARGE, (grey,) * 3).save(album / f"{grey}.jpg", quality=100)
    with running_ray("local", num_gpus=1):
        backfill(album.parent, tmp_path / "out", gpu_jpeg=True)
    assert captions(tmp_path / "out") == {f"trip/{n}.jpg": caption_of(257 * n) for n in range(20)}
