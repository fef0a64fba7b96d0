"""What is recorded for a GPU, replayed on a CPU. test_gpu.py runs the real thing."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map_only

from fixtures.pictures import sample
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.pixels import to_pixels
from scenetale_models.cuda_graphs import Recorder
from scenetale_models.decoder.decoder import Decoder
from scenetale_models.encoder import gpu_network
from scenetale_models.encoder.backbones import Backbones
from scenetale_models.encoder.encoder import Encoder
from scenetale_models.encoder.networks import load_network

CPU = ModelSettings(device="cpu")
pytestmark = pytest.mark.filterwarnings("error:going on without CUDA graphs")


class Tape(TorchDispatchMode):
    """As a CUDA graph: recording changes no tensor, and a replay runs no Python of the work's."""

    def __init__(self):
        super().__init__()
        self.calls, self.before = [], []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation.overloadpacket.__name__ in ("item", "is_nonzero", "nonzero", "lift_fresh"):
            raise RuntimeError(f"{operation} is not permitted when a stream is capturing")
        if operation._schema.is_mutable:
            self.before.append((arguments[0], arguments[0].clone()))
        result = operation(*arguments, **options or {})
        self.calls.append((operation, arguments, options or {}, result))
        return result

    def capture_begin(self, pool, mode):
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)
        for tensor, content in reversed(self.before):
            tensor.copy_(content)

    def pool(self):
        return None

    def replay(self):
        for operation, arguments, options, result in self.calls:
            if not (operation.is_view and shares_memory(result, arguments[0])):
                fresh = tree_flatten(operation(*arguments, **options))[0]
                tree_map_only(
                    torch.Tensor, lambda kept, fresh=fresh: kept.copy_(fresh.pop(0)), result
                )


def shares_memory(result, source):
    first = tree_flatten(result)[0][0]
    return first.untyped_storage().data_ptr() == source.untyped_storage().data_ptr()


@pytest.fixture(autouse=True)
def taped(monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Tape)
    monkeypatch.setattr(torch.cuda, "Stream", lambda priority=0: None)
    monkeypatch.setattr(gpu_network, "has_bf16", lambda device: False)


@pytest.fixture(scope="module")
def pictures():
    return [to_pixels(sample(name)) for name in ("chelsea", "coffee", "astronaut")]


def test_replayed_searches_write_what_python_does(pictures):
    def texts(decoder):
        return decoder.tell(scenes, Telling(style="romantic")), decoder.tell_stories([scenes[:2]])

    scenes, replaying = Encoder(CPU).perceive(pictures), Decoder(CPU)
    replaying.teller.writer.recorder = recorder = Recorder()
    assert texts(replaying) == texts(Decoder(CPU))
    assert recorder.latest.calls


def test_replayed_networks_see_what_the_int8_ones_do(pictures):
    backbones = Backbones(CPU)
    expected = backbones.look(pictures)
    backbones.on_gpu = True
    backbones.detector, backbones.vision = (
        gpu_network.GpuNetwork(load_network(name, None), "cpu") for name in ("detector", "vision")
    )
    for row in range(len(pictures)):
        seen = backbones.look(pictures[row : row + 1])
        assert seen.labels[0, 0] in expected.labels[row, :3]
        assert seen.features[0, 0].astype("f") @ expected.features[row, 0] > 0.95


def test_a_batch_of_any_size_is_cut_and_padded():
    network = gpu_network.GpuNetwork(torch.nn.Bilinear(3, 2, 4), "cpu")
    random = np.random.default_rng(0)
    for count in (3, 1, 64, 65, 2, 17, 150):
        inputs = [random.random((count, width), np.float32) for width in (3, 2)]
        expected = network.network(*map(torch.from_numpy, inputs)).detach().numpy()
        assert network(*inputs)[0] == pytest.approx(expected, abs=1e-5)
    assert sorted(network.recordings) == [1, 4, 64]


def test_work_that_cannot_be_recorded_still_runs():
    count = torch.zeros(1)
    with pytest.warns(match="without CUDA graphs"), torch.inference_mode():
        again = Recorder().record(lambda: count.add_(1).item())
    assert [again(), again()] == [2, 3]
