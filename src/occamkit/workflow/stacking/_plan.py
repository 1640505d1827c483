"""The work of a fit: what is tried, how it is shared out, and about what it will take."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib.parallel import get_active_backend

from occamkit._cores import allowed_cores, one_thread
from occamkit._memory import available_bytes
from occamkit._numerals import count
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.workflow._jobs import on_dask
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._candidate import Candidate, Effort, Problem
from occamkit.workflow.candidates._forecast import forecasters
from occamkit.workflow.candidates._registry import choose_candidates
from occamkit.workflow.encoding._dependence import Dependence
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.stacking._folds import Folds, plan_folds
from occamkit.workflow.targets._latent import LatentTarget

# Starting a process takes seconds, and its imports and one fit take this much memory.
_SECONDS_TO_SHARE, _PROCESS_BYTES = 12, 4e8
# A fit on a table this large keeps every core busy, so more processes would only cost memory.
_LARGE_TABLE_BYTES, _COPIES = 1e8, 6


def blas_threads(design: Design) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread unless the table is large. A busy machine then cannot stall the fit,
    and the model does not depend on how many processes share it."""
    return one_thread() if _table_bytes(design) <= _LARGE_TABLE_BYTES else nullcontext()


def _table_bytes(design: Design) -> int:
    return _COPIES * design.plain.nbytes


@dataclass(frozen=True, eq=False)
class Further:
    """One more check, whose held-out rows lie beyond a boundary, and candidates for it alone."""

    dependence: Dependence
    folds: Folds
    candidates: list[Candidate]


@dataclass(frozen=True)
class Plan:
    """The baseline is the first candidate.

    with_baseline : it joins the stack.
    n_jobs : for joblib.
    further : if there are any, `folds` ignore the groups and the time.
    counts : how many rows each one stands for.
    """

    candidates: list[Candidate]
    folds: Folds
    with_baseline: bool
    table_bytes: float
    n_jobs: int = 1
    further: tuple[Further, ...] = ()
    counts: Array | None = None

    @classmethod
    def make(
        cls,
        data: TrainingData,
        models: Sequence[Any],
        effort: Effort,
        n_jobs: int | None,
        rng: np.random.Generator,
    ) -> "Plan":
        folds, encoder = plan_folds(data, effort.held_out_rows, rng), data.encoder
        columns = encoder.coded_levels(), encoder.owners()
        problem = Problem(data.y, data.target.n_classes, *columns, effort, int(rng.integers(2**31)))
        problem = replace(problem, only_images=len(encoder.images) == len(encoder.features))
        if isinstance(data.target, LatentTarget):
            problem = replace(problem, likelihood=data.target.family)
        for boundary in (one.boundary for one in data.dependences):
            if boundary.kind == "new-group":
                problem = replace(problem, group=boundary.column)
        candidates = choose_candidates(problem, models)
        if encoder.images:  # No equation can be written in a network's features.
            candidates = [replace(one, exact=False) for one in candidates]
        # Beside a lone linear model, the baseline would get half of the weight from the prior.
        with_baseline = not (models or problem.only_images)
        plan = cls(candidates, folds, with_baseline, _table_bytes(data.design))
        # An equation is one formula for every row. And a named column that no input holds
        # cannot tell the rows apart at `predict`.
        named = sum(x is not None for x in (data.groups, data.times))
        if not plan.is_equation and named == sum(one.is_named for one in data.dependences):
            plan = plan._both_ways(data, problem, rng)
        return replace(plan, counts=data.counts, n_jobs=n_jobs or plan._sensible_jobs())

    def _both_ways(self, data: TrainingData, problem: Problem, rng: np.random.Generator) -> "Plan":
        further, enough = [], problem.effort.held_out_rows
        named = next((one for one in data.dependences if one.is_named), None)
        for one in data.dependences:
            # A date that was not asked for is passed over if its values cannot be split.
            with nullcontext() if one.is_named else suppress(InputError):
                folds = self.folds if one is named else plan_folds(data.apart(one), enough, rng)
                own = forecasters(problem, data.encoder, one.boundary) if self.with_baseline else []
                further.append(Further(one, folds, own))
        folds = plan_folds(data.apart(None), enough, rng) if named else self.folds
        return replace(self, folds=folds, further=tuple(further))

    @property
    def is_equation(self) -> bool:
        return not self.with_baseline and len(self.candidates) == 2 and self.candidates[1].exact

    def leaves_one_out(self, candidate: Candidate) -> bool:
        """Say whether one fit on all rows gives the candidate's held-out predictions too."""
        return candidate.leaves_one_out and self.folds.tied is not None

    def refits(self, candidate: Candidate) -> bool:
        """Say whether the candidate needs one more fit, on all rows, after those for the check."""
        is_bag = candidate.bagged and len(self.folds.held_out) == self.folds.n_rows
        return not (is_bag or self.leaves_one_out(candidate))

    def n_fits(self, candidate: Candidate) -> int:
        return (
            1 if self.leaves_one_out(candidate) else len(self.folds.tests) + self.refits(candidate)
        )

    def sentences(self) -> tuple[str, ...]:
        n, tried = self.folds.n_rows, self.candidates[1:]
        names = ", ".join(
            c.name + (f" ({c.rows_of(n):,} rows)" if c.rows_of(n) < n else "") for c in tried
        )
        n_fits = max(map(self.n_fits, tried))
        counts = np.ones(n) if self.counts is None else self.counts
        n_checked = sum(counts[self.folds.held_out[one.scored]].sum() for one in self.folds.checks)
        times = "once" if n_fits == 1 else f"up to {n_fits} times"
        beyond = " and for ".join(one.dependence.boundary.rows for one in self.further)
        return (
            f"{count(len(tried), 'model')} on {count(counts.sum(), 'row')}: {names}.",
            f"Each is fitted {times}, to cross-validate it on {n_checked:,.0f} rows.",
            *[f"The best may then be tested for {beyond} too."] * bool(beyond),
        )

    def in_words(self) -> str:
        workers = self.n_jobs if self.n_jobs > 0 else allowed_cores()
        seconds, n_bytes = self._seconds() / workers, workers * (_PROCESS_BYTES + self.table_bytes)
        time = f"roughly {5 * round(seconds / 5)} seconds" if seconds >= 5 else "a few seconds"
        time = time if seconds < 90 else f"roughly {seconds / 60:.0f} minutes"
        return (
            f"{' '.join(self.sentences())} That takes {time} and about {n_bytes / 1e9:.1f} GB of "
            "memory."
        )

    def _seconds(self) -> float:
        n = self.folds.n_rows
        once = sum(self.n_fits(c) * c.rows_of(n) * c.seconds_a_row for c in self.candidates)
        return once * (1 + len(self.further))

    def _sensible_jobs(self) -> int:
        if on_dask():
            return -1
        _, configured = get_active_backend()
        if configured not in (None, 1):
            return int(configured)
        if self.table_bytes > _LARGE_TABLE_BYTES:
            return 1
        affordable = available_bytes() / 2 / (self.table_bytes + _PROCESS_BYTES)
        return max(
            int(min(allowed_cores(), affordable, 2 * self._seconds() / _SECONDS_TO_SHARE)), 1
        )
