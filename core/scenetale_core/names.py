"""Which files of a library are captioned, judged by name and size alone."""

import re
from collections.abc import Mapping

HEIF_SUFFIXES = frozenset({"heic", "heif", "hif"})
JPEG_SUFFIXES = frozenset({"jpg", "jpeg", "jpe", "jfif"})
PHOTO_SUFFIXES = frozenset(
    {*JPEG_SUFFIXES, *HEIF_SUFFIXES, "avif", "bmp", "gif", "mpo", "png", "tif", "tiff", "webp"}
)
RAW_SUFFIXES = frozenset(
    {"3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mos", "mrw"}
    | {"nef", "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw"}
)
VIDEO_SUFFIXES = frozenset(
    {"3g2", "3gp", "avi", "flv", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "ogv"}
    | {"ts", "webm", "wmv"}
)
_LISTED_SUFFIXES = PHOTO_SUFFIXES | RAW_SUFFIXES | VIDEO_SUFFIXES | {""}

_SYSTEM_FOLDERS = frozenset(
    {"#recycle", "#snapshot", "$recycle.bin", "@eadir", "@recycle", "@recently-snapshot"}
    | {"@__thumb", "__macosx", "_delta_log", "lost+found", "system volume information"}
)
# Three seconds of video. A longer clip that shares a photo's name is a video of its own.
LARGEST_LIVE_CLIP = 10 << 20


def split_name(name: str) -> tuple[str, str]:
    """The stem and the suffix, in lower case. "Scan 10.45.52" has no suffix."""
    named = re.fullmatch(r"(.+)\.(\d*[a-z][a-z\d_-]*)", name.lower(), re.DOTALL)
    return (named[1], named[2]) if named else (name.lower(), "")


def is_hidden(name: str) -> bool:
    """For a folder or a file: hidden, or kept by a system for thumbnails or deleted files."""
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS or name.endswith(".lrdata")


def is_media(path: str) -> bool:
    """Whether to read the file at `path`, which is relative to the folder that the user named.

    A file with no suffix is read, since only its content can tell.
    """
    parts = path.split("/")
    return (
        bool(parts[-1])
        and not any(map(is_hidden, parts))
        and split_name(parts[-1])[1] in _LISTED_SUFFIXES
    )


def choose_media(sizes: Mapping[str, int]) -> list[str]:
    """The files to read, in the order given, from the bytes in each file by its relative path.

    It must be given whole folders: a RAW file gives way to the JPEG or HEIC of the same name,
    and a Live Photo's clip to its still.
    """
    media = {path: _place(path) for path in sizes if is_media(path)}
    stills = {place for path, place in media.items() if sizes[path]}

    def is_second_half(path: str) -> bool:
        folder, stem, suffix = media[path]
        if suffix in RAW_SUFFIXES:
            partners = JPEG_SUFFIXES | HEIF_SUFFIXES
        elif suffix in ("mov", "mp4") and sizes[path] <= LARGEST_LIVE_CLIP:
            stem = stem.removesuffix("_hevc")
            # Beside any other JPEG, the clip is a film and the JPEG its poster.
            from_phone = re.match(r"img_e?\d{4}(?![\d_])", stem)
            partners = JPEG_SUFFIXES | HEIF_SUFFIXES if from_phone else HEIF_SUFFIXES
        else:
            return False
        return any((folder, stem, partner) in stills for partner in partners)

    return [path for path in media if not is_second_half(path)]


def _place(path: str) -> tuple[str, str, str]:
    folder, _, name = path.rpartition("/")
    return folder, *split_name(name)
