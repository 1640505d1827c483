"""A support vector classifier, given its way of fitting two classes."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit import _checks
from occamkit._estimator._fitting import weighted_fit
from occamkit._estimator._kernel_inputs import check_classification_points
from occamkit._scoring import Classifier
from occamkit._types import Array, ClassWeight, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.distributions import Categorical
from occamkit.errors import InputError
from occamkit.svm import _multiclass, _probabilities
from occamkit.svm._base import SupportVectorMachine, needs_probability, row_weights
from occamkit.svm._machines import Machines, joined
from occamkit.svm._multiclass import PAIRWISE, Fit, TwoClassFit
from occamkit.svm._solver import Budget
from occamkit.svm._training import TrainingRows


class SupportVectorClassifier(Classifier, SupportVectorMachine, ABC):
    _strategies: ClassVar[tuple[str, ...]]
    class_weight: ClassWeight
    decision_function_shape: str
    break_ties: bool
    multiclass: str

    @weighted_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the points X, dense or sparse, and their labels y (n,)."""
        budget = self._budget()
        self._check_arguments()
        rng = _checks.check_random_state(self.random_state)
        X, classes, codes = check_classification_points(
            self, self.kernel, X, y, accept_sparse="csr"
        )
        copies = row_weights(sample_weight, len(codes))
        totals = np.bincount(codes, copies).astype(np.float64)
        factors = _checks.class_factors(self.class_weight, classes, totals)
        weights = copies * factors[codes]
        # A weight of zero is no row at all, and a class of such rows is no class.
        kept = np.flatnonzero(weights)
        present = np.flatnonzero(totals * factors)
        if len(present) < 2:
            found = f"one class, {classes[present].tolist()[0]!r}" if len(present) else "no class"
            raise InputError(
                f"y holds {found}, not counting rows of zero weight. A classifier needs at least 2."
            )
        rows = self._training_rows(X, np.searchsorted(present, codes), weights, kept, copies)
        strategy = self.multiclass if len(present) > 2 else "binary"
        code = _code(strategy, len(present), rng)
        self._check_feasible(totals[present], factors[present], code)

        support, expansion, machines = self._fit_rows(rows, strategy, code, budget)
        self.classes_, self.class_weight_ = classes[present], factors[present]
        self.multiclass_, self.code_book_ = strategy, code
        self._store(X, kept[support], expansion, machines)
        self.n_support_ = np.bincount(rows.y[support], minlength=len(present)).astype(np.int32)
        self.n_iter_, self.dual_objective_ = machines.steps, machines.objective.copy()
        self.pair_calibration_: TemperatureScaling | None = None
        self.calibration_: TemperatureScaling | None = None
        if self._calibrates:
            machines = joined([machines, *self._calibrate(rows, budget, rng)])
        self._warn(machines)
        return self

    def decision_function(self, X: Any) -> Array:
        """Return (n,) margins for two classes, positive for the second, or (n, n_classes) scores.

        With `decision_function_shape="ovo"`, pairwise machines return a column for each pair.
        """
        margins = self._margins(X)
        if self.multiclass_ == "binary":
            return margins[:, 0]
        if self.multiclass_ in PAIRWISE and self.decision_function_shape == "ovo":
            return margins
        return self._scores(margins, break_ties=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each point's class."""
        winners = self._winners(self._margins(X))
        return self.classes_[winners]

    @needs_probability
    def predict_proba(self, X: Any) -> Array:
        """Return calibrated probabilities (n, n_classes), whose argmax is `predict`."""
        self._check_calibrated("calibration_")
        assert self.calibration_ is not None
        margins = self._margins(X)
        probs = self.calibration_.probabilities(self._logits(margins))
        return _probabilities.with_winners(probs, self._winners(margins))

    @needs_probability
    def predict_log_proba(self, X: Any) -> Array:
        """Return the log of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @needs_probability
    def predict_dist(self, X: Any) -> Categorical:
        """Return `predict_proba` as a distribution over `classes_`."""
        return Categorical(self.predict_proba(X), self.classes_)

    @property
    def probA_(self) -> Array:
        """libsvm's A in p = 1 / (1 + exp(A f + B)) for each machine; empty if not calibrated."""
        _checks.check_fitted(self)
        scaling = self.pair_calibration_ or self.calibration_
        return np.full(len(self.intercept_), -1 / scaling.temperature) if scaling else np.empty(0)

    @property
    def probB_(self) -> Array:
        """libsvm's B, which is 0 so that p crosses one half where the decision changes."""
        return np.zeros_like(self.probA_)

    @abstractmethod
    def _two_class_fit(self, budget: Budget, negative_target: float) -> TwoClassFit: ...

    def _check_arguments(self) -> None:
        _checks.check_choice("multiclass", self.multiclass, self._strategies)
        shape = self.decision_function_shape
        _checks.check_choice("decision_function_shape", shape, ("ovr", "ovo", None))
        _checks.check_choice("break_ties", self.break_ties, (True, False))
        if shape == "ovo" and self.multiclass not in PAIRWISE:
            raise InputError(
                "decision_function_shape='ovo' asks for a score for each pair of classes, which "
                f"multiclass={self.multiclass!r} does not fit. Use decision_function_shape='ovr'."
            )

    def _check_feasible(self, totals: Array, factors: Array, code: Array | None) -> None:
        """Refuse class sizes and weights for which one of the machines has no solution."""

    def _fit_rows(
        self, rows: TrainingRows, strategy: str, code: Array | None, budget: Budget
    ) -> Fit:
        n_classes = int(rows.y.max()) + 1
        negative_target = -1 / (n_classes - 1) if strategy == "ovr_shifted" else -1.0
        fit = self._two_class_fit(budget, negative_target)
        if code is None:
            return _multiclass.fit_pairs(rows, n_classes, fit, budget)
        return _multiclass.fit_splits(rows, code, fit, budget)

    def _calibrate(
        self, rows: TrainingRows, budget: Budget, rng: np.random.Generator
    ) -> list[Machines]:
        """Fit the temperatures to cross-validated margins, and return the folds' machines."""
        margins = np.empty((len(rows), len(self.intercept_)))
        scored, machines = np.zeros(len(rows), dtype=bool), []
        for held in rows.held_out(rows.y, rng):
            fit = self._fit_rows(rows.take(~held), self.multiclass_, self.code_book_, budget)
            margins[held], scored[held] = fit[1](rows.points[held]), True
            machines.append(fit[2])
        if not scored.any():
            margins, scored = self.expansion_(rows.points), ~scored
        margins, labels, weights = margins[scored], rows.y[scored], rows.weights[scored]
        if self.multiclass_ in PAIRWISE:
            self.pair_calibration_ = _probabilities.fit_pair_temperature(
                margins, labels, weights, len(self.classes_)
            )
        self.calibration_ = _probabilities.fit_temperature(self._logits(margins), labels, weights)
        return machines

    def _scores(self, margins: Array, *, break_ties: bool = False) -> Array:
        """Return (n, n_classes) scores, of which the first largest is the prediction."""
        if self.multiclass_ == "binary":
            return np.column_stack([np.zeros(len(margins)), margins])
        if self.multiclass_ == "ecoc" and self.code_book_ is not None:
            return _multiclass.decode(margins, self.code_book_)
        if self.multiclass_ not in PAIRWISE:
            return margins
        count = _multiclass.votes if self.multiclass_ == "ovo" else _multiclass.rounds_survived
        scores = count(margins, len(self.classes_))
        if break_ties:
            scores += _multiclass.tie_breaker(margins, len(self.classes_))
        return scores

    def _winners(self, margins: Array) -> Indices:
        if self.multiclass_ == "binary":
            return (margins[:, 0] > 0).astype(np.intp)
        return self._scores(margins, break_ties=self.break_ties).argmax(axis=1)

    def _logits(self, margins: Array) -> Array:
        if self.pair_calibration_ is None:
            return self._scores(margins)
        log_odds = margins / self.pair_calibration_.temperature
        return _probabilities.couple(log_odds, len(self.classes_))


def _code(strategy: str, n_classes: int, rng: np.random.Generator) -> Array | None:
    """Return each class's side in each machine, where all machines see all rows."""
    if strategy == "binary":
        return np.array([[-1.0], [1.0]])
    if strategy in ("ovr", "ovr_shifted"):
        return 2 * np.eye(n_classes) - 1
    return _multiclass.output_code(n_classes, rng) if strategy == "ecoc" else None
