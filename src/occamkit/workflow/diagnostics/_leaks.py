"""Inputs that give the target away."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, log_softmax

from occamkit._types import Array, Indices
from occamkit.linear.columns._formulas import product_terms, sum_terms
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._features import CategoryFeature, Feature

_LEAST_ROWS = 10
# A match must be this much less likely than chance, over all columns together.
_ODDS = 1000
_MISMATCHES = 0.03
# The rank correlation of a copy with noise of about 7% of the target's spread.
_COPY_CORRELATION, _COPY_OUTLIERS = 0.9975, 0.05
_MEASURED_VALUES, _MOST_BINS = 20, 50
# In nats: how much better bands must explain a column than a strong effect with noise does.
_LEAST_SHARPNESS = 2.0


def notes_on_leaks(
    features: Sequence[Feature], values: Sequence[Array], y: Array, name: str, *, classes: bool
) -> list[Note]:
    """`values` holds each feature's numbers or level codes, with NaN where unknown."""
    if len(y) < _LEAST_ROWS or not np.ptp(y):
        return []
    judge = _Judge(y, np.log(_ODDS * len(features)), classes=classes)
    found, numbers = [], {}
    for feature, x in zip(features, values, strict=True):
        column = feature.column
        if how := judge.how(feature, x):
            found.append(([column.name], how.format(x=column.name, y=name)))
        elif column.kind == "number" and not np.isnan(x).all():
            numbers[column.name] = x
    if not classes and len(numbers) > 1:
        X = np.column_stack([*numbers.values()])
        for kind, search in (("weighted sum", sum_terms), ("product or ratio", product_terms)):
            if terms := [list(numbers)[i] for i in search(X, y)]:
                found.append((terms, f"{name} is almost exactly a {kind} of {', '.join(terms)}"))
                break
    return [
        Note(
            "leak",
            f"{how}. Will {'these' if len(names) > 1 else 'that'} be known before {name} is? If "
            "not, this is a leak, and the scores are too good. In that case, use",
            "warning",
            option=("ignore", *names),
            columns=tuple(names) if len(names) == 1 else (),
        )
        for names, how in found
    ]


