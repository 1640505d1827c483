"""Temperature scaling: one divisor for the scores of all classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax

from occamkit._caller import warn
from occamkit._checks import check_positive
from occamkit._types import Array, Mask
from occamkit.calibration._outcomes import check_outcomes
from occamkit.distributions import Categorical
from occamkit.distributions._arguments import as_floats, require
from occamkit.errors import DataWarning, InputError

# At this multiple of the widest gap between scores, probabilities are uniform to 1e-12.
_HOTTEST = 1e12
# The search covers this range of log(1 / temperature), and bisection narrows it below 1e-15.
_LOG_RANGE = 300.0
_BISECTIONS = 60


@dataclass(frozen=True)
class TemperatureScaling:
    """Makes class probabilities softer or sharper, without changing the order of a row's classes.

        p = softmax(scores / temperature)

    `from_data` fits the temperature. Give it rows that the classifier was not trained on.

    Scores are logits (n, k), with -inf for an impossible class, or a Categorical, whose log
    probabilities are used.

    >>> from occamkit.calibration import TemperatureScaling
    >>> print(TemperatureScaling(2.0).probabilities([[0.0, 2.0]]).round(2))
    [[0.27 0.73]]
    """

    temperature: float

    def __post_init__(self) -> None:
        check_positive(temperature=self.temperature)

    @classmethod
    def from_data(
        cls,
        scores: ArrayLike | Categorical,
        labels: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit to held-out rows. Labels are column indices, or the classes of a Categorical.

        Of each target, 1 / (N + 2) goes to the strongest wrong class, which keeps the temperature
        above 0 on separable data. A sample weight of k counts as k copies of the row.
        """
        logits = _centered_logits(scores)
        classes = scores.classes if isinstance(scores, Categorical) else np.arange(logits.shape[1])
        codes, weights = check_outcomes(labels, classes, len(logits), sample_weight)
        is_label = codes[:, None] == np.arange(logits.shape[1])
        ruled_out = np.isneginf(logits[is_label]) & (weights > 0)
        if ruled_out.any():
            raise InputError(
                f"The label of row {ruled_out.argmax()} has probability 0, which no temperature "
                "can change. Pass the model's logits, or raise its probabilities above 0."
            )
        logits, is_label, weights = (array[weights > 0] for array in (logits, is_label, weights))
        possible = np.isfinite(logits)
        widest = -logits[possible].min()
        if not widest:
            return cls(1.0)
        logits = logits / widest
        own, rival = logits[is_label], np.where(is_label, -np.inf, logits).max(axis=1)
        targets = own + np.where(np.isfinite(rival), rival - own, 0.0) / (weights.sum() + 2)
        return cls(float(widest / _best_coldness(logits, possible, targets, weights)))

    def log_probabilities(self, scores: ArrayLike | Categorical) -> Array:
        """Return the log of `probabilities`."""
        return log_softmax(_centered_logits(scores) / self.temperature, axis=1)

    def probabilities(self, scores: ArrayLike | Categorical) -> Array:
        """Return the calibrated probabilities (n, k), in the columns of `scores`."""
        return np.exp(self.log_probabilities(scores))


def _best_coldness(logits: Array, possible: Mask, targets: Array, weights: Array) -> float:
    """Return the b at which the mean logit under softmax(b * logits) is that of the targets.

    Their difference is the slope of the convex log loss, so it rises with b.
    """
    finite = np.where(possible, logits, 0.0)

    def slope(log_coldness: float) -> float:
        probs = softmax(np.exp(log_coldness) * logits, axis=1)
        return float(weights @ (np.einsum("nk,nk->n", probs, finite) - targets))

    low, high = -np.log(_HOTTEST), _LOG_RANGE
    if slope(low) >= 0:
        warn(
            "The scores are no better than chance on these rows, so the calibrated probabilities "
            "are uniform. Check that the labels match the columns.",
            DataWarning,
        )
        return 1 / _HOTTEST
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if slope(middle) < 0 else (low, middle)
    return float(np.exp(high))


@np.errstate(divide="ignore")
def _centered_logits(scores: ArrayLike | Categorical) -> Array:
    """Return the logits (n, k), less the largest in each row."""
    logits = (
        np.log(scores.probs) if isinstance(scores, Categorical) else as_floats(scores, "scores")
    )
    if logits.ndim != 2 or logits.shape[1] < 2:
        raise InputError(
            f"scores has shape {logits.shape}, but needs a column for each of two or more "
            "classes. For one score per row, use PlattScaling."
        )
    require(logits < np.inf, logits, "scores", "finite or -inf")
    top = logits.max(axis=1)
    require(top > -np.inf, top, "each row's largest score", "finite")
    return logits - top[:, None]
