"""Camera RAW files, through the preview that the camera put in them."""

import io
from contextlib import suppress

import rawpy
from PIL import Image, UnidentifiedImageError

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
        # `raw.sizes` is all that has been read so far; developing would decode the sensor's data.
        sizes = raw.sizes
        size = sizes.width, sizes.height
        check_size(size)
        if image is None or max(image.size) < SIDE:
            image = _develop(raw)
        check_size(image.size)
        exif = _tiff_exif(content) or read_exif(image)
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


def _tiff_exif(content: bytes) -> Image.Exif | None:
    # Olympus and Panasonic keep TIFF's layout under a signature of their own.
    if signature := {b"II": b"II*\0", b"MM": b"MM\0*"}.get(content[:2]):
        with suppress(Exception):
            exif = Image.Exif()
            exif.load(signature + content[4:])
            return exif
    return None
