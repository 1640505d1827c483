"""Bayesian linear regression."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from occamkit._checks import (
    check_count,
    check_fitted,
    check_new_inputs,
    check_positive,
    check_random_state,
)
from occamkit._estimator._outputs import SeveralOutputs, input_attributes, per_output
from occamkit._estimator._tuned_regressor import TunedRegressor
from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.linear.bayesian._posterior import RegressionFit, fit_regressions
from occamkit.linear.regression._moments_regressor import MomentsRegressor
from occamkit.linear.regression._summary import RegressionSummary


class BayesianLinearRegression(SeveralOutputs, TunedRegressor, MomentsRegressor):
    """Linear regression with prediction intervals, even with more columns than rows.

    The weights have a Gaussian prior. Its precision, and that of the noise, maximise the evidence
    (marginal likelihood). The intercept has a flat prior, and every interval allows for it.

    Parameters
    ----------
    weight_precision : the prior coef ~ N(0, I / weight_precision), in the units of X and y,
        whatever `normalize` says. None chooses it by the evidence.
    noise_precision : one over the noise variance, in the units of y. None chooses it likewise.
    fit_intercept : whether to fit an intercept.
    normalize : whether a prior that the evidence chooses applies to standardised columns, which
        makes predictions independent of their units.
    max_iter, tol : the most iterations of the evidence search, and its relative accuracy.
    plug_in : whether to treat the tuned precisions as known, as the textbook does. Predictions
        are then normal, and too narrow on few rows. By default they are Student-t.

    Attributes
    ----------
    coef_, coef_cov_, intercept_ : the posterior mean (d,), covariance (d, d) and mean intercept.
    weight_precision_, input_scale_ : the prior, coef * input_scale_ ~ N(0, I / weight_precision_).
        The scale (d,) is all ones unless columns were standardised; 0 marks one left out.
    noise_precision_ : one over the noise variance.
    effective_parameters_ : how many weights the data determines, not counting the intercept.
    log_evidence_ : log p(y | X) in the units of y. The intercept's flat prior counts with the
        density 1 / (sqrt(2 pi) std(y)).
    moments_, posterior_, n_iter_ : the summary of all rows so far, the factored posterior, and
        the iterations of the search.
    uncertainty_ : what the intervals allow for the tuning; None if they are normal.
    estimators_ : for y (n, k), each output's own model, with its own precisions. The weights, the
        intercept and the precisions then gain a first axis of length k, and the evidence is a sum.

    Examples
    --------
    >>> from occamkit.linear import BayesianLinearRegression
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [2.1, 3.9, 6.2, 7.8, 10.1, 12.0]
    >>> model = BayesianLinearRegression().fit(X, y)
    >>> model.predict([[7]]).round(1)
    array([14.])
    >>> [round(float(end[0]), 1) for end in model.predict_dist([[7]]).interval(0.95)]
    [13.3, 14.7]
    """

    _stacked = (
        *("coef_", "intercept_"),
        *("weight_precision_", "noise_precision_", "effective_parameters_"),
    )

    def __init__(
        self,
        *,
        weight_precision: float | None = None,
        noise_precision: float | None = None,
        fit_intercept: bool = True,
        normalize: bool = True,
        max_iter: int = 300,
        tol: float = 1e-10,
        plug_in: bool = False,
    ) -> None:
        self.weight_precision = weight_precision
        self.noise_precision = noise_precision
        self.fit_intercept = fit_intercept
        self.normalize = normalize
        self.max_iter = max_iter
        self.tol = tol
        self.plug_in = plug_in

    def _check_arguments(self) -> None:
        for name in ("weight_precision", "noise_precision"):
            if getattr(self, name) is not None:
                check_positive(**{name: getattr(self, name)})
        self._check_flags("normalize", "plug_in")
        check_count(max_iter=self.max_iter)
        check_positive(tol=self.tol)

    def _fit_summary(self, summary: RegressionSummary) -> None:
        fits = fit_regressions(
            summary.moments,
            weight_precision=self.weight_precision and float(self.weight_precision),
            noise_precision=self.noise_precision and float(self.noise_precision),
            fit_intercept=bool(self.fit_intercept),
            normalize=self.normalize,
            max_iter=self.max_iter,
            tol=self.tol,
            plug_in=self.plug_in,
        )
        if len(fits) == 1:
            self._store(fits[0])
            return
        models = [clone(self) for _ in fits]
        for model, fit in zip(models, fits, strict=True):
            vars(model).update(input_attributes(self))
            model._store(fit)
        self._adopt(models)
        self.input_scale_: Array = models[0].input_scale_

    def _store(self, fit: RegressionFit) -> None:
        self.posterior_ = fit.posterior
        self.coef_ = fit.posterior.coef
        self.intercept_ = float(fit.posterior.level - fit.posterior.center @ self.coef_)
        self.input_scale_ = fit.posterior.input_scale
        self.weight_precision_ = fit.weight_precision
        self.noise_precision_ = fit.noise_precision
        self.effective_parameters_ = fit.effective_parameters
        self.log_evidence_ = fit.log_evidence
        self.n_iter_ = fit.n_iter
        self.uncertainty_ = fit.uncertainty

    @property
    def coef_cov_(self) -> Array:
        """The posterior covariance (d, d) of `coef_`, built on request because d may be large."""
        check_fitted(self)
        if hasattr(self, "estimators_"):
            return np.array([model.coef_cov_ for model in self.estimators_])
        return self.posterior_.coef_covariance()

    def _mean(self, X: Array) -> Array:
        return self.posterior_.mean(X)

    def _plug_in_variance(self, X: Array, *, noise: bool) -> Array:
        return self.posterior_.variance(X) + noise / self.noise_precision_

    @per_output
    def equivalent_kernel(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """Return k(x, y) (n, m): the noise precision times the posterior covariance of f(x), f(y).

        With Y the training inputs, `predict(X)` is this matrix times the training targets, each
        multiplied by its sample weight. Y defaults to X.
        """
        X = check_new_inputs(self, X)
        Y = X if Y is None else check_new_inputs(self, Y)
        job = f"An equivalent kernel of {len(X):,} by {len(Y):,}"
        check_memory(2 * len(X) * len(Y), job, "Pass fewer rows at a time.")
        return self.noise_precision_ * self.posterior_.covariance(X, Y)

    @per_output
    def sample_posterior(self, size: int = 1, random_state: Seed = None) -> tuple[Array, Array]:
        """Return joint posterior draws of the weights (size, d) and the intercept (size,)."""
        check_fitted(self)
        check_count(size=size)
        return self.posterior_.sample(size, check_random_state(random_state))
