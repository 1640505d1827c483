"""Gaussian processes for censored numbers, counts, successes and grades."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from occamkit import _checks
from occamkit._estimator._families import FamilyRegressor, GradeClassifier, LatentModel
from occamkit._estimator._kernel_inputs import has_columns, weighted_mean_and_spread
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.distributions import Normal
from occamkit.errors import InputError, InputTypeError
from occamkit.gp._family_evidence import FamilyEvidence
from occamkit.inference._family_regression import fit_linear_latent
from occamkit.inference.families import Family
from occamkit.kernels import Kernel, Matern
from occamkit.kernels._parameters import KernelParametersMixin


class _LatentGP(LatentModel, KernelParametersMixin, BaseEstimator):
    """f ~ GP(constant, kernel), with its posterior by expectation propagation."""

    kernel: Kernel | None
    max_iter: int
    tol: float

    def _plug_in_latent(self, X: Array) -> Normal:
        return self.posterior_.marginals(X, noise=False)

    def _training_inputs(self, X: Any) -> Array:
        if not isinstance(self.kernel, Kernel | None):
            raise InputTypeError(f"kernel must come from occamkit.kernels, not {self.kernel!r}.")
        _checks.check_count(max_iter=self.max_iter)
        _checks.check_positive(tol=self.tol)
        X = _checks.check_inputs(self, X, reset=True, finite=True)
        if self.kernel is not None and not has_columns(self.kernel, X):
            raise InputError(
                f"{type(self).__name__} cannot take a precomputed kernel matrix. "
                "Give the inputs as X, and a kernel such as Matern() or a FunctionKernel."
            )
        return X

    def _fit_latent(
        self, family: Family, X: Array, outcomes: Array, weights: Array
    ) -> Callable[[], float]:
        # Copies of a row share one site, which costs less and gives what a weight does.
        rows, inverse = np.unique(np.hstack([outcomes, X]), axis=0, return_inverse=True)
        outcomes, X = rows[:, :2], rows[:, 2:].copy()
        weights = np.bincount(inverse, weights).astype(np.float64)
        check_memory(
            7 * len(X) ** 2,
            f"A Gaussian process on {len(X):,} rows",
            "Use occamkit.TableModel, which picks models that suit the size.",
        )
        constant = fit_linear_latent(family, X[:, :0], outcomes, weights)
        spread = constant.family.location(outcomes, weights)[1]
        evidence = FamilyEvidence(constant.family, X, outcomes, weights, constant.mean[0], spread)

        given, columns = self.kernel or Matern(), weighted_mean_and_spread(X, weights)
        kernel, family, n_iter, converged = evidence.maximize(
            given.for_data(*columns, standardize=True).with_amplitude(spread**2),
            columns[1],
            given=given.for_data(*columns, standardize=False) == given,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        found = evidence.propagate(kernel, family)
        if not (converged and found.converged):
            _checks.warn_iteration_cap(type(self).__name__, self.max_iter)
        self.posterior_, self.kernel_, self.family_ = evidence.posterior(kernel), kernel, family
        self.log_evidence_, self.n_iter_ = found.log_evidence, max(n_iter, 1)
        return lambda: evidence.inflation(kernel, columns[1])


class GeneralizedGPRegressor(FamilyRegressor, _LatentGP):
    """Gaussian process regression for censored numbers, counts, or successes out of trials.

    The target depends on a smooth latent function f. The kernel, and the scale or dispersion of
    the target about f, are tuned by maximising the evidence.

    Parameters
    ----------
    family : the distribution of y given f, as in `linear.GeneralizedLinearModel`: "normal",
        "lognormal", "weibull" or "loglogistic" for numbers that may be censored, "poisson" or
        "negative_binomial" for counts, and "binomial" or "beta_binomial" for successes.
    kernel : a kernel from `occamkit.kernels`, whose values are where tuning starts. The default is
        Matern 5/2, with one length scale for each input.
    max_iter : the most L-BFGS steps.
    tol : tuning stops when three steps together raise the log evidence by less than this.

    Attributes
    ----------
    kernel_ : the fitted kernel, with its amplitude. It takes raw inputs.
    scale_, dispersion_ : whichever the family has, as in `linear.GeneralizedLinearModel`.
    inflation_ : the factor by which predictive variances are enlarged, to allow for the tuning.
    log_evidence_ : log p(y | X) by expectation propagation, without the hyperparameters' prior.
    n_iter_ : the number of L-BFGS steps taken.

    Examples
    --------
    >>> from occamkit.gp import GeneralizedGPRegressor
    >>> dose, colonies = [[0], [1], [2], [3], [4], [5]], [2, 5, 11, 12, 6, 1]
    >>> GeneralizedGPRegressor("poisson").fit(dose, colonies).predict([[2.5]]).round(-1)
    array([10.])
    """

    def __init__(
        self,
        family: str = "normal",
        kernel: Kernel | None = None,
        *,
        max_iter: int = 200,
        tol: float = 1e-2,
    ) -> None:
        self.family = family
        self.kernel = kernel
        self.max_iter = max_iter
        self.tol = tol


class GPOrdinalClassifier(GradeClassifier, _LatentGP):
    """Gaussian process classification for ordered classes (grades), such as low, medium and high.

    With a smooth latent function f, P(y <= grade j) = sigmoid(thresholds_[j] - f).

    Parameters
    ----------
    order : the grades from lowest to highest. By default, the labels in sorted order.
    kernel, max_iter, tol : as in `GeneralizedGPRegressor`.

    Attributes
    ----------
    classes_ : the k grades, from lowest to highest.
    thresholds_ : (k - 1,) the values of f between grades. The one nearest the median grade is 0.
    kernel_, log_evidence_, n_iter_ : as in `GeneralizedGPRegressor`.

    Examples
    --------
    >>> from occamkit.gp import GPOrdinalClassifier
    >>> load = [[1], [2], [3], [4], [5], [6], [7], [8], [9]]
    >>> wear = ["low"] * 3 + ["medium"] * 3 + ["high"] * 3
    >>> model = GPOrdinalClassifier(["low", "medium", "high"]).fit(load, wear)
    >>> model.predict([[1.5], [8.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        order: ArrayLike | None = None,
        kernel: Kernel | None = None,
        *,
        max_iter: int = 200,
        tol: float = 1e-2,
    ) -> None:
        self.order = order
        self.kernel = kernel
        self.max_iter = max_iter
        self.tol = tol
