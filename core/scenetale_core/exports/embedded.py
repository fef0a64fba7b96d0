"""The description and keywords that a person put inside a photo or video."""

import re
import warnings
from contextlib import suppress
from typing import IO, Any

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import Base

import scenetale_core.photo  # noqa: F401 (it teaches Pillow HEIC, and raises its size limit)
from scenetale_core import signatures
from scenetale_core.capture import read_exif, read_tags
from scenetale_core.errors import ScenetaleError
from scenetale_core.exports.xmp import Packet, packet_of

IPTC_CAPTION, IPTC_KEYWORDS = (2, 120), (2, 25)
RAW_HEAD = 2 << 20
# What cameras and phones write where a description belongs.
BOILERPLATE = re.compile(
    r"(\w+ ){0,2}(digital (still )?camera|dsc|camera pictures)|samsung( csc)?|exif_jpeg_\w+"
    r"|dcim[\\/].*|default|binary comment|jpeg|smart|hdr(pl)?|dav|mde|cof|sdr|oznor\w*|rpt|nor"
    r"|(oplus|oppo)_\d+|screenshot|created with gimp|file written by adobe photoshop.*",
    re.IGNORECASE,
)

# Only MP4 and QuickTime take the options that bring out XMP.
warnings.filterwarnings("ignore", "The demuxer did not use", module=re.escape(__name__))


def read_embedded(stream: IO[bytes]) -> Packet:
    """The file's own XMP, with what EXIF, IPTC or the container adds to it."""
    head = stream.read(signatures.HEAD)
    stream.seek(0)
    try:
        xmp, texts, keywords = (_video if signatures.is_video(head) else _photo)(stream, head)
    except Exception as error:  # Decoders meet damage with exceptions of every kind.
        raise ScenetaleError(f"the original's metadata cannot be read: {error}") from None
    packet = Packet()
    with suppress(ScenetaleError):
        packet = Packet(xmp.rstrip(b"\0"), lenient=True)
    ours = packet.models_description()
    texts = [text.strip("\0 \t\r\n") for text in (*packet.descriptions(), *texts)]
    written = (text for text in texts if text and text not in ours)
    description = next((text for text in written if not BOILERPLATE.fullmatch(text)), None)
    return packet_of(description, keywords, packet)


def _photo(stream: IO[bytes], head: bytes) -> tuple[bytes, list[str], list[str]]:
    if signatures.is_tiff_or_raw(head) and not head.startswith((b"II*", b"MM\0*", b"II+")):
        # Makers' own containers keep their XMP near the start.
        _, opening, rest = stream.read(RAW_HEAD).partition(b"<x:xmpmeta")
        return opening + b"".join(rest.partition(b"</x:xmpmeta>")[:2]), [], []
    iptc: dict[Any, Any] = {}
    if signatures.is_tiff_or_raw(head):
        exif = Image.Exif()
        exif.load_from_fp(stream)  # Pillow opens few RAW files, but reads their tags.
        xmp = exif.get(Base.XMLPacket, b"")
        with suppress(Exception):
            iptc = IptcImagePlugin.getiptcinfo(Image.open(stream)) or {}
    else:
        image = Image.open(stream)
        exif = read_exif(image)
        xmp = image.info.get("xmp") or b""
        iptc = IptcImagePlugin.getiptcinfo(image) or {}
        iptc.setdefault(IPTC_CAPTION, str(image.info.get("Description", "")).encode())
    tags = read_tags(exif)
    camera = {str(tags.get(name, "")).strip("\0 ") for name in (Base.Make, Base.Model)}
    texts = [*_texts(iptc.get(IPTC_CAPTION)), *_texts(tags.get(Base.ImageDescription))]
    texts += _windows_texts(tags.get(Base.XPTitle))
    keywords = _texts(iptc.get(IPTC_KEYWORDS))
    keywords += [k for text in _windows_texts(tags.get(Base.XPKeywords)) for k in text.split(";")]
    packet = xmp.encode("latin-1") if isinstance(xmp, str) else bytes(xmp)
    return packet, [text for text in texts if text.strip("\0 ") not in camera], keywords


def _video(stream: IO[bytes], _: bytes) -> tuple[bytes, list[str], list[str]]:
    import av

    from scenetale_core.frames import CONTAINERS

    options = {"format_whitelist": CONTAINERS, "export_xmp": "1", "export_all": "1"}
    with av.open(stream, "r", container_options=options) as video:
        tags = {name.lower().rpartition(".")[2]: text for name, text in video.metadata.items()}
    keywords = tags.get("keywords", "").split(",")
    # The second is FFmpeg's spelling of the ©des atom, which ExifTool writes.
    texts = [tags.get(name, "") for name in ("description", "[169]des")]
    return tags.get("xmp", "").encode(errors="replace"), texts, keywords


def _texts(value: Any) -> list[str]:
    """EXIF and IPTC hold UTF-8 or Latin-1, and seldom say which."""
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    if not isinstance(value, str | bytes):
        return []
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value
    try:
        return [raw.decode()]
    except UnicodeDecodeError:
        return [raw.decode("latin-1")]


def _windows_texts(value: Any) -> list[str]:
    return [value.decode("utf-16-le", "replace")] if isinstance(value, bytes) else []
