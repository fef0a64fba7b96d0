"""Weights on disk: safetensors, with large matrices as int8 rows and a scale for each."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

SCALE = ":scale"


def save_tensors(tensors: dict[str, Tensor], path: Path, compact: bool = True) -> None:
    stored = {}
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        if compact and tensor.is_floating_point() and tensor.dim() > 1 and tensor.numel() > 20_000:
            scale = tensor.float().abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
            stored[name + SCALE] = scale
            tensor = (tensor / scale).round().to(torch.int8)
        stored[name] = tensor
    # A run that is stopped must not leave half a file for the next to resume from.
    path.with_suffix(".part").write_bytes(save(stored))
    path.with_suffix(".part").replace(path)


def load_tensors(path: Path, device: str = "cpu") -> dict[str, Tensor]:
    stored = load_file(path, device)
    return {
        name: tensor * stored[name + SCALE] if name + SCALE in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(SCALE)
    }
