"""What an equation gives up against the full model, on the same held-out rows."""

from typing import Any

import numpy as np
from scipy import stats

from occamkit._types import Array, Indices
from occamkit.workflow._fitting import Outcome
from occamkit.workflow._intervals import standard_errors
from occamkit.workflow._training_data import TrainingData


def compare_fits(
    data: TrainingData, simple: Outcome, full_data: TrainingData, full: Outcome
) -> dict[str, Any]:
    """Return `describe()["comparison"]` for two fits to the same folds."""
    rows = np.concatenate([rows for _, rows in simple.checks])
    losses = _log_scores(full_data, full) - _log_scores(data, simple)
    units: Indices = rows if data.groups is None else data.groups[rows]
    df = max(len(np.unique(units)) - 1, 1)
    loss = float(losses.mean())
    reach = float(stats.t.ppf(0.975, df) * standard_errors(losses[None], units)[0])
    return {
        "weights": {one.name: one.weight for one in full.candidates if one.weight},
        "evaluation": full.evaluation,
        "log_score_loss": loss,
        "log_score_loss_lower": loss - reach,
        "log_score_loss_upper": loss + reach,
    }


def _log_scores(data: TrainingData, outcome: Outcome) -> Array:
    return np.concatenate(
        [
            blend.predict_dist(data.design.take(rows)).logpdf(data.y[rows])
            for blend, rows in outcome.checks
        ]
    )
