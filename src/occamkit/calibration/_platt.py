"""Platt scaling: a sigmoid from a two-class score to a probability."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from occamkit import errors
from occamkit._caller import warn
from occamkit._types import Array
from occamkit.calibration._outcomes import check_outcomes
from occamkit.distributions._arguments import as_finite
from occamkit.errors import InputError
from occamkit.inference import find_mode

_MAX_STEPS = 200


@dataclass(frozen=True)
class PlattScaling:
    """Turns a classifier's scores, such as an SVM's margins, into probabilities of two classes.

        p(class 1 | score) = sigmoid(slope * score + intercept)

    `from_data` fits the two numbers. Give it rows that the classifier was not trained on.

    >>> from occamkit.calibration import PlattScaling
    >>> platt = PlattScaling.from_data([-2, -1, -0.5, 0.5, 1, 2], [0, 0, 1, 0, 1, 1])
    >>> print(platt.probabilities([0.0]).round(2))
    [[0.5 0.5]]
    """

    slope: float
    intercept: float

    def __post_init__(self) -> None:
        as_finite([self.slope, self.intercept], "(slope, intercept)")

    @classmethod
    def from_data(
        cls, scores: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to the scores (n,) of held-out rows, and their labels: 0 and 1, or booleans.

        The targets are (N₁ + 1) / (N₁ + 2) and 1 / (N₀ + 2), not 1 and 0, which keeps the slope
        finite on separable data. A sample weight of k counts as k copies of the row.
        """
        values = _as_scores(scores)
        if np.asarray(labels).dtype.kind in "US":
            raise InputError("labels must be 0 and 1, or booleans. Pass y == positive_class.")
        codes, weights = check_outcomes(labels, [0, 1], len(values), sample_weight)
        used = weights > 0
        values, codes, weights = values[used], codes[used], weights[used]
        negatives, positives = np.bincount(codes, weights, minlength=2)
        if not (negatives and positives):
            raise InputError("Platt scaling needs rows of both classes. Hold out more rows.")
        targets = np.where(codes, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        base_rate = np.average(targets, weights=weights)
        log_odds = float(np.log(base_rate) - np.log1p(-base_rate))
        center = np.median(values)
        spread = np.abs(values - center).max()
        if not spread:
            return cls(0.0, log_odds)
        problem = _SigmoidFit((values - center) / spread, targets, weights / weights.sum())
        mode = find_mode(problem, np.array([0.0, log_odds]), max_iter=_MAX_STEPS, tol=1e-8)
        if not mode.converged:
            message = "Platt scaling stopped before it converged. Clip extreme scores."
            warn(message, errors.ConvergenceWarning)
        slope = mode.point[0] / spread
        return cls(float(slope), float(mode.point[1] - slope * center))

    def log_probabilities(self, scores: ArrayLike) -> Array:
        """Return the log of `probabilities`."""
        log_odds = self.slope * _as_scores(scores) + self.intercept
        return log_expit(np.column_stack([-log_odds, log_odds]))

    def probabilities(self, scores: ArrayLike) -> Array:
        """Return the probabilities (n, 2) of class 0 and class 1."""
        return np.exp(self.log_probabilities(scores))


@dataclass(frozen=True, eq=False)
class _SigmoidFit:
    """The log likelihood of soft targets at (slope, intercept), as a Newton problem."""

    scores: Array
    targets: Array
    weights: Array

    def evaluate(self, point: Array) -> tuple[float, Array]:
        log_odds = point[0] * self.scores + point[1]
        terms = self.targets * log_expit(log_odds) + (1 - self.targets) * log_expit(-log_odds)
        return float(self.weights @ terms), log_odds

    def newton_step(self, state: Array) -> tuple[Array, float]:
        residuals = self.weights * (self.targets - expit(state))
        curvature = self.weights * expit(state) * expit(-state)
        # About the curvature's own mean, the Hessian is diagonal.
        pivot = curvature @ self.scores / curvature.sum()
        offsets = self.scores - pivot
        gradient = np.array([residuals @ offsets, residuals.sum()])
        step = gradient / [curvature @ offsets**2, curvature.sum()]
        return np.array([step[0], step[1] - pivot * step[0]]), float(gradient @ step)


def _as_scores(scores: ArrayLike) -> Array:
    values = as_finite(scores, "scores")
    if values.ndim != 1:
        raise InputError(
            f"scores has shape {values.shape}, but needs one number per row. If there is a score "
            "for each class, use TemperatureScaling."
        )
    return values
