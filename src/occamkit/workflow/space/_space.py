"""The rows that could be run, and ways to draw them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from occamkit._types import Array, Mask
from occamkit.errors import InputError
from occamkit.tables import RawTable, parse_column
from occamkit.workflow._hashing import fingerprints
from occamkit.workflow.encoding._encoder import Encoder
from occamkit.workflow.encoding._features import NEW_LEVEL
from occamkit.workflow.space._constraints import Constraint
from occamkit.workflow.space._factor import NEARLY, Factor, factors_of, translate
from occamkit.workflow.space._grid import Grid

_PROBES = 64
# A grid is listed whole if it has at most this many times the rows that are wanted.
_LISTED = 8
# A step that the user did not state is cut into ten, at most this often, until rows exist and
# those that keep the equalities are within this share of a range, or a few first steps, of another.
_REFINEMENTS, _COARSEST, _FEW_STEPS = 6, 0.03, 3
# How often a move leaves an absent ingredient out, and how often a large one changes a setting.
_KEEP_ZERO, _SWITCH = 0.8, 0.5
# A blend may go this share of the way between its rows beyond either.
_OVERSHOOT = 0.25
_ON_FACES = 0.35


@dataclass(frozen=True, eq=False)
class History:
    """What a fitted table says of its runs. Rows are in the terms of a space.

    observed, pending, failed : rows with a result, without one yet, and that failed.
    examples : observed rows, or else rows drawn from their summary.
    is_fitted : marks the rows that the model was fitted on.
    is_covered : marks the rows that are like the table's, if only those are wanted.
    """

    observed: Array
    pending: Array
    failed: Array
    examples: Array
    is_fitted: Callable[[Array], Mask] = lambda rows: np.zeros(len(rows), dtype=bool)
    chance_of_failure: Callable[[Array], Array] = lambda rows: np.zeros(len(rows))
    is_covered: Callable[[Array], Mask] | None = None


@dataclass(frozen=True, eq=False)
class Space:
    """Factors under constraints. A row (d,) holds a value of each factor.

    same : the places of the inputs that a whole batch shares.
    known : rows that are known to be feasible.
    """

    factors: tuple[Factor, ...]
    constraints: tuple[Constraint, ...]
    history: History
    same: tuple[int, ...] = ()
    known: Array | None = field(default=None, repr=False)

    @classmethod
    def of(cls, factors: Sequence[Factor], constraints: Sequence[Constraint]) -> "Space":
        none = np.empty((0, len(factors)))
        return cls(tuple(factors), tuple(constraints), History(none, none, none, none))

    def checked(self) -> "Space":
        """Return the space with steps as fine as its constraints need. Refuse an empty one."""
        if not self.constraints:
            return self
        from occamkit.workflow.space._solving import conflict_in_words, find_row

        space, best = self, None
        first_steps = (self.grid.steps / self.grid.spans)[
            self.grid.in_equality & self.grid.is_range
        ]
        for _ in range(_REFINEMENTS + 1):
            if space.grid.centre is None:
                break
            rng = np.random.default_rng(0)
            rows = space.grid.settle(
                np.vstack([self.history.examples, space._spread(_PROBES, rng)])
            )
            if len(rows := rows if len(rows) else find_row(space.grid)):
                best = replace(space, known=rows[:_PROBES])
                if space.grid.coarseness <= max(_COARSEST, _FEW_STEPS * first_steps.max(initial=0)):
                    break
            if (finer := space._refined()).factors == space.factors:
                break
            space = finer
        if best is None:
            raise InputError(conflict_in_words(self.grid))
        return best

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.factors, self.constraints)

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]

    @cached_property
    def n_levels(self) -> np.ndarray:
        return np.array([len(factor.levels or ()) for factor in self.factors])

    @property
    def is_level(self) -> Mask:
        return self.n_levels > 0

    @property
    def free(self) -> Mask:
        return self.grid.high > self.grid.low

    @property
    def observed(self) -> Array:
        return self.history.observed

    @property
    def pending(self) -> Array:
        return self.history.pending

    @property
    def failed(self) -> Array:
        return self.history.failed

    def chance_of_failure(self, rows: Array) -> Array:
        return self.history.chance_of_failure(rows)

    def is_tried(self, rows: Array) -> Mask:
        """Return the rows that were fitted on, are pending, or failed."""
        unfinished = fingerprints(np.vstack([self.pending, self.failed]))
        return self.history.is_fitted(rows) | np.isin(fingerprints(rows), unfinished)

    def like(self, row: Array) -> "Space":
        """Return the space of the rows that may share a batch with this feasible one."""
        if not self.same:
            return self
        return replace(self._pinned({i: row[i] for i in self.same}), known=row[None])

    def sample(self, n: int, rng: np.random.Generator, *, edges: bool = True) -> Array:
        """Return up to n distinct rows from all over the space.

        edges : put some on its faces and corners, where an even spread would have none.
        """
        if math.prod(factor.n_values for factor in self.factors) <= _LISTED * n:
            rows = self._all_rows()
            rows = self._covered(rows[self.grid.holds(rows)])
        else:
            # Where the table's inputs go together, rows like its own are rare in the whole box.
            n_examples = n * (4 if self.history.is_covered else 1) // 5
            n_examples *= bool(len(self.history.examples))
            drawn = [self._spread(n - n_examples, rng, edges), self._like_examples(n_examples, rng)]
            rows = self.settle(np.vstack(drawn))
        if len(rows) < _PROBES and self.known is not None:
            rows = np.vstack([rows, self.known])
        return rng.permutation(distinct(rows))[:n]

    def neighbours(self, rows: Array, scale: float, rng: np.random.Generator) -> Array:
        """Return each row moved by about `scale` ranges, less those that cannot be run."""
        return self.settle(self._moved(rows, scale, rng))

    def settle(self, rows: Array) -> Array:
        """Return the nearest rows that could be run, less those that have none."""
        return self._covered(self.grid.settle(np.where(np.isnan(rows), self.grid.low, rows)))

    def to_unit(self, rows: Array) -> Array:
        """Return rows with each number's range as 0 to 1. A level stays its index."""
        logs, starts, sizes = self._scales
        scaled = rows.astype(float)
        scaled[:, logs] = np.log(np.maximum(rows[:, logs], np.exp((starts - sizes)[logs])))
        return (scaled - starts) / sizes

    def from_unit(self, points: Array) -> Array:
        logs, starts, sizes = self._scales
        rows = starts + sizes * points
        rows[:, logs] = np.exp(rows[:, logs])
        return rows

    def allows(self, rows: Array) -> Mask:
        """Return the rows that keep to all that the user stated, whatever the table's habits."""
        allowed = np.ones(len(rows), dtype=bool)
        for factor, values in zip(self.factors, rows.T, strict=True):
            if factor.stated and factor.settings:
                allowed &= np.isin(values, factor.settings)
            elif factor.stated:
                steps = (values - factor.origin) / factor.step * factor.step_stated
                allowed &= (values >= factor.low) & (values <= factor.high)
                allowed &= np.abs(steps - np.rint(steps)) < NEARLY
        for one in (one for one in self.constraints if one.stated):
            terms = rows[:, one.weights != 0] * one.weights[one.weights != 0]
            sums, slack = terms.sum(axis=1), 1e-12 * np.abs(terms).sum(axis=1)
            room = np.minimum(sums - one.low, one.high - sums)
            allowed &= room > slack if one.strict else room >= -slack
        return allowed

    def with_fixed(self, raw: RawTable) -> RawTable:
        """Return a table with the pinned inputs that it lacks."""
        pinned = (f for f in self.factors if f.stated and len(f.settings) == 1 and not f.is_in(raw))
        added = [factor.cells(np.full(raw.cells.height, factor.settings[0])) for factor in pinned]
        return replace(raw, cells=raw.cells.hstack(added)) if added else raw

    def read(self, raw: RawTable) -> Array:
        """Return a table's rows, with NaN for a missing cell."""
        return np.column_stack([f.values(parse_column(raw, f.column)) for f in self.factors])

    def table(self, rows: Array) -> pl.DataFrame:
        return pl.DataFrame([f.cells(own) for f, own in zip(self.factors, rows.T, strict=True)])

    def values_for(self, encoder: Encoder, rows: Array) -> Array:
        """Return rows as `encoder.encode_values` takes them."""
        return translate(rows, self.factors, factors_of(encoder), NEW_LEVEL)

    @cached_property
    def _scales(self) -> tuple[Mask, Array, Array]:
        logs = np.array([factor.log for factor in self.factors])
        ends = np.array(
            [(0, 1) if f.levels else (f.low, f.high) for f in self.factors], dtype=float
        )
        ends[logs] = np.log(ends[logs])
        sizes = ends[:, 1] - ends[:, 0]
        return logs, ends[:, 0], np.where(sizes > 0, sizes, 1)

    def _pinned(self, values: Mapping[int, float]) -> "Space":
        factors = (f.only([values[i]]) if i in values else f for i, f in enumerate(self.factors))
        return replace(self, factors=tuple(factors), known=None)

    def _refined(self) -> "Space":
        """Loosen the rounding of constrained inputs, where the user did not state it."""

        def finer(factor: Factor) -> Factor:
            if factor.settings:
                is_habit = len(factor.settings) > 1 and not factor.stated
                return replace(factor, settings=()) if is_habit else factor
            step = float(f"1e{math.ceil(math.log10(factor.step) - 1e-9) - 1}")
            return factor if factor.step_stated else replace(factor, step=step, least_amount=0.0)

        bound = self.grid.weights[np.isfinite(self.grid.limits).any(axis=1)].any(axis=0)
        factors = (finer(f) if own else f for f, own in zip(self.factors, bound, strict=True))
        return replace(self, factors=tuple(factors))

    def _covered(self, rows: Array) -> Array:
        is_covered = self.history.is_covered
        return rows[is_covered(rows)] if is_covered and len(rows) else rows

    def _all_rows(self) -> Array:
        axes = [f.settings or np.linspace(*f.ends, f.n_values) for f in self.factors]
        rows = np.zeros((1, 0))
        for own in axes:
            rows = np.column_stack([np.repeat(rows, len(own), axis=0), np.tile(own, len(rows))])
        return self.grid.snap(rows)

    def _spread(self, n: int, rng: np.random.Generator, edges: bool = True) -> Array:
        """Return rows from the whole box, or from what the constraints leave of it, unrounded."""
        points = rng.random((n, len(self.factors)))
        at_end = rng.random(points.shape) < rng.choice([0, 0.4, 1], (n, 1), p=[0.7, 0.2, 0.1])
        rows = self.from_unit(np.where(at_end & edges, np.rint(points), points))
        for i, factor in enumerate(self.factors):
            if factor.settings:
                rows[:, i] = rng.choice(factor.settings, n)
        if not self.constraints or self.grid.centre is None:
            return rows
        # Rows from outside land on the faces, so most of them go on inwards.
        landed = self.grid.project(rows)
        stays = edges & (rng.random((n, 1)) < _ON_FACES)
        return np.where(stays, landed, self.grid.scatter(landed, rng))

    def _examples(self, n: int, rng: np.random.Generator) -> Array:
        return self.history.examples[rng.integers(len(self.history.examples), size=n)]

    def _like_examples(self, n: int, rng: np.random.Generator) -> Array:
        """Return rows on the line through two of the table's, and half of them moved a little."""
        if not n:
            return np.empty((0, len(self.factors)))
        first, second = self._examples(n, rng), self._examples(n, rng)
        rows = first + rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, (n, 1)) * (second - first)
        either = np.where(rng.random(rows.shape) < 0.5, first, second)
        rows = np.where(self.is_level | self._absent(either), either, rows)
        rows = np.clip(rows, self.grid.low, self.grid.high)
        return np.vstack([rows[: n // 2], self._moved(rows[n // 2 :], 0.15, rng)])

    def _absent(self, rows: Array) -> Mask:
        return (rows == 0) & np.array([factor.least_amount > 0 for factor in self.factors])

    def _moved(self, parents: Array, scale: float, rng: np.random.Generator) -> Array:
        """Move each row in all of its inputs or in a few."""
        n, d = parents.shape
        sizes = scale * np.exp(rng.uniform(-1, 1, (n, 1)))
        n_free = max(int(np.sum(self.free & ~self.is_level)), 1)
        moving = rng.random((n, d)) < rng.choice([1.5 / n_free, 0.5, 1], (n, 1))
        rows = self.from_unit(self.to_unit(parents) + sizes * rng.normal(size=(n, d)))
        rows = np.where(moving, rows, parents)
        if self.history.is_covered:
            # A difference of observed rows keeps every linear relation, known to us or not.
            shifted = parents + 2 * sizes * (self._examples(n, rng) - self._examples(n, rng))
            rows = np.where(rng.random((n, 1)) < 0.4, shifted, rows)
        stays = self.is_level | (self._absent(parents) & (rng.random((n, d)) < _KEEP_ZERO))
        rows = np.where(stays, parents, rows)
        # A coarse step is as far as another setting, which no small move would reach.
        coarse = self.grid.steps > max(scale, 0.02) * self.grid.spans
        few = np.flatnonzero(self.free & (~self.grid.is_range | coarse))
        for i in few:
            switched = rng.random(n) < min(_SWITCH, 2 * scale + 0.05) / len(few) ** 0.5
            count, settings = np.count_nonzero(switched), self.factors[i].settings
            step = rng.choice([-1, 1], count) * self.grid.steps[i]
            rows[switched, i] = (
                rng.choice(settings, count) if settings else parents[switched, i] + step
            )
        return rows


def distinct(rows: Array) -> Array:
    """Return the first of each row, in their order."""
    return rows[np.sort(np.unique(fingerprints(rows), return_index=True)[1])]
