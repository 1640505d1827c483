"""What the linear and the GP estimators of a `Family` show to their users."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit import _checks
from occamkit._arrays import as_float_array
from occamkit._classifier import ProbabilityClassifier
from occamkit._estimator._fitting import weighted_fit
from occamkit._scoring import Regressor
from occamkit._types import Array
from occamkit.distributions import Normal, Ordinal, Predictive
from occamkit.distributions._arguments import require
from occamkit.errors import InputError
from occamkit.inference.families import Censored, Counts, Family, Grades, Successes
from occamkit.inference.families._family import most_log_variance

FAMILIES: dict[str, Family] = {
    "normal": Censored(),
    "lognormal": Censored(log=True),
    "weibull": Censored(log=True, noise="extreme"),
    "loglogistic": Censored(log=True, noise="logistic"),
    "poisson": Counts(0.0),
    "negative_binomial": Counts(),
    "binomial": Successes(0.0),
    "beta_binomial": Successes(),
}
_CONTEXTS = {Censored: "censoring", Counts: "exposure", Successes: "trials"}


class LatentModel(ABC):
    """A posterior over a latent function, which a subclass fits."""

    family_: Any
    # The factor on predictive variances that allows for a prior and a shape tuned on few rows.
    inflation_: float = 1.0
    _most_variance_: float | None = None

    def predict_latent(self, X: Any) -> Normal:
        """Return the posterior of the latent function at each row."""
        latent = self._plug_in_latent(_checks.check_new_inputs(self, X))
        return Normal(latent.loc, np.sqrt(self.inflation_) * latent.scale)

    @abstractmethod
    def _plug_in_latent(self, X: Array) -> Normal: ...

    @abstractmethod
    def _training_inputs(self, X: Any) -> Any:
        """Check the arguments and X."""

    @abstractmethod
    def _fit_latent(
        self, family: Family, X: Any, outcomes: Array, weights: Array
    ) -> Callable[[], float]:
        """Set `family_` and the posterior, from rows that all have weight.

        Return the function that computes `inflation_`, which a classifier does without.
        """

    def _predictive(self, latent: Normal, context: Array | None = None) -> Any:
        family = self.family_.widened(self.inflation_)
        return family.predictive(
            latent.loc, latent.variance().clip(0, self._most_variance_), context
        )


class FamilyRegressor(LatentModel, Regressor):
    """Censored numbers, counts or successes, as `family` says."""

    family: str

    @weighted_fit
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        censoring: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Self:
        """Fit the posterior. A sample weight of k counts as k copies of the row.

        censoring : 1 where the true value is above y, -1 where it is below, and 0 where it is y.
        exposure : the time or amount in which each count arose; by default 1.
        trials : out of how many each y succeeded; by default 1.
        """
        _checks.check_choice("family", self.family, tuple(FAMILIES))
        _checks.forget_fit(self)
        X, family = self._training_inputs(X), FAMILIES[self.family]
        y = _checks.check_target(self, y, len(X), np.float64)
        context = _context(family, len(y), censoring=censoring, exposure=exposure, trials=trials)
        if context is None:
            context = np.full(len(y), float(not isinstance(family, Censored)))
        weights = _weights(sample_weight, len(y))
        used = (weights > 0) & _informative(family, y, context)
        if isinstance(family, Censored) and abs(context[used].mean()) == 1:
            raise InputError("Every row is censored on the same side. At least one must not be.")
        if not used.any():
            raise InputError(f"{_CONTEXTS[type(family)]} is 0 in every row that has weight.")
        outcomes, weights = np.column_stack([y, context])[used], weights[used]
        inflation = self._fit_latent(family, X[used], outcomes, weights)
        self.inflation_ = inflation()
        if isinstance(self.family_, Censored):
            self.scale_ = self.family_.scale
        else:
            self.dispersion_ = self.family_.dispersion
        if isinstance(family, Counts):
            spread = family.location(outcomes, weights)[1]
            self._most_variance_ = most_log_variance(spread)
        return self

    def predict_dist(
        self, X: Any, *, exposure: ArrayLike | None = None, trials: ArrayLike | None = None
    ) -> Predictive:
        """Return the distribution of a new, uncensored value at each row.

        Without `exposure` a count is for one unit. Without `trials` it is the proportion's.
        """
        latent = self.predict_latent(X)
        context = _context(self.family_, len(latent), exposure=exposure, trials=trials)
        return self._predictive(latent, context)

    def predict(
        self, X: Any, *, exposure: ArrayLike | None = None, trials: ArrayLike | None = None
    ) -> Array:
        """Return the mean of `predict_dist`."""
        return self.predict_dist(X, exposure=exposure, trials=trials).mean()


class GradeClassifier(LatentModel, ProbabilityClassifier):
    """Grades, in the `order` given or else sorted."""

    order: ArrayLike | None

    @weighted_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the posterior. A sample weight of k counts as k copies of the row."""
        _checks.forget_fit(self)
        X = self._training_inputs(X)
        classes, codes = _checks.check_labels(self, y, len(X))
        weights = _weights(sample_weight, len(codes))
        used = weights > 0
        seen, codes = np.unique(codes[used], return_inverse=True)
        classes = classes[seen]
        if len(classes) < 2:
            raise InputError(
                f"y holds only one class, {classes.tolist()[0]!r}. At least 2 are needed."
            )
        if self.order is not None:
            order = np.asarray(self.order)
            names = order.tolist() if order.ndim == 1 else []
            if wrong := [label for label in classes.tolist() if names.count(label) != 1]:
                raise InputError(f"order must name the grade {wrong[0]!r} once, lowest first.")
            classes, codes = order, np.array(list(map(names.index, classes.tolist())))[codes]
        outcomes = np.column_stack([codes, np.zeros(len(codes))])
        family = Grades.of(outcomes[:, 0], weights[used], len(classes))
        self._fit_latent(family, X[used], outcomes, weights[used])
        self.classes_, self.thresholds_ = classes, self.family_.cuts
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability (n, k) of each grade, averaged over the posterior."""
        return self._predictive(self.predict_latent(X)).probs

    def predict_dist(self, X: Any) -> Ordinal:
        """Return the distribution of the grade at each row."""
        return Ordinal(self.predict_proba(X), self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Classes that have no order cannot be told apart along one latent value.
        tags.classifier_tags.poor_score = True
        return tags


def _weights(sample_weight: ArrayLike | None, n: int) -> Array:
    weights = _checks.check_sample_weight(sample_weight, n)
    return np.ones(n) if weights is None else weights


def _context(family: Family, n: int, **given: ArrayLike | None) -> Array | None:
    name = _CONTEXTS[type(family)]
    for other, values in given.items():
        if other != name and values is not None:
            suiting = (k for k, one in FAMILIES.items() if _CONTEXTS[type(one)] == other)
            raise InputError(f"{other} needs one of the families {', '.join(suiting)}.")
    if given.get(name) is None:
        return None
    context = as_float_array(given[name])
    if context.shape not in ((), (n,)):
        raise InputError(f"{name} has shape {context.shape}, but needs ({n},).")
    context = context * np.ones(n)
    if name == "censoring":
        require(np.isin(context, (-1, 0, 1)), context, name, "-1, 0 or 1")
    else:
        require(np.isfinite(context) & (context >= 0), context, name, "zero or positive")
    if name == "trials":
        require(context == np.floor(context), context, name, "whole numbers")
    return context


def _informative(family: Family, y: Array, context: Array) -> Any:
    """Refuse an impossible y, and mark the rows whose y was not certain from the start."""
    if isinstance(family, Censored):
        require((y > 0) | (not family.log), y, "y", "positive for a family on the log scale")
        return True
    require(y >= 0, y, "y", "zero or positive")
    if isinstance(family, Successes):
        require(y <= context, y, "y", "at most trials")
    require((context > 0) | (y == 0), y, "y", "0 where the exposure is")
    return context > 0
