"""Camera RAW files, through the preview that the camera put in them."""

import io
from contextlib import suppress

import rawpy
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD

from scenetale_core.capture import read_exif
from scenetale_core.errors import ScenetaleError
from scenetale_core.pixels import SIDE
from scenetale_core.still import Still, check_size

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def open_raw(content: bytes) -> Still | None:
    """None for an ordinary TIFF, which starts as most RAW files do."""
    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(content))
        except rawpy.LibRawError:
            if _pillow_opens(content):
                return None
            raise ScenetaleError("damaged TIFF or RAW file, or an unsupported kind") from None
        image = _preview(raw)
        if image is None and _pillow_opens(content):
            return None  # LibRaw takes some scanners' grey TIFFs for RAW.
        sizes = raw.sizes
        size = sizes.width, sizes.height
        check_size(size)
        if image is None or max(image.size) < SIDE:
            image = _develop(raw)
        check_size(image.size)
        exif = _raw_exif(content) or read_exif(image)
        return Still(image, size, _ORIENTATION_OF_FLIP[sizes.flip & 7], exif)


def _preview(raw: rawpy.RawPy) -> Image.Image | None:
    with suppress(rawpy.LibRawError, UnidentifiedImageError):
        data = raw.extract_thumb().data
        if isinstance(data, bytes):
            return Image.open(io.BytesIO(data), formats=["JPEG"])
        return Image.fromarray(data)
    return None


def _develop(raw: rawpy.RawPy) -> Image.Image:
    try:
        return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0))
    except rawpy.LibRawError:
        raise ScenetaleError("damaged RAW file: neither its preview nor its data opens") from None


def _pillow_opens(content: bytes) -> bool:
    with suppress(UnidentifiedImageError):
        return bool(Image.open(io.BytesIO(content), formats=["TIFF"]))
    return False


def _raw_exif(content: bytes) -> Image.Exif | None:
    with suppress(Exception):
        if content[4:12] != b"ftypcrx ":
            return _load_exif(content)
        # CR3 keeps the camera's tags and the position as small TIFFs, in boxes near its start.
        head = content[: 1 << 20]
        exif = _load_exif(head.partition(b"CMT2")[2])
        if gps := head.partition(b"CMT4")[2]:
            exif.get_ifd(IFD.GPSInfo).update(_load_exif(gps))
        return exif
    return None


def _load_exif(tiff: bytes) -> Image.Exif:
    exif = Image.Exif()
    # Olympus and Panasonic keep TIFF's layout under a signature of their own.
    exif.load({b"II": b"II*\0", b"MM": b"MM\0*"}[tiff[:2]] + tiff[4:])
    return exif
