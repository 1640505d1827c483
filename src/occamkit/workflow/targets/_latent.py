"""What the kinds of target share that are a latent function under a `Family`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from occamkit._types import Array
from occamkit.distributions import Warp
from occamkit.inference._family_regression import fit_linear_latent
from occamkit.inference.families import Family
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._latent import LatentMember, LatentStack, outcomes_of
from occamkit.workflow.ensemble._stack import HeldOutRows, Member, Stack, View
from occamkit.workflow.targets._target import Lessons, Target

_PILOT_ROWS, _PILOT_CELLS = 2000, 200_000
# The pilot tries squares of the inputs too, if there are this many rows for each.
_ROWS_A_SQUARE, _FARTHEST_SQUARED = 4, 3.0


@dataclass(frozen=True, eq=False)
class LatentTarget(Target):
    """family : every candidate's likelihood. Its shape is a start, which each fit improves."""

    family: Family = field(kw_only=True)

    def families(self, outcomes: Array, weights: Array) -> list[tuple[Family, float]]:
        """Return the likelihoods that may suit these rows, each with its log prior odds."""
        return [(self.family, 0.0)]

    def settled(self, design: Design, y: Array, weights: Array | None) -> Self:
        """Choose the likelihood, and its first shape, by the evidence of quick linear fits."""
        most = max(min(_PILOT_ROWS, _PILOT_CELLS // design.logged.shape[1]), 200)
        rows = np.random.default_rng(0).permutation(len(y))[:most]
        outcomes, X = outcomes_of(design, y)[rows], design.logged[rows]
        weights = np.ones(len(rows)) if weights is None else weights[rows]
        squares = X.clip(-_FARTHEST_SQUARED, _FARTHEST_SQUARED) ** 2
        views = [X, np.hstack([X, squares])][: 1 + (len(X) >= _ROWS_A_SQUARE * X.shape[1])]
        fits = [
            (fit_linear_latent(family, view, outcomes, weights, tol=0.1), odds)
            for family, odds in self.families(outcomes, weights)
            for view in views
        ]
        best = max(fits, key=lambda pair: pair[0].log_evidence + pair[1])[0]
        return replace(self, family=best.family)

    def member(self, name: str, model: Any, view: View, n_rows: int, warp: Warp | None) -> Member:
        return LatentMember(name, model, view, n_rows)

    def fit_stack(
        self, members: Sequence[Member], rows: HeldOutRows, *, exact: bool
    ) -> tuple[Stack, Array]:
        return LatentStack.fit(self.family, members, rows, exact=exact)

    def finish(self, stack: Any, lessons: Lessons) -> tuple[Stack, list[Note]]:
        return stack, []
