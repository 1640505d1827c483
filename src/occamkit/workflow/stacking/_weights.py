"""Each candidate's link and weight, chosen on held-out predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.selection import stacking_weights
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._candidate import BASELINE
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.stacking._cross_fitting import Trial
from occamkit.workflow.stacking._ensemble import Member, mix
from occamkit.workflow.stacking._folds import Folds
from occamkit.workflow.targets._bounds import smaller_tail
from occamkit.workflow.targets._calibrator import AnyLink, Link, distribution, fit_temperature
from occamkit.workflow.targets._noise import least_width
from occamkit.workflow.targets._terms import column_owners

# A model with less weight than this costs more time than it adds accuracy.
_LEAST_WEIGHT = 0.02
_MISSES, _ROWS_TO_RESCALE = 0.05, 200
_RESCALING, _MOST_RESCALINGS = 1.05, 8


class Scales:
    """Chooses links and weights from any part of the held-out predictions."""

    def __init__(
        self,
        data: TrainingData,
        trials: list[Trial],
        folds: Folds,
        with_baseline: bool,
        exact: bool,
    ) -> None:
        self.design, self.y = data.design.take(folds.held_out), data.y[folds.held_out]
        self._folds = folds
        self._data, self._trials, self._exact = data, trials, exact
        self._owners, self._first = column_owners(data.encoder), int(not with_baseline)
        # With hardly more rows than inputs, any model may fit closely by chance.
        n, d = data.design.plain.shape
        self._least_baseline = 1 / (n + 1) if with_baseline and n < 2 * d + 2 else 0.0

    def weigh(
        self, rows: Indices, scored: Indices, members: Mapping[str, Member]
    ) -> tuple[list[AnyLink], Array]:
        """Return each trial's link and weight, chosen on these of the held-out predictions.

        scored : the rows of the table that must have no say.
        members : the fits on all other rows, by name.
        """
        design, y = self.design.take(rows), self.y[rows]
        is_regression = self._data.target.classes is None
        targets = np.delete(self._data.y, scored)
        floor = least_width(targets) if is_regression else 0.0
        outputs = [self._outputs(trial, rows, scored, members) for trial in self._trials]
        links = [
            self._link(trial, own, rows, design, targets, floor)
            for trial, own in zip(self._trials, outputs, strict=True)
        ]
        entrants = list(zip(self._trials, outputs, links, strict=True))[self._first :]
        log_densities = np.column_stack(
            [distribution(own, design, link).logpdf(y) for _, own, link in entrants]
        )
        safety_nets = [
            i
            for i, (trial, *_) in enumerate(entrants)
            if (trial.candidate.warp is None if is_regression else trial.candidate.name == BASELINE)
        ]
        weights = np.append(np.zeros(self._first), _choose_weights(log_densities, safety_nets))
        weights[0] = max(weights[0], self._least_baseline)
        weights /= weights.sum()
        if is_regression:
            # Groups and tied values have reasons of their own to cover more than they state.
            may_narrow = self._folds.units is None and not floor
            links = _covering(outputs, design, links, weights, y, may_narrow=may_narrow)
        return links, weights

    def _outputs(
        self, trial: Trial, rows: Indices, scored: Indices, members: Mapping[str, Member]
    ) -> Array:
        """Prefer the errors of the very fit that is weighed to those of fits on fewer rows."""
        member, n = members.get(trial.candidate.name), len(self._data.y)
        if not (
            member
            and self._folds.leaves_one_out(trial.candidate)
            and member.n_rows == n - len(scored)
        ):
            return trial.outputs[rows]
        in_table = self._folds.held_out[rows]
        return member.leave_one_out()[in_table - np.searchsorted(scored, in_table)]

    def _link(
        self,
        trial: Trial,
        outputs: Array,
        rows: Indices,
        design: Design,
        targets: Array,
        floor: float,
    ) -> AnyLink:
        candidate, y = trial.candidate, self.y[rows]
        is_baseline = candidate.name == BASELINE
        is_exact = self._exact and not is_baseline
        if self._data.target.classes is not None:
            if is_baseline:
                # A fold takes its rows from the counts, which handicaps small classes.
                return fit_temperature(outputs, y, coldest=1.0)
            return TemperatureScaling(1.0) if is_exact else fit_temperature(outputs, y)
        link = Link(candidate.warp, candidate.bounds, least_width=floor).calibrated(
            outputs,
            y,
            design.logged,
            None if is_baseline else self._owners,
            None if self._folds.units is None else self._folds.units[rows],
        )
        return link if is_exact else link.confined(outputs, design, targets)


def _covering(
    outputs: Sequence[Array],
    design: Design,
    links: Sequence[AnyLink],
    weights: Array,
    y: Array,
    *,
    may_narrow: bool,
) -> list[AnyLink]:
    """Rescale the links until the 95% interval misses 5% of y, give or take a standard error.

    The log score alone can buy a good fit to rare, gross errors with intervals that are too wide.
    """

    def rescaled(factor: float) -> list[AnyLink]:
        return [
            replace(link, scale=factor * link.scale) if weight and isinstance(link, Link) else link
            for link, weight in zip(links, weights, strict=True)
        ]

    def excess(factor: float) -> float:
        dist = mix(outputs, design, rescaled(factor), weights)
        return float(np.mean(smaller_tail(dist, y) < _MISSES / 2)) - _MISSES

    slack = np.sqrt(_MISSES * (1 - _MISSES) / len(y))
    if (
        len(y) < _ROWS_TO_RESCALE
        or abs(first := excess(1.0)) <= slack
        or (first < 0 and not may_narrow)
    ):
        return list(links)
    side = np.sign(first)
    factors = _RESCALING ** (side * np.arange(1, _MOST_RESCALINGS + 1))
    return rescaled(float(next((f for f in factors if side * excess(f) <= slack), factors[-1])))


def _choose_weights(log_densities: Array, safety_nets: Sequence[int]) -> Array:
    """Stack the models (columns), and drop those that hardly count.

    The best of the `safety_nets`, models to which nothing is impossible, keeps some weight.
    """
    weights = stacking_weights(log_densities)
    weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0
    if len(safety_nets) and not weights[safety_nets].any():
        best = safety_nets[int(log_densities[:, safety_nets].sum(axis=0).argmax())]
        weights[best] = 1 / (len(log_densities) + 1)
    return weights / weights.sum()
