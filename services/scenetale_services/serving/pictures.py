"""The JPEGs that the page shows."""

import os
import threading
from typing import IO

from scenetale_core.thumbnail import thumbnail

JPEG = "image/jpeg"
SMALL, LARGE = 480, 1600

# A decoded photo can take hundreds of megabytes, so few are open at once.
_painters = threading.Semaphore(min(8, os.cpu_count() or 1))


def paint(stream: IO[bytes], large: bool) -> bytes:
    with _painters:
        return thumbnail(stream, LARGE if large else SMALL)
