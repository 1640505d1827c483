"""Bayesian logistic and softmax regression by the Laplace approximation."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from occamkit._checks import (
    check_choice,
    check_count,
    check_fitted,
    check_non_negative,
    check_positive,
    forget_fit,
    warn_iteration_cap,
)
from occamkit._classifier import LogProbabilityClassifier
from occamkit._estimator._fitting import weighted_fit
from occamkit._linalg import reciprocal
from occamkit._types import Array, ClassWeight
from occamkit.distributions import Normal
from occamkit.inference._likelihoods import class_likelihood, score_posteriors
from occamkit.linear._light_weights import warn_unless_counts
from occamkit.linear._scaling import input_scale
from occamkit.linear.logistic._chunks import prepare_rows
from occamkit.linear.logistic._evidence import LogisticEvidence
from occamkit.linear.logistic._labelled_rows import check_new_rows
from occamkit.linear.logistic._posterior import LogisticPosterior


class BayesianLogisticRegression(LogProbabilityClassifier, BaseEstimator):
    """Logistic or softmax regression whose probabilities allow for uncertain weights.

    The posterior is approximated by a Gaussian at its mode (the Laplace approximation). X may be
    dense or sparse, and `fit` also takes Dask collections.

    Parameters
    ----------
    weight_precision : the prior coef ~ N(0, I / weight_precision), in the units of X, whatever
        `normalize` says. None chooses it by the evidence (marginal likelihood).
    fit_intercept : whether to fit an intercept, which has a flat prior.
    normalize : whether a prior that the evidence chooses applies to standardised columns, which
        makes predictions independent of their units.
    variance_scale : a factor on the posterior variance when probabilities are computed. 1 is the
        textbook rule, which is underconfident on nearly separable classes, and 0 uses the mode
        alone. "loo" chooses it by leave-one-out. "auto" is "loo", or 1 with a `weight_precision`.
    class_weight : None, "balanced", or a dict from each label to a factor on its rows' weights.
    max_iter : the most Newton steps for one prior, and the most priors to try.
    tol : Newton's method stops after a step shorter than this many posterior standard deviations.

    Attributes
    ----------
    classes_ : the sorted labels of rows with positive weight.
    coef_, intercept_ : the mode: (1, d) and (1,) for two classes; else (k, d) and (k,).
    coef_cov_ : the Laplace covariance of `coef_.ravel()`.
    weight_precision_, input_scale_ : the prior, coef * input_scale_ ~ N(0, I / weight_precision_).
        The scale (d,) is all ones unless columns were standardised; 0 marks one left out.
    effective_parameters_ : how many weights the data determines, not counting intercepts.
    log_evidence_ : Laplace's log p(y | X). The intercept's flat prior counts with the peak density
        of a Gaussian whose variance is 1 plus the mean prior variance of a row's centred score.
    log_likelihood_, n_parameters_, n_samples_seen_ : as in `LogisticRegression`, at the mode.
    variance_scale_ : the factor in use.
    posterior_, n_iter_ : the posterior on standardised columns; the most Newton steps for a prior.

    Examples
    --------
    >>> from occamkit.linear import BayesianLogisticRegression
    >>> X, y = [[1.0], [2.5], [3.5], [3.0], [4.5], [6.0]], ["fail"] * 3 + ["pass"] * 3
    >>> model = BayesianLogisticRegression(weight_precision=1).fit(X, y)
    >>> model.predict_proba([[5.0]]).round(2)
    array([[0.26, 0.74]])
    """

    def __init__(
        self,
        *,
        weight_precision: float | None = None,
        fit_intercept: bool = True,
        normalize: bool = True,
        variance_scale: float | str = "auto",
        class_weight: ClassWeight = None,
        max_iter: int = 100,
        tol: float = 1e-3,
    ) -> None:
        self.weight_precision = weight_precision
        self.fit_intercept = fit_intercept
        self.normalize = normalize
        self.variance_scale = variance_scale
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the posterior. A sample weight of k counts as k copies of the row."""
        self._check_arguments()
        forget_fit(self)
        rows = prepare_rows(self, X, y, sample_weight)
        warn_unless_counts(rows.class_totals)
        encoding = rows.encoding
        given = self.weight_precision
        normalize = self.normalize and given is None
        evidence = LogisticEvidence(rows, normalize=normalize, max_iter=self.max_iter, tol=self.tol)
        laplace = evidence.maximize() if given is None else evidence.approximate(float(given))
        if not evidence.converged:
            warn_iteration_cap("The Laplace approximation", self.max_iter)
        posterior = LogisticPosterior.from_laplace(evidence.rows.encoding, laplace)

        if not isinstance(self.variance_scale, str):
            self.variance_scale_ = float(self.variance_scale)
        elif self.variance_scale == "loo" or given is None:
            self.variance_scale_ = posterior.variance_scale(evidence.rows)
        else:
            self.variance_scale_ = 1.0
        self.classes_ = encoding.classes
        self.posterior_, weights = posterior, posterior.weights
        if (space := evidence.space) is not None:
            weights = space.lift(weights)
            self.posterior_ = replace(
                posterior,
                center=encoding.center,
                spread=space.scale,
                basis=space.basis,
                prior_variance=1 / laplace.weight_precision,
            )
        self.coef_, self.intercept_ = encoding.coefficients(weights)
        self.input_scale_ = input_scale(encoding.spread, normalize)
        self.weight_precision_ = laplace.weight_precision
        self.effective_parameters_ = posterior.effective_parameters(
            laplace.weight_precision * evidence.unit_precision
        )
        self.log_evidence_ = laplace.log_evidence
        self.log_likelihood_ = laplace.log_likelihood
        self.n_parameters_ = encoding.n_parameters
        self.n_samples_seen_ = encoding.columns.weight
        self.n_iter_ = evidence.n_iter
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_arguments(self) -> None:
        if self.weight_precision is not None:
            check_positive(weight_precision=self.weight_precision)
        if isinstance(self.variance_scale, str):
            check_choice("variance_scale", self.variance_scale, ("auto", "loo"))
        else:
            check_non_negative(variance_scale=self.variance_scale)
        check_choice("normalize", self.normalize, (True, False))
        check_count(max_iter=self.max_iter)
        check_positive(tol=self.tol)

    @property
    def coef_cov_(self) -> Array:
        """The Laplace covariance of `coef_.ravel()`, built on request because it may be large."""
        check_fitted(self)
        prior_variances = reciprocal(self.input_scale_) ** 2 / self.weight_precision_
        return self.posterior_.coef_covariance(prior_variances)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the log of the probability (n, k) of each class, averaged over the posterior."""
        X = check_new_rows(self, X)
        likelihood = class_likelihood(len(self.classes_))
        return np.vstack(
            [
                likelihood.log_probabilities(mean, self.variance_scale_ * covariance)
                for mean, covariance in self.posterior_.latent_blocks(X)
            ]
        )

    def predict_latent(self, X: ArrayLike) -> Normal | tuple[Normal, ...]:
        """Return the Laplace posterior of the log odds of `classes_[1]`, without `variance_scale_`.

        With more than two classes, return one Normal a class: its score less the mean score.
        """
        X = check_new_rows(self, X)
        return score_posteriors(self.posterior_.latent_blocks(X))
