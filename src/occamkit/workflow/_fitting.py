"""Blend the candidates' trials, and check the blend on rows that had no say in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from occamkit._types import Array, Indices
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._candidate import BASELINE, Progress
from occamkit.workflow.stacking._cross_fitting import Trial, Trials
from occamkit.workflow.stacking._ensemble import Ensemble, Member, mix
from occamkit.workflow.stacking._evaluation import CandidateResult, HeldOut, evaluate
from occamkit.workflow.stacking._plan import Plan
from occamkit.workflow.stacking._weights import Scales
from occamkit.workflow.targets._calibrator import AnyLink, Link, distribution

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
    notes: tuple[Note, ...]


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
    scales = Scales(data, trials, folds, with_baseline, exact)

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
        checks.append((_blend(trials, members, links, weights), folds.held_out[check.scored]))
    own_scores /= sum(len(check.scored) for check in folds.checks)

    finals = runner.on_all_rows([t for t in trials if folds.leaves_one_out(t.candidate)])
    links, weights = scales.weigh(folds.weighing, np.empty(0, dtype=np.intp), finals)
    leader = links[int(weights.argmax())]
    limits = leader.limits if isinstance(leader, Link) else None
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
        _blend(trials, finals, links, weights),
        Ensemble((finals[BASELINE],), (links[0],), np.ones(1)),
        tuple(
            _result(*entry, finals, data.y)
            for entry in zip(trials, weights, own_scores, strict=True)
        ),
        evaluate(model_batches, baseline_batches),
        HeldOut.collect(model_batches, rng),
        checks,
        (*runner.notes, *([limits.note(data.target.column.name)] if limits else [])),
    )


def _blend(
    trials: Sequence[Trial], members: Mapping[str, Member], links: Sequence[AnyLink], weights: Array
) -> Ensemble:
    used = np.flatnonzero(weights).tolist()
    fits = tuple(members[trials[i].candidate.name] for i in used)
    return Ensemble(fits, tuple(links[i] for i in used), weights[used])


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
