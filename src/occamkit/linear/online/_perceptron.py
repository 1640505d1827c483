"""Rosenblatt's perceptron, and Widrow and Hoff's adaline."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from occamkit._caller import warn
from occamkit._checks import (
    check_choice,
    check_classification_data,
    check_count,
    check_new_inputs,
    check_non_negative,
    check_positive,
    check_random_state,
    check_sample_weight,
    class_factors,
    forget_fit,
    warn_iteration_cap,
)
from occamkit._estimator._fitting import weighted_fit
from occamkit._estimator._overflow import refuses_overflow
from occamkit._linalg import matmul, reciprocal
from occamkit._types import Array, ClassWeight, Indices, Seed
from occamkit.errors import ConvergenceWarning, InputError
from occamkit.linear.discriminants._class_moments import ColumnMoments
from occamkit.linear.discriminants._score_classifier import ScoreClassifier
from occamkit.linear.discriminants._summary_classifier import counted_rows, declared_classes
from occamkit.linear.online._perceptron_training import Run, Schedule, merge_copies, train

_SWITCHES = ("fit_intercept", "shuffle", "early_stopping", "warm_start", "normalize", "average")


class Perceptron(ScoreClassifier, BaseEstimator):
    """Learn a linear boundary one row at a time; with more classes, each against the rest.

    Parameters
    ----------
    rule : "perceptron" updates the weights at each misclassified row, and warns if it ends without
        separating the classes. "adaline" lowers the squared error to targets of +1 and -1.
    normalize : whether to learn on standardised columns. `coef_` is always in the units of X.
    average : whether a run that does not separate the classes returns its average weights over
        the later half of its epochs, instead of its last weights.
    eta0 : the learning rate. Adaline divides it by the mean squared row length and by the epoch.
    penalty : None, "l2", "l1" or "elasticnet".
    alpha, l1_ratio : the strength of the penalty, and the share of l1 in "elasticnet".
    max_iter : the most epochs (passes over the rows).
    tol, n_iter_no_change : stop once `n_iter_no_change` epochs in a row fail to lower the mean
        loss by `tol`. By default that is 5 epochs, and up to 200 on few rows.
    early_stopping, validation_fraction : whether to judge progress by the accuracy on held-out
        rows instead, and what share of the rows to hold out.
    fit_intercept : whether to fit an intercept.
    shuffle, random_state : whether to reorder the rows for each epoch, and the seed for that.
    class_weight : None, "balanced", or a dict from each label to a factor on its rows' weights.
    warm_start : whether to start from the weights of the last fit.
    verbose, n_jobs : accepted as in scikit-learn, with no effect.

    Attributes
    ----------
    coef_, intercept_ : (1, d) and (1,) for two classes; else (k, d) and (k,).
    separated_ : (1,) or (k,) whether the perceptron rule got every row right on that boundary.
    n_iter_ : the most epochs that a boundary took; after `partial_fit`, one more for each call.
    input_moments_ : the columns' mean and spread so far.

    Examples
    --------
    >>> from occamkit.linear import Perceptron
    >>> model = Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> model.predict([[1, 0], [1, 1]]).tolist(), model.separated_.tolist()
    ([0, 1], [True])
    """

    coef_: Array
    intercept_: Array
    input_moments_: ColumnMoments
    n_iter_: int

    def __init__(
        self,
        rule: str = "perceptron",
        *,
        normalize: bool = True,
        average: bool = True,
        penalty: str | None = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        class_weight: ClassWeight = None,
        warm_start: bool = False,
    ) -> None:
        self.rule = rule
        self.normalize = normalize
        self.average = average
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the weights. A sample weight of k counts as k copies of the row."""
        self._check_arguments()
        if not self.warm_start:
            forget_fit(self)
        X, classes, codes = check_classification_data(self, X, y)
        X, classes, codes, counts = self._weighted(X, classes, codes, sample_weight)
        _check_two_classes(classes)
        resume = (
            self.warm_start
            and hasattr(self, "coef_")
            and np.array_equal(self.classes_, classes)
            and self.coef_.shape[1] == X.shape[1]
        )
        runs = self._learn(X, classes, codes, counts, resume=resume, streaming=False)
        self._warn_unless_converged(runs)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over these rows. The first call must list all the `classes`."""
        self._check_arguments()
        resume = hasattr(self, "coef_")
        if self.early_stopping or isinstance(self.class_weight, str):
            raise InputError(
                "early_stopping and class_weight='balanced' need all the rows at once. Use fit."
            )
        if classes is None and not resume:
            raise InputError("The first call of partial_fit must list every label in classes.")
        X, seen, codes = check_classification_data(self, X, y, reset=not resume)
        known = declared_classes(self.classes_ if classes is None else classes, seen)
        if resume and not np.array_equal(known, self.classes_):
            raise InputError(f"classes must stay {self.classes_.tolist()}. To change it, use fit.")
        _check_two_classes(known)
        codes = np.searchsorted(known, seen)[codes]
        X, seen, codes, counts = self._weighted(X, known, codes, sample_weight)
        codes = np.searchsorted(known, seen)[codes]
        self._learn(X, known, codes, counts, resume=resume, streaming=True)
        return self

    @refuses_overflow
    def decision_function(self, X: ArrayLike) -> Array:
        """Return the score (n,) of `classes_[1]`, or with more classes their scores (n, k)."""
        scores = matmul(check_new_inputs(self, X), self.coef_.T) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _check_arguments(self) -> None:
        check_choice("rule", self.rule, ("perceptron", "adaline"))
        check_choice("penalty", self.penalty, (None, "l2", "l1", "elasticnet"))
        for name in _SWITCHES:
            check_choice(name, getattr(self, name), (True, False))
        check_positive(eta0=self.eta0, validation_fraction=self.validation_fraction)
        check_non_negative(alpha=self.alpha, l1_ratio=self.l1_ratio)
        check_count(max_iter=self.max_iter)
        if self.tol is not None:
            check_non_negative(tol=self.tol)
        if self.n_iter_no_change is not None:
            check_count(n_iter_no_change=self.n_iter_no_change)
        if self.l1_ratio > 1:
            raise InputError(f"l1_ratio must be from 0 to 1, not {self.l1_ratio}.")

    def _weighted(
        self, X: Array, classes: NDArray[Any], codes: Indices, sample_weight: ArrayLike | None
    ) -> tuple[Array, NDArray[Any], Indices, Array]:
        counts = check_sample_weight(sample_weight, len(X))
        counts = np.ones(len(X)) if counts is None else counts
        totals = np.bincount(codes, counts, len(classes)).astype(np.float64)
        counts = counts * class_factors(self.class_weight, classes, totals)[codes]
        if not counts.any():
            raise InputError("class_weight is zero for every row. Raise it for some class.")
        X, classes, codes, _ = counted_rows(X, classes, codes, counts)
        X, counts = np.ascontiguousarray(X), counts[counts > 0]
        if self.shuffle:
            X, codes, counts = merge_copies(X, codes, counts)
        else:
            X = X.copy()
        return X, classes, codes, counts

    def _learn(
        self,
        X: Array,
        classes: NDArray[Any],
        codes: Indices,
        counts: Array,
        *,
        resume: bool,
        streaming: bool,
    ) -> list[Run]:
        """Train each boundary on X, which is standardised in place, and store the results."""
        moments = ColumnMoments.from_data(X, np.zeros(1), np.zeros_like(codes), counts)
        epochs_before = 0
        if resume and streaming:
            moments, epochs_before = moments + self.input_moments_, self.n_iter_
        center, scale = self._center_and_scale(moments)
        X -= center
        X *= reciprocal(scale)
        positives = [1] if len(classes) == 2 else range(len(classes))
        starts = np.zeros((len(positives), X.shape[1] + 1))
        if resume:
            starts[:, :-1] = self.coef_ * scale
            starts[:, -1] = (self.intercept_ + self.coef_ @ center) * self.fit_intercept
        schedule = self._schedule(len(X), 1 if streaming else self.max_iter, epochs_before)
        rng = check_random_state(self.random_state)
        held_out = self._held_out(codes, rng)
        runs = [
            train(X, np.where(codes == code, 1.0, -1.0), counts, start, schedule, rng, held_out)
            for code, start in zip(positives, starts, strict=True)
        ]
        weights = np.array([run.weights for run in runs])
        self.classes_, self.input_moments_ = classes, moments
        self.coef_ = weights[:, :-1] * reciprocal(scale)
        self.intercept_ = weights[:, -1] - self.coef_ @ center
        self.separated_ = np.array([run.ending == "separated" for run in runs])
        self.n_iter_ = epochs_before + max(run.n_epochs for run in runs)
        return runs

    def _center_and_scale(self, moments: ColumnMoments) -> tuple[Array, Array]:
        mean, spread = moments.means[0], moments.spreads()[1]
        if not self.normalize:
            return np.zeros_like(mean), np.ones_like(mean)
        return (mean, spread) if self.fit_intercept else (0 * mean, np.hypot(mean, spread))

    def _schedule(self, n_rows: int, max_iter: int, epochs_before: int) -> Schedule:
        l1_share = {"l1": 1.0, "elasticnet": self.l1_ratio}.get(self.penalty or "", 0.0)
        strength = self.alpha if self.penalty else 0.0
        return Schedule(
            adaline=self.rule == "adaline",
            rate=float(self.eta0),
            l1=strength * l1_share,
            l2=strength * (1 - l1_share),
            fit_intercept=self.fit_intercept,
            shuffle=self.shuffle,
            average=self.average,
            max_iter=max_iter,
            tol=self.tol,
            # On few rows an epoch is cheap, and its loss says little about progress.
            patience=self.n_iter_no_change or min(max(10_000 // n_rows, 5), 200),
            epochs_before=epochs_before,
        )

    def _held_out(self, codes: Indices, rng: np.random.Generator) -> Indices:
        """Return the same share of each class's rows, or none without early stopping."""
        if not self.early_stopping:
            return np.zeros(0, dtype=np.intp)
        members = [rng.permutation(np.flatnonzero(codes == code)) for code in np.unique(codes)]
        held = [rows[: int(self.validation_fraction * len(rows))] for rows in members]
        if self.validation_fraction >= 1 or not sum(map(len, held)):
            raise InputError(
                f"validation_fraction={self.validation_fraction} leaves no rows to train or to "
                "validate on. Change it, or set early_stopping=False."
            )
        return np.concatenate(held)

    def _warn_unless_converged(self, runs: list[Run]) -> None:
        capped = any(run.ending == "capped" for run in runs)
        if self.rule == "adaline":
            if capped and self.tol is not None:
                warn_iteration_cap("Adaline", self.max_iter)
        elif not self.separated_.all():
            label = self.classes_[-len(runs) :][~self.separated_].tolist()[0]
            ending = f"at max_iter={self.max_iter}" if capped else "improving"
            warn(
                f"The perceptron stopped {ending} with rows still misclassified: class {label!r} "
                "is not linearly separable from the rest, or more epochs are needed. Use "
                "rule='adaline' or LogisticRegression, or set tol=None and raise max_iter.",
                ConvergenceWarning,
            )


def _check_two_classes(classes: NDArray[Any]) -> None:
    if len(classes) < 2:
        raise InputError(
            f"There is only one class, {classes.tolist()[0]!r}. At least 2 are needed."
        )
