import csv
import io
import struct
import zipfile
import zlib
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD, Base

from fixtures.pictures import CORNERS, RED_AS_GREEN, quarters, sample, saved
from scenetale_core import photo
from scenetale_core.capture import time_in_name
from scenetale_core.media import decode
from scenetale_core.names import PHOTO_SUFFIXES, RAW_SUFFIXES, split_name
from scenetale_core.photo import open_photo
from scenetale_core.pixels import SIDE

FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP", "MPO"]


def assert_upright(decoded, size=(96, 64)):
    assert decoded.record.error is None
    assert (decoded.record.width, decoded.record.height) == size
    assert decoded.pixels.shape == (SIDE, SIDE, 3)
    corners = decoded.pixels[SIDE // 4 :: SIDE // 2, SIDE // 4 :: SIDE // 2].reshape(4, 3)
    np.testing.assert_allclose(corners, CORNERS, atol=25)


def exif_with(main=None, camera=None, gps=None):
    exif = Image.Exif()
    exif.update(main or {})
    exif.update({ifd: tags for ifd, tags in ((IFD.Exif, camera), (IFD.GPSInfo, gps)) if tags})
    return exif.tobytes()


def stored_as(orientation, size=(96, 64)):
    image = quarters(size)
    image.getexif()[Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    return Image.fromarray(np.asarray(ImageOps.exif_transpose(image)))


def colour_of(content, place=(SIDE // 2, SIDE // 2)):
    return decode("a", content).pixels[place].tolist()


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_read_by_content(format):
    assert_upright(decode("misnamed.jpg", saved(quarters(), format)))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_photos_are_turned_upright(format, orientation):
    exif = exif_with({Base.Orientation: orientation})
    content = saved(stored_as(orientation), format, exif=exif)
    assert_upright(decode("a", content))
    assert open_photo(content, 48).size == (48, 32)


def heic_turned_by_exif_alone(image, as_shot):
    size = {Base.ExifImageWidth: as_shot[0], Base.ExifImageHeight: as_shot[1]}
    content = saved(image, "HEIF", exif=exif_with({Base.Orientation: 1}, size))
    entry = struct.pack(">HHI", Base.Orientation, 3, 1)
    assert content.count(entry + b"\0\1") == 1
    return content.replace(entry + b"\0\1", entry + b"\0\6")


def test_heic_follows_exif_unless_a_converter_has_turned_it():
    assert_upright(decode("a", heic_turned_by_exif_alone(stored_as(6), (64, 96))))
    assert_upright(decode("a", heic_turned_by_exif_alone(quarters(), (64, 96))))


@pytest.mark.parametrize(("format", "options"), [("JPEG", {}), ("HEIF", {"thumbnails": [320]})])
def test_large_photos_are_decoded_small_and_keep_their_size(format, options, monkeypatch):
    size = (2600, 2600) if format == "JPEG" else (800, 600)
    content, decoded_at = saved(quarters(size), format, **options), []
    monkeypatch.setattr(photo, "to_resizable", lambda im: decoded_at.append(im.size) or im)
    assert_upright(decode("a", content), size)
    assert max(decoded_at[0]) < 330


def test_transparency_shows_the_page_behind_it():
    palette = Image.new("P", (8, 8))
    palette.putpalette([0, 0, 0, 200, 0, 0])
    palette.paste(1, (0, 0, 4, 8))
    content = saved(palette, "PNG", transparency=0)
    assert colour_of(content, (9, 9)) == [200, 0, 0]
    assert colour_of(content, (9, -9)) == [255, 255, 255]


def test_a_white_logo_stays_visible():
    logo = Image.new("RGBA", (8, 8))
    logo.paste("white", (0, 0, 4, 8))
    assert np.ptp(decode("a", saved(logo, "PNG")).pixels) > 100


@pytest.mark.parametrize(
    ("format", "grey"),
    [("PNG", np.uint16(0x8000)), ("TIFF", np.uint16(0x8000)), ("TIFF", np.float32(0.5))],
)
def test_deep_grey_is_scaled_and_not_clipped(format, grey):
    content = saved(Image.fromarray(np.full((8, 8), grey)), format)
    assert colour_of(content) == pytest.approx([128] * 3, abs=1)


def test_cmyk_is_not_inverted():
    assert_upright(decode("a", saved(quarters().convert("CMYK"))))


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored():
    red = Image.new("RGB", (8, 8), "red")
    swapped = saved(red, "PNG", icc_profile=RED_AS_GREEN)
    assert colour_of(swapped) == pytest.approx([0, 255, 0], abs=6)
    assert colour_of(saved(red, "PNG", icc_profile=b"rubbish")) == [255, 0, 0]


def dng(preview):
    """A grey sensor's data, 900 x 600 and shot upright."""
    content = io.BytesIO()
    camera = [(271, "s", 0, "Maker"), (272, "s", 0, "Model"), (274, "H", 1, 6)]
    camera += [(50706, "B", 4, (1, 4, 0, 0)), (306, "s", 0, "2020:01:02 03:04:05")]
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(content) as tiff:
        if preview:
            tiff.write(np.asarray(preview), subfiletype=1, subifds=1, extratags=camera)
        sensor = np.full((600, 900), 9000, np.uint16)
        tiff.write(sensor, photometric="cfa", extratags=mosaic + ([] if preview else camera))
    return content.getvalue()


def test_raw_is_read_through_its_preview():
    decoded = decode("a", dng(stored_as(6, (300, 450))))
    assert_upright(decoded, (600, 900))
    assert decoded.record.taken_at == datetime(2020, 1, 2, 3, 4, 5)


def test_raw_without_a_preview_is_developed():
    decoded = decode("a", dng(None))
    assert (decoded.record.width, decoded.record.height) == (600, 900)
    assert decoded.pixels.mean() > 50


def zipped():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("a.txt", "a")
    return content.getvalue()


def png_claiming(width, height):
    content = saved(quarters(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (zipped(), "zip archive"),
        (b"Shopping list\n", "found text"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (b"\xff\xd8\xff\xe0", "truncated"),
        (b"II*\0" + b"\xff" * 99, "damaged TIFF"),
        (png_claiming(20_000, 20_000), "limit of 300 megapixels"),
        (png_claiming(100_000, 100_000), "limit of 300 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gives_an_error_that_names_the_cause(content, cause):
    decoded = decode("a.jpg", content)
    assert cause in decoded.record.error
    assert decoded.pixels is None


@pytest.mark.parametrize("format", FORMATS)
def test_half_a_file_is_an_error(format):
    content = saved(sample("coffee").reduce(2), format)
    error = decode("a", content[: len(content) // 2]).record.error
    assert "truncated" in error if format in ("JPEG", "PNG", "HEIF") else "damaged" in error


def test_a_200_megapixel_photo_is_read():
    record = decode("a", saved(Image.new("L", (16_320, 12_240), 90))).record
    assert (record.error, record.width, record.height) == (None, 16_320, 12_240)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.jpg").open("w+b") as file:
        file.write(saved(quarters()))
        file.truncate(photo.LARGEST_PHOTO + 1)
        assert "over the limit of 1024 MiB" in decode("a.jpg", file).record.error


def test_a_failing_stream_is_not_blamed_on_the_file():
    class Dropped(io.BytesIO):
        def read(self, size=-1):
            if size < 0:
                raise ConnectionResetError
            return super().read(size)

    with pytest.raises(ConnectionResetError):
        decode("a.jpg", Dropped(saved(quarters())))


TAGGED = exif_with(
    {Base.Make: "Maker"},
    {
        Base.DateTimeOriginal: "2021:07:04 18:30:05",
        Base.SubsecTimeOriginal: "25",
        Base.OffsetTimeOriginal: "-03:30",
    },
    {
        GPS.GPSLatitude: (33.0, 51.0, 36.0),
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLongitude: (70.0, 30.0, 0.0),
        GPS.GPSLongitudeRef: "W",
    },
)
INTACT = [saved(quarters(), format, exif=TAGGED) for format in FORMATS]
DAMAGE = st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255)), min_size=1, max_size=4)


def damaged(content, damage):
    content = bytearray(content)
    for place, value in damage:
        content[place % len(content)] = value
    return bytes(content)


@given(st.sampled_from(INTACT), DAMAGE)
def test_any_damage_gives_pixels_or_an_error(content, damage):
    decoded = decode("a", damaged(content, damage))
    assert (decoded.pixels is None) == bool(decoded.record.error)


@given(DAMAGE)
def test_damaged_metadata_never_costs_the_photo(damage):
    exif = TAGGED[:6] + damaged(TAGGED[6:], damage)
    assert decode("a", saved(quarters(), exif=exif)).pixels is not None


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_capture_time_and_position_are_kept(format):
    record = decode("IMG_19990101.jpg", saved(quarters(), format, exif=TAGGED)).record
    zone = timezone(-timedelta(hours=3.5))
    assert record.taken_at.isoformat() == datetime(2021, 7, 4, 18, 30, 5, 250_000, zone).isoformat()
    assert (record.latitude, record.longitude) == (-33.86, -70.5)


def test_an_unset_clock_and_no_fix_are_no_time_and_no_place():
    nowhere = {GPS.GPSLatitude: (0.0, 0.0, 0.0), GPS.GPSLongitude: (0.0, 0.0, 0.0)}
    exif = exif_with(None, {Base.DateTimeOriginal: "0000:00:00 00:00:00"}, nowhere)
    record = decode("a", saved(quarters(), exif=exif)).record
    assert (record.error, record.taken_at, record.latitude) == (None, None, None)


def test_time_comes_from_xmp_where_exif_has_none():
    content = saved(quarters(), xmp=b'<rdf:Description xmp:CreateDate="2018-03-04T05:06:07"/>')
    assert decode("a", content).record.taken_at == datetime(2018, 3, 4, 5, 6, 7)


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("IMG_20240128_185808.jpg", "2024-01-28T18:58:08"),
        ("PXL_20240128_185808123.jpg", "2024-01-28T18:58:08"),
        ("Screenshot 2019-05-21 at 10.45.52.png", "2019-05-21T10:45:52"),
        ("Screenshot 2019-05-21 at 1.45.52\u202fPM.png", "2019-05-21T13:45:52"),
        ("IMG-20240128-WA0001.jpg", "2024-01-28T00:00:00"),
        ("IMG_2024.jpg", None),
        ("20241399.jpg", None),
        ("000020240128.jpg", None),
        ("2019123456_0f3a9c.jpg", None),
        ("2024-01-28/a.jpg", None),
    ],
)
def test_time_in_a_name(name, time):
    assert time_in_name(f"/photos/{name}") == (time and datetime.fromisoformat(time))


@pytest.mark.shared
def test_every_real_still_has_its_displayed_size(shared_data):
    folder, found, wanted = shared_data / "formats", {}, {}
    for row in csv.DictReader((folder / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"):
        if split_name(row["path"])[1] in {*PHOTO_SUFFIXES, *RAW_SUFFIXES, ""}:
            record = decode(row["path"], (folder / row["path"]).read_bytes()).record
            found[row["path"]] = record.error or f"{record.width}x{record.height}"
            wanted[row["path"]] = row["displayed size"]
    assert len(found) > 50
    # The manifest gives the size of this file's thumbnail.
    assert found == wanted | {"raw/canon_eos_6d.dng": "1224x816"}


@pytest.mark.shared
def test_the_real_sideways_heic_has_its_sky_at_the_top(shared_data):
    pixels = decode("a", (shared_data / "formats/heic/iphone_7.heic").read_bytes()).pixels
    blueness = pixels[..., 2].astype(int) - pixels[..., 0]
    edges = [blueness[:30], blueness[-30:], blueness[:, :30], blueness[:, -30:]]
    assert np.argmax([edge.mean() for edge in edges]) == 0
