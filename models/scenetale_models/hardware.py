import ctypes.util
import os

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings


def choose_device(settings: ModelSettings) -> str:
    # Looking for the driver first spares a machine without one the import of torch.
    if settings.device != "cpu" and any(map(ctypes.util.find_library, ("cuda", "nvcuda"))):
        import torch

        if torch.cuda.is_available():
            return "cuda"
    if settings.device == "cuda":
        raise ScenetaleError("device: cuda was asked for, but torch finds no GPU")
    return "cpu"


def count_threads(settings: ModelSettings) -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or allowed or 1
