"""What the RVM regressor and classifier share: their arguments, and the path to a posterior."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from occamkit import _checks
from occamkit._estimator._kernel_inputs import (
    Points,
    as_kernel,
    mean_and_spread,
    with_kernel_tags,
)
from occamkit._estimator._repeats import rows_without_copies
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.kernels import Kernel
from occamkit.kernels._parameters import KernelParametersMixin
from occamkit.rvm._augmentation import Augmentation
from occamkit.rvm._design import training_design
from occamkit.rvm._posterior import RelevancePosterior, stored_points
from occamkit.rvm._sequential import Expansion, State, Summit
from occamkit.rvm._width import choose_width, has_open_width, with_width


class RelevanceMachine(KernelParametersMixin, BaseEstimator):
    """The base of both RVMs. `RVMRegressor` documents the arguments."""

    def __init__(
        self,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        *,
        degree: int = 3,
        coef0: float = 0.0,
        augment: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-3,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.augment = augment
        self.max_iter = max_iter
        self.tol = tol

    def __sklearn_tags__(self) -> Any:
        return with_kernel_tags(super().__sklearn_tags__(), self.kernel)

    def _check_arguments(self) -> None:
        _checks.check_choice("augment", self.augment, (True, False))
        _checks.check_count(max_iter=self.max_iter)
        _checks.check_positive(tol=self.tol)

    def _check_size(self, n: int, doubles_per_row: float, alternative: str) -> None:
        check_memory(
            n * doubles_per_row,
            f"{type(self).__name__} on {n:,} rows",
            f"Use fewer rows, or {alternative}, or occamkit.TableModel, which chooses models "
            "that suit the size of the table.",
        )

    def _distinct(self, X: Points, y: NDArray[Any]) -> tuple[Kernel, Indices]:
        """Return the kernel as given, and the rows to fit: it would memorise copies."""
        kernel = as_kernel(self.kernel, X, gamma=self.gamma, degree=self.degree, coef0=self.coef0)
        return kernel, rows_without_copies(kernel, X, y)

    def _search(
        self, kernel: Kernel, X: Points, y: NDArray[Any], fit: Callable[[Array, Any], Summit[State]]
    ) -> tuple[Kernel, Summit[State]]:
        """Return the kernel, with its width chosen if it was open, and `fit(design, y)` for it."""
        summit = None
        if has_open_width(kernel, X):
            kernel, summit = choose_width(kernel, X, lambda k: fit(training_design(k, X), y))
        else:
            kernel = with_width(kernel, *mean_and_spread(kernel, X))
        summit = summit or fit(training_design(kernel, X), y)
        if not summit.converged:
            _checks.warn_iteration_cap(type(self).__name__, self.max_iter)
        return kernel, summit

    def _store(
        self, kernel: Kernel, X: Points, summit: Summit[Any], loadings: Array, row_precision: float
    ) -> tuple[Array, Array]:
        """Set the shared attributes, and return the weights and their precisions, (k, r + 1).

        `loadings` (k, l) turns the k scores into latent values. The biases come last.
        """
        state: Expansion = summit.state
        scores, columns = np.divmod(state.active, len(X) + 1)
        rows = np.unique(columns[columns < len(X)])
        bases = np.searchsorted(rows, columns)
        vectors = stored_points(kernel, X, rows)
        posterior = RelevancePosterior(
            kernel, vectors, bases, loadings[scores], state.mean, state.factor
        )
        self.augmentation_ = None
        if self.augment:
            self.augmentation_ = Augmentation.of(
                posterior, X, state.precision, row_precision, loadings
            )
        self.kernel_, self.posterior_, self.n_iter_ = kernel, posterior, summit.n_iter
        self.relevance_ = rows
        self.relevance_vectors_ = vectors[:, :0] if kernel.point_kind == "precomputed" else vectors

        shape = (len(loadings), len(rows) + 1)
        weights, precisions = np.zeros(shape), np.full(shape, np.inf)
        weights[scores, bases], precisions[scores, bases] = state.mean, state.precision
        return weights, precisions

    def _added_variance(self, X: Points) -> Array:
        """Return the variance (n,) that augmentation adds to each score."""
        if self.augmentation_ is None:
            return np.zeros(len(X))
        return self.augmentation_.variance(self.posterior_, X)
