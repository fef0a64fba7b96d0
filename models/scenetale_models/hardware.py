import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings


def choose_device(settings: ModelSettings) -> str:
    if settings.device != "cpu" and _has_gpu():
        return "cuda"
    if settings.device == "cuda":
        raise ScenetaleError("device: cuda was asked for, but torch finds no GPU")
    return "cpu"


def _has_gpu() -> bool:
    # Looking for the driver first spares a search on a laptop the import of torch.
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def has_bf16(device: str) -> bool:
    """GPUs before Ampere and many CPUs only emulate it, which is far slower than fp32."""
    import torch

    if device == "cuda":
        return torch.cuda.is_bf16_supported(False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def count_threads(settings: ModelSettings) -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or allowed or 1


@contextmanager
def small_work() -> Iterator[None]:
    """Inference on one thread: torch's idle threads spin, and would slow the backbones' down."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)
