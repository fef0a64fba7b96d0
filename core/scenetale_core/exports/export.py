"""From a format's name to its writer. Each is imported when it is asked for."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from scenetale_core import uris
from scenetale_core.exports.files import Change, check_writable, writing
from scenetale_core.exports.options import Exporting
from scenetale_core.exports.part import Part
from scenetale_core.names import is_media, split_name
from scenetale_core.options import OptionError
from scenetale_core.sources import stat_file
from scenetale_core.table import Table


def export(table: Table, options: Exporting, output: IO[bytes] | None = None) -> Iterator[Change]:
    """Does the work as it is iterated. `output` takes a single file if `to` names none."""
    part = Part(table, options)
    if part.to:
        check_writable(part.to)
    if options.format == "xmp":
        from scenetale_core.exports.sidecars import write_sidecars

        return write_sidecars(part)
    if options.format == "vtt":
        from scenetale_core.exports.subtitles import write_subtitles

        return write_subtitles(part)
    if options.format == "html":
        from scenetale_core.exports.pages import write_page, write_pages

        one_page = not part.to or part.to.lower().endswith((".html", ".htm"))
        return _write_one(part, write_page, output) if one_page else write_pages(part)
    from scenetale_core.exports.listings import WRITERS

    return _write_one(part, WRITERS[options.format], output)


def _write_one(
    part: Part, write: Callable[[Part, IO[bytes]], None], output: IO[bytes] | None
) -> Iterator[Change]:
    if not part.to:
        if output is None or (part.options.format == "parquet" and output.isatty()):
            raise OptionError("to: name the file to write")
        write(part, output)
        return
    name = uris.name(part.to)
    suffix = split_name(name)[1]
    if suffix == "xmp" or (suffix and is_media(name)) or part.table.get(part.to):
        raise OptionError(f"to: {name} is the name of a photo, a video or a sidecar")
    exists = stat_file(part.to)
    with Path(os.devnull).open("wb") if part.options.dry_run else writing(part.to) as stream:
        write(part, stream)
    yield Change(part.to, "updated" if exists else "created")
