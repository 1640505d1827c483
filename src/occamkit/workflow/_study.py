"""One fit from start to end: plan it, run it, score its rule, and read off any equation."""

import copy
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from occamkit._cores import one_blas_thread
from occamkit.distributions import Categorical
from occamkit.workflow._fitting import Outcome, fit_and_check
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._candidate import Effort, Progress
from occamkit.workflow.candidates._registry import plan_candidates
from occamkit.workflow.decisions._rule import Rule
from occamkit.workflow.decisions._scores import rule_scores
from occamkit.workflow.equation import (
    at_the_mode,
    compare_fits,
    forget_sums,
    is_equation,
    read_equation,
    with_fixed_fills,
)
from occamkit.workflow.equation._coefficients import notes_on_separation
from occamkit.workflow.stacking._folds import plan_folds
from occamkit.workflow.stacking._plan import Plan

_SMALL_SIDE = 500


@dataclass(frozen=True, eq=False)
class Study:
    """What a fit is to do.

    names : the candidates that were asked for, if any.
    compare : beside an equation, fit the full model too.
    """

    names: Sequence[str]
    effort: Effort
    n_jobs: int | None
    rule: Rule | None
    compare: bool
    progress: Progress
    announce: Callable[[str], None]

    def run(self, data: TrainingData, rng: np.random.Generator) -> "Findings":
        folds = plan_folds(data, self.effort.held_out_rows, rng)
        seed = int(rng.integers(2**31))
        candidates = plan_candidates(data, self.effort, self.names, seed)
        width = data.design.plain.shape[1]
        if not is_equation(self.names):
            plan = Plan.make(candidates, folds, width, self.n_jobs)
            self.announce(_in_words(plan))
            return Findings(data, plan, self._fit(data, plan, rng, with_baseline=not self.names))

        plan = Plan.make(list(map(at_the_mode, candidates)), folds, width, self.n_jobs)
        if not self.compare:
            self.announce(_in_words(plan))
            return self._fit_equation(data, plan, rng)
        full_plan = Plan.make(
            plan_candidates(data, self.effort, (), seed), folds, width, self.n_jobs
        )
        self.announce(
            f"{' '.join(plan.sentences())} Then, to show what that gives up (--no-compare skips "
            f"this), {_in_words(full_plan)}"
        )
        # With its own generator, the full model is the one that this seed gives by itself.
        full_rng = copy.deepcopy(rng)
        found = self._fit_equation(data, plan, rng)
        full = self._fit(data, full_plan, full_rng, with_baseline=True)
        return replace(found, comparison=compare_fits(found.data, found.outcome, data, full))

    def _fit_equation(self, data: TrainingData, plan: Plan, rng: np.random.Generator) -> "Findings":
        data = with_fixed_fills(data)
        outcome = self._fit(data, plan, rng, with_baseline=False, exact=True)
        forget_sums(outcome.ensemble)
        (member,), positive = outcome.ensemble.members, self.rule.positive if self.rule else None
        outcome = replace(outcome, notes=(*outcome.notes, *notes_on_separation(member.model, data)))
        return Findings(data, plan, outcome, read_equation(member.model, data, positive))

    def _fit(
        self, data: TrainingData, plan: Plan, rng: np.random.Generator, **options: bool
    ) -> Outcome:
        with _threads_for(data):
            outcome = fit_and_check(data, plan, rng, self.progress, **options)
        if self.rule is None:
            return outcome
        dists = [blend.predict_dist(data.design.take(rows)) for blend, rows in outcome.checks]
        probs = np.concatenate([dist.probs for dist in dists if isinstance(dist, Categorical)])
        rows = np.concatenate([rows for _, rows in outcome.checks])
        groups = None if data.groups is None else data.groups[rows]
        scores = rule_scores(self.rule, probs, data.y[rows], groups)
        return replace(outcome, evaluation=outcome.evaluation | scores)


@dataclass(frozen=True, eq=False)
class Findings:
    """data : the table as the model encodes it."""

    data: TrainingData
    plan: Plan
    outcome: Outcome
    equation: dict[str, Any] | None = None
    comparison: dict[str, Any] | None = None

    def notes(self) -> tuple[Note, ...]:
        sampled = (
            f"To bound time and memory, {one.name} learned from {one.rows:,} rows drawn at random."
            for one in self.outcome.candidates
            if one.weight >= 0.01 and one.rows < len(self.data.y)
        )
        return (
            *self.data.notes,
            *self.plan.folds.notes,
            *self.outcome.notes,
            *(Note("sampled", text) for text in sampled),
        )


def _threads_for(data: TrainingData) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread on a small table.

    A second thread saves a fifth at most there, and on a busy machine the waits for it make a
    fit several times slower.
    """
    is_small = max(data.design.plain.shape) <= _SMALL_SIDE
    return one_blas_thread() if is_small else nullcontext()


def _in_words(plan: Plan) -> str:
    return " ".join([*plan.sentences(), plan.forecast()])
