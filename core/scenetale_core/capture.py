"""When and where a picture was taken. Damaged metadata counts as none, and never costs a photo."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

_EXIF_TIMES = (
    (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
)
_XMP_TIMES = (b"exif:DateTimeOriginal", b"photoshop:DateCreated", b"xmp:CreateDate")
_TIME = re.compile(
    r"(\d{4})[:/-](\d\d)[:/-](\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?"
)
_TIME_IN_NAME = re.compile(
    r"(?<![\da-f])((?:19[7-9]|20[0-4])\d)([-_.]?)(\d\d)\2(\d\d)"
    r"(?:\D{0,4}?(?<![a-z])(\d\d|\d(?=\.))[-_.:]?(\d\d)[-_.:]?(\d\d)(?:\s([ap])m)?|(?![\da-f]))",
    re.IGNORECASE,
)


def read_exif(image: Image.Image) -> Image.Exif:
    if image.format == "PNG":
        image.load()  # Its EXIF may follow the pixels, whose damage must not pass for EXIF's.
    with suppress(Exception):
        return image.getexif()
    return Image.Exif()


def read_tags(exif: Image.Exif, directory: IFD | None = None) -> dict[int, Any]:
    with suppress(Exception):
        return exif.get_ifd(directory) if directory else dict(exif)
    return {}


def time_taken(exif: Image.Exif, xmp: bytes | None = None) -> datetime | None:
    """The camera's clock, with its offset only where the file gives one."""
    main = read_tags(exif)
    tags = main | read_tags(exif, IFD.Exif)
    for names in _EXIF_TIMES:
        clock, fraction, offset = (str(tags.get(name, "")).strip("\0 ") for name in names)
        fraction = f".{fraction}" if fraction.isdecimal() else ""
        if time := _parse(clock + fraction + offset) or _parse(clock):
            return time
    for name in _XMP_TIMES if isinstance(xmp, bytes) else ():
        found = re.search(name + rb"""(?:=["']|>)([\d:.TZ+-]{10,40})""", xmp or b"")
        if time := found and _parse(found[1].decode()):
            return time
    # This tag is the time of the last edit, unless a camera wrote it.
    return _parse(str(main.get(Base.DateTime))) if Base.Make in main else None


def time_in_name(uri: str) -> datetime | None:
    """As phones, messengers and screenshot tools write it, such as IMG_20240128_185808.jpg."""
    if found := _TIME_IN_NAME.search(uri.rpartition("/")[2]):
        year, month, day, hour, minute, second = (int(n or 0) for n in found.group(1, *range(3, 8)))
        if found[8]:
            hour = hour % 12 + (12 if found[8] in "pP" else 0)
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return None


def position(exif: Image.Exif) -> tuple[float, float] | tuple[None, None]:
    """Latitude and longitude, in degrees."""
    gps = read_tags(exif, IFD.GPSInfo)
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        latitude = _degrees(gps[GPS.GPSLatitude], gps.get(GPS.GPSLatitudeRef))
        longitude = _degrees(gps[GPS.GPSLongitude], gps.get(GPS.GPSLongitudeRef))
        # A camera without a fix writes zeros.
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude):
            return latitude, longitude
    return None, None


def _degrees(parts: tuple[Any, ...], side: Any) -> float:
    degrees = sum(float(part) / 60**place for place, part in enumerate(parts[:3]))
    return round(-degrees if str(side).upper().startswith(("S", "W")) else degrees, 7)


def _parse(text: str) -> datetime | None:
    if found := _TIME.match(text):
        year, month, day, clock, offset = found.groups("")
        with suppress(ValueError):
            time = datetime.fromisoformat(f"{year}-{month}-{day}T{clock or '00:00'}{offset}")
            return time if 1826 <= time.year <= 2200 else None
    return None
