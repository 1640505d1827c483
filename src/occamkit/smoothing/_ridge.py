"""Kernel ridge regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin

from occamkit import _checks
from occamkit._arrays import as_checked_array, as_float_array, check_finite
from occamkit._estimator import _kernel_inputs as kernel_inputs
from occamkit._estimator._fitting import weighted_fit
from occamkit._scoring import Regressor
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.smoothing import _dual
from occamkit.smoothing._base import KernelEstimator
from occamkit.smoothing._rows import Rows


class KernelRidge(MultiOutputMixin, Regressor, KernelEstimator):
    """Ridge regression with a kernel: a smooth curve through the data, without error bars.

    If you give both `alpha` and `kernel`, the result is that of scikit-learn's `KernelRidge`.
    Whatever you leave out is chosen to minimise the leave-one-out squared error.

    Parameters
    ----------
    alpha : the strength of the penalty: one number, or one for each column of y.
    kernel : a kernel of `occamkit.kernels` or of `sklearn.gaussian_process.kernels`, one of
        scikit-learn's names, "precomputed", or a function of two single points. The default is
        occamkit's `RBF()`, whose length scales are the columns' standard deviations times one tuned
        factor.
    gamma, degree, coef0 : the parameters of the named kernels, as in scikit-learn.
    kernel_params : further keyword arguments for a kernel that is a function.
    fit_intercept : whether to add a constant that is not penalised. By default it is added, unless
        `alpha` and `kernel` are both given.
    max_tuning_rows : tuning uses at most this many rows, or all if None. The final fit uses all.

    Attributes
    ----------
    alpha_, kernel_, intercept_ : the penalty, the kernel and the constant in use.
    X_fit_, dual_coef_ : the training points, and their coefficients, in the shape of y.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.smoothing import KernelRidge
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> model = KernelRidge().fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.5], [4.5]]).round(1).tolist()
    [1.0, -1.0]
    """

    def __init__(
        self,
        alpha: ArrayLike | None = None,
        *,
        kernel: Any = None,
        gamma: float | str | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool | None = None,
        max_tuning_rows: int | None = 1000,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.fit_intercept = fit_intercept
        self.max_tuning_rows = max_tuning_rows

    @weighted_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Tune what was left open, then solve for the dual coefficients. y is (n,) or (n, t)."""
        _checks.check_choice("fit_intercept", self.fit_intercept, (None, True, False))
        if self.max_tuning_rows is not None:
            _checks.check_count(max_tuning_rows=self.max_tuning_rows, minimum=2)
        _checks.forget_fit(self)
        X = kernel_inputs.check_training_points(self, self.kernel, X)
        y = _check_targets(y, len(X))
        targets = y.reshape(len(y), -1)
        weights = _checks.check_sample_weight(sample_weight, len(X))
        weights = np.ones(len(X)) if weights is None else weights
        intercept = self.fit_intercept
        if intercept is None:
            intercept = self.alpha is None or self.kernel is None

        kernel = _dual.starting_kernel(self, self.kernel, X, weights, self.kernel_params)
        alphas = _check_alphas(self.alpha, targets.shape[1])
        if alphas is None or kernel_inputs.depends_on_data(kernel, X):
            distinct = Rows.merge(X, targets, weights, kernel)
            kernel, alphas = _dual.tune(
                kernel, distinct, alphas, intercept=intercept, max_rows=self.max_tuning_rows
            )

        used = np.flatnonzero(weights)
        points, weights = X if len(used) == len(X) else X[used], weights[used]
        coefficients, intercepts = np.zeros(targets.shape), np.zeros(targets.shape[1])
        for alpha in set(alphas):
            cells = used[:, None], np.flatnonzero(alphas == alpha)
            rows = Rows(points, targets[cells], weights, weights)
            solution = _dual.solve(kernel, rows, alpha, intercept=intercept)
            coefficients[cells], intercepts[cells[1]] = solution.coefficients, solution.intercept
        self.kernel_, self.X_fit_, self.dual_coef_ = kernel, X.copy(), coefficients.reshape(y.shape)
        self.alpha_ = alphas if np.ptp(alphas) else float(alphas[0])
        self.intercept_ = intercepts if y.ndim == 2 else float(intercepts[0])
        return self

    def predict(self, X: Any) -> Array:
        """Return the predictions, in the shape of the y that was fitted."""
        X = kernel_inputs.check_new_points(self, X)
        return _dual.expansion(self.kernel_, X, self.X_fit_, self.dual_coef_) + self.intercept_


def _check_targets(y: Any, n_rows: int) -> Array:
    if y is None:
        raise InputError("KernelRidge requires y to be passed, but the target y is None.")
    if getattr(y, "ndim", None) == 1:
        return _checks.check_target(None, y, n_rows, np.float64)
    y = as_checked_array(y, "y", ensure_2d=False)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(y)}. Give one target a row.")
    check_finite(y, "y")
    return y


def _check_alphas(alpha: ArrayLike | None, n_targets: int) -> Array | None:
    if alpha is None:
        return None
    alphas = as_float_array(alpha)
    if alphas.shape not in ((), (1,), (n_targets,)) or not np.all(
        (alphas >= 0) & (alphas < np.inf)
    ):
        raise InputError(
            f"alpha must be zero or a positive number, or one for each target, not {alpha!r}."
        )
    return np.full(n_targets, alphas)
