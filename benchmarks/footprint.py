"""What a server holds, for the benchmarks that watch it over time."""

import tempfile
from contextlib import suppress
from pathlib import Path

import psutil


def footprint(pid: int) -> str:
    memory, server, sizes = 0, psutil.Process(pid), []
    for process in [server, *server.children(recursive=True)]:
        with suppress(psutil.Error):
            # Its own pages: a share of the libraries' would change with what else is running.
            used = process.memory_info()
            memory += used.rss - used.shared
    for path in Path(tempfile.gettempdir()).rglob("*"):
        with suppress(OSError):
            sizes += [path.stat().st_size] if path.is_file() else []
    return f"{memory / 1e9:.2f} GB, {len(sizes)} temporary files of {sum(sizes) / 1e6:.1f} MB"
