"""Fit the stack to held-out predictions, and score it on rows that had no say in its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from occamkit._types import Array, Indices
from occamkit.distributions import Predictive
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.ensemble._stack import HeldOutRows, Stack
from occamkit.workflow.stacking._cross_fitting import CrossFit
from occamkit.workflow.stacking._plan import Plan
from occamkit.workflow.stacking._scores import Batch


@dataclass(frozen=True, eq=False)
class Check:
    """The scored rows of the table, in batches.

    units : each row's group, if it has one.
    judged : each batch's prediction, with tails that excuse no gross error.
    """

    rows: Indices
    units: Indices | None
    batches: list[Batch]
    judged: list[Predictive]


class Stacker:
    """`fits` begin with the baseline. Places are positions among the held-out rows."""

    def __init__(self, data: TrainingData, plan: Plan, fits: Sequence[CrossFit]) -> None:
        self._data, self._plan, self._folds, self._fits = data, plan, plan.folds, fits
        self._entrants = fits if plan.with_baseline else fits[1:]
        self._design = data.design.take(plan.folds.held_out)

    def stack(self) -> tuple[Stack, Stack, Array]:
        """Return the stack, the baseline's own, and every candidate's own log score."""
        return self._stack(np.arange(len(self._design)), self._data.y)

    def check(self) -> Check:
        data, held_out, batches, judged = self._data, self._folds.held_out, [], []
        for fold in self._folds.checks:
            rows, places = held_out[fold.scored], fold.scored
            stack, baseline, _ = self._stack(fold.weighing, np.delete(data.y, rows))
            outputs, design = (
                [fit.outputs[places] for fit in self._entrants],
                self._design.take(places),
            )
            guesses = self._fits[0].outputs[places]
            dists = stack.distribution(outputs, design), baseline.distribution([guesses], design)
            batches.append(Batch(data.y[rows], *dists, guesses))
            judged.append(stack.as_judge().distribution(outputs, design))
        rows = np.concatenate([held_out[fold.scored] for fold in self._folds.checks])
        units = self._folds.tied if data.groups is None else data.groups
        return Check(rows, None if units is None else units[rows], batches, judged)

    def predict_repeated(self, stack: Stack) -> Predictive | None:
        """Return the held-out prediction of every row, if some have the same inputs."""
        folds, n = self._folds, len(self._data.y)
        if (
            folds.tied is None
            or folds.tied.max() + 1 == n
            or len(folds.held_out) < n
            or self._plan.is_equation
        ):
            return None
        places = folds.held_out.argsort()
        return stack.distribution(
            [fit.outputs[places] for fit in self._entrants], self._data.design
        )

    def _stack(self, places: Indices, seen: Array) -> tuple[Stack, Stack, Array]:
        data, units, rows = self._data, self._folds.units, self._folds.held_out[places]
        held_out = HeldOutRows(
            [fit.outputs[places] for fit in self._entrants],
            self._design.take(places),
            data.y[rows],
            np.ones(len(rows)) if data.weights is None else data.weights[rows],
            None if units is None else units[places],
            data.encoder.owners(),
            seen,
        )
        members = [fit.member for fit in self._entrants]
        stack, scores = data.target.fit_stack(members, held_out, exact=self._plan.is_equation)
        # The baseline knows no input, so neither may its noise.
        alone = replace(
            held_out, outputs=[self._fits[0].outputs[places]], owners=held_out.owners[:0]
        )
        baseline, own = data.target.fit_stack([self._fits[0].member], alone, exact=False)
        return stack, baseline, np.append(own, scores[self._plan.with_baseline :])
