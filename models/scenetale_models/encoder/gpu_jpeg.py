"""Decodes JPEGs with nvJPEG, and shrinks them before they leave the GPU."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from torchcodec.decoders import decode_jpeg

from scenetale_core.pixels import SIDE, Pixels
from scenetale_models.encoder.networks import resized


def decode_jpegs(contents: Sequence[bytes], device: str) -> list[Pixels]:
    """As they are stored: a photo's `Finish` is still due. A bad file raises RuntimeError."""
    files = [torch.frombuffer(bytearray(_without_exif(c)), dtype=torch.uint8) for c in contents]
    return list(torch.cat(list(map(_shrunk, decode_jpeg(files, device=device)))).cpu().numpy())


def _without_exif(jpeg: bytes) -> bytes:
    """Else TorchCodec turns the picture, by rules of its own. No pixel data holds this marker."""
    return re.sub(rb"(?s)(\xff\xe1..)Exif", rb"\1None", jpeg)


def _shrunk(image: Tensor) -> Tensor:
    # Averages of blocks first, as libjpeg takes them: a wide bicubic filter is slow.
    block = max(1, min(*image.shape[1:], 8 * SIDE) // SIDE)
    coarse = F.avg_pool2d(image[None].half(), block, ceil_mode=True)
    return resized(coarse.permute(0, 2, 3, 1), SIDE)
