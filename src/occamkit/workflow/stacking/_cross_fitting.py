"""Fit the candidates without each fold and on all rows."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError, OccamError, OccamWarning, TooLargeError
from occamkit.workflow._jobs import run_jobs
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._candidate import Candidate, Progress
from occamkit.workflow.candidates._predictors import Average
from occamkit.workflow.candidates._recipes import fit_frequencies
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.stacking._ensemble import Member
from occamkit.workflow.stacking._plan import Plan

_Fit = tuple[Member | None, Array] | OccamError


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate, and the outputs of its fits on all held-out rows in turn.

    members : by split, the fits that a check scores. Of the others only the outputs are needed.
    """

    candidate: Candidate
    members: dict[int, Member]
    outputs: Array


@dataclass(frozen=True, eq=False)
class Rows:
    """What a worker needs of the table. `priority` ranks the rows for a model that takes few."""

    design: Design
    y: Array
    n_classes: int
    priority: Array


@dataclass(frozen=True, eq=False)
class _Split:
    """The rows that a fit must not see, those that it predicts, and whether it is used again."""

    hidden: Indices
    test: Indices
    keep: bool


class Trials:
    """Runs a plan's fits, and reports how far they are."""

    def __init__(
        self, data: TrainingData, plan: Plan, rng: np.random.Generator, progress: Progress
    ) -> None:
        n_classes = len(data.target.column.levels)
        self._rows = Rows(data.design, data.y, n_classes, rng.random(len(data.y)))
        self._plan, self._progress = plan, progress
        self.notes: list[Note] = []
        self._done, self._total = 0, sum(plan.folds.n_splits(c) + 1 for c in plan.candidates)

    def on_folds(self) -> list[Trial]:
        """Try every candidate. One that cannot be fitted is dropped with a note, unless all are."""
        folds, candidates = self._plan.folds, self._plan.candidates
        scored = {check.split for check in folds.checks}
        splits = enumerate(zip(folds.hidden, folds.tests, strict=True))
        fits = self._run(candidates, [_Split(*rows, keep=k in scored) for k, rows in splits])
        trials, errors = [], []
        for candidate in candidates:
            found = fits[candidate.name]
            good = [fit for fit in found if not isinstance(fit, OccamError)]
            if len(good) == len(found):
                members = {k: member for k, (member, _) in enumerate(good) if member}
                trials.append(Trial(candidate, members, np.concatenate([fit[1] for fit in good])))
            else:
                errors.append(next(fit for fit in found if isinstance(fit, OccamError)))
                text = f"The model {candidate.name} was skipped. {errors[-1]}"
                self.notes.append(Note("model-skipped", text))
        if len(trials) == 1:
            raise errors[-1]
        return trials

    def on_all_rows(self, trials: Sequence[Trial]) -> dict[str, Member]:
        """Return each candidate's fit by name. If it fails, a fit from the check stands in."""
        if not trials:
            return {}
        none = np.empty(0, dtype=np.intp)
        fits = self._run([trial.candidate for trial in trials], [_Split(none, none, keep=True)])
        members = {}
        for trial in trials:
            name = trial.candidate.name
            (fit,) = fits[name]
            if isinstance(fit, OccamError):
                text = f"The model {name} could not be fitted to all rows. {fit}"
                self.notes.append(Note("refit-failed", text))
                members[name] = max(trial.members.values(), key=lambda member: member.n_rows)
            elif fit[0]:
                members[name] = fit[0]
        return members

    def finish(self) -> None:
        self._progress(self._total, self._total, "explaining")

    def _run(self, candidates: Sequence[Candidate], splits: list[_Split]) -> dict[str, list[_Fit]]:
        shape = self._rows.design.plain.shape
        # The longest jobs go first, so that no worker is left with one at the end.
        chains = sorted(
            _chains(candidates), key=lambda chain: -sum(c.cost(*shape).seconds for c in chain)
        )
        jobs = [
            (self._rows, chain, split)
            for chain in chains
            for split in splits[: self._plan.folds.n_splits(chain[0])]
        ]
        fits: dict[str, list[_Fit]] = {candidate.name: [] for candidate in candidates}
        self._progress(self._done, self._total, chains[0][0].name)
        for results in run_jobs(_fit_chain, jobs, self._plan.n_jobs):
            for name, fit in results.items():
                fits[name].append(fit)
                self._done += 1
                self._progress(self._done, self._total, name)
        return fits


def _chains(candidates: Sequence[Candidate]) -> Iterator[list[Candidate]]:
    """Yield each candidate with those that refine its fit."""
    names = {candidate.name for candidate in candidates}
    for first in candidates:
        if first.refines not in names:
            yield [first, *(other for other in candidates if other.refines == first.name)]


def _fit_chain(rows: Rows, chain: list[Candidate], split: _Split) -> dict[str, _Fit]:
    train, test = np.delete(np.arange(len(rows.y)), split.hidden), split.test
    fits: dict[str, _Fit] = {}
    members: list[Member] = []
    # The held-out score says what a fit is worth, whatever its solver feared.
    with warnings.catch_warnings(action="ignore", category=OccamWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        for candidate in chain:
            try:
                members.append(_fit(candidate, rows, train, [m.model for m in members[:1]]))
                outputs = members[-1].outputs(rows.design.take(test)) if len(test) else np.empty(0)
                fits[candidate.name] = members[-1] if split.keep else None, outputs
            except (NumericalError, TooLargeError) as error:
                fits[candidate.name] = error
    for member in members:
        member.release()
    return fits


def _fit(candidate: Candidate, rows: Rows, train: Indices, refined: list[object]) -> Member:
    if candidate.rows_of(len(train)) < len(train):
        train = train[rows.priority[train].argsort()[: candidate.max_rows]]
    X = rows.design.view(logs=candidate.logs)
    X = X if len(train) == len(X) else X[train]
    warp = np.asarray if candidate.warp is None else candidate.warp.forward
    y = warp(rows.y[train])
    model: object
    if np.ptp(y):
        model = candidate.fit(X, y, *refined)
    elif rows.n_classes:
        model = fit_frequencies(X, y, n_classes=rows.n_classes)
    else:
        # This fold has lost every row that differs; only the size of a difference is borrowed.
        model = Average(float(y[0]), float(warp(rows.y).std()))
    return Member(
        candidate.name, model, candidate.logs, rows.n_classes, len(train), candidate.keeps_rows
    )
