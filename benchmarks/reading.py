"""Processor time to read each photo for the encoder, beside Pillow's plain decode and resize."""

import argparse
import io
import time
from pathlib import Path

from PIL import Image

from scenetale_core.media import decode
from scenetale_core.photo import read_plain_jpeg
from scenetale_core.pixels import to_pixels


def milliseconds(work, *arguments):
    def once():
        start = time.process_time()
        work(*arguments)
        return 1000 * (time.process_time() - start)

    return min(once() for _ in range(3))


def plainly(content):
    return to_pixels(Image.open(io.BytesIO(content)).convert("RGB"))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path, nargs="+")
for path in parser.parse_args().photos:
    content = path.read_bytes()
    record = decode(path.name, content).record
    ours, plain = milliseconds(decode, path.name, content), milliseconds(plainly, content)
    size = f"{record.width * record.height / 1e6:.1f} MP, {len(content) / 1e6:.1f} MB"
    print(f"{path.name} ({size}): {ours:.0f} ms, against {plain:.0f} ms")
    if read_plain_jpeg(path.name, content):
        left = milliseconds(read_plain_jpeg, "", content)
        print(f"  with --gpu-jpeg, its reader is left {left:.1f} ms")
