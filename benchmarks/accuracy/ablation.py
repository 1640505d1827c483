"""What each default candidate adds, on tables that played no part in its design."""

from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import catalogue
from benchmarks.accuracy.scoring import occamkit, score
from benchmarks.harness import heading
from occamkit.workflow.candidates import _registry

_FOR_NUMBERS = ("linear", "ard", "gp", "gp-sum", "gp-steps", "gp-robust", "boosting")
_FOR_CLASSES = ("logistic", "quadratic", "gp-steps", "gp-tree", "gp-pairs", "boosting", "forest")


def _error_without(name: str, table: catalogue.Table, measure: str) -> float:
    names, families = {name, f"{name}-log", f"{name}-sqrt"}, _registry.FAMILIES

    def others(problem: object) -> list:
        return [one for family in families for one in family(problem) if one.name not in names]

    with patch.object(_registry, "FAMILIES", (others,)), threadpool_limits(1):
        return float(np.mean([occamkit(table, *split)[measure] for split in table.splits()]))


def run() -> Iterator[bool]:
    """It has no goal: one table's luck outweighs what most candidates add."""
    for classes, names, measure in (
        (False, _FOR_NUMBERS, "crps"),
        (True, _FOR_CLASSES, "log_loss"),
    ):
        heading(f"The {measure} without a candidate, over that with all")
        tables = [table for table in catalogue.UNSEEN if table.classes == classes]
        for name in names:
            ratios = [
                _error_without(name, t, measure) / score(occamkit, t)[measure] for t in tables
            ]
            print(f"  {name:<12}{np.exp(np.mean(np.log(ratios))):7.3f}", flush=True)
    yield from ()
