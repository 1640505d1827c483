"""Everything that a fitted estimator says, in a form that can be compared."""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from .cases import arguments_for
from .discovery import takes

# These change the estimator, or describe it to scikit-learn or torch.
NO_ANSWERS = ("_", "fit", "partial_fit", "set_", "get_params", "get_metadata_routing", "module_")


def answers(model, problem):
    """Return the result of every public method and property, as named arrays."""
    values, said = problem.seen | {"random_state": 0} | problem.new, {}
    for name in dir(type(model)):
        # hasattr is false for what the estimator's settings rule out.
        if name.startswith(NO_ANSWERS) or name in problem.silent or not hasattr(model, name):
            continue
        member = getattr(model, name)
        if not inspect.ismethod(member):
            said[name] = member
        elif name == "inverse_transform":
            said[name] = member(model.transform(values["X"]))
        else:
            said[name] = member(**arguments_for(member, values))
    return leaves(said)


def methods_of_rows(model):
    """Return the names of the methods that answer for the rows X that they are given."""
    names = [name for name in dir(type(model)) if not name.startswith(NO_ANSWERS)]
    return [
        name
        for name in names
        if callable(getattr(type(model), name))
        and hasattr(model, name)
        # These take latent points, or fit models of their own.
        and name not in ("inverse_transform", "regularization_path")
        and takes(getattr(model, name), "X")
    ]


def leaves(value, place=""):
    """Return a copy of each array and plain value inside `value`, by its place."""
    if sparse.issparse(value):
        value = value.toarray()
    elif isinstance(value, pl.DataFrame):
        value = value.to_dict(as_series=False)
    if isinstance(value, Mapping):
        parts = value
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    elif dataclasses.is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "__dict__"):
        parts = {
            name: part
            for name, part in vars(value).items()
            if not isinstance(getattr(type(value), name, None), cached_property)
        }
    else:
        return {place: np.array(value)}
    found = {}
    for key, part in parts.items():
        found |= leaves(part, f"{place}/{key}")
    return found


def assert_same(found, expected, tolerance=0.0):
    """Require the same places, and numbers within a share of the largest at each."""
    assert found.keys() == expected.keys()
    for place, wanted in expected.items():
        if tolerance and wanted.dtype.kind == "f":
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            assert_allclose(found[place], wanted, 0, tolerance * largest, err_msg=place)
        else:
            assert_array_equal(found[place], wanted, err_msg=place)
