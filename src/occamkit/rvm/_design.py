"""The basis functions of an RVM: a kernel on each of some points, and then a constant."""

from collections.abc import Iterator

import numpy as np

from occamkit._caller import warn
from occamkit._estimator._kernel_inputs import Points
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError
from occamkit.kernels import Kernel

_BLOCK_DOUBLES = 2**19
# The solver works with squares, so it sees a relative variation of 1e-5 as rounding error.
_LEAST_VARIATION = 1e-4


def blocks(length: int, width: int) -> Iterator[slice]:
    """Yield slices of `length` items, so that `width` numbers for each item take a few MB."""
    size = max(_BLOCK_DOUBLES // max(width, 1), 64)
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def basis_values(kernel: Kernel, X: Points, centers: Points) -> Array:
    """Return the basis functions at X, (n, centers + 1) in Fortran order."""
    values = np.ones((len(X), len(centers) + 1), order="F")
    for part in blocks(len(centers), len(X)):
        values[:, part] = kernel.forward(X, centers[part])[0]
    return values


def training_design(kernel: Kernel, X: Points) -> Array:
    """Return the basis functions of all the training points, once the solver can use them."""
    design = basis_values(kernel, X, X)
    gram = design[:, :-1]
    largest, smallest = gram.max(axis=0), gram.min(axis=0)
    sizes = np.maximum(largest, -smallest)
    if (size := sizes.max()) and not 1e-100 < size < 1e100:
        raise InputError(
            f"The kernel's values reach {size:.3g}, whose square is outside the range of "
            "double precision. Standardise the inputs, or rescale the kernel."
        )
    variation = largest - smallest
    if variation.any() and (variation <= _LEAST_VARIATION * sizes).all():
        warn(
            "The kernel has nearly the same value for all pairs of rows, so the fit may ignore "
            "the inputs. Centre and scale them, raise gamma, or use kernel='rbf' without gamma.",
            DataWarning,
        )
    for part in blocks(len(X), len(X)):
        # Products that underflow take the processor many times longer, and add nothing.
        gram[:, part][np.abs(gram[:, part]) < 1e-40 * sizes[part]] = 0.0
    return design
