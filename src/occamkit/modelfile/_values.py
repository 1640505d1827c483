"""What the encoder and the decoder must agree on."""

import dataclasses
import inspect
from datetime import date

import numpy as np

# Far deeper than any model, and far short of Python's recursion limit.
MAX_DEPTH = 100

# What an array of objects may hold.
LABEL_TYPES = (type(None), int, float, str, date, np.generic)
SCALAR_TYPES: dict[str, type] = {
    np.dtype(code).name: np.dtype(code).type for code in "?bBhHiIlLqQefdU"
}
BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def constructor_arguments(cls: type) -> list[str]:
    """Return the names that rebuild a dataclass, or the parameters of an estimator."""
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return list(inspect.signature(cls).parameters)


def constructor_computes(cls: type) -> bool:
    """Say whether the constructor does more than store its arguments. An estimator's does not."""
    options = getattr(cls, "__dataclass_params__", None)
    return options is not None and (not options.init or hasattr(cls, "__post_init__"))
