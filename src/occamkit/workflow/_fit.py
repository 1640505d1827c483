"""The fit: cross-fit, check, stack, refit, explain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from occamkit._types import Array, Indices, Progress
from occamkit.distributions import Categorical, Predictive
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.decisions._rule import Rule
from occamkit.workflow.decisions._scores import rule_scores
from occamkit.workflow.encoding._features import NumberFeature
from occamkit.workflow.ensemble._stack import Stack
from occamkit.workflow.insights import Insights, explain
from occamkit.workflow.stacking._check import Check, Stacker
from occamkit.workflow.stacking._cross_fitting import CrossFit, CrossFitter
from occamkit.workflow.stacking._plan import Plan, blas_threads
from occamkit.workflow.stacking._scores import CandidateResult, HeldOut, beats_guessing, evaluate
from occamkit.workflow.targets._target import Lessons

# The members that explain the model: the heaviest, until they have this much of the weight.
_EXPLAINING_SHARE = 0.7
_SAMPLED = "To bound time and memory, {name} learned from {rows:,} rows drawn at random."


@dataclass(frozen=True, eq=False)
class FitResult:
    stack: Stack
    baseline: Stack
    candidates: tuple[CandidateResult, ...]
    check: Check
    evaluation: dict[str, float]
    held_out: HeldOut
    insights: Insights
    notes: tuple[Note, ...]


def fit_table(
    data: TrainingData, plan: Plan, rule: Rule | None, rng: np.random.Generator, progress: Progress
) -> FitResult:
    with blas_threads(data.design):
        fitter = CrossFitter(data, plan, rng, progress)
        fits, skipped = fitter.cross_fit()

        stacker = Stacker(data, plan, fits)
        check = stacker.check(rng)
        evaluation = evaluate(data.target, check.batches, check.units, rough=True)
        if rule is not None:
            probs = np.concatenate([cast(Categorical, batch.dist).probs for batch in check.batches])
            groups = None if data.groups is None else check.units
            evaluation |= rule_scores(rule, probs, data.y[check.rows], groups)
        held_out = check.columns.sample(rng)

        stack, log_scores = stacker.stack()
        repeated = stacker.predict_repeated(stack)
        fits, failed = fitter.refit(fits, [True, *(stack.weights[1:] > 0)])

        quick, blind = _explainers(stack, fits, plan)
        insights = explain(data, check, blind, quick, rng, has_skill=beats_guessing(evaluation))

        shares = stack.weights / stack.weights.sum()
        stack = stack.with_members(
            [f.final if w else () for f, w in zip(fits, shares, strict=True)]
        )
        stack, assumed = data.target.finish(stack, _lessons(data, insights, repeated))

    results = tuple(map(_result, fits, shares, log_scores, [data.y] * len(fits)))
    sampled = (
        Note("sampled", _SAMPLED.format(name=one.name, rows=one.rows))
        for one in results
        if one.weight and one.rows < len(data.y)
    )
    notes = (*data.notes, *plan.folds.notes, *skipped, *failed, *assumed, *sampled)
    baseline = stacker.baseline.with_members([fits[0].final])
    return FitResult(stack, baseline, results, check, evaluation, held_out, insights, notes)


def _explainers(
    stack: Stack, fits: Sequence[CrossFit], plan: Plan
) -> tuple[Stack, list[tuple[Stack, Indices]]]:
    """Return a quicker stack of the heaviest members, and its like that is blind to each fold."""
    order = np.argsort(-stack.weights, kind="stable")
    shares = stack.weights[order].cumsum() / stack.weights.sum()
    count = shares.searchsorted(_EXPLAINING_SHARE) + 1
    used = [fit if i in order[:count] else None for i, fit in enumerate(fits)]
    blind = []
    for k in sorted({check.split for check in plan.folds.checks}):
        rows = plan.folds.tests[k]
        members = [[fit.blind_to(k, rows)] if fit else [] for fit in used]
        blind.append((stack.with_members(members), rows))
    return stack.with_members([fit.final if fit else () for fit in used]), blind


def _lessons(data: TrainingData, insights: Insights, repeated: Predictive | None) -> Lessons:
    encoder, lessons = data.encoder, Lessons(data.design, data.y, repeated, [], [])
    spans, owners = encoder.spans(), encoder.coded_owners()
    for effect in insights.effects:
        place, change = list(spans).index(effect.name), effect.change[:, 0]
        feature = encoder.features[place]
        if not isinstance(feature, NumberFeature):
            lessons.levels.append((int(owners.searchsorted(place)), change))
        elif feature.n_coordinates:
            ends = feature.coordinates(np.array([feature.low, feature.high]), logs=False).ravel()
            lessons.curves.append((spans[effect.name].start, ends, effect.points, change))
    return lessons


def _result(fit: CrossFit, share: float, log_score: float, y: Array) -> CandidateResult:
    candidate, evidence = fit.candidate, None
    if fit.final and fit.member.n_rows == len(y):
        evidence = getattr(fit.member.model, "log_evidence_", None)
    if evidence is not None and candidate.warp is not None:
        evidence += float(candidate.warp.log_derivative(y).sum())
    rows = candidate.rows_of(len(y))
    return CandidateResult(
        candidate.name, candidate.description, float(share), float(log_score), evidence, rows
    )
