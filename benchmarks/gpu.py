"""The encoder's and the decoder's rates on a GPU, with no network and no Ray.

Without --base-models, the base networks are built with random weights. That measures speed and
not captions: they find no boxes, and the decoder tells what it makes of their noise.
"""

import argparse
import io
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import batched
from pathlib import Path

import numpy as np
import skimage.data
import torch
import transformers
from PIL import Image

from scenetale_core.options import ModelSettings, Telling
from scenetale_core.photo import read_photo
from scenetale_core.pixels import to_pixels
from scenetale_models.decoder.decoder import Decoder
from scenetale_models.encoder.encoder import Encoder
from scenetale_models.hardware import count_threads


def save_random_networks(folder):
    vision = transformers.SiglipVisionModel(transformers.SiglipVisionConfig())
    vision.save_pretrained(folder / "siglip-base-patch16-224")
    detector = transformers.DetrForObjectDetection(transformers.DetrConfig(num_labels=91))
    detector.save_pretrained(folder / "detr-resnet-50")
    return folder


def rate(work, items, *arguments):
    work(items, *arguments)
    started = time.perf_counter()
    for _ in range(3):
        work(items, *arguments)
    return 3 * len(items) / (time.perf_counter() - started)


def large_jpeg():
    noise = np.random.default_rng(0).normal(0, 5, (3000, 4000, 3))
    pixels = Image.fromarray(skimage.data.astronaut()).resize((4000, 3000)) + noise
    Image.fromarray(pixels.clip(0, 255).astype("u1")).save(file := io.BytesIO(), "jpeg", quality=90)
    return file.getvalue()


def read_on_a_core(files):
    for content in files:
        read_photo("large.jpg", io.BytesIO(content))


def on_threads(items, work, threads, batch):
    list(threads.map(work, batched(items, batch)))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--base-models", type=Path)
parser.add_argument("--weights", type=Path)
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    base_models = arguments.base_models or save_random_networks(Path(scratch))
    settings = ModelSettings(device="cuda", base_models=base_models, weights=arguments.weights)
    encoder, decoder = Encoder(settings), Decoder(settings)
photo = to_pixels(Image.fromarray(skimage.data.astronaut()))
print(torch.cuda.get_device_name())
for size in (1, 16, 64):
    pictures = [np.roll(photo, 2 * shift, 1) for shift in range(size)]
    print(f"encoder, batches of {size}: {rate(encoder.perceive, pictures):.0f} photos/s")
actor = ThreadPoolExecutor(2)
overlapped = rate(on_threads, pictures * 16, encoder.perceive, actor, 64)
print(f"two batches at once, as in a backfill: {overlapped:.0f} photos/s")
scenes = [scene.model_copy(update={"kind": "photo"}) for scene in encoder.perceive(pictures)] * 16
for size in (1, 64, 1024):
    print(f"decoder, batches of {size}: {rate(decoder.tell, scenes[:size]):.0f} captions/s")
decoder.teller.writer.recorder.enabled = False
for size in (1, 64, 1024):
    print(f"without CUDA graphs, of {size}: {rate(decoder.tell, scenes[:size]):.0f} captions/s")
decoder.teller.writer.recorder.enabled = True
print(f"restyled: {rate(decoder.tell, scenes, Telling(style='romantic')):.0f} captions/s")
albums = [scenes[start : start + 5] for start in range(0, 1000, 5)]
print(f"stories of five photos: {rate(decoder.tell_stories, albums):.0f} a second")
files = [large_jpeg()] * 64
print(f"12-megapixel JPEGs on one core: {rate(read_on_a_core, files):.0f} a second")
cores = ThreadPoolExecutor(count_threads(settings))
print(f"on every core: {rate(on_threads, files * 8, read_on_a_core, cores, 4):.0f}")
if find_spec("torchcodec"):
    from scenetale_models.encoder.gpu_jpeg import decode_jpegs

    on_the_gpu = partial(decode_jpegs, device="cuda")
    print(f"on the GPU: {rate(on_threads, files * 4, on_the_gpu, actor, 16):.0f}")
print(f"GPU memory at the most: {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")
