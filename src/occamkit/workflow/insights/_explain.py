"""Share a budget of predicted rows among the three questions."""

import numpy as np

from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.insights._associations import Associations
from occamkit.workflow.insights._effects import trace_effects
from occamkit.workflow.insights._importance import measure_importance
from occamkit.workflow.insights._odd_rows import find_odd_rows
from occamkit.workflow.insights._probing import Checks
from occamkit.workflow.insights._results import Insights
from occamkit.workflow.stacking._ensemble import Ensemble

# A kernel machine's prediction costs more with every training row, so the budget shrinks.
_ROW_PAIRS, _LEAST_BUDGET, _MOST_BUDGET = 7_000_000, 2000, 10_000
# Beyond this size an exact GP learns from few of the rows, and predictions are cheap again.
_LARGE_TABLE, _LARGE_BUDGET = 25_000, 8000
_MOST_CELLS = 12_000_000
_MOST_EFFECTS, _LEAST_EFFECTS = 6, 3


def explain(
    data: TrainingData,
    checks: Checks,
    final: Ensemble,
    rng: np.random.Generator,
    *,
    budget: int | None = None,
) -> Insights:
    """Find which inputs matter, what they do, and which rows look wrong.

    checks : blends, each with rows of `data` that took no part in fitting it.
    final : the blend fitted to all rows.
    budget : about how many rows may be predicted; by default it follows from the table's size.
    """
    n, width = data.design.plain.shape
    if budget is None:
        shrunk = min(max(_ROW_PAIRS // n, _LEAST_BUDGET), _MOST_BUDGET)
        budget = _LARGE_BUDGET if n > _LARGE_TABLE else shrunk
    budget = min(budget, _MOST_CELLS // width)

    odd_rows, next_rows, n_odd, n_checked = find_odd_rows(data, checks, budget // 3, rng)
    share = (budget - n_checked) // 2
    associations = Associations.sample(data, rng)
    importances, unshuffled, n_shuffled = measure_importance(data, checks, associations, share, rng)
    names = [one.name for rank, one in enumerate(importances) if one.clear or rank < _LEAST_EFFECTS]
    effects = trace_effects(data, checks, final, names[:_MOST_EFFECTS], associations, share, rng)
    return Insights(
        importances, unshuffled, n_shuffled, effects, odd_rows, next_rows, n_odd, n_checked
    )
