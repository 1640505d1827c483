"""Which boosters to average on a table of a given size."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

# Up to here, early stopping would be noisy and cost more than the rounds that it saves.
SMALL_ROWS = 1600
# Beyond this work a round, there are fewer boosters, and then fewer rounds.
_FULL_WORK = 250_000
_FULL_ROWS = 30_000
_MAX_RATE = 0.3


@dataclass(frozen=True)
class Plan:
    """One booster.

    rounds : all that it runs on a small table, and the most on a larger one.
    ranked : whether a category is split by its levels' ranks. Otherwise, a level at a time.
    settings : LightGBM's other parameters.
    """

    rounds: int
    rate: float
    leaves: int
    ranked: bool
    settings: dict[str, Any]

    def stretched(self, factor: float) -> Self:
        """Return a plan that goes about as far in `factor` times the rounds."""
        rounds = math.ceil(self.rounds * factor)
        return replace(self, rounds=rounds, rate=min(self.rate / factor, _MAX_RATE))


_COARSE = {"max_bin": 15, "min_data_in_leaf": 8, "feature_fraction_bynode": 0.5}
_RANDOM = {"max_bin": 63, "min_data_in_leaf": 4, "extra_trees": True}
_BAGGED = {"feature_fraction_bynode": 0.6, "bagging_fraction": 0.7, "bagging_freq": 1}
_SHALLOW = {"feature_fraction_bynode": 0.6}
_BALANCED = {"feature_fraction_bynode": 0.5, "max_depth": 6, "lambda_l2": 5}

# Boosters that differ in depth, in randomness and in how they split a category err differently.
_SMALL_NUMBERS = (Plan(90, 0.13, 12, False, _RANDOM),)
_SMALL_CLASSES = (Plan(35, 0.22, 12, False, _RANDOM), Plan(22, 0.22, 12, False, _COARSE))
_LARGE = (
    Plan(500, 0.08, 32, True, _BAGGED),
    Plan(800, 0.15, 8, True, _SHALLOW),
    Plan(500, 0.12, 40, False, _BALANCED),
)


def plans_for(n_rows: int, n_features: int, n_outputs: int, effort: float) -> list[Plan]:
    """Return the boosters to average."""
    if n_rows <= SMALL_ROWS:
        plans = _SMALL_NUMBERS if n_outputs == 1 else _SMALL_CLASSES
        return [plan.stretched(effort) for plan in plans]
    trees_a_round = n_outputs if n_outputs > 2 else 1
    # Gradients and partitions cost a row about as much as ten columns' histograms.
    work = n_rows * (n_features + 10) * trees_a_round
    affordable = len(_LARGE) * min(1, _FULL_WORK / work) ** 0.25
    count = max(1, round(affordable))
    # More rows support larger trees and longer steps.
    growth = max(1, n_rows / _FULL_ROWS) ** 0.25
    grown = [replace(p, leaves=round(p.leaves * growth), rate=p.rate * growth) for p in _LARGE]
    return [plan.stretched(effort * min(1, affordable / count)) for plan in grown[:count]]
