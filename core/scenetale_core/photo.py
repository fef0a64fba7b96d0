"""Reading a photo as a viewer shows it, and no larger than it is needed."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

import pillow_heif
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD, Base
from PIL.JpegImagePlugin import JpegImageFile

from scenetale_core import signatures
from scenetale_core.capture import position, read_exif, read_tags, time_in_name, time_taken
from scenetale_core.colour import to_resizable
from scenetale_core.errors import ScenetaleError
from scenetale_core.pixels import SIDE, Decoded, to_pixels
from scenetale_core.records import Record
from scenetale_core.still import MOST_PIXELS, Finish, Still, check_size

LARGEST_PHOTO = 1 << 30
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")  # JPEG includes MPO
# A smaller one is quick to decode here, and a batch of larger ones would fill a GPU's memory.
_PLAIN_JPEG_PIXELS = range(2_000_000, 52_000_000)

pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit refuses a 200-megapixel phone photo.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)
# Odd metadata is routine in a library, and Pillow's warnings about it name no file.
warnings.filterwarnings("ignore", module=r"PIL\.")


def read_photo(uri: str, stream: IO[bytes]) -> Decoded:
    """Raises ScenetaleError for a bad file."""
    with _opened(stream) as still:
        pixels = to_pixels(_render(still, (SIDE, SIDE)))
    return Decoded(_record(uri, still), pixels)


def read_plain_jpeg(uri: str, content: bytes) -> tuple[Record, Finish] | None:
    """All but the pixels of a large, whole, baseline YCbCr JPEG, which any decoder reads alike."""
    # Other decoders do not report that a file is cut short.
    if not (content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9")):
        return None
    with suppress(ScenetaleError), _opened(io.BytesIO(content)) as still:
        image = cast(JpegImageFile, still.image)
        ycbcr = [layer[0] for layer in image.layer] == [1, 2, 3]
        unusual = image.info.get("progressive") or image.info.get("adobe_transform") == 0
        if ycbcr and not unusual and image.width * image.height in _PLAIN_JPEG_PIXELS:
            return _record(uri, still), still.finish
    return None


def _record(uri: str, still: Still) -> Record:
    latitude, longitude = position(still.exif)
    return Record(
        uri=uri,
        width=still.upright_size[0],
        height=still.upright_size[1],
        taken_at=time_taken(still.exif, still.image.info.get("xmp")) or time_in_name(uri),
        latitude=latitude,
        longitude=longitude,
    )


def open_photo(content: bytes | IO[bytes], side: int) -> Image.Image:
    """Upright sRGB in its own shape, at most `side` across, without metadata.

    Raises ScenetaleError for a bad file.
    """
    with _opened(io.BytesIO(content) if isinstance(content, bytes) else content) as still:
        return _render(still, _fit(still.upright_size, side))


@contextmanager
def _opened(stream: IO[bytes]) -> Iterator[Still]:
    content = _read(stream)
    try:
        yield _open(content)
    except ScenetaleError:
        raise
    except Image.DecompressionBombError:
        raise ScenetaleError(f"over the limit of {MOST_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise ScenetaleError("damaged photo: its header is truncated or invalid") from None
    except Exception as error:  # Decoders meet damage with exceptions of every kind.
        cause = " ".join(str(error).split()) or type(error).__name__
        if re.search("truncated|end of file|not enough", cause, re.IGNORECASE):
            cause = "the file is truncated"
        raise ScenetaleError(f"damaged photo: {cause}") from error


def _read(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    head = stream.read(signatures.HEAD)
    if not signatures.is_photo(head):
        raise ScenetaleError(signatures.why_unreadable(head))
    stream.seek(0, io.SEEK_END)
    if stream.tell() > LARGEST_PHOTO:
        raise ScenetaleError(f"over the limit of {LARGEST_PHOTO >> 20} MiB for a photo")
    stream.seek(0)
    return stream.read()


def _open(content: bytes) -> Still:
    if signatures.is_tiff_or_raw(content):
        from scenetale_core.raw import open_raw  # Most libraries never need LibRaw.

        if still := open_raw(content):
            return still
    image = Image.open(io.BytesIO(content), formats=_FORMATS)
    check_size(image.size)
    exif = read_exif(image)
    return Still(image, image.size, _orientation(image, exif), exif)


def _orientation(image: Image.Image, exif: Image.Exif) -> int:
    if image.format == "TIFF":
        return 1  # Pillow turns these itself.
    if image.format != "HEIF":
        return read_tags(exif).get(Base.Orientation, 1)
    # libheif applies the container's rotation and ignores EXIF's, but some files have only EXIF's.
    file = image._heif_file  # type: ignore[attr-defined]
    if any(step[0] != "clap" for step in file[file.primary_index]._c_image.transformations):
        return 1
    camera = read_tags(exif, IFD.Exif)
    as_shot = camera.get(Base.ExifImageWidth), camera.get(Base.ExifImageHeight)
    turned_by_converter = image.width != image.height and image.size == as_shot[::-1]
    return 1 if turned_by_converter else image.info.get("original_orientation") or 1


def _render(still: Still, size: tuple[int, int]) -> Image.Image:
    """At `size` when upright. Colour and rotation come last, when there are few pixels."""
    image, stored_size = still.image, still.turned(size)
    # JPEG then decodes at a half to an eighth. HEIC has only its thumbnail to offer: 320 px from
    # a phone, like the photos that the encoder was trained on.
    image.draft(None, _fit(image.size, max(size)) if image.format == "HEIF" else stored_size)
    small = to_resizable(image).resize(stored_size, Image.Resampling.BICUBIC, reducing_gap=3)
    shown = still.finish.apply(small)
    shown.info = {}
    return shown


def _fit(size: tuple[int, int], side: int) -> tuple[int, int]:
    longest = max(*size, side)
    return max(1, size[0] * side // longest), max(1, size[1] * side // longest)
