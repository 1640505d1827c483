"""Which held-out rows are too surprising, allowing for how many were checked."""

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import Categorical, Predictive
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.insights._probing import Checks, sample_held_out
from occamkit.workflow.insights._results import OddRow
from occamkit.workflow.targets._bounds import smaller_tail

# The share of the rows called odd that may be so by chance.
_FALSE_DISCOVERIES = 0.05
_MOST_LISTED, _NEXT_LISTED = 20, 5


def find_odd_rows(
    data: TrainingData, checks: Checks, budget: int, rng: np.random.Generator
) -> tuple[tuple[OddRow, ...], tuple[OddRow, ...], int, int]:
    """Return the oddest rows, the next oddest, how many are odd, and how many were checked."""
    rows, owners = sample_held_out(checks, budget, rng)
    rows, owners = rows[np.argsort(owners, kind="stable")], np.sort(owners)
    batches = [(checks[k][0].with_light_tails(), rows[owners == k]) for k in np.unique(owners)]
    dists = [(blend.predict_dist(data.design.take(own)), data.y[own]) for blend, own in batches]
    probabilities = np.concatenate([_probability(*batch) for batch in dists])
    order = np.argsort(probabilities, kind="stable")

    # How many rows at least so surprising the model itself expects: Benjamini and Hochberg's rule.
    by_chance = len(rows) * probabilities[order]
    if tables := [dist.probs for dist, _ in dists if isinstance(dist, Categorical)]:
        outcomes = np.sort(np.concatenate(tables), axis=None)
        by_chance = outcomes.cumsum()[np.searchsorted(outcomes, probabilities[order], "right") - 1]
    passed = np.flatnonzero(by_chance <= _FALSE_DISCOVERIES * np.arange(1, len(rows) + 1))
    n_odd = int(passed[-1]) + 1 if len(passed) else 0

    n_listed = min(n_odd, _MOST_LISTED)
    listed = np.concatenate([order[:n_listed], order[n_odd : n_odd + _NEXT_LISTED]])
    found: dict[int, OddRow] = {}
    for k in np.unique(owners[listed]):
        own = listed[owners[listed] == k]
        dist = checks[k][0].predict_dist(data.design.take(rows[own]))
        found.update(zip(own, _describe(data, rows[own], dist, probabilities[own]), strict=True))
    described = tuple(found[index] for index in listed)
    return described[:n_listed], described[n_listed:], n_odd, len(rows)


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
