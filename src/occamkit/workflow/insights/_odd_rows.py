"""Which held-out rows are too surprising, allowing for how many were checked."""

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import Categorical, Predictive
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.ensemble._bounds import smaller_tail
from occamkit.workflow.insights._results import OddRow
from occamkit.workflow.stacking._check import Check

# The share of the rows called odd that may be so by chance.
_FALSE_DISCOVERIES = 0.05
_MOST_LISTED, _NEXT_LISTED = 20, 5


def find_odd_rows(
    data: TrainingData, check: Check
) -> tuple[tuple[OddRow, ...], tuple[OddRow, ...], int]:
    """Return the oddest rows, the next oddest, and how many are odd."""
    rows, sizes = check.rows, [len(batch.y) for batch in check.batches]
    pairs = zip(check.judged, check.batches, strict=True)
    probabilities = np.concatenate([_probability(dist, batch.y) for dist, batch in pairs])
    order = np.argsort(probabilities, kind="stable")

    # How many rows at least so surprising the model itself expects: Benjamini and Hochberg's rule.
    by_chance = len(rows) * probabilities[order]
    if tables := [dist.probs for dist in check.judged if isinstance(dist, Categorical)]:
        outcomes = np.sort(np.concatenate(tables), axis=None)
        by_chance = outcomes.cumsum()[np.searchsorted(outcomes, probabilities[order], "right") - 1]
    passed = np.flatnonzero(by_chance <= _FALSE_DISCOVERIES * np.arange(1, len(rows) + 1))
    n_odd = int(passed[-1]) + 1 if len(passed) else 0

    n_listed = min(n_odd, _MOST_LISTED)
    listed = np.concatenate([order[:n_listed], order[n_odd : n_odd + _NEXT_LISTED]])
    found: dict[int, OddRow] = {}
    owners = np.repeat(np.arange(len(sizes)), sizes)
    for k in np.unique(owners[listed]):
        own = listed[owners[listed] == k]
        dist = check.batches[k].dist[own - sum(sizes[:k])]
        found.update(zip(own, _describe(data, rows[own], dist, probabilities[own]), strict=True))
    described = tuple(found[index] for index in listed)
    return described[:n_listed], described[n_listed:], n_odd


def _probability(dist: Predictive, y: Array) -> Array:
    if isinstance(dist, Categorical):
        return dist.probs[np.arange(len(y)), y.astype(int)]
    return np.clip(2 * smaller_tail(dist, y), 0, 1)


def _describe(
    data: TrainingData, rows: Indices, dist: Predictive, probabilities: Array
) -> list[OddRow]:
    y = data.y[rows]
    columns: list[list]
    if isinstance(dist, Categorical):
        names = np.array(data.target.column.levels, dtype=object)
        observed, likeliest = names[y.astype(int)], names[dist.probs.argmax(axis=1)]
        columns = [observed.tolist(), likeliest.tolist(), [None] * len(y)]
    else:
        ends = (end.tolist() for end in dist.interval(0.95))
        columns = [y.tolist(), dist.mean().tolist(), list(zip(*ends, strict=True))]
    places = [data.place(row) for row in rows.tolist()]
    fields = zip(places, *columns, probabilities.tolist(), strict=True)
    return [OddRow(*values) for values in fields]
