"""Every public module and estimator, found from the `__all__` of each package."""

import importlib
import inspect
import pkgutil
from importlib.util import find_spec

from sklearn.base import BaseEstimator

import occamkit

_EXTRAS = {"torch": ["nn"], "gymnasium": ["rl.gym", "rl.from_gymnasium", "rl.to_gymnasium"]}


def lacks_its_extra(name):
    """Say whether a public name cannot be imported here."""
    name = name.removeprefix("occamkit.")
    needs = (
        extra for extra in _EXTRAS for start in _EXTRAS[extra] if f"{name}.".startswith(f"{start}.")
    )
    return not all(map(find_spec, needs))


def public_modules(package=occamkit):
    """Yield each module that has an `__all__`, a package before its parts."""
    if hasattr(package, "__all__"):
        yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        name = f"{package.__name__}.{found.name}"
        if not found.name.startswith("_") and not lacks_its_extra(name):
            yield from public_modules(importlib.import_module(name))


def public_names():
    """Yield each exported object with its name, such as `linear.Ridge`."""
    for module in public_modules():
        for name in module.__all__:
            full_name = f"{module.__name__}.{name}".removeprefix("occamkit.")
            if not lacks_its_extra(full_name):
                yield full_name, getattr(module, name)


def _estimators():
    names = {}
    for name, value in public_names():
        if inspect.isclass(value) and issubclass(value, BaseEstimator):
            names.setdefault(value, name)
    return {name: cls for cls, name in names.items()}


def takes(function, argument):
    return argument in inspect.signature(function).parameters


ESTIMATORS = _estimators()
ON_TABLES = ["TableClassifier", "TableRegressor"]
# Those that learn from a matrix of numbers, as scikit-learn's do.
ON_MATRICES = [
    name
    for name, cls in ESTIMATORS.items()
    if takes(cls.fit, "X") and not name.startswith(("nn.", *ON_TABLES))
]
