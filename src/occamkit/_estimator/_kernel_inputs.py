"""What lets every kernel machine take every kernel, with no special cases.

    def fit(self, X, y):
        X, y = check_regression_points(self, self.kernel, X, y)
        kernel = as_kernel(self.kernel, X, gamma=self.gamma, degree=self.degree, coef0=self.coef0)
        self.kernel_ = kernel.for_data(*mean_and_spread(kernel, X), standardize=True)
        gram = self.kernel_.forward(X, X)[0]
        ...
        self.points_ = X[kept]

    def predict(self, X):
        X = check_new_points(self, X)
        return self.kernel_.forward(X, self.points_)[0] @ self.weights_

    def __sklearn_tags__(self):
        return with_kernel_tags(super().__sklearn_tags__(), self.kernel)

Points are (n, d) floats, or an (n,) array of objects for strings and sets. Treat them as opaque:
take `len`, index or concatenate rows, and hand them to `forward` and `diagonal`. Only where
`has_columns(kernel, X)` may they be centred, clustered or moved. A precomputed matrix holds no
k(x, x) for new points, so there `diagonal` raises an `InputError` that says so.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from occamkit import _checks
from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array, Indices
from occamkit.errors import InputError, InputTypeError
from occamkit.kernels import (
    RBF,
    Constant,
    FunctionKernel,
    InnerProduct,
    Kernel,
    Precomputed,
    Sigmoid,
)
from occamkit.kernels._named import Cosine, PairwiseMetric
from occamkit.kernels._points import PointKind, Points, as_points, takes_objects
from occamkit.kernels._supplied import pair_by_pair

_NAMES = ("rbf", "linear", "poly", "sigmoid", "precomputed")
_METRICS = ("laplacian", "chi2", "additive_chi2")
# Relative to the largest entry: a matrix computed in float32 passes.
_ASYMMETRY = 1e-5


def as_kernel(
    kernel: Any,
    X: Any,
    *,
    gamma: float | str | None = None,
    degree: float = 3,
    coef0: float = 0.0,
    sample_weight: Array | None = None,
) -> Kernel:
    """Return the Kernel that a `kernel` argument stands for, given the checked training points.

    A Kernel is returned as it is, and a function f(X, Y) -> (n, m) as a `FunctionKernel`. The
    other arguments apply to names only: "rbf" is an `RBF`, "linear" and "poly" an `InnerProduct`.
    With gamma=None, "rbf" leaves its length scales open, for `for_data` or a search to fill.
    """
    if isinstance(kernel, Kernel):
        return kernel
    if _is_function(kernel):
        return FunctionKernel(kernel)
    _check_name(kernel, _NAMES)
    if kernel == "precomputed":
        return Precomputed()
    if kernel == "linear":
        return InnerProduct()
    if kernel == "rbf" and gamma is None:
        return RBF()
    value = resolve_gamma(gamma, X, sample_weight)
    if kernel == "poly":
        return InnerProduct(value, coef0, degree)
    if kernel == "rbf":
        return RBF(math.sqrt(0.5 / value)) if value else Constant()
    return Sigmoid(value, coef0) if value else InnerProduct(0.0, math.tanh(coef0))


def as_pairwise_kernel(
    kernel: Any,
    X: Any,
    *,
    gamma: float | str | None,
    degree: float,
    coef0: float,
    kernel_params: dict[str, Any] | None = None,
    sample_weight: Array | None = None,
) -> Kernel:
    """`as_kernel`, with the meanings of scikit-learn's `KernelRidge` and `KernelPCA`.

    They know more names, and gamma=None is 1 / d. A function takes two single points and
    `kernel_params`, unless it is one of scikit-learn's kernel objects, which take two arrays.
    """
    if isinstance(kernel, Kernel):
        if gamma is not None:
            raise InputError(
                f"gamma={gamma!r} applies only to a kernel given by name, such as kernel='rbf'. "
                f"Leave gamma out, and set the parameters of {type(kernel).__name__} itself."
            )
        return kernel
    if _is_function(kernel):
        from sklearn.gaussian_process import kernels as peers

        if isinstance(kernel, peers.Kernel):
            # A copy, since `set_params` changes such a kernel in place.
            return FunctionKernel(partial(clone(kernel), **kernel_params or {}))
        return pair_by_pair(partial(kernel, **kernel_params or {}))
    _check_name(kernel, (*_NAMES, "polynomial", "cosine", *_METRICS))
    if kernel == "cosine":
        return Cosine()
    if gamma is None:
        gamma = 1.0 if kernel == "chi2" else "auto"
    if kernel in _METRICS:
        return PairwiseMetric(kernel, resolve_gamma(gamma, X, sample_weight))
    name = "poly" if kernel == "polynomial" else kernel
    return as_kernel(name, X, gamma=gamma, degree=degree, coef0=coef0, sample_weight=sample_weight)


def _is_function(kernel: Any) -> bool:
    return callable(kernel) and not isinstance(kernel, type)


def _check_name(kernel: Any, names: tuple[str, ...]) -> None:
    if not (isinstance(kernel, str) and kernel in names):
        error = InputError if isinstance(kernel, str) else InputTypeError
        raise error(
            "kernel must be a kernel from occamkit.kernels, such as RBF(), a function or one of "
            f"{', '.join(map(repr, names))}, not {kernel!r:.60}."
        )


def resolve_gamma(gamma: float | str | None, X: Any, sample_weight: Array | None = None) -> float:
    """Return gamma as a number: 1 / d for None and "auto", and 1 / (d var(X)) for "scale".

    The variance is that of all entries of X, dense or sparse, with each row weighted.
    """
    if gamma is not None and not isinstance(gamma, str):
        _checks.check_non_negative(gamma=gamma)
        return float(gamma)
    if gamma not in (None, "auto", "scale"):
        raise InputError(f"gamma must be a positive number, 'scale' or 'auto', not {gamma!r}.")
    n_columns = X.shape[1]
    if gamma != "scale":
        return 1 / n_columns
    if sparse.issparse(X):
        mean = np.average(np.ravel(X.mean(axis=1)), weights=sample_weight)
        variance = np.average(np.ravel(X.multiply(X).mean(axis=1)), weights=sample_weight) - mean**2
    else:
        shifted = X - X[0, 0]
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        shares = weights / (weights.sum() * n_columns)
        shifted -= shares @ shifted.sum(axis=1)
        variance = shares @ np.einsum("ij,ij->i", shifted, shifted)
    return float(1 / (n_columns * variance)) if variance > 0 else 1.0


def has_columns(kernel: Kernel, X: Points) -> bool:
    """Say whether the points are ordinary rows of numbers."""
    return X.ndim == 2 and kernel.point_kind != "precomputed"


def depends_on_data(kernel: Kernel, X: Points) -> bool:
    """Say whether `for_data` would change the kernel, without the cost of measuring X."""
    # Any mean and spread will do that the kernel does not hold already.
    probe = np.full(X.shape[1] if has_columns(kernel, X) else 0, math.pi)
    return kernel.for_data(probe, probe, standardize=True) != kernel


def mean_and_spread(kernel: Kernel, X: Points) -> tuple[Array, Array]:
    """Return what `for_data` and `typical_log_lengths` take; empty for points without columns."""
    return column_mean_and_spread(X) if has_columns(kernel, X) else (np.empty(0), np.empty(0))


def weighted_mean_and_spread(values: Array, weights: Array) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation, which is 0 for a constant column."""
    center, scale = column_mean_and_spread(values)
    scaled = (values - center) / np.where(scale > 0, scale, np.inf)
    mean = np.average(scaled, axis=0, weights=weights)
    variance = np.average((scaled - mean) ** 2, axis=0, weights=weights)
    return center + scale * mean, scale * np.sqrt(variance)


