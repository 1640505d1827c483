"""Predictions that say how sure they are."""

import importlib
from typing import TYPE_CHECKING, Any

from occamkit._version import __version__

if TYPE_CHECKING:
    from occamkit._dispatch import predict_dist
    from occamkit.modelfile import load, save
    from occamkit.tables import read_table
    from occamkit.workflow import TableModel


__all__ = ["TableModel", "__version__", "load", "predict_dist", "read_table", "save"]

# Everything loads on first use: scikit-learn alone takes over a second to import.
_HOMES = {
    "TableModel": "workflow",
    "load": "modelfile",
    "predict_dist": "_dispatch",
    "read_table": "tables",
    "save": "modelfile",
}
_PACKAGES = (
    "basis",
    "calibration",
    "decision",
    "distributions",
    "errors",
    "gp",
    "inference",
    "kernels",
    "latent",
    "linear",
    "metrics",
    "mlp",
    "modelfile",
    "nn",
    "plots",
    "report",
    "rl",
    "rvm",
    "selection",
    "smoothing",
    "svm",
    "tables",
    "workflow",
)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"occamkit.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return importlib.import_module(f"occamkit.{name}")
    raise AttributeError(f"module 'occamkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_PACKAGES, "__version__"])
