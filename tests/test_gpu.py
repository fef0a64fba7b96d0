"""The CUDA path beside the CPU's. With `--noconftest`, these need neither a network nor Ray."""

import gc
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data
import torch
import transformers
from PIL import Image

from scenetale_core.options import ModelSettings, Telling
from scenetale_core.photo import read_photo
from scenetale_core.pixels import to_pixels
from scenetale_core.scene import Scene
from scenetale_models.cuda_graphs import Recorder
from scenetale_models.decoder.decoder import Decoder
from scenetale_models.encoder.backbones import Glimpses, shrunk
from scenetale_models.encoder.encoder import Encoder
from scenetale_models.encoder.gpu_jpeg import decode_jpegs
from scenetale_models.encoder.graphs import to_bytes, to_scenes
from scenetale_models.encoder.heads import GraphHeads
from scenetale_models.encoder.naming import Namer
from scenetale_models.encoder.networks import load_network
from scenetale_models.encoder.regions import MOST_BOXES, REGIONS, VIEWS, log_coverage
from scenetale_models.encoder.runtime import open_network
from scenetale_models.lexicon import Lexicon
from scenetale_models.manifest import SHIPPED, read_manifest

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error:going on without CUDA graphs")]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """With shallow, random base networks."""
    folder, shallow = tmp_path_factory.mktemp("base"), {"num_hidden_layers": 2}
    torch.manual_seed(0)
    towers = transformers.SiglipConfig(text_config=shallow, vision_config=shallow)
    transformers.SiglipModel(towers).save_pretrained(folder / "siglip-base-patch16-224")
    detr = transformers.DetrConfig(num_labels=91, encoder_layers=1, decoder_layers=1)
    transformers.DetrForObjectDetection(detr).save_pretrained(folder / "detr-resnet-50")
    return ModelSettings(device="cuda", base_models=folder)


@pytest.fixture(scope="module")
def pictures():
    photos = [skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()]
    return np.stack([to_pixels(Image.fromarray(photos[n % 3]).rotate(5 * n)) for n in range(70)])


@pytest.fixture(scope="module")
def scenes():
    namer = Namer(SHIPPED, Lexicon.load(SHIPPED), "cpu")
    things = namer.predictor.term_vectors[100:160] / 2 + namer.predictor.centre
    version = read_manifest().encoder
    return namer.name([Scene(encoder=version, embedding=to_bytes(v.numpy())) for v in things])


@pytest.fixture(scope="module")
def decoder():
    return Decoder(ModelSettings(device="cuda"))


def share_alike(ours, theirs):
    return np.mean([a == b for a, b in zip(ours, theirs, strict=True)])


@pytest.mark.parametrize("name", ["detector", "vision", "text"])
def test_each_place_in_any_batch_gets_its_own_result(settings, pictures, name):
    coverage = log_coverage(np.tile(VIEWS, (len(pictures), 1, 1)))
    tokens = np.random.default_rng(0).integers(2, 1000, (len(pictures), 64))
    inputs = {"detector": [pictures], "vision": [pictures, coverage], "text": [tokens]}[name]
    small = [np.stack(list(map(shrunk, pictures))), coverage] if name == "vision" else inputs
    exact = load_network(name, settings.base_models)(*map(torch.from_numpy, small))
    exact = (exact[0] if name == "detector" else exact).flatten(1).numpy()
    network = open_network(name, settings)
    for rows in (slice(3), slice(None), slice(5, 6), slice(7, 11), slice(20, 30), slice(6, 7)):
        got = network(*(part[rows] for part in inputs))[0].reshape(-1, exact.shape[1])
        errors = np.linalg.norm(got - exact[rows], axis=1) / np.linalg.norm(exact[rows], axis=1)
        assert errors.max() < 0.03
    # Random networks tell pictures apart by less than that.
    forth, back = (network(*(part[rows] for part in inputs))[0] for rows in ([0, 1], [1, 0]))
    assert np.array_equal(forth, back[::-1]) and not np.array_equal(forth, back)


def test_nvjpeg_gives_the_pixels_that_libjpeg_does():
    files = []
    for size, subsampling in [((4000, 3000), 2), ((1501, 2003), 1), ((9000, 700), 0)]:
        photo = Image.fromarray(skimage.data.astronaut()).resize(size)
        photo.save(file := io.BytesIO(), "jpeg", quality=90, subsampling=subsampling)
        files.append(file)
    for file, pixels in zip(files, decode_jpegs([f.getvalue() for f in files], "cuda")):
        assert np.abs(pixels.astype(int) - read_photo("a", file).pixels).mean() < 3


def test_the_trained_heads_find_the_same_graphs_and_terms():
    lexicon, random = Lexicon.load(SHIPPED), np.random.default_rng(0)
    heads = GraphHeads.load(SHIPPED, lexicon)
    corners = np.sort(random.random((40, MOST_BOXES, 2, 2), np.float32), 2)
    glimpses = Glimpses(
        random.choice([1, 2, 18, 19], (40, MOST_BOXES)),
        -np.sort(-random.random((40, MOST_BOXES), np.float32)),
        corners.reshape(40, MOST_BOXES, 4),
        (heads.centre.numpy() + random.normal(0, 0.02, (40, REGIONS, 768))).astype(np.float16),
    )

    def found(device):
        graphs = to_scenes(glimpses, heads.to(device), lexicon, "")
        return [
            (s.kind, s.keywords, [(r.subject, r.predicate, r.object) for r in s.relations[:2]])
            for s in Namer(SHIPPED, lexicon, device).name(graphs)
        ]

    expected = found("cpu")
    assert any(relations for _, _, relations in expected)
    assert share_alike(found("cuda"), expected) >= 0.9


@pytest.mark.parametrize("telling", [Telling(), Telling(style="romantic"), Telling(objects=1)])
def test_captions_and_stories_are_the_cpus(decoder, scenes, telling):
    def texts(decoder):
        albums = [scenes[:5], scenes[5:6], scenes[6:9]]
        told = decoder.tell(scenes, telling) + decoder.tell(scenes[:1], telling)
        return [t.caption for t in told] + decoder.tell_stories(albums, telling)

    expected = texts(Decoder(ModelSettings(device="cpu")))
    assert len(set(map(str, expected))) > 40
    assert share_alike(texts(decoder), expected) >= 0.95


def test_threads_may_record_and_replay_at_once(settings, decoder, scenes, pictures):
    encoder, other = Encoder(settings), Decoder(settings)
    jobs = [
        (work, items[:count])
        for count in (1, 3, 9, 40, 2)
        for work, items in [
            (encoder.perceive, list(pictures)),
            (decoder.tell, scenes),
            (other.tell, scenes[::-1]),
        ]
    ]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda job: job[0](job[1]), jobs))
    assert together == [work(items) for work, items in jobs]


def test_memory_stays_level_over_many_searches(decoder, scenes):
    def reserved_after_all_sizes():
        for count in range(1, len(scenes), 2):
            decoder.tell(scenes[:count])
        return torch.cuda.memory_reserved()

    gc.collect()
    first = reserved_after_all_sizes()
    assert max(reserved_after_all_sizes() for _ in range(2)) <= first + (32 << 20)


def test_work_that_cannot_be_recorded_still_runs():
    count = torch.zeros(1, device="cuda")
    with pytest.warns(match="without CUDA graphs"):
        again = Recorder().record(lambda: count.add_(1).item())
    assert [again(), again()] == [2, 3]
