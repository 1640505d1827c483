"""Fit the candidates on each fold, weigh them, check the result, and fit them on all rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.calibration import TemperatureScaling
from occamkit.errors import NumericalError, OccamWarning, TooLargeError
from occamkit.workflow._candidates import BASELINE, Candidate
from occamkit.workflow._ensemble import (
    AnyLink,
    Ensemble,
    Link,
    Member,
    choose_weights,
    distribution,
    fit_temperature,
    mix,
)
from occamkit.workflow._evaluation import CandidateResult, HeldOut, evaluate
from occamkit.workflow._folds import Folds
from occamkit.workflow._predictors import Average
from occamkit.workflow._recipes import fit_frequencies
from occamkit.workflow._training_data import TrainingData

# Called with the fits done, the fits in all, and the name of the candidate now being fitted.
Progress = Callable[[int, int, str], None]


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate, its outputs on the held-out rows, and its fit on all rows."""

    candidate: Candidate
    outputs: Array
    final: Member


@dataclass(frozen=True, eq=False)
class Outcome:
    ensemble: Ensemble
    baseline: Ensemble
    candidates: tuple[CandidateResult, ...]
    evaluation: dict[str, float]
    held_out: HeldOut


def run_trials(
    data: TrainingData,
    candidates: list[Candidate],
    folds: Folds,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Trial]:
    """Try every candidate. One that cannot be fitted is dropped with a note, unless all are."""
    priority = rng.random(len(data.y))
    fits_each = len(folds.splits) + 1
    total = fits_each * len(candidates)
    trials: list[Trial] = []
    for index, candidate in enumerate(candidates):
        try:
            with warnings.catch_warnings():
                # The held-out score says what a fit is worth, whatever its solver feared.
                warnings.simplefilter("ignore", OccamWarning)
                outputs = []
                for done, (train, test) in enumerate(folds.splits, start=index * fits_each):
                    progress(done, total, candidate.name)
                    # No fold may start from another's fit, which saw its held-out rows.
                    member = _fit(candidate, data, train, priority, None)
                    outputs.append(member.outputs(data.design.take(test)))
                progress(done + 1, total, candidate.name)
                final = _fit(candidate, data, np.arange(len(data.y)), priority, member)
            trials.append(Trial(candidate, np.concatenate(outputs), final))
        except (NumericalError, TooLargeError) as error:
            if len(trials) == 1 and candidate is candidates[-1]:
                raise
            data.notes.append(f"The model {candidate.name} was skipped. {error}")
    progress(total, total, "weighing")
    return trials


def _fit(
    candidate: Candidate, data: TrainingData, rows: Indices, priority: Array, start: Member | None
) -> Member:
    if candidate.max_rows and len(rows) > candidate.max_rows:
        rows = rows[priority[rows].argsort()[: candidate.max_rows]]
    X, y = data.design.view(logs=candidate.logs), data.y[rows]
    X = X if len(rows) == len(X) else X[rows]
    y = y if candidate.warp is None else candidate.warp.forward(y)
    n_classes = len(data.target.column.levels)
    model: object
    if np.ptp(y):
        model = candidate.fit(X, y, start and start.model)
    elif n_classes:
        model = fit_frequencies(X, y, None, n_classes=n_classes)
    else:
        # This fold has lost every row that differs; only the size of a difference is borrowed.
        everywhere = data.y if candidate.warp is None else candidate.warp.forward(data.y)
        model = Average(float(y[0]), float(everywhere.std()))
    return Member(candidate.name, model, candidate.logs, n_classes, len(rows), candidate.keeps_rows)


def combine(
    data: TrainingData,
    trials: list[Trial],
    folds: Folds,
    rng: np.random.Generator,
    *,
    with_baseline: bool,
) -> Outcome:
    """Calibrate and weigh the trials, the first of which is the baseline, and score the result."""
    y = data.y[folds.held_out]
    model_batches, baseline_batches = [], []
    own_scores = np.zeros(len(trials))
    # With hardly more rows than inputs, any model may fit closely by chance.
    n, d = data.design.plain.shape
    baseline_weight = (1 / (n + 1) if n < 2 * d + 2 else 0.0) if with_baseline else None
    for part in np.unique(folds.parts):
        rows = folds.parts == part
        links, weights = _weigh(trials, y, ~rows, baseline_weight)
        outputs = [trial.outputs[rows] for trial in trials]
        alone = list(map(distribution, outputs, links))
        model_batches.append((mix(outputs, links, weights), y[rows]))
        baseline_batches.append((alone[0], y[rows]))
        own_scores += [dist.logpdf(y[rows]).sum() / len(y) for dist in alone]

    links, weights = _weigh(trials, y, np.ones(len(y), dtype=bool), baseline_weight)
    used = np.flatnonzero(weights)
    return Outcome(
        Ensemble(
            tuple(trials[i].final for i in used), tuple(links[i] for i in used), weights[used]
        ),
        Ensemble((trials[0].final,), (links[0],), np.ones(1)),
        tuple(
            _result(t, w, s, data.y) for t, w, s in zip(trials, weights, own_scores, strict=True)
        ),
        evaluate(model_batches, baseline_batches),
        HeldOut.collect(model_batches, rng),
    )


def _weigh(
    trials: list[Trial], y: Array, rows: Mask, baseline_weight: float | None
) -> tuple[list[AnyLink], Array]:
    """Return each trial's link and weight, chosen on these of the held-out rows.

    baseline_weight : the least that the baseline gets; None keeps it out.
    """
    is_regression = not trials[0].final.n_classes
    links = [_link(trial, y, rows) for trial in trials]
    first = int(baseline_weight is None)
    entrants = list(zip(trials, links, strict=True))[first:]
    log_densities = np.column_stack(
        [distribution(t.outputs[rows], link).logpdf(y[rows]) for t, link in entrants]
    )
    safety_nets = [
        i
        for i, (t, _) in enumerate(entrants)
        if (t.candidate.warp is None if is_regression else t.candidate.name == BASELINE)
    ]
    weights = np.append(np.zeros(first), choose_weights(log_densities, safety_nets))
    weights[0] = max(weights[0], baseline_weight or 0.0)
    return links, weights / weights.sum()


def _link(trial: Trial, y: Array, rows: Mask) -> AnyLink:
    candidate, outputs = trial.candidate, trial.outputs[rows]
    if not trial.final.n_classes:
        return Link(candidate.warp, candidate.bounds).calibrated(outputs, y[rows])
    return (
        TemperatureScaling(1.0) if candidate.name == BASELINE else fit_temperature(outputs, y[rows])
    )


def _result(trial: Trial, weight: float, log_score: float, y: Array) -> CandidateResult:
    candidate, final = trial.candidate, trial.final
    evidence = getattr(final.model, "log_evidence_", None) if final.n_rows == len(y) else None
    if evidence is not None and candidate.warp is not None:
        evidence += float(candidate.warp.log_derivative(y).sum())
    return CandidateResult(
        candidate.name,
        candidate.description,
        float(weight),
        float(log_score),
        evidence,
        final.n_rows,
    )
