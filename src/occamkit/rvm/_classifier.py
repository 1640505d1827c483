"""The relevance vector machine for two or more classes."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import forget_fit
from occamkit._classifier import LogProbabilityClassifier
from occamkit._estimator._fitting import threads_by_size
from occamkit._estimator._kernel_inputs import (
    Points,
    check_classification_points,
    check_new_points,
)
from occamkit._estimator._overflow import check_no_overflow
from occamkit._types import Array
from occamkit.distributions import Normal
from occamkit.errors import InputError
from occamkit.inference._likelihoods import class_likelihood, score_posteriors
from occamkit.inference._moderation import choose_variance_scale
from occamkit.rvm._class_model import fit_labels, score_loadings
from occamkit.rvm._design import blocks
from occamkit.rvm._machine import RelevanceMachine

# The logistic likelihood's largest curvature. Its actual curvature is near 0 wherever a class is
# certain, and augmentation would take such a region for one without data.
_ROW_PRECISION = 0.25


class RVMClassifier(LogProbabilityClassifier, RelevanceMachine):
    """The relevance vector machine for classes: kernel logistic regression that keeps few rows.

    A score is b + sum of w_i k(x, x_i). Two classes have one score, the log odds of `classes_[1]`;
    more classes have one each. So k below is 1 or the number of classes. The posterior is Laplace's
    approximation.

    Parameters
    ----------
    kernel : a kernel of `occamkit.kernels`, a function f(X, Y) that returns a matrix, or "rbf",
        "linear", "poly", "sigmoid" or "precomputed". It need not be positive definite. Length
        scales that you leave out are the columns' standard deviations times one factor, which the
        evidence chooses.
    gamma, degree, coef0 : the parameters of the named kernels, as in scikit-learn. With "rbf" and
        no gamma, the width is chosen for you.
    max_iter : the limit on the solver's rounds, each of which takes many steps.
    tol : stop when no change of one precision raises the log evidence by this much.
    augment : let the probabilities become less certain away from the data, for which the model
        keeps every training row.

    Attributes
    ----------
    classes_ : the sorted labels.
    relevance_, relevance_vectors_ : the sorted numbers (r,) of the rows that any score keeps, and
        those rows.
    dual_coef_, intercept_ : the mode of w (k, r) and of b (k,); 0 where pruned.
    weight_precisions_, intercept_precision_ : of the priors, in those shapes; infinite if pruned.
    log_evidence_ : Laplace's log p(y | X) at the fitted kernel and precisions.
    variance_scale_ : the factor on the weights' variance in probabilities. It is lowered from 1 if
        leave-one-out prediction shows that variance to be too large, as with nearly separable
        classes.
    kernel_ : the kernel in use. It takes raw inputs.
    posterior_, augmentation_, n_iter_ : what predictions use, and the rounds taken.

    Examples
    --------
    >>> from occamkit.rvm import RVMClassifier
    >>> X, y = [[0.0], [1.0], [2.0], [6.0], [7.0], [8.0]], ["low"] * 3 + ["high"] * 3
    >>> RVMClassifier(gamma=0.1).fit(X, y).predict([[1.5], [6.5]]).tolist()
    ['low', 'high']
    """

    @threads_by_size
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Choose the relevance vectors, their precisions and any open kernel width."""
        self._check_arguments()
        forget_fit(self)
        X, classes, codes = check_classification_points(self, self.kernel, X, y)
        kernel, rows = self._distinct(X, codes)
        X, codes = X[rows], codes[rows]
        n, k = len(codes), len(classes)
        if k < 2:
            raise InputError(f"y has only one class, {classes[0]}. Give rows of at least two.")
        self._check_size(n, 2.5 * n + 10 * k * k, "SVC")
        fit = partial(fit_labels, n_classes=k, max_iter=self.max_iter, tol=self.tol)
        kernel, summit = self._search(kernel, X, codes, fit)

        weights, precisions = self._store(kernel, X, summit, score_loadings(k), _ROW_PRECISION)
        self.classes_, self.relevance_ = classes, rows[self.relevance_]
        self.dual_coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        self.weight_precisions_, self.intercept_precision_ = precisions[:, :-1], precisions[:, -1]
        self.log_evidence_ = summit.state.log_evidence
        mean, covariance = self.posterior_.mean(X), self.posterior_.covariance(X)
        self.variance_scale_ = choose_variance_scale(
            class_likelihood(k), mean, covariance, codes, np.ones(n)
        )
        return self

    def predict_log_proba(self, X: Any) -> Array:
        """Return the log of the probability (n, k) of each class, averaged over the posterior."""
        X = check_new_points(self, X)
        likelihood = class_likelihood(len(self.classes_))
        latents = self._latent_blocks(X, self.variance_scale_)
        return np.vstack([likelihood.log_probabilities(*latent) for latent in latents])

    def predict_latent(self, X: Any) -> Normal | tuple[Normal, ...]:
        """Return the posterior of the log odds of `classes_[1]`, without `variance_scale_`.

        With more than two classes, return one Normal a class: its score less the mean score.
        """
        return score_posteriors(self._latent_blocks(check_new_points(self, X), 1.0))

    def _latent_blocks(self, X: Points, variance_scale: float) -> Iterator[tuple[Array, Array]]:
        """Yield the mean (b, l) and covariance (b, l, l) of the log odds against class 0."""
        k = len(self.classes_)
        loadings = score_loadings(k)
        for part in blocks(len(X), k * k):
            with np.errstate(over="ignore", invalid="ignore"):
                mean = self.posterior_.mean(X[part])
                covariance = variance_scale * self.posterior_.covariance(X[part])
                covariance += np.multiply.outer(
                    self._added_variance(X[part]), loadings.T @ loadings
                )
                # A difference of two log odds has up to four times their variance.
                check_no_overflow(mean, 4 * covariance, first_row=part.start)
            yield mean, covariance
