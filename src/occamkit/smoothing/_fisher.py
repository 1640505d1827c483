"""Fisher's discriminant in a kernel's feature space.

Ridge regression of the class indicators spans the solutions of S_B w = lambda (S_W + alpha I) w,
so a k x k eigenproblem on its fitted values finds them, and leave-one-out stays in closed form.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, special
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from occamkit import _checks
from occamkit._classifier import ProbabilityClassifier
from occamkit._estimator import _kernel_inputs as kernel_inputs
from occamkit._estimator._fitting import weighted_fit
from occamkit._linalg import reciprocal
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.smoothing import _dual
from occamkit.smoothing._base import KernelEstimator
from occamkit.smoothing._rows import Rows, indicators

# A direction that explains less of the indicators' variance than this explains only rounding.
_NEGLIGIBLE = 1e-10
# The range of the log temperature.
_LOG_COLDEST, _LOG_HOTTEST = -20.0, 60.0


class KernelFisher(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ProbabilityClassifier, KernelEstimator
):
    """Fisher's discriminant with a kernel: a classifier, and a map that separates the classes.

    Probabilities assume that the classes are normal, with equal variance, in that map. Training
    rows look better separated there than new ones, so the probabilities are softened by a
    temperature that is chosen by leave-one-out.

    Parameters
    ----------
    n_components : the number of columns that `transform` returns; by default one less than the
        number of classes, k. Probabilities always use all k - 1 directions.
    alpha : the penalty added to the diagonal of the within-class scatter; by default tuned.
    kernel : a kernel of `occamkit.kernels`, one of scikit-learn's names, "precomputed", or a
        function f(X, Y) that returns a matrix. The default is `RBF()`, with a tuned width.
    gamma, degree, coef0 : the parameters of the named kernels, as in scikit-learn.
    max_tuning_rows : tuning uses at most this many rows, or all if None. The final fit uses all.

    Attributes
    ----------
    classes_, class_prior_ : the sorted labels, and their shares of the rows.
    alpha_, kernel_, temperature_ : the values in use.
    points_, dual_coef_, intercept_ : the map is k(X, points_) @ dual_coef_ + intercept_. It has
        mean 0, and a direction that separates nothing is all zeros.
    means_ : (k, k - 1) the classes' means in the map.
    eigenvalues_ : (k - 1,) Fisher's criterion along each direction, largest first.

    Examples
    --------
    >>> from occamkit.smoothing import KernelFisher
    >>> X, y = [[0.0], [1.0], [2.0], [6.0], [7.0], [8.0]], ["low"] * 3 + ["high"] * 3
    >>> KernelFisher().fit(X, y).predict([[1.5], [6.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float | None = None,
        kernel: Any = None,
        gamma: float | str | None = None,
        degree: float = 3,
        coef0: float = 1,
        max_tuning_rows: int | None = 1000,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.max_tuning_rows = max_tuning_rows

    @weighted_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Tune what was left open, find the directions, and set the temperature."""
        _checks.forget_fit(self)
        X, classes, codes = kernel_inputs.check_classification_points(self, self.kernel, X, y)
        self._check_arguments(len(classes))
        weights = _checks.check_sample_weight(sample_weight, len(X))
        given = kernel_inputs.as_kernel(self.kernel, X) if callable(self.kernel) else self.kernel
        kernel = _dual.starting_kernel(self, given, X, weights)
        rows = Rows.merge(X, indicators(codes, len(classes)), weights, kernel)
        alphas = None if self.alpha is None else np.full(len(classes), float(self.alpha))
        kernel, (alpha, *_) = _dual.tune(
            kernel, rows, alphas, intercept=True, max_rows=self.max_tuning_rows
        )

        solution = _dual.solve(kernel, rows, alpha, intercept=True, leverages=True)
        assert solution.unexplained is not None
        residuals = alpha * solution.coefficients / rows.weights[:, None]
        prior = np.average(rows.targets, axis=0, weights=rows.weights)
        scalings, self.means_, self.eigenvalues_ = _directions(rows, residuals, prior)
        held_out = residuals / _dual.held_out_factors(rows, solution.unexplained)[:, None]
        scores = _class_scores((rows.targets - held_out - prior) @ scalings, self.means_)

        self.temperature_ = _best_temperature(scores, rows, prior)
        self.classes_, self.class_prior_ = classes, prior
        self.alpha_, self.kernel_, self.points_ = float(alpha), kernel, rows.points
        self.dual_coef_ = solution.coefficients @ scalings
        self.intercept_ = (solution.intercept - prior) @ scalings
        return self

    def transform(self, X: Any) -> Array:
        """Return the projection, shape (n, n_components)."""
        return self._project(X)[:, : self.n_components]

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, shape (n, k)."""
        scores = _class_scores(self._project(X), self.means_)
        return _posterior(scores / self.temperature_, self.class_prior_)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_[: self.n_components])

    def _project(self, X: Any) -> Array:
        X = kernel_inputs.check_new_points(self, X)
        return _dual.expansion(self.kernel_, X, self.points_, self.dual_coef_) + self.intercept_

    def _check_arguments(self, n_classes: int) -> None:
        if n_classes < 2:
            raise InputError("y has only one class, and a discriminant needs two or more.")
        if self.alpha is not None:
            _checks.check_positive(alpha=self.alpha)
        if self.max_tuning_rows is not None:
            _checks.check_count(max_tuning_rows=self.max_tuning_rows, minimum=2)
        if self.n_components is not None:
            _checks.check_count(n_components=self.n_components)
            if self.n_components >= n_classes:
                raise InputError(
                    f"n_components={self.n_components}, but {n_classes} classes allow at most "
                    f"{n_classes - 1}. Lower it."
                )


def _directions(rows: Rows, residuals: Array, prior: Array) -> tuple[Array, Array, Array]:
    """Return the map (k, k - 1) from fitted indicators to projection, the means and the criteria.

    A scoring of the classes of unit variance, of which the regression explains the share r, has
    the criterion r / (1 - r). Its fitted values have the penalised within-class variance r (1 - r).
    """
    root = np.sqrt(prior)
    inverse_root = reciprocal(root)
    missed = (rows.targets * rows.weights[:, None]).T @ residuals / rows.weights.sum()
    # The constant scoring, and any class without weight, count as wholly missed.
    trivial = np.outer(root, root) + np.diag(root == 0)
    unexplained, vectors = linalg.eigh(missed * np.outer(inverse_root, inverse_root) + trivial)
    unexplained = np.clip(unexplained[:-1], np.finfo(float).eps, 1)
    scorings, explained = inverse_root[:, None] * vectors[:, :-1], 1 - unexplained
    real = explained > _NEGLIGIBLE
    # Signed so that the first class that is off the centre falls below it.
    first = (np.abs(scorings) > 1e-6).argmax(axis=0)
    scorings *= -np.sign(scorings[first, np.arange(len(first))]) * real
    scalings = scorings / np.sqrt(np.where(real, explained * unexplained, 1))
    return scalings, scalings * explained, real * explained / unexplained


def _class_scores(projected: Array, means: Array) -> Array:
    """Return the log density of each class, up to a number for each row."""
    return projected @ means.T - np.square(means).sum(axis=1) / 2


@np.errstate(divide="ignore")
def _posterior(scores: Array, prior: Array) -> Array:
    return special.softmax(scores + np.log(prior), axis=1)


def _best_temperature(scores: Array, rows: Rows, prior: Array) -> float:
    """Return the divisor of held-out scores with the least log loss."""
    # A little of each target goes to its strongest rival, so separable classes stay short of 1.
    rivals = np.where((rows.targets > 0) | (prior == 0), -np.inf, scores).max(axis=1)
    own = (scores * rows.targets).sum(axis=1)
    doubt = 1 / (np.sum(rows.weights / rows.left_out) + 2)
    wanted = own + doubt * np.where(np.isfinite(rivals), rivals - own, 0)

    def slope(log_temperature: float) -> float:
        expected = (_posterior(scores / np.exp(log_temperature), prior) * scores).sum(axis=1)
        return float(np.average(expected - wanted, weights=rows.weights))

    if slope(_LOG_HOTTEST) >= 0:
        return float(np.exp(_LOG_HOTTEST))
    if slope(_LOG_COLDEST) <= 0:
        return float(np.exp(_LOG_COLDEST))
    return float(np.exp(optimize.brentq(slope, _LOG_COLDEST, _LOG_HOTTEST)))
