"""Scores of predictions against what was observed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occamkit import metrics
from occamkit._types import Array
from occamkit.distributions import Categorical, Predictive
from occamkit.workflow.targets._bounds import probability_below

# Predictions and the values observed, in batches that different fits made.
Batches = Sequence[tuple[Predictive, Array]]

_ROWS_KEPT = 2000


@dataclass(frozen=True)
class CandidateResult:
    """How one candidate did.

    log_score : its mean log density on held-out rows.
    log_evidence : of the target in its own units; None if it has none, or saw only some rows.
    rows : how many rows its final fit used.
    """

    name: str
    description: str
    weight: float
    log_score: float
    log_evidence: float | None
    rows: int


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Up to 2,000 predictions for rows that were held out, for plots.

    Regression has `predicted`, the 95% interval from `lower` to `upper`, and `pit`, the
    probability given to values below the observed one. Classification has `probs`, and
    `observed` holds indices of classes.
    """

    observed: Array
    predicted: Array | None = None
    lower: Array | None = None
    upper: Array | None = None
    pit: Array | None = None
    probs: Array | None = None

    @classmethod
    def collect(cls, batches: Batches, rng: np.random.Generator) -> "HeldOut":
        def columns(dist: Predictive, y: Array) -> dict[str, Array]:
            if isinstance(dist, Categorical):
                return {"observed": y, "probs": dist.probs}
            lower, upper = dist.interval(0.95)
            ends = {"lower": lower, "upper": upper}
            # A value with probability of its own, such as a repeated 0, gets a random rank in it.
            below, up_to = probability_below(dist, y), dist.cdf(y)
            pit = below + rng.random(len(y)) * (up_to - below)
            return {"observed": y, "predicted": dist.mean(), "pit": pit, **ends}

        parts = [columns(*batch) for batch in batches]
        kept = rng.permutation(sum(len(y) for _, y in batches))[:_ROWS_KEPT]
        return cls(**{key: np.concatenate([p[key] for p in parts])[kept] for key in parts[0]})


def evaluate(model: Batches, baseline: Batches) -> dict[str, float]:
    """Return the model's scores, and the baseline's under names that begin `baseline_`."""
    theirs = {f"baseline_{name}": value for name, value in _scores(baseline).items()}
    return {"rows": sum(len(y) for _, y in model), **_scores(model), **theirs}


def _scores(batches: Batches) -> dict[str, float]:
    names = ("accuracy", "brier") if isinstance(batches[0][0], Categorical) else None
    sizes = [len(y) for _, y in batches]
    scores = {}
    for name in ("log_score", *(names or ("rmse", "crps", "coverage"))):
        power = 2 if name == "rmse" else 1
        values = [getattr(metrics, name)(*batch) ** power for batch in batches]
        scores[name] = float(np.average(values, weights=sizes) ** (1 / power))
    return scores
