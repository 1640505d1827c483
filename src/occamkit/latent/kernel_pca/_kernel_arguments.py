"""The kernel of a `KernelPCA`, from scikit-learn's arguments."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from occamkit._checks import check_choice
from occamkit._estimator._kernel_inputs import KERNEL_NAMES, Points, as_kernel, mean_and_spread
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.kernels import InnerProduct, Kernel, Linear
from occamkit.kernels._base import RawPullback, no_gradients
from occamkit.kernels._supplied import pair_by_pair


@dataclass(frozen=True, repr=False)
class Cosine(Kernel):
    """k = x . y / (|x| |y|), and 0 at the origin: the kernel named "cosine".

    It is blind to a point's length, so it offers no gradient for finding one.
    """

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        return matmul(_unit_rows(X), _unit_rows(Y).T), no_gradients(self)

    def diagonal(self, X: Array) -> Array:
        return np.where(X.any(axis=1), 1.0, 0.0)


def given_kernel(
    kernel: Any, X: Points, gamma: Any, degree: float, coef0: float, options: dict[str, Any] | None
) -> Kernel:
    """Return the Kernel for these arguments. A bare function takes two single points."""
    if isinstance(kernel, str):
        check_choice("kernel", kernel, (*KERNEL_NAMES, "polynomial", "cosine"))
        if kernel == "cosine":
            return Cosine()
        kernel = "poly" if kernel == "polynomial" else kernel
    elif callable(kernel) and not isinstance(kernel, Kernel | type):
        return pair_by_pair(kernel, options)
    return as_kernel(kernel, X, gamma=gamma, degree=degree, coef0=coef0)


def with_common_scale(kernel: Kernel, X: Points) -> Kernel:
    """Return the kernel with its open length scales set to the rows' distance from their mean."""
    mean, spread = mean_and_spread(kernel, X)
    common = math.hypot(*spread) / math.sqrt(len(spread) or 1)
    return kernel.for_data(mean, np.full_like(spread, common or 1.0), standardize=False)


def about_the_mean(kernel: Kernel, X: Points) -> Kernel:
    """Move a linear kernel's origin to the mean: the centred matrix is the same, but accurate."""
    if isinstance(kernel, InnerProduct) and kernel.degree == 1 and kernel.gamma > 0:
        kernel = Linear(spread=(kernel.gamma**-0.5,))
    if not (isinstance(kernel, Linear) and kernel.degree == 1):
        return kernel
    # Centring removes the offset too, which has to be positive.
    return replace(kernel, offset=np.finfo(float).tiny, center=tuple(mean_and_spread(kernel, X)[0]))


def _unit_rows(X: Array) -> Array:
    lengths = np.hypot.reduce(X, axis=1, initial=0.0, keepdims=True)
    return X / np.where(lengths > 0, lengths, 1.0)