class _Judge:
    """Tests columns against one target. `bar` is the evidence needed, in nats."""

    def __init__(self, y: Array, bar: float, *, classes: bool) -> None:
        self.y, self.bar, self.classes = y, bar, classes
        self.ranks = _ranks(y)

    def how(self, feature: Feature, x: Array) -> str | None:
        """Return how the column gives the target away, with {x} and {y} for their names."""
        known = ~np.isnan(x)
        y, is_label = self.y[known], isinstance(feature, CategoryFeature)
        if feature.n_missing and known.any() and not known.all():
            gaps = 1.0 * ~known
            if self._decides(self.y, gaps) if self.classes else self._bins(gaps, self.y):
                return "whether {x} is missing almost determines {y}"
        if feature.column.kind in ("date", "image") or len(y) < max(_LEAST_ROWS, len(x) / 4):
            return None
        x = x[known]
        if self.classes:
            if self._decides(x, y) or (not is_label and self._cuts(y, x) is not None):
                return "{x} alone almost determines the class of {y}"
            return None
        if not is_label:
            own, ranks = _ranks(x), self.ranks if known.all() else _ranks(y)
            # Most columns stop here, cheaply.
            explained = (own @ ranks) ** 2 / max(float(own @ own * (ranks @ ranks)), 1.0)
            if explained < 0.1:
                return None
            if explained > 0.5 and self._is_copy(own, ranks):
                return "{x} follows {y} almost exactly, as a copy or a conversion would"
        return "{x} looks like {y} rounded or cut into bands" if self._bins(x, y) else None

    def _is_copy(self, own: Array, ranks: Array) -> bool:
        n, counts = len(own), np.unique(own, return_counts=True)[1]
        if np.array_equal(own, ranks) or np.array_equal(-own, ranks):
            return _log_orderings(counts) > self.bar
        if len(counts) < min(_MEASURED_VALUES, 0.8 * n):
            return False
        kept = n - int(_COPY_OUTLIERS * n)
        for signed in (own, -own):
            rows = np.abs(signed - ranks).argsort()[:kept]
            a, b = _ranks(signed[rows]), _ranks(ranks[rows])
            if np.mean((a - b) ** 2) < (1 - _COPY_CORRELATION) * (a.var() + b.var()):
                return bool(gammaln(kept + 1) - kept / 4 > self.bar)
        return False

    def _decides(self, x: Array, labels: Array) -> bool:
        """Say whether each value of x goes with one label."""
        distinct, counts, table = _cross_tabulate(labels, x)
        errors, freedom = len(x) - table.max(axis=0).sum(), len(distinct) * np.log(len(counts))
        return len(distinct) <= len(x) / 3 and self._convinces(counts, errors, freedom)

    def _cuts(self, labels: Array, values: Array) -> Array | None:
        """Return the values at which to cut, if each label takes one interval of them."""
        if not 0 < np.count_nonzero(np.diff(np.sort(labels))) < min(_MOST_BINS, len(labels) / 2):
            return None
        distinct, counts, table = _cross_tabulate(labels, values)
        below = table.cumsum(axis=1)
        below = below[np.argmax(below >= counts[:, None] / 2, axis=1).argsort()]
        cuts = np.sort(np.argmax(below[:-1] - below[1:], axis=1))
        bands = np.arange(len(cuts))
        right = np.sum(below[bands, cuts] - below[bands + 1, cuts]) + below[-1, -1]
        convinced = self._convinces(counts, len(labels) - int(right), gammaln(len(counts) + 1))
        return distinct[cuts] if convinced else None

    def _bins(self, x: Array, y: Array) -> bool:
        """Tell bands of y from a strong effect, which leaves gaps between them or overlaps."""
        if (cuts := self._cuts(x, y)) is None:
            return False
        distinct, bands = np.unique(y), np.searchsorted(cuts, y)
        if len(distinct) <= min(5 * (len(cuts) + 1), len(y) / 3):
            return True
        middles = np.array([np.median(y[bands == band]) for band in np.unique(bands)])
        if len(middles) < 2 or _sharpness(x, y, bands) < _LEAST_SHARPNESS:
            return False
        # Bands cut through the target's values, which are about as dense there as between cuts.
        reach = np.median(np.diff(middles)) / 4
        above = distinct[np.minimum(np.searchsorted(distinct, cuts) + 1, len(distinct) - 1)]
        at_cuts, between = (
            np.mean(np.abs(y - spots[:, None]) <= reach) for spots in ((cuts + above) / 2, middles)
        )
        if at_cuts < between / 3:
            return False
        # One cut can fall between two humps by nature, so there it must be all but exact.
        side = y > cuts[0]
        return len(cuts) > 1 or min(np.mean((x == x[0]) == s) for s in (side, ~side)) <= 0.005

    def _convinces(self, counts: Indices, errors: int, freedom: float) -> bool:
        """Require few errors, far fewer than guessing makes, and a match beyond chance."""
        n = int(counts.sum())
        if errors > min(max(_MISMATCHES * n, 1), 0.15 * (n - counts.max())):
            return False
        return bool(_log_orderings(counts) - _excuses(counts, errors) - freedom > self.bar)


def _sharpness(x: Array, y: Array, bands: Indices) -> float:
    """Return the log odds that x was cut from y, against y being x's effect plus normal noise.

    Noise would put some rows on the wrong side of a cut. In a small table, often none are.
    """
    codes = np.unique(x, return_inverse=True)[1]
    _, counts, table = _cross_tabulate(x, bands.astype(float))
    squares = (y[:, None] - np.bincount(codes, y) / counts) ** 2
    own = np.arange(len(y)), codes
    variance = squares[own].sum() / (len(y) - len(counts)) + 1e-12 * y.var()
    as_effect = log_softmax(np.log(counts) - squares / (2 * variance), axis=1)[own].sum()
    return float(-_excuses(counts, len(y) - table.max(axis=0).sum()) - as_effect)


def _excuses(counts: Indices, errors: int) -> float:
    """Return the nats that it takes to name the rows that break a pattern, and their labels."""
    rows = _log_orderings(np.array([errors, counts.sum() - errors]))
    return rows + errors * float(np.log(len(counts)))


def _cross_tabulate(labels: Array, values: Array) -> tuple[Array, Indices, Indices]:
    """Return the distinct values, each label's count, and the counts (labels, values) of pairs."""
    kinds, distinct = np.unique(labels), np.unique(values)
    pairs = kinds.searchsorted(labels) * len(distinct) + distinct.searchsorted(values)
    table = np.bincount(pairs, minlength=len(kinds) * len(distinct)).reshape(len(kinds), -1)
    return distinct, table.sum(axis=1), table


def _ranks(values: Array) -> Array:
    """Return ranks about a mean of zero; ties share theirs."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2


def _log_orderings(counts: Indices) -> float:
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())