def check_training_points(estimator: Any, kernel: Any, X: Any, **options: Any) -> Points:
    """Return X as points for a `kernel` argument, and record its width and names if it has any.

    Options, such as `accept_sparse`, go to scikit-learn's `check_array` for rows of numbers.
    `forward` takes dense rows only.
    """
    return _check_points(estimator, _point_kind(kernel), X, training=True, **options)


def check_regression_points(
    estimator: Any, kernel: Any, X: Any, y: Any, **options: Any
) -> tuple[Points, Array]:
    """Return the training points, and y (n,) as float64."""
    X = check_training_points(estimator, kernel, X, **options)
    return X, _checks.check_target(estimator, y, X.shape[0], np.float64)


def check_classification_points(
    estimator: Any, kernel: Any, X: Any, y: Any, **options: Any
) -> tuple[Points, NDArray[Any], Indices]:
    """Return the training points, the sorted classes, and each row's index into them."""
    X = check_training_points(estimator, kernel, X, **options)
    return X, *_checks.check_labels(estimator, y, X.shape[0])


def check_new_points(estimator: Any, X: Any, **options: Any) -> Points:
    """Return X as points for the fitted `estimator.kernel_`, once it matches what `fit` saw."""
    _checks.check_fitted(estimator)
    return _check_points(estimator, _point_kind(estimator.kernel_), X, training=False, **options)


def with_kernel_tags(tags: Any, kernel: Any) -> Any:
    """Return scikit-learn's tags, set so that its splitters cut a precomputed matrix both ways."""
    tags.input_tags.pairwise = _point_kind(kernel) == "precomputed"
    return tags


def _point_kind(kernel: Any) -> PointKind:
    if isinstance(kernel, Kernel):
        return kernel.point_kind
    if isinstance(kernel, str) and kernel == "precomputed":
        return "precomputed"
    return "any" if callable(kernel) else "vectors"


def _check_points(
    estimator: Any, kind: PointKind, X: Any, *, training: bool, **options: Any
) -> Points:
    if takes_objects(kind, X):
        if training:
            for name in ("n_features_in_", "feature_names_in_"):
                vars(estimator).pop(name, None)
        return as_points(kind, X, "X")
    if kind != "precomputed":
        return _checks.check_inputs(estimator, X, reset=training, finite=True, **options)
    matrix = _checks.check_inputs(estimator, X, reset=training, finite=True)
    if training:
        _check_gram(matrix)
    return Precomputed.points(matrix, training=training)


def _check_gram(matrix: Array) -> None:
    remedy = "With kernel='precomputed', fit takes the kernel between all pairs of training rows."
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"X has shape {matrix.shape}, which is not a square matrix. {remedy}")
    tolerance = _ASYMMETRY * max(matrix.max(), -matrix.min())
    for start in range(0, len(matrix), 256):
        block = slice(start, start + 256)
        if np.abs(matrix[block] - matrix[:, block].T).max() > tolerance:
            raise InputError(f"X is not a symmetric matrix. {remedy}")
