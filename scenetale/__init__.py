"""Scene graphs, captions and stories for photo and video libraries."""

import importlib
from typing import Any

# Imported on first use, so that the command line starts without the models' libraries.
_HOMES = {
    "Captioner": "scenetale.captioner",
    "Library": "scenetale.library",
    "ModelSettings": "scenetale_core.options",
    "Record": "scenetale_core.records",
    "ScenetaleError": "scenetale_core.errors",
    "SecondOpinion": "scenetale_core.second_opinion",
    "Story": "scenetale_core.records",
    "Table": "scenetale_core.table",
    "Telling": "scenetale_core.options",
    "backfill": "scenetale.backfilling",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
