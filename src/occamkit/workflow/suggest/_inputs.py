"""The inputs that tell rows apart: those of the space, and any more that candidates show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from occamkit._types import Array, Mask
from occamkit.gp.table._averaged import squared_distances
from occamkit.tables import RawTable
from occamkit.workflow._hashing import fingerprints
from occamkit.workflow.encoding._encoder import Design, Encoder
from occamkit.workflow.encoding._features import as_numbers
from occamkit.workflow.encoding._identifiers import is_identifier, read_cells
from occamkit.workflow.space import Space
from occamkit.workflow.space._space import distinct
from occamkit.workflow.suggest._runs import Runs, label_codes
from occamkit.workflow.targets._several import find_target

# How far a number's scale follows its rank among the candidates, which lie close where it matters.
_RANK_WEIGHT = 0.7
_MOST_DESCRIPTORS = 6
_PRIOR_RELEVANCE = 6.0


@dataclass(frozen=True, eq=False)
class Inputs:
    """A row holds a value of each of the space's factors, and then of each of `more`.

    more : the columns that the fit left out, and that vary among the candidates. Each has its
        labels' codes, or None if it holds numbers.
    descriptors : by the place of a category, the numbers (levels, m) that describe each level.
    shares : how much of an input each column is, where several describe one category.
    runs : those of each target that has a goal, if its model keeps them.
    reference : rows that show the range of each number, and if `is_table` its distribution.
    """

    space: Space
    runs: Sequence[Runs]
    reference: Array
    shares: Array
    more: dict[str, Array | None]
    descriptors: dict[int, Array]
    is_table: bool = False

    @classmethod
    def of_space(cls, space: Space, runs: Sequence[Runs]) -> "Inputs":
        ends = np.array([space.grid.low, space.grid.high])
        return cls(space, runs, ends, np.ones(len(space.factors)), {}, {})

    @classmethod
    def of_candidates(
        cls, space: Space, runs: Sequence[Runs], raw: RawTable, targets: Sequence[str]
    ) -> "Inputs":
        """The candidates' rows are `reference`."""
        rows, more, numbers = space.read(raw), dict[str, Array | None](), []
        kept = {x: flag for own in runs for x, flag in zip(own.names, own.is_level, strict=True)}
        for header in raw.cells.columns if runs else ():
            if find_target(header, [*space.names, *targets]):
                continue
            name = find_target(header, kept)
            column, cells = read_cells(raw, header, "category" if name and kept[name] else None)
            is_number = column.kind in ("number", "date")
            if name is None:
                if column.kind == "number" and not is_identifier(column, cells):
                    numbers.append(as_numbers(cells))
            elif is_number != kept[name] and 1 < cells.n_unique() <= len(cells) / (2 - is_number):
                values = as_numbers(cells) if is_number else label_codes(cells.cast(pl.String))
                more[name] = None if is_number else np.unique(values[~np.isnan(values)])
                own = more[name]
                rows = np.column_stack([rows, values if own is None else _places(values, own)])
        inputs = cls(space, runs, rows, np.ones(rows.shape[1]), more, {}, is_table=True)
        return inputs._with_descriptors(np.reshape(numbers, (-1, len(rows))).T)

    @property
    def is_level(self) -> Mask:
        return np.array([codes is not None for codes in self._codes.values()])

    @cached_property
    def _codes(self) -> dict[str, Array | None]:
        factors = self.space.factors
        return {f.name: label_codes(f.levels) if f.levels else None for f in factors} | self.more

    def in_space(self, rows: Array) -> Array:
        return rows[:, : len(self.space.factors)]

    def widened(self, rows: Array) -> Array:
        """Return rows of the space, of which nothing more is known."""
        return np.pad(rows, ((0, 0), (0, len(self.more))), constant_values=np.nan)

    def design(self, encoder: Encoder, rows: Array) -> Design:
        return encoder.encode_values(self.space.values_for(encoder, self.in_space(rows)))

    def within_reach(self, rows: Array) -> Array:
        """Return rows, with the nearest allowed ones in place of those that the user rules out."""
        rows = distinct(rows)
        own = self.in_space(rows)
        allowed = self.space.allows(own)
        if allowed.all():
            return rows
        return np.vstack([rows[allowed], self.widened(self.space.settle(own[~allowed]))])

    def rows_of(self, runs: Runs) -> Array:
        rows = np.full((len(runs.y), len(self.shares)), np.nan)
        for own, (name, codes) in zip(rows.T, self._codes.items(), strict=True):
            if name in runs.names and runs.is_level[runs.names.index(name)] == (codes is not None):
                values = runs.values[:, runs.names.index(name)]
                own[:] = values if codes is None else _places(values, codes)
        return rows

    def is_tried(self, rows: Array) -> Mask:
        """Return the rows that were run or are running."""
        space, own = self.space, self.in_space(rows)
        if self._made is None:
            return space.is_tried(own)
        unfinished = fingerprints(np.vstack([space.pending, space.failed]))
        is_unfinished = np.isin(fingerprints(own), unfinished)
        return np.isin(fingerprints(rows), self._made) | is_unfinished

    @cached_property
    def _made(self) -> NDArray[np.uint64] | None:
        """The runs' fingerprints, if inputs that the fit left out tell rows apart."""
        if not (self.runs and (self.more or np.isnan(self.space.observed).any())):
            return None
        return fingerprints(np.vstack([self.rows_of(own) for own in self.runs]))

    def geometry(self, seen: Array) -> "Geometry":
        """Return the coordinates on which a target that was measured at these rows is modelled."""
        extra = [own.shape[1] for own in self.descriptors.values()]
        is_level = np.append(self.is_level, np.zeros(sum(extra), dtype=bool))
        shares = np.concatenate([self.shares, *(np.full(m, 1 / m) for m in extra)])
        knots = {}
        both = self.described(np.vstack([self.reference, seen]))
        for place in np.flatnonzero(~is_level).tolist():
            values = both[~np.isnan(both[:, place]), place]
            distinct, firsts = np.unique(values if len(values) else 0.0, return_index=True)
            spots = _to_unit(distinct)
            if self.is_table and len(values):
                spots += _RANK_WEIGHT * (_to_unit(stats.rankdata(values)[firsts]) - spots)
            knots[place] = distinct, spots
        return Geometry(self, is_level, shares, knots)

    def described(self, rows: Array) -> Array:
        """Return rows with logs taken where they suit, and then their levels' descriptors."""
        columns = [self.space.to_unit(self.in_space(rows)), rows[:, len(self.space.factors) :]]
        for place, numbers in self.descriptors.items():
            levels = rows[:, place]
            known = levels < len(numbers)
            columns.append(np.full((len(rows), numbers.shape[1]), np.nan))
            columns[-1][known] = numbers[levels[known].astype(int)]
        return np.hstack(columns)

    def _with_descriptors(self, numbers: Array) -> "Inputs":
        """Find the numbers, among the inputs and these others, that each category decides."""
        rows, is_level = self.reference, self.is_level
        every, shares, descriptors = np.hstack([rows, numbers]), self.shares.copy(), {}
        free = np.append(~is_level, np.ones(numbers.shape[1], dtype=bool))
        for place in np.flatnonzero(is_level).tolist():
            known = every[~np.isnan(rows[:, place])]
            levels, firsts, owners = np.unique(
                known[:, place].astype(int), return_index=True, return_inverse=True
            )
            if not 2 < len(levels) <= len(known) / 2:
                continue
            table = known[firsts]
            alike = (known == table[owners]) | (np.isnan(known) & np.isnan(table[owners]))
            found = free & alike.all(axis=0) & (np.fmax.reduce(table) > np.fmin.reduce(table))
            free &= ~found
            among_inputs, others = np.split(found, [rows.shape[1]])
            shares[among_inputs] = 1 / max(among_inputs.sum(), 1)
            if others.any():
                own = _condensed(table[:, rows.shape[1] :][:, others])
                descriptors[place] = np.full((levels.max() + 1, own.shape[1]), np.nan)
                descriptors[place][levels] = own
        return replace(self, shares=shares, descriptors=descriptors)


