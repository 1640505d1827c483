"""Bayes' rule over class priors and class-conditional densities."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, xlogy

from occamkit._arrays import as_input_errors
from occamkit._classifier import LogProbabilityClassifier
from occamkit._types import Array
from occamkit.errors import InputError, NumericalError
from occamkit.linear._light_weights import warn_unless_counts
from occamkit.linear.discriminants._summary_classifier import SummaryClassifier

Priors: TypeAlias = Mapping[Any, float] | ArrayLike | None


class GenerativeClassifier(LogProbabilityClassifier, SummaryClassifier):
    """A classifier with a density for the inputs of each class.

    Attributes
    ----------
    class_prior_ : (k,) the probability of each class before the inputs are seen.
    log_likelihood_ : the sum of log p(x, y) over the training rows. It is joint, so it cannot be
        compared with the log p(y | x) of a logistic regression.
    n_parameters_ : the number of free parameters, whatever the shrinkage or smoothing.
    n_samples_seen_ : the total weight of the training rows.
    """

    priors: Priors

    def _fit_densities(self, summary: Any, class_prior: Array) -> tuple[float, int]:
        """Store the densities. Return the sum of log p(x | y) and the number of parameters."""
        raise NotImplementedError

    def _class_scores(self, X: Any) -> Array:
        """Return log p(x | class), shape (n, k), up to a term common to the classes."""
        raise NotImplementedError

    def _common_score(self, X: Any) -> Array:
        """Return that term, shape (n,)."""
        raise NotImplementedError

    def _counts_rows(self) -> bool:
        """Say whether the densities depend on the total weight, beyond the rows' shares of it."""
        return True

    def _fit_summary(self, summary: Any) -> None:
        if self._counts_rows():
            warn_unless_counts(summary.weights)
        prior = _class_prior(self.priors, summary.classes, summary.weights)
        log_likelihood, n_parameters = self._fit_densities(summary, prior)
        n_free_priors = int(np.count_nonzero(summary.weights)) - 1 if self.priors is None else 0
        self.class_prior_ = prior
        self.log_likelihood_ = log_likelihood + float(xlogy(summary.weights, prior).sum())
        self.n_parameters_ = n_parameters + n_free_priors

    @np.errstate(divide="ignore", over="ignore", invalid="ignore")
    def _joint_scores(self, X: Any) -> Array:
        scores = self._class_scores(X) + np.log(self.class_prior_)
        lost = np.flatnonzero(~np.isfinite(scores.max(axis=1)))
        if lost.size:
            raise NumericalError(
                f"Row {lost[0]} of X is too far from every class for double precision. "
                "Check its values and units."
            )
        return scores

    @np.errstate(over="ignore", invalid="ignore")
    def score_samples(self, X: ArrayLike) -> Array:
        """Return log p(x), shape (n,). It is low for a row unlike those of any class."""
        checked = self._check_new(X)
        scores = logsumexp(self._joint_scores(checked), axis=1) + self._common_score(checked)
        # Only a distance that overflows gives NaN, and the density that far out is zero.
        return np.where(np.isnan(scores), -np.inf, scores)

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the log odds (n,) of `classes_[1]`, or with more classes their scores (n, k)."""
        scores = self._joint_scores(self._check_new(X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the log probability (n, k) of each class."""
        scores = self._joint_scores(self._check_new(X))
        scores -= scores.max(axis=1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def _class_prior(priors: Priors, classes: NDArray[Any], weights: Array) -> Array:
    """Return the priors (k,), shared among the classes that have rows."""
    if priors is None:
        return weights / weights.sum()
    labels = classes.tolist()
    with as_input_errors():
        given = np.asarray(list(priors.values()) if isinstance(priors, Mapping) else priors, float)
    if not ((given >= 0).all() and abs(given.sum() - 1) <= 1e-5):
        raise InputError(f"priors must be probabilities that sum to 1, not {priors!r}.")
    if isinstance(priors, Mapping):
        if missing := [label for label in labels if label not in priors]:
            raise InputError(f"priors lacks the class {missing[0]!r}. Give each class a prior.")
        given = np.array([priors[label] for label in labels], dtype=np.float64)
    elif given.shape != classes.shape:
        raise InputError(
            f"priors has {given.size} entries, but the classes are {labels}. Give one for each, "
            "or a dict from label to prior, which may name classes that are still to come."
        )
    given = given * (weights > 0)
    if not given.any():
        raise InputError("priors is zero for every class that has rows. Raise one of them.")
    return given / given.sum()
