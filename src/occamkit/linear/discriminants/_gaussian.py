"""Linear and quadratic discriminant analysis, and Gaussian naive Bayes."""

from typing import Any

import numpy as np

from occamkit._checks import check_choice
from occamkit._types import Array
from occamkit.linear.discriminants._class_densities import (
    ClassGaussians,
    fit_diagonal_gaussians,
    fit_gaussians,
)
from occamkit.linear.discriminants._class_moments import ClassMoments, ColumnMoments
from occamkit.linear.discriminants._generative import GenerativeClassifier, Priors
from occamkit.linear.discriminants._shrinkage import Shrinkage, check_shrinkage
from occamkit.linear.discriminants._summary_classifier import Summarizer


class GaussianClassifier(GenerativeClassifier):
    """What the Gaussian and Fisher discriminants share: all that follows from `gaussians_`."""

    shrinkage: Shrinkage
    gaussians_: ClassGaussians

    def _counts_rows(self) -> bool:
        return self.shrinkage in (None, "auto")

    def _class_scores(self, X: Array) -> Array:
        return self.gaussians_.class_scores(X)

    def _common_score(self, X: Array) -> Array:
        return self.gaussians_.common_score(X)

    @property
    def means_(self) -> Array:
        """The mean (k, d) of each class."""
        summary = self.summary_
        return (summary.by_column() if isinstance(summary, ClassMoments) else summary).means

    @property
    def covariance_(self) -> Array:
        """The shrunk covariance: (d, d) if shared, (k, d, d) if full, (k, d) if diagonal."""
        covariances = self.gaussians_.covariances()
        return covariances[0] if self.gaussians_.is_shared else covariances

    @property
    def shrinkage_(self) -> Array:
        """The amount of shrinkage applied: (1,) if the covariance is shared, else (k,)."""
        return self.gaussians_.shrinkage

    @property
    def coef_(self) -> Array:
        """The weights of `decision_function`: (1, d) for two classes, else (k, d)."""
        return self._linear_terms()[0]

    @property
    def intercept_(self) -> Array:
        """The biases of `decision_function`: (1,) for two classes, else (k,)."""
        return self._linear_terms()[1]

    @np.errstate(divide="ignore")
    def _linear_terms(self) -> tuple[Array, Array]:
        if not self.gaussians_.is_shared:
            raise AttributeError("Only covariance='shared' has a coef_ and an intercept_.")
        coef, biases = self.gaussians_.linear_terms
        coef, biases = coef.copy(), biases + np.log(self.class_prior_)
        if len(coef) == 2:
            coef, biases = np.diff(coef, axis=0), np.diff(biases)
        return coef, biases - coef @ self.gaussians_.center


class GaussianDiscriminant(GaussianClassifier):
    """Discriminant analysis: fit a Gaussian to each class, and classify by Bayes' rule.

    Parameters
    ----------
    covariance : "shared" by all classes (linear discriminant analysis), "full" for each class
        (quadratic), or "diagonal" for each class (Gaussian naive Bayes).
    shrinkage : a number s from 0 to 1 replaces the sample covariance S by (1 - s) S + s D, where
        D holds the columns' variances within classes. "auto" estimates s. None is "auto" if S is
        singular or there are too few rows to estimate it well, and otherwise 0.
    priors : the class probabilities, as a dict or in sorted order of the labels. None uses the
        classes' shares of the rows.

    Attributes
    ----------
    classes_, class_prior_, means_, covariance_, shrinkage_ : the model, in the user's units.
    coef_, intercept_ : for a shared covariance only.
    log_likelihood_, n_parameters_, n_samples_seen_ : for BIC. The likelihood is joint, log p(x, y).

    Examples
    --------
    >>> from occamkit.linear import GaussianDiscriminant
    >>> X, y = [[1.0], [2.5], [3.5], [3.0], [4.5], [6.0]], ["fail"] * 3 + ["pass"] * 3
    >>> GaussianDiscriminant().fit(X, y).predict_proba([[5.0]]).round(2)
    array([[0.06, 0.94]])
    """

    def __init__(
        self, covariance: str = "shared", *, shrinkage: Shrinkage = None, priors: Priors = None
    ) -> None:
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.priors = priors

    def _check_arguments(self) -> None:
        check_choice("covariance", self.covariance, ("shared", "full", "diagonal"))
        check_shrinkage(self.shrinkage)

    def _summarizer(self) -> Summarizer:
        return ColumnMoments.from_data if self.covariance == "diagonal" else ClassMoments.from_data

    def _fit_densities(self, summary: Any, class_prior: Array) -> tuple[float, int]:
        if self.covariance == "diagonal":
            self.gaussians_, log_likelihood = fit_diagonal_gaussians(summary, self.shrinkage)
        else:
            shared = self.covariance == "shared"
            self.gaussians_, log_likelihood = fit_gaussians(summary, self.shrinkage, shared=shared)
        return log_likelihood, self.gaussians_.n_parameters(int(np.count_nonzero(summary.weights)))
