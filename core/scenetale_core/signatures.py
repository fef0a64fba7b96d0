"""What a file is, from its first bytes."""

import re

HEAD = 1024
"""How many bytes these functions need."""

_STILL_BRANDS = {b"mif1", b"mif2", b"msf1", b"heic", b"heix", b"heim", b"heis", b"avif", b"avis"}
_PHOTO = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM.{12}[\x0c-\x7c]\0\0\0", re.DOTALL
)
# TIFF, which most RAW formats are; then Olympus, Panasonic, Canon, Fujifilm and Minolta.
_TIFF_OR_RAW = re.compile(
    rb"II[*+]\0|MM\0[*+]|IIR[OS]|MMOR|IIU\0|II....HEAPCCDR|....ftypcrx |FUJIFILM|\0MRM", re.DOTALL
)
# MP4 and QuickTime, AVI, Matroska, MPEG-TS, AVCHD, MPEG-PS, FLV, ASF and Ogg.
_VIDEO = re.compile(
    rb"....ftyp|[\0-\x1f]...(moov|mdat|wide|free|skip|pnot)|RIFF....AVI |\x1a\x45\xdf\xa3"
    rb"|G[\0-\x1f\x40-\x5f].{186}G.{187}G|....G.{191}G.{191}G|\0\0\x01[\xba\xb3]|FLV\x01"
    rb"|\x30\x26\xb2\x75|OggS",
    re.DOTALL,
)
_OTHERS = {
    rb"PK\x03\x04": "a zip archive",
    rb"%PDF": "a PDF document",
    rb"\x1f\x8b": "a gzip archive",
    rb"8BPS": "a Photoshop document",
    rb"\xff\x0a|\0\0\0\x0cJXL ": "JPEG XL",
    rb"\0\0\0\x0cjP  ": "JPEG 2000",
    rb"(?i)\s*<(!doctype html|html)": "a web page",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"\0{64}": "zeros",
    rb"[\t\n\r -~]+\Z": "text",
}


def is_tiff_or_raw(head: bytes) -> bool:
    return bool(_TIFF_OR_RAW.match(head))


def is_photo(head: bytes) -> bool:
    return bool(_PHOTO.match(head)) or is_tiff_or_raw(head) or bool(_brands(head) & _STILL_BRANDS)


def is_video(head: bytes) -> bool:
    return bool(_VIDEO.match(head)) and not is_photo(head)


def why_unreadable(head: bytes) -> str:
    """The error for a file that is neither a photo nor a video."""
    if not head:
        return "the file is empty"
    found = next((name for pattern, name in _OTHERS.items() if re.match(pattern, head)), None)
    return "not a photo or video in a supported format" + (f" (found {found})" if found else "")


def _brands(head: bytes) -> set[bytes]:
    box = head[: int.from_bytes(head[:4])] if head[4:8] == b"ftyp" else b""
    return {box[start : start + 4] for start in range(8, len(box), 4)}
