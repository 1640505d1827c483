"""A model to try, and the limits on its work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from occamkit.distributions import Warp
from occamkit.workflow.candidates import _costs

BASELINE = "baseline"
# Called with the fits done, the fits in all, and the name of the candidate last fitted.
Progress = Callable[[int, int, str], None]


@dataclass(frozen=True)
class Effort:
    """The counts that bound the time of a fit."""

    held_out_rows: int
    gp_tuning_rows: int
    gp_rows: int
    inducing_points: int
    landmarks: int


EFFORTS = {
    "quick": Effort(300, 400, 1500, inducing_points=100, landmarks=50),
    "normal": Effort(1200, 1200, 10_000, inducing_points=400, landmarks=120),
    "thorough": Effort(5000, 3000, 16_000, inducing_points=1000, landmarks=300),
}


@dataclass(frozen=True)
class Candidate:
    """A model to try.

    fit : takes X and y, and returns something with `predict_dist`.
    suits : it is tried without being asked for by name.
    logs : it sees wide-ranging inputs on a log scale.
    max_rows : it is fitted on at most this many rows, drawn at random.
    keeps_rows : the fitted model holds training rows.
    warp, bounds : it predicts warp(y), and y is confined to the bounds.
    refines : the candidate whose fit on the same rows `fit` takes too, if that one is tried.
    leaves_one_out : it is an exact GP with so many rows for each hyperparameter that its
        closed-form leave-one-out predictions are fair.
    """

    name: str
    description: str
    fit: Callable[..., Any]
    suits: bool = True
    estimate: _costs.Estimate = _costs.linear
    logs: bool = False
    max_rows: int | None = None
    keeps_rows: bool = False
    warp: Warp | None = None
    bounds: tuple[float, float] | None = None
    refines: str | None = None
    leaves_one_out: bool = False

    def rows_of(self, n_rows: int) -> int:
        return min(n_rows, self.max_rows or n_rows)

    def cost(self, n_rows: int, n_columns: int) -> _costs.Cost:
        return self.estimate(self.rows_of(n_rows), n_columns)
