"""The one training loop, and the numerical routines that go with it."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Muon, Optimizer
from torch.overrides import TorchFunctionMode

from scenetale_models.decoder.transformer import Layer
from scenetale_models.hardware import has_bf16

SECONDS_BETWEEN_SAVES = 120


def optimise(
    model: nn.Module,
    loss: Callable[[], Tensor],
    steps: int,
    rate: float,
    decay: float = 0.05,
    check: Callable[[], str] = str,
    state: Path | None = None,
) -> None:
    """With `state`, a stopped run goes on from its last save."""
    trained = [p for p in model.parameters() if p.requires_grad]
    optimisers = _optimisers(model, trained, decay)
    done, began = 0, time.monotonic()
    if state and state.exists():
        weights, moments, done = torch.load(state, trained[0].device)
        model.load_state_dict(weights)
        for optimiser, kept in zip(optimisers, moments):
            optimiser.load_state_dict(kept)
        torch.manual_seed(done)
    saved = began
    for step in range(done + 1, steps + 1):
        for group in (group for optimiser in optimisers for group in optimiser.param_groups):
            group["lr"] = rate * min(25 * step / steps, 1, 1.5 * (steps + 1 - step) / steps)
        model.train()
        value = loss()
        model.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(trained, 1.0)
        with nullcontext() if has_bf16(trained[0].device.type) else _WithoutBf16():
            for optimiser in optimisers:
                optimiser.step()
        model.eval()
        if step % max(steps // 5, 1) == 0:
            with torch.no_grad():
                report = f"{type(model).__name__} {step}/{steps}: loss {value:.3f} {check()}"
            print(f"{report} ({time.monotonic() - began:.0f} s)", file=sys.stderr, flush=True)
        if state and (step == steps or time.monotonic() - saved > SECONDS_BETWEEN_SAVES):
            moments = [optimiser.state_dict() for optimiser in optimisers]
            torch.save((model.state_dict(), moments, step), state.with_suffix(".part"))
            state.with_suffix(".part").replace(state)
            saved = time.monotonic()
    model.eval()


def _optimisers(model: nn.Module, trained: list[nn.Parameter], decay: float) -> list[Optimizer]:
    """Muon for a transformer's own matrices, and AdamW for the rest."""
    inner = {p for part in model.modules() if isinstance(part, Layer) for p in part.parameters()}
    matrices = [p for p in trained if p.dim() > 1]
    groups = [
        {"params": [p for p in matrices if p not in inner], "weight_decay": decay},
        {"params": [p for p in trained if p.dim() <= 1], "weight_decay": 0.0},
    ]
    optimisers: list[Optimizer] = [AdamW(groups, betas=(0.9, 0.98), fused=True)]
    if hidden := [p for p in matrices if p in inner]:
        optimisers.append(Muon(hidden, weight_decay=decay, adjust_lr_fn="match_rms_adamw"))
    return optimisers


def reduced_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, has_bf16(device.type))


class _WithoutBf16(TorchFunctionMode):
    """Muon always works on a bf16 copy of a gradient. This makes the copy fp32."""

    def __torch_function__(
        self, func: Callable, types: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        return (Tensor.clone if func is Tensor.bfloat16 else func)(*args, **kwargs or {})


def principal_axes(vectors: Tensor, count: int) -> Tensor:
    return torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -count:].flip(1)