@dataclass(frozen=True, eq=False)
class Geometry:
    """Turns rows into the coordinates of an `AveragedGP`.

    knots : for each number, some of its values and where they lie between 0 and 1.
    """

    inputs: Inputs
    is_level: Mask
    shares: Array
    knots: dict[int, tuple[Array, Array]]

    def __call__(self, rows: Array) -> Array:
        points = self.inputs.described(rows)
        for place, (values, spots) in self.knots.items():
            own = points[:, place]
            points[:, place] = np.where(np.isnan(own), spots.mean(), np.interp(own, values, spots))
        return points

    def prior_correlation(self, rows: Array, others: Array) -> Array:
        """Return each row's greatest correlation with another, were nothing known of the target."""
        distances = squared_distances(self(rows), self(others), self.is_level).mean(axis=0)
        return np.exp(-_PRIOR_RELEVANCE * distances).max(axis=1, initial=0)


def _places(values: Array, codes: Array) -> Array:
    """Return each code's place in `codes`. Those that it lacks get places after its end."""
    places: dict[float, int] = {code: i for i, code in enumerate(np.nan_to_num(codes, nan=-1))}
    known = np.nan_to_num(values, nan=-1)
    found = np.array([places.get(code, len(codes) + code) for code in known], dtype=float)
    return np.where(np.isnan(values) & (-1 not in places), np.nan, found)


def _to_unit(ordered: Array) -> Array:
    return (ordered - ordered[0]) / (ordered[-1] - ordered[0] or 1.0)


def _condensed(numbers: Array) -> Array:
    """Return a few descriptors as they are, and many as their leading principal components."""
    if numbers.shape[1] <= _MOST_DESCRIPTORS:
        return numbers
    scores = np.nan_to_num(stats.zscore(numbers, nan_policy="omit"))
    axes, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    return axes[:, sizes > 0.1 * sizes[0]][:, :_MOST_DESCRIPTORS]
