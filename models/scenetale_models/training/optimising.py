"""The one training loop, and the numerical routines that go with it."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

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
    """AdamW on a cosine schedule. With `state`, a stopped run goes on from its last save."""
    trained = [p for p in model.parameters() if p.requires_grad]
    groups = [
        {"params": [p for p in trained if p.dim() > 1], "weight_decay": decay},
        {"params": [p for p in trained if p.dim() <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    done, began = 0, time.monotonic()
    if state and state.exists():
        weights, moments, done = torch.load(state, trained[0].device)
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
        torch.manual_seed(done)
    saved = began
    for step in range(done + 1, steps + 1):
        for group in optimiser.param_groups:
            group["lr"] = rate * min(
                step / (steps / 25), (1 + math.cos(math.pi * step / steps)) / 2
            )
        model.train()
        value = loss()
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        model.eval()
        if step % max(steps // 5, 1) == 0:
            with torch.no_grad():
                report = f"{type(model).__name__} {step}/{steps}: loss {value:.3f} {check()}"
            print(f"{report} ({time.monotonic() - began:.0f} s)", file=sys.stderr, flush=True)
        if state and time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
            torch.save(
                (model.state_dict(), optimiser.state_dict(), step), state.with_suffix(".part")
            )
            state.with_suffix(".part").replace(state)
            saved = time.monotonic()
    model.eval()


def reduced_precision(device: torch.device) -> torch.autocast:
    """bf16 where there are instructions for it; elsewhere it is slower than fp32."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(False))
    return torch.autocast(
        "cpu", torch.bfloat16, bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    )


def principal_axes(vectors: Tensor, count: int) -> Tensor:
    return torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -count:].flip(1)
