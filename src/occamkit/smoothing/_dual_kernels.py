"""The kernel of a `KernelRidge` or a `KernelFisher`, from scikit-learn's arguments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import pairwise

from occamkit._checks import as_input_errors
from occamkit._estimator._kernel_inputs import Points, as_kernel, resolve_gamma
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.kernels import FunctionKernel, Kernel
from occamkit.kernels._base import RawPullback, no_gradients
from occamkit.smoothing._rows import Rows

_METRICS = ("laplacian", "cosine", "chi2", "additive_chi2")


@dataclass(frozen=True, repr=False)
class PairwiseMetric(Kernel):
    """One of the rarer kernels that scikit-learn's `KernelRidge` takes by name."""

    name: str
    gamma: float

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        with as_input_errors():
            gram = pairwise.pairwise_kernels(
                X, Y, metric=self.name, filter_params=True, gamma=self.gamma
            )
        return gram, no_gradients(self)

    def diagonal(self, X: Array) -> Array:
        return FunctionKernel(self).diagonal(X)


def starting_kernel(
    kernel: Any, X: Points, gamma: float | str | None, degree: float, coef0: float, weights: Any
) -> Kernel:
    """Return the kernel for these arguments. Only None, or a Kernel, leaves length scales open."""
    if isinstance(kernel, str):
        if kernel in _METRICS:
            gamma = 1.0 if kernel == "chi2" and gamma is None else gamma
            return PairwiseMetric(kernel, resolve_gamma(gamma, X, weights))
        kernel = "poly" if kernel == "polynomial" else kernel
        gamma = "auto" if gamma is None else gamma
    elif kernel is not None and gamma is not None:
        raise InputError("gamma applies to kernels given by name. Set this kernel's own width.")
    kernel = "rbf" if kernel is None else kernel
    return as_kernel(kernel, X, gamma=gamma, degree=degree, coef0=coef0, sample_weight=weights)


def placed_on(kernel: Kernel, rows: Rows) -> tuple[Kernel, Array]:
    """Return the kernel with its open length scales set from the rows, and 1 for those in theta."""
    mean, spread = rows.mean_and_spread(kernel)
    placed = kernel.for_data(mean, spread, standardize=True)
    # Exactly the open length scales follow the data's spread.
    follows = kernel.for_data(mean, 2 * spread, standardize=True).theta != placed.theta
    return placed, follows.astype(np.float64)
