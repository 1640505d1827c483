"""Logistic and softmax regression by Newton's method."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from occamkit._checks import (
    check_choice,
    check_count,
    check_new_inputs,
    check_non_negative,
    check_positive,
)
from occamkit._linalg import matmul
from occamkit._types import Array, Seed
from occamkit.distributions import Categorical
from occamkit.inference import class_likelihood
from occamkit.linear._labelled_rows import (
    ClassWeight,
    LabelledRows,
    prepare_rows,
    user_coefficients,
)
from occamkit.linear._logistic_mode import maximize_likelihood, maximize_penalized

# scikit-learn's names for solvers of this same problem. liblinear also penalises the intercept.
_SOLVERS = ("newton-cholesky", "newton-cg", "lbfgs", "sag", "saga")


class LogisticRegression(ClassifierMixin, BaseEstimator):
    """Minimise C * (weighted log loss) + |coef|^2 / 2 by damped Newton steps on the full Hessian.

    Two classes have one row of weights, and more have a softmax. The intercept is not penalised.

    Parameters
    ----------
    penalty : "l2", or None for no penalty.
    C : the inverse strength of the penalty, in the units of X as given. `np.inf` is no penalty,
        and then separable classes cause a warning.
    tol : stop after a step shorter than this many standard errors.
    fit_intercept : whether there is an intercept.
    class_weight : None, "balanced", or a dict from label to a factor on its rows' weights.
    max_iter : the cap on Newton steps.
    warm_start : whether to start from the last fit.
    l1_ratio, dual, intercept_scaling, random_state, solver, verbose, n_jobs : accepted so that code
        written for scikit-learn runs. A value that would change the optimum is refused.

    Attributes
    ----------
    classes_ : the sorted labels of rows with positive weight.
    coef_, intercept_ : (1, d) and (1,) for two classes; else (k, d) and (k,), summing to zero.
    n_iter_ : (1,) the Newton steps taken.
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
        solver: str = "newton-cholesky",
        max_iter: int = 100,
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

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the weights. A sample weight of k counts as k copies of the row."""
        check_choice("penalty", self.penalty, ("l2", None))
        check_choice("l1_ratio", self.l1_ratio, (0, None))
        check_choice("dual", self.dual, (False,))
        check_choice("solver", self.solver, _SOLVERS)
        check_choice("warm_start", self.warm_start, (True, False))
        if np.inf != self.C:
            check_positive(C=self.C)
        check_non_negative(tol=self.tol)
        check_count(max_iter=self.max_iter, minimum=0)
        rows = prepare_rows(self, X, y, sample_weight)
        start = self._start(rows)
        if self.penalty is None or np.isinf(self.C):
            weights, n_iter = maximize_likelihood(rows, start, max_iter=self.max_iter, tol=self.tol)
        else:
            weights, n_iter = maximize_penalized(
                rows, 1 / self.C, start, max_iter=self.max_iter, tol=self.tol
            )
        self.classes_ = rows.classes
        self.coef_, self.intercept_ = user_coefficients(weights, rows.center, rows.spread)
        self.n_iter_ = np.array([n_iter])
        return self

    def _start(self, rows: LabelledRows) -> Array:
        resumable = (
            self.warm_start
            and hasattr(self, "coef_")
            and np.array_equal(self.classes_, rows.classes)
            and self.coef_.shape[1] == len(rows.center)
        )
        if not resumable:
            return rows.base_rate_weights()
        weights = self.coef_ * rows.spread
        if rows.has_intercept:
            weights = np.column_stack([weights, self.intercept_ + self.coef_ @ rows.center])
        return weights if len(weights) == 1 else weights[1:] - weights[0]

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the log odds (n,) of `classes_[1]`, or with more classes their scores (n, k)."""
        scores = matmul(check_new_inputs(self, X), self.coef_.T) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the log probability (n, k) of each class."""
        scores = self.decision_function(X)
        log_odds = scores[:, None] if scores.ndim == 1 else scores[:, 1:] - scores[:, :1]
        return class_likelihood(len(self.classes_)).log_probabilities(log_odds)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability (n, k) of each class."""
        return np.exp(self.predict_log_proba(X))

    def predict_dist(self, X: ArrayLike) -> Categorical:
        """Return the distribution of the label at each row."""
        return Categorical(self.predict_proba(X), self.classes_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
