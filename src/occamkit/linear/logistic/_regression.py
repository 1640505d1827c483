"""Logistic and softmax regression by Newton's method, L-BFGS or stochastic gradient."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from occamkit._arrays import is_dask
from occamkit._checks import (
    check_choice,
    check_count,
    check_non_negative,
    check_positive,
    check_random_state,
    class_factors,
    forget_fit,
)
from occamkit._classifier import LogProbabilityClassifier, stream_classes
from occamkit._estimator._fitting import weighted_fit
from occamkit._estimator._overflow import refuses_overflow
from occamkit._types import Array, ClassWeight, Seed
from occamkit.errors import InputError
from occamkit.inference._likelihoods import class_likelihood
from occamkit.linear._light_weights import warn_if_shares, warn_unless_counts
from occamkit.linear.logistic._chunks import Rows, prepare_rows
from occamkit.linear.logistic._design import ColumnSummary, product
from occamkit.linear.logistic._encoding import Encoding
from occamkit.linear.logistic._labelled_rows import (
    LabelledRows,
    check_labelled_data,
    check_new_rows,
    without_weightless,
)
from occamkit.linear.logistic._mode import maximize
from occamkit.linear.logistic._sgd import Stream

# The last three are scikit-learn's other names for solvers of this same problem, and mean "auto".
# Its liblinear also penalises the intercept.
_SOLVERS = ("auto", "newton-cholesky", "lbfgs", "sgd", "newton-cg", "sag", "saga")


class LogisticRegression(LogProbabilityClassifier, BaseEstimator):
    """Class probabilities from a linear function of the inputs.

    It minimises C * (weighted log loss) + |coef|² / 2. Two classes have one row of weights, and
    more have a softmax. X may be dense or sparse, and `fit` also takes Dask collections.

    Parameters
    ----------
    penalty : "l2", or None for no penalty.
    C : one over the strength of the penalty, which applies to the unscaled columns. `np.inf` is
        no penalty; the fit then warns if the classes are separable.
    tol : stop after a step that moves the weights by less than this many standard errors.
    fit_intercept : whether to fit an intercept, which is never penalised.
    class_weight : None, "balanced", or a dict from each label to a factor on its rows' weights.
    solver : "newton-cholesky", "lbfgs" or "sgd", which all reach the same optimum. "auto" chooses
        between the first two.
    max_iter : the most steps. None is 100 for Newton, 5,000 for L-BFGS and 1,000 epochs of "sgd".
    warm_start : whether to start from the weights of the last fit.
    random_state : the seed for the order of the rows in "sgd" and `partial_fit`.
    l1_ratio, dual, intercept_scaling, verbose, n_jobs : accepted so that code written for
        scikit-learn runs. A value that would change the optimum is refused.

    Attributes
    ----------
    classes_ : the sorted labels of rows with positive weight.
    coef_, intercept_ : (1, d) and (1,) for two classes; else (k, d) and (k,), summing to zero.
    log_likelihood_ : the weighted log probability of the training labels, without the penalty.
        `partial_fit` cannot know it, and removes it.
    n_parameters_ : the free weights and intercepts, not counting constant columns.
    n_samples_seen_ : the total weight of the rows, with `class_weight`.
    input_mean_, input_std_ : (d,) the weighted mean and standard deviation of the columns.
    solver_, n_iter_ : the solver that ran, and (1,) its steps.
    last_iterate_ : after `partial_fit`, its weights before averaging, on standardised columns.

    Examples
    --------
    >>> from occamkit.linear import LogisticRegression
    >>> X, y = [[1.0], [2.5], [3.5], [3.0], [4.5], [6.0]], ["fail"] * 3 + ["pass"] * 3
    >>> LogisticRegression().fit(X, y).predict_proba([[5.0]]).round(2)
    array([[0.2, 0.8]])
    """

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        solver: str = "auto",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the weights. A sample weight of k counts as k copies of the row."""
        self._check_arguments()
        if not self.warm_start:
            forget_fit(self)
        rows = prepare_rows(self, X, y, sample_weight)
        if (strength := self._strength()) is not None:
            warn_unless_counts(rows.class_totals)
        optimum, solver = maximize(
            rows,
            strength,
            self._start(rows),
            solver=self.solver,
            max_iter=self.max_iter,
            tol=self.tol,
            rng=check_random_state(self.random_state),
        )
        self._store(rows.encoding, optimum.weights, solver, optimum.n_iter)
        self.log_likelihood_ = optimum.log_likelihood
        self.__dict__.pop("last_iterate_", None)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Take one pass of averaged stochastic gradient over new rows, whatever the `solver`.

        The first call needs `classes` unless its y holds them all. The weights approach those of
        `fit` on all the rows so far, provided that the chunks come in no systematic order.
        """
        self._check_arguments()
        self._check_can_stream(X)
        warn_if_shares(sample_weight, getattr(self, "n_samples_seen_", 0.0))
        resumed = hasattr(self, "coef_")
        X, labels, codes, weights = check_labelled_data(
            self, X, y, sample_weight, reset=not resumed
        )
        known = stream_classes(labels, classes, self.classes_ if resumed else None)
        codes = np.searchsorted(known, labels)[codes]
        factors = class_factors(self.class_weight, known, np.ones(len(known)))
        X, codes, weights = without_weightless(X, codes, weights * factors[codes])
        columns, has_intercept = ColumnSummary.from_data(X, weights), bool(self.fit_intercept)
        if resumed:
            seen = ColumnSummary(self.n_samples_seen_, self.input_mean_, self.input_std_)
            old, encoding = (Encoding(known, c, has_intercept) for c in (seen, seen + columns))
            average = old.weights(self.coef_, self.intercept_)
            stream = Stream(vars(self).get("last_iterate_", average), average, seen.weight)
            stream = stream.restandardized(old, encoding)
        else:
            encoding = Encoding(known, columns, has_intercept)
            stream = Stream(np.zeros(encoding.shape), np.zeros(encoding.shape), 0.0)
        if len(codes):
            strength = self._strength()
            stream = stream.advanced(
                LabelledRows(encoding, encoding.design(X), codes, weights),
                (strength or 0.0) * encoding.precision(normalize=strength is None),
                check_random_state(self.random_state),
            )
        self._store(encoding, stream.average, "sgd", 1)
        self.last_iterate_ = stream.latest
        self.__dict__.pop("log_likelihood_", None)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_arguments(self) -> None:
        check_choice("penalty", self.penalty, ("l2", None))
        check_choice("l1_ratio", self.l1_ratio, (0, None))
        check_choice("dual", self.dual, (False,))
        check_choice("solver", self.solver, _SOLVERS)
        check_choice("warm_start", self.warm_start, (True, False))
        if np.inf != self.C:
            check_positive(C=self.C)
        check_non_negative(tol=self.tol)
        if self.max_iter is not None:
            check_count(max_iter=self.max_iter, minimum=0)

    def _check_can_stream(self, X: ArrayLike) -> None:
        if is_dask(X):
            raise InputError("partial_fit takes rows in memory. Give Dask input to fit.")
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise InputError(
                "class_weight='balanced' needs all the rows at once. Give partial_fit a dict."
            )
        if hasattr(self, "coef_") and not hasattr(self, "input_mean_"):
            raise InputError("This model was saved without what partial_fit needs. Fit it again.")

    def _strength(self) -> float | None:
        return None if self.penalty is None or np.isinf(self.C) else 1 / self.C

    def _start(self, rows: Rows) -> Array:
        encoding = rows.encoding
        resumable = (
            self.warm_start
            and hasattr(self, "coef_")
            and np.array_equal(self.classes_, encoding.classes)
            and self.coef_.shape[1] == len(encoding.center)
        )
        if resumable:
            return encoding.weights(self.coef_, self.intercept_)
        return encoding.base_rate_weights(rows.class_totals)

    def _store(self, encoding: Encoding, weights: Array, solver: str, n_iter: int) -> None:
        self.classes_: NDArray[Any] = encoding.classes
        self.coef_: Array
        self.intercept_: Array
        self.coef_, self.intercept_ = encoding.coefficients(weights)
        self.n_parameters_ = encoding.n_parameters
        self.n_samples_seen_: float = encoding.columns.weight
        self.input_mean_: Array = encoding.columns.mean
        self.input_std_: Array = encoding.columns.std
        self.solver_, self.n_iter_ = solver, np.array([n_iter])

    @refuses_overflow
    def decision_function(self, X: ArrayLike) -> Array:
        """Return the log odds (n,) of `classes_[1]`, or with more classes their scores (n, k)."""
        scores = product(check_new_rows(self, X), self.coef_.T) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @refuses_overflow
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the log probability (n, k) of each class."""
        scores = self.decision_function(X)
        log_odds = scores[:, None] if scores.ndim == 1 else scores[:, 1:] - scores[:, :1]
        return class_likelihood(len(self.classes_)).log_probabilities(log_odds)
