"""What the four estimators share: their kernel, budget, warnings and fitted attributes."""

import math
from collections.abc import Callable
from types import MethodType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from occamkit import _checks, errors
from occamkit._caller import warn
from occamkit._estimator import _kernel_inputs as kernel_inputs
from occamkit._types import Array, Indices, Seed
from occamkit.errors import DataWarning, InputError
from occamkit.kernels import RBF, Kernel, Precomputed
from occamkit.kernels._parameters import KernelParametersMixin
from occamkit.svm._expansion import Expansion
from occamkit.svm._machines import Machines
from occamkit.svm._matrix import AnyPoints, dense, is_linear, origin_for
from occamkit.svm._solver import Budget
from occamkit.svm._training import TrainingRows, adapted

KernelArgument: TypeAlias = str | Kernel | Callable[[Any, Any], Any]

# Columns that can change the kernel by less than this have no say in the fit.
_INVISIBLE = 1e-6


class Unavailable(InputError, AttributeError):
    """A method or attribute that the arguments rule out, so that `hasattr` denies it."""


class needs_probability:
    """Makes a method exist only with `probability=True`, which is how scikit-learn's tools ask."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, model: "SupportVectorMachine | None", owner: type) -> Callable[..., Any]:
        if model is None:
            return self.method
        if not model._calibrates:
            raise Unavailable(
                f"{self.method.__name__} needs {owner.__name__}(probability=True), which "
                "calibrates the predictions by 5-fold cross-validation. Set it, and fit again."
            )
        return MethodType(self.method, model)


class SupportVectorMachine(KernelParametersMixin, BaseEstimator):
    kernel: KernelArgument
    degree: int
    gamma: float | str
    coef0: float
    shrinking: bool
    probability: bool
    tol: float
    cache_size: float
    verbose: bool | int
    max_iter: int
    random_state: Seed

    @property
    def support_vectors_(self) -> AnyPoints:
        """The training rows `support_`; sparse if they were, and empty if precomputed."""
        _checks.check_fitted(self)
        precomputed = isinstance(self.kernel_, Precomputed)
        return np.empty((0, 0)) if precomputed else self.expansion_.vectors

    @property
    def dual_coef_(self) -> Array:
        """The support vectors' signed coefficients."""
        _checks.check_fitted(self)
        return self.expansion_.coef

    @property
    def coef_(self) -> Array:
        """With the linear kernel, each machine's weights on the inputs."""
        _checks.check_fitted(self)
        if not is_linear(self.kernel_):
            raise Unavailable("coef_ exists only for kernel='linear'. Use dual_coef_.")
        return self.expansion_.weights.copy()

    def __sklearn_tags__(self) -> Any:
        tags = kernel_inputs.with_kernel_tags(super().__sklearn_tags__(), self.kernel)
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    @property
    def _calibrates(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"

    def _budget(self) -> Budget:
        """Check the shared arguments, and forget any earlier fit."""
        _checks.forget_fit(self)
        _checks.check_positive(tol=self.tol, cache_size=self.cache_size)
        _checks.check_count(degree=self.degree, minimum=0)
        _checks.check_choice("shrinking", self.shrinking, (True, False))
        # scikit-learn's get_params reports its default, which is off, as "deprecated".
        if self.probability != "deprecated":
            _checks.check_choice("probability", self.probability, (True, False))
        if self.max_iter != -1:
            _checks.check_count(max_iter=self.max_iter)
        max_steps = None if self.max_iter == -1 else int(self.max_iter)
        return Budget(float(self.tol), max_steps, self.cache_size * 2.0**20)

    def _training_rows(
        self, X: AnyPoints, y: NDArray[Any], weights: Array, kept: Indices, copies: Array
    ) -> TrainingRows:
        """Return the rows `kept`. `copies`, the sample weights alone, set the kernel's defaults."""
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        options = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        if self.gamma is None:
            raise InputError("gamma must be a positive number, 'scale' or 'auto', not None.")
        points = X if len(kept) == len(y) else X[kept]
        scaled = self.gamma == "scale" and self.kernel in ("rbf", "poly", "sigmoid")
        ranges = _checked_ranges(points) if scaled else None
        kernel = kernel_inputs.as_kernel(self.kernel, X, **options, sample_weight=copies)  # type: ignore[arg-type]
        if ranges is not None:
            _warn_of_unequal_scales(*ranges, kernel)
        if not isinstance(self.kernel, str):
            points = dense(points)
            kernel = adapted(kernel, points, copies[kept])
        return TrainingRows(kernel, origin_for(kernel, points), points, y[kept], weights[kept])

    def _store(
        self, X: AnyPoints, support: Indices, expansion: Expansion, machines: Machines
    ) -> None:
        self.kernel_, self.expansion_ = expansion.kernel, expansion
        self.support_ = support.astype(np.int32)
        linear = is_linear(expansion.kernel)
        self.intercept_ = expansion.raw_intercept() if linear else expansion.intercept
        self.fit_status_ = int(not machines.converged.all())
        precomputed = isinstance(expansion.kernel, Precomputed)
        self.shape_fit_ = (len(X), len(X)) if precomputed else tuple(map(int, X.shape))
        if self.verbose:
            for objective, steps, n_support, *_ in zip(*machines, strict=True):
                print(
                    f"{type(self).__name__}: {steps:,} steps, {n_support:,} support vectors, "
                    f"dual objective {objective:.6g}"
                )

    def _warn(self, machines: Machines) -> None:
        name = type(self).__name__
        if not machines.converged.all():
            message = (
                f"{name} stopped at its limit of {machines.steps[~machines.converged][0]:,} steps "
                f"(max_iter={self.max_iter}) before it converged. The usual cause is the scale of "
                "the inputs, or a large C: standardise the inputs, lower C, or raise max_iter."
            )
            warn(message, errors.ConvergenceWarning)
        elif machines.no_margin.any():
            message = (
                f"{name} found no margin: the classes overlap more than nu allows, so its "
                "predictions are arbitrary. Raise nu above the error rate, or use SVC."
            )
            warn(message, DataWarning)
        elif machines.imprecise.any():
            message = (
                f"{name} cannot reach tol={self.tol:g}, because its rounding error is larger than "
                "that. This happens when C or the kernel's values are very large. Standardise the "
                "inputs, lower C, or raise tol."
            )
            warn(message, errors.ConvergenceWarning)

    def _margins(self, X: Any) -> Array:
        X = kernel_inputs.check_new_points(self, X, accept_sparse="csr")
        return self.expansion_(X)

    def _check_calibrated(self, attribute: str) -> None:
        _checks.check_fitted(self)
        if getattr(self, attribute) is None:
            raise errors.NotFittedError(
                f"This {type(self).__name__} was fitted with probability=False, so it is not "
                "calibrated. Fit it again with probability=True."
            )


def _checked_ranges(X: AnyPoints) -> tuple[Array, Array]:
    """Return each column's largest absolute value and its range, once X's variance can be found."""
    ends = X.max(axis=0), X.min(axis=0)
    highest, lowest = (end.toarray().ravel() if sparse.issparse(end) else end for end in ends)
    sizes = np.maximum(highest, -lowest)
    if (size := sizes.max()) and not 1e-140 < size < 1e140:
        raise InputError(
            f"The largest value in X is {size:.3g}, whose square is outside the range of double "
            "precision. Rescale X."
        )
    return sizes, highest - lowest


def _warn_of_unequal_scales(sizes: Array, ranges: Array, kernel: Any) -> None:
    """Say so if the gamma that one column set leaves the kernel blind to all the others."""
    gamma = np.exp(-2 * kernel.theta[0]) / 2 if type(kernel) is RBF else getattr(kernel, "gamma", 0)
    largest, others = sizes.argmax(), ranges.copy()
    others[largest] = 0
    if 0 < gamma * (others @ others) < _INVISIBLE:
        message = (
            f"Column {largest} is on so large a scale that gamma='scale' makes the kernel ignore "
            "all the others. Standardise the inputs, or use kernel=occamkit.kernels.RBF(), which "
            "gives each column its own scale."
        )
        warn(message, DataWarning)


def check_cost(C: Any, *, allow_infinite: bool = False) -> None:
    if not (allow_infinite and isinstance(C, float) and math.isinf(C) and C > 0):
        _checks.check_positive(C=C)


def check_nu(nu: Any) -> None:
    _checks.check_positive(nu=nu)
    if nu > 1:
        raise InputError(f"nu is a fraction of the rows, so it must be at most 1, not {nu!r}.")


def row_weights(sample_weight: Any, n_rows: int) -> Array:
    weights = _checks.check_sample_weight(sample_weight, n_rows)
    return np.ones(n_rows) if weights is None else weights
