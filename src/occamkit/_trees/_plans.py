"""Which boosters to average on a table of a given size."""

import math
from dataclasses import dataclass, replace
from typing import Any

# Up to here, rows are too few to spare some for early stopping.
_SMALL_ROWS = 1600
# From this work a round, the rounds are cut, so that the time grows as the root of the work.
_FULL_WORK = 900_000
_FULL_ROWS = 30_000
_MAX_RATE = 0.3


@dataclass(frozen=True)
class Plan:
    """One booster.

    ranked : whether a category is split by its levels' ranks. Otherwise, a level at a time.
    settings : LightGBM's other parameters.
    """

    rounds: int
    rate: float
    leaves: int
    ranked: bool
    stops_early: bool
    settings: dict[str, Any]

    def stretched(self, factor: float) -> "Plan":
        """Return a plan that goes about as far in `factor` times the rounds."""
        rounds = math.ceil(self.rounds * factor)
        return replace(self, rounds=rounds, rate=min(self.rate / factor, _MAX_RATE))


_COARSE = {"max_bin": 15, "min_data_in_leaf": 8, "feature_fraction_bynode": 0.5}
_RANDOM = {"max_bin": 63, "min_data_in_leaf": 4, "extra_trees": True}
_BAGGED = {"feature_fraction_bynode": 0.6, "bagging_fraction": 0.7, "bagging_freq": 1}
_SHALLOW = {"feature_fraction_bynode": 0.6}
_BALANCED = {"feature_fraction_bynode": 0.5, "max_depth": 6, "lambda_l2": 5}

# Boosters that differ in depth and in how they split a category err differently.
_SMALL = (Plan(40, 0.2, 12, False, False, _RANDOM), Plan(25, 0.2, 12, False, False, _COARSE))
_LARGE = (
    Plan(800, 0.08, 24, True, True, _BAGGED),
    Plan(800, 0.15, 8, True, True, _SHALLOW),
    Plan(600, 0.12, 40, False, True, _BALANCED),
)


def plans_for(n_rows: int, n_features: int, trees_a_round: int, effort: float) -> list[Plan]:
    """Return the boosters to average."""
    if n_rows <= _SMALL_ROWS:
        return [plan.stretched(effort) for plan in _SMALL]
    # Gradients and partitions cost a row about as much as ten columns' histograms.
    work = n_rows * (n_features + 10) * trees_a_round
    affordable = len(_LARGE) * min(1, math.sqrt(_FULL_WORK / work))
    count = max(1, round(affordable))
    # With fewer rounds and more rows, each tree does more.
    growth = math.sqrt(max(1, n_rows / _FULL_ROWS))
    return [
        replace(plan, leaves=round(plan.leaves * growth)).stretched(effort * affordable / count)
        for plan in _LARGE[:count]
    ]
