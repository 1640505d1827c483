"""Calibrate and weigh the candidates' trials, and check the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.workflow._candidate import BASELINE
from occamkit.workflow._encoder import Design
from occamkit.workflow._ensemble import Ensemble, Member, choose_weights, covering, mix
from occamkit.workflow._evaluation import CandidateResult, HeldOut, evaluate
from occamkit.workflow._folds import Folds
from occamkit.workflow._links import AnyLink, Link, distribution, fit_temperature
from occamkit.workflow._noise import least_width
from occamkit.workflow._plan import Plan
from occamkit.workflow._terms import column_owners
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow._trials import Progress, Trial, Trials

# A candidate without weight is fitted on all rows, to show its evidence, if it is this quick.
_QUICK_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Outcome:
    """checks : blends, each with the rows that it was scored on."""

    ensemble: Ensemble
    baseline: Ensemble
    candidates: tuple[CandidateResult, ...]
    evaluation: dict[str, float]
    held_out: HeldOut
    checks: list[tuple[Ensemble, Indices]]


def fit_and_check(
    data: TrainingData,
    plan: Plan,
    rng: np.random.Generator,
    progress: Progress,
    *,
    with_baseline: bool,
    exact: bool = False,
) -> Outcome:
    """Carry out a plan, whose first candidate is the baseline.

    exact : leave the candidates' means and probabilities as they are, without a temperature or
        natural ends, so that an equation gives them.
    """
    runner, folds = Trials(data, plan, rng, progress), plan.folds
    trials = runner.on_folds()
    scales = _Scales(data, trials, folds, with_baseline, exact)

    model_batches, baseline_batches, checks = [], [], []
    own_scores = np.zeros(len(trials))
    for check in folds.checks:
        members = {trial.candidate.name: trial.members[check.split] for trial in trials}
        links, weights = scales.weigh(check.weighing, folds.hidden[check.split], members)
        design, y = scales.design.take(check.scored), scales.y[check.scored]
        outputs = [trial.outputs[check.scored] for trial in trials]
        alone = [
            distribution(part, design, link) for part, link in zip(outputs, links, strict=True)
        ]
        model_batches.append((mix(outputs, design, links, weights), y))
        baseline_batches.append((alone[0], y))
        own_scores += [dist.logpdf(y).sum() for dist in alone]
        blend = _blend(list(members.values()), links, weights)
        checks.append((blend, folds.held_out[check.scored]))
    own_scores /= sum(len(check.scored) for check in folds.checks)

    finals = runner.on_all_rows([t for t in trials if folds.leaves_one_out(t.candidate)])
    links, weights = scales.weigh(folds.weighing, np.empty(0, dtype=np.intp), finals)
    leader = links[int(weights.argmax())]
    if isinstance(leader, Link) and leader.limits is not None:
        data.notes.append(leader.limits.note(data.target.column.name))
    shape = data.design.plain.shape
    finals |= runner.on_all_rows(
        [
            trial
            for index, (trial, weight) in enumerate(zip(trials, weights, strict=True))
            if trial.candidate.name not in finals
            and (weight or not index or trial.candidate.cost(*shape).seconds < _QUICK_SECONDS)
        ]
    )
    runner.finish()
    return Outcome(
        _blend([finals.get(t.candidate.name, t.members[0]) for t in trials], links, weights),
        Ensemble((finals[BASELINE],), (links[0],), np.ones(1)),
        tuple(
            _result(*entry, finals, data.y)
            for entry in zip(trials, weights, own_scores, strict=True)
        ),
        evaluate(model_batches, baseline_batches),
        HeldOut.collect(model_batches, rng),
        checks,
    )


class _Scales:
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
        weights = np.append(np.zeros(self._first), choose_weights(log_densities, safety_nets))
        weights[0] = max(weights[0], self._least_baseline)
        weights /= weights.sum()
        if is_regression:
            # Groups and tied values have reasons of their own to cover more than they state.
            may_narrow = self._folds.units is None and not floor
            links = covering(outputs, design, links, weights, y, may_narrow=may_narrow)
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


def _blend(members: Sequence[Member], links: Sequence[AnyLink], weights: Array) -> Ensemble:
    used = np.flatnonzero(weights).tolist()
    return Ensemble(tuple(members[i] for i in used), tuple(links[i] for i in used), weights[used])


def _result(
    trial: Trial, weight: float, log_score: float, finals: Mapping[str, Member], y: Array
) -> CandidateResult:
    candidate = trial.candidate
    final = finals.get(candidate.name)
    evidence = None
    # A refined fit has weighed the rows by their own errors, so its evidence does not compare.
    if final is not None and final.n_rows == len(y) and not candidate.refines:
        evidence = getattr(final.model, "log_evidence_", None)
    if evidence is not None and candidate.warp is not None:
        evidence += float(candidate.warp.log_derivative(y).sum())
    return CandidateResult(
        candidate.name,
        candidate.description,
        float(weight),
        float(log_score),
        evidence,
        candidate.rows_of(len(y)) if final is None else final.n_rows,
    )
