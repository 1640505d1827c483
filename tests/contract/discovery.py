"""Every public module and estimator, found from the `__all__` of each package."""

import importlib
import inspect
import pkgutil
from importlib.util import find_spec

from sklearn.base import BaseEstimator

import occamkit

# The networks cannot be imported without their extra.
ABSENT = () if find_spec("torch") else ("nn",)


def public_modules(package=occamkit):
    """Yield each module that has an `__all__`, a package before its parts."""
    if hasattr(package, "__all__"):
        yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        if not found.name.startswith("_") and found.name not in ABSENT:
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def public_names():
    """Yield each exported object with its name, such as `linear.Ridge`."""
    for module in public_modules():
        for name in module.__all__:
            yield f"{module.__name__}.{name}".removeprefix("occamkit."), getattr(module, name)


def _estimators():
    names = {}
    for name, value in public_names():
        if inspect.isclass(value) and issubclass(value, BaseEstimator):
            names.setdefault(value, name)
    return {name: cls for cls, name in names.items()}


def takes(function, argument):
    return argument in inspect.signature(function).parameters


ESTIMATORS = _estimators()
# Those that learn from a matrix of numbers, as scikit-learn's do.
ON_MATRICES = [
    name for name, cls in ESTIMATORS.items() if takes(cls.fit, "X") and not name.startswith("nn.")
]
