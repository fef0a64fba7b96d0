import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Where anything that can be rebuilt is kept."""
    return Path(os.environ.get("SCENETALE_CACHE") or user_cache_path("scenetale"))
