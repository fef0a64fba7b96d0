"""Imports torch-geometric for the package, without what that would cost every command."""

import sys
import warnings
from types import ModuleType

# torch-geometric calls it as it is imported, and there is nothing that a user could do about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is ")

if "torch_geometric" not in sys.modules:
    # Its data sets bring in pandas and transformers, which takes seconds. They now load when used.
    _DATASETS = "torch_geometric.datasets"
    sys.modules[_DATASETS] = ModuleType(_DATASETS)
    try:
        import torch_geometric
    finally:
        del sys.modules[_DATASETS]
    torch_geometric.datasets = torch_geometric.LazyLoader(
        "datasets", vars(torch_geometric), _DATASETS
    )
