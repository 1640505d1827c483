"""The fit: cross-fit, check, stack, refit, explain."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from occamkit._types import Indices, Progress
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.decisions._rule import Rule
from occamkit.workflow.encoding._encoder import Encoder
from occamkit.workflow.encoding._features import NumberFeature
from occamkit.workflow.ensemble._routes import RoutedStack
from occamkit.workflow.ensemble._stack import Stack
from occamkit.workflow.insights import Insights, explain
from occamkit.workflow.insights._drift import shows_drift
from occamkit.workflow.stacking._check import Check
from occamkit.workflow.stacking._cross_fitting import CrossFit
from occamkit.workflow.stacking._plan import Plan, blas_threads
from occamkit.workflow.stacking._scores import CandidateResult, HeldOut, beats_guessing
from occamkit.workflow.stacking._ways import Way, fit_way
from occamkit.workflow.targets._target import Lessons

# The members that explain the model: the heaviest, until they have this much of the weight.
_EXPLAINING_SHARE = 0.7
_SAMPLED = "To limit time and memory, {name} was fitted to {rows:,} rows drawn at random."
_NO_DRIFT = "No drift with {name} was detected, so these scores should hold for later rows too."
# A forecast gets no warning up to this share of the table's span.
_HORIZON = 1 / 3


@dataclass(frozen=True, eq=False)
class FitResult:
    """If the table was checked in several ways, these scores are of the way that the user named,
    or else of rows held out at random. `predictor` has the others, and gives each row its stack."""

    stack: Stack
    predictor: Stack | RoutedStack
    encoder: Encoder
    baseline: Stack
    candidates: tuple[CandidateResult, ...]
    check: Check
    method: str
    evaluation: dict[str, float]
    held_out: HeldOut
    insights: Insights
    notes: tuple[Note, ...]


def fit_table(
    data: TrainingData, plan: Plan, rule: Rule | None, rng: np.random.Generator, progress: Progress
) -> FitResult:
    with blas_threads(data.design):
        first = fit_way(data.apart(None) if plan.further else data, plan, rule, rng, progress)
        further = {one.dependence.boundary.kind: one for one in plan.further}
        ways, notes, encoder = [], list(data.notes), data.encoder

        explained = first
        if groups := further.get("new-group"):
            ways.append(first.further(groups, rule, rng, progress))
            notes = [note for note in notes if note.code != "groups"]
            # Among known groups, an input can seem to matter just because it tells them apart.
            explained = first if groups.dependence.boundary.name in data.cells else ways[0]
        quick, blind = _explainers(explained.stack, explained.fits, explained.plan)
        has_skill = beats_guessing(explained.evaluation)
        insights = explain(explained.data, explained.check, blind, quick, rng, has_skill=has_skill)

        if time := further.get("later"):
            name, is_wanted = time.dependence.boundary.name, time.dependence.is_named
            if is_wanted or len(data.cells) == 1 or shows_drift(data, blind, time.dependence, rng):
                ways.append(first.further(time, rule, rng, progress))
            else:
                notes.append(Note("no-drift", _NO_DRIFT.format(name=name)))
            encoder = encoder.with_horizon(name, _HORIZON)

        ways.append(first)
        lead = next((way for way in ways if way.dependence and way.dependence.is_named), first)
        finished = [data.target.finish(way.final_stack(), _lessons(way, insights)) for way in ways]

    stack, assumed = finished[ways.index(lead)]
    routes = (way.route(own) for way, (own, _) in zip(ways, finished, strict=True))
    results = tuple(map(_result, lead.fits, lead.shares, lead.log_scores, repeat(data)))
    sampled = (
        Note("sampled", _SAMPLED.format(name=one.name, rows=one.rows))
        for one in results
        if one.weight and one.rows < data.n_rows
    )
    notes += [*dict.fromkeys(note for way in ways for note in way.notes), *assumed, *sampled]
    return FitResult(
        stack,
        RoutedStack(tuple(routes)) if len(ways) > 1 else stack,
        encoder,
        lead.baseline.with_members([lead.fits[0].final]),
        results,
        lead.check,
        lead.plan.folds.method,
        lead.evaluation,
        lead.held_out,
        insights,
        tuple(notes),
    )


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


def _lessons(way: Way, insights: Insights) -> Lessons:
    data = way.data
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    encoder, lessons = data.encoder, Lessons(data.design, data.y, weights, way.repeated, [], [])
    spans, owners = encoder.spans(), encoder.coded_owners()
    for effect in (one for one in insights.effects if not way.reaches_beyond(one.name)):
        place, change = list(spans).index(effect.name), effect.change[:, 0]
        feature = encoder.features[place]
        if not isinstance(feature, NumberFeature):
            lessons.levels.append((int(owners.searchsorted(place)), change))
        elif feature.n_coordinates:
            ends = feature.coordinates(np.array([feature.low, feature.high]), logs=False).ravel()
            lessons.curves.append((spans[effect.name].start, ends, effect.points, change))
    return lessons


def _result(fit: CrossFit, share: float, log_score: float, data: TrainingData) -> CandidateResult:
    candidate, evidence, y = fit.candidate, None, data.y
    # With counts or errors the families weigh the rows differently, so evidences do not compare.
    if data.counts is None and data.errors is None and fit.final and fit.member.n_rows == len(y):
        evidence = getattr(fit.member.model, "log_evidence_", None)
    if evidence is not None and candidate.warp is not None:
        evidence += float(candidate.warp.log_derivative(y).sum())
    rows = round(data.n_rows * candidate.rows_of(len(y)) / len(y))
    return CandidateResult(
        candidate.name, candidate.description, float(share), float(log_score), evidence, rows
    )
