"""Runs a base network on arrays: in int8 on a CPU, in bf16 on a GPU."""

import hashlib
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from filelock import FileLock

from scenetale_core.cache import cache_folder
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_models.encoder.base_models import DETR, SIGLIP
from scenetale_models.hardware import choose_device, count_threads

RECIPE = 2
"""Raise this when a change to `networks` or `quantize` outdates the cached files."""

Network = Callable[..., list[np.ndarray]]


def int8_file(name: str, base_models: Path | None) -> Path:
    base = DETR if name == "detector" else SIGLIP
    origin = str(base.locate(base_models).resolve()) if base_models else base.revision
    key = hashlib.sha256(f"{RECIPE} {origin}".encode()).hexdigest()[:12]
    path = cache_folder() / "int8" / f"{name}-{key}.onnx"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            print(f"Preparing the {name} model for this machine, once.", file=sys.stderr)
            base.locate(base_models)
            module = "scenetale_models.encoder.quantize"
            command = [sys.executable, "-P", "-m", module, name, str(path), str(base_models or "")]
            built = subprocess.run(command, capture_output=True, text=True)
            if built.returncode:
                cause = built.stderr.strip().rpartition("\n")[2] or f"status {built.returncode}"
                raise ScenetaleError(f"cannot prepare the {name} model: {cause}")
    return path


class CpuNetwork:
    """One input a thread: as fast as a batch, and a result never depends on its neighbours."""

    def __init__(self, name: str, settings: ModelSettings) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # But a query comes alone, and someone waits for it.
        options.intra_op_num_threads = count_threads(settings) if name == "text" else 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(
            int8_file(name, settings.base_models),
            options,
            providers=["CPUExecutionProvider"],
            # The fused kernel is three times as slow as its parts.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self.names = [argument.name for argument in self.session.get_inputs()]
        self.threads = ThreadPoolExecutor(count_threads(settings))

    def __call__(self, *batches: np.ndarray) -> list[np.ndarray]:
        outputs = self.threads.map(self._run_one, *batches)
        return [np.concatenate(parts) for parts in zip(*outputs)]

    def _run_one(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self.session.run(None, {name: x[None] for name, x in zip(self.names, inputs)})


def open_network(name: str, settings: ModelSettings) -> Network:
    if choose_device(settings) == "cpu":
        return CpuNetwork(name, settings)
    from scenetale_models.encoder.gpu_network import GpuNetwork
    from scenetale_models.encoder.networks import load_network

    return GpuNetwork(load_network(name, settings.base_models))
