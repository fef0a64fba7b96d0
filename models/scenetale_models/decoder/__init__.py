"""Imports torch-geometric for the package, without what that would cost every command."""

import sys
import warnings
from types import ModuleType

# torch-geometric calls it as it is imported, and there is nothing that a user could do about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is ")

if "torch_geometric" not in sys.modules:
    import torch  # noqa: F401  (it must not meet the stand-ins)

    # Its data sets and torch's compiler take seconds to import. Both now load when they are used.
    _DATASETS = "torch_geometric.datasets"
    _put_off = [name for name in (_DATASETS, "torch._dynamo") if name not in sys.modules]
    sys.modules.update({name: ModuleType(name) for name in _put_off})
    try:
        import torch_geometric
    finally:
        for _name in _put_off:
            del sys.modules[_name]
    torch_geometric.datasets = torch_geometric.LazyLoader(
        "datasets", vars(torch_geometric), _DATASETS
    )
