"""The models worth trying on a table of a given kind and size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from occamkit._memory import available_bytes
from occamkit._types import Array
from occamkit.distributions import LogWarp, SqrtWarp, Warp
from occamkit.errors import InputError
from occamkit.gp import GPRegressor
from occamkit.kernels import Matern
from occamkit.linear import BayesianLinearRegression, BayesianLogisticRegression
from occamkit.workflow._predictors import Average, Frequencies, LandmarkClassifier
from occamkit.workflow._training_data import TrainingData

BASELINE = "baseline"


@dataclass(frozen=True)
class Effort:
    """The row counts that bound the time of a fit."""

    held_out_rows: int
    gp_tuning_rows: int
    gp_rows: int
    landmarks: int


EFFORTS = {
    "quick": Effort(held_out_rows=300, gp_tuning_rows=400, gp_rows=1500, landmarks=50),
    "normal": Effort(held_out_rows=1200, gp_tuning_rows=1200, gp_rows=6000, landmarks=120),
    "thorough": Effort(held_out_rows=5000, gp_tuning_rows=3000, gp_rows=12000, landmarks=300),
}

# Beyond this many inputs, a length scale for each is slow to tune and mostly fits noise.
_MAX_ARD_INPUTS = 100
# With fewer rows than this for each input, one shared length scale is worth trying too.
_ROWS_PER_LENGTH_SCALE = 20
# A warp is nearly linear, and so pointless, unless the target spans this ratio.
_WARP_RATIO = 2
# A warped prediction is cut off at this multiple of the largest target, to have a mean.
_WARP_REACH = 10


@dataclass(frozen=True)
class Candidate:
    """A recipe for a model.

    fit : takes X, y and the same candidate's fit on other rows, or None, as a starting point.
    logs : the model sees wide-ranging inputs on a log scale.
    warp, bounds : the model predicts warp(y), and y is confined to the bounds.
    max_rows : it is fitted on at most this many rows, drawn at random.
    """

    name: str
    description: str
    fit: Callable[[Array, Array, Any], Any]
    logs: bool = False
    warp: Warp | None = None
    bounds: tuple[float, float] | None = None
    max_rows: int | None = None


def plan_candidates(
    data: TrainingData, effort: Effort, names: Sequence[str], seed: int
) -> list[Candidate]:
    """Return the baseline, then the candidates that were named or else those that suit."""
    plan = _regressors if data.target.classes is None else _classifiers
    suitable, others = plan(data, effort, seed)
    if not names:
        return suitable
    possible = {candidate.name: candidate for candidate in [*suitable[1:], *others]}
    for name in names:
        if name not in possible:
            raise InputError(
                f"There is no model {name!r} for this target. Choose from {', '.join(possible)}."
            )
    return [suitable[0], *(possible[name] for name in dict.fromkeys(names))]


def _regressors(
    data: TrainingData, effort: Effort, seed: int
) -> tuple[list[Candidate], list[Candidate]]:
    n, d = data.design.plain.shape
    # Up to five GPs keep a factor each, and one more is being built, in half of the memory.
    gp_rows = min(effort.gp_rows, math.isqrt(available_bytes() // (2 * 8 * 6)))

    def gp(name: str, description: str, *, ard: bool) -> Candidate:
        fit = partial(_fit_gp, ard=ard, tuning_rows=min(effort.gp_tuning_rows, gp_rows), seed=seed)
        return Candidate(name, description, fit, logs=True, max_rows=gp_rows)

    linear = Candidate("linear", "Bayesian linear regression", _fit_linear)
    main = gp("gp", "Gaussian process", ard=d <= _MAX_ARD_INPUTS)
    shared = gp("gp-shared", "Gaussian process with one length scale", ard=False)
    suitable = [Candidate(BASELINE, "The average, whatever the inputs", _fit_average), linear, main]
    others: list[Candidate] = []
    few_rows = 1 < d <= _MAX_ARD_INPUTS and n < _ROWS_PER_LENGTH_SCALE * d
    (suitable if few_rows else others).append(shared)

    low, high = float(data.y.min()), float(data.y.max())
    if low >= 0:
        # The shift keeps the density finite at zero. Observed zeros need room on both sides.
        shift = 1e-3 * low or 0.5 * float(data.y[data.y > 0].min())
        bounds = (0.0 if low else -shift, _WARP_REACH * high)

        def warped(base: Candidate, suffix: str, words: str, warp: Warp) -> Candidate:
            name, description = f"{base.name}-{suffix}", f"{base.description} on {words}"
            return Candidate(name, description, base.fit, True, warp, bounds, base.max_rows)

        wide = high > _WARP_RATIO * low
        root = warped(main, "sqrt", "the target's square root", SqrtWarp(shift))
        (suitable if wide else others).append(root)
        # On repeated zeros a logarithm wins the log score by a spike, and ruins the mean.
        (suitable if wide and np.sum(data.y == 0) < 2 else others).extend(
            warped(base, "log", "the target's logarithm", LogWarp(shift)) for base in (linear, main)
        )
    return suitable, others


def _classifiers(
    data: TrainingData, effort: Effort, seed: int
) -> tuple[list[Candidate], list[Candidate]]:
    n_classes = len(data.target.column.levels)
    # A Newton step costs rows x (landmarks x classes)^2, so many classes get fewer landmarks.
    n_landmarks = min(effort.landmarks, max(3 * effort.landmarks // n_classes, 10))
    fit_kernel = partial(_fit_landmarks, n_landmarks=n_landmarks, seed=seed)
    smooth = Candidate(
        "kernel",
        "Kernel classifier with smooth boundaries",
        partial(fit_kernel, width=2.0),
        logs=True,
        max_rows=3 * effort.gp_rows,
    )
    return [
        Candidate(
            BASELINE,
            "The classes' frequencies, whatever the inputs",
            lambda X, y, _: fit_frequencies(y, n_classes),
        ),
        Candidate("logistic", "Bayesian logistic regression", _fit_logistic),
        smooth,
        replace(
            smooth,
            name="kernel-local",
            description="Kernel classifier with detailed boundaries",
            fit=partial(fit_kernel, width=0.6),
        ),
    ], []


def fit_frequencies(y: Array, n_classes: int) -> Frequencies:
    """Count the classes, with half a row more of each so that none is impossible."""
    counts = np.bincount(y.astype(int), minlength=n_classes) + 0.5
    return Frequencies(counts / counts.sum())


def _fit_average(X: Array, y: Array, previous: Any) -> Average:
    return Average(float(y.mean()), float(y.std(ddof=1)) * math.sqrt(1 + 1 / len(y)))


# The encoder has scaled the columns, and rescaling would inflate the indicators of rare levels.
def _fit_linear(X: Array, y: Array, previous: Any) -> BayesianLinearRegression:
    return BayesianLinearRegression(normalize=False).fit(X, y)


def _fit_logistic(X: Array, y: Array, previous: Any) -> BayesianLogisticRegression:
    return BayesianLogisticRegression(normalize=False).fit(X, y)


def _fit_gp(
    X: Array, y: Array, previous: Any, *, ard: bool, tuning_rows: int, seed: int
) -> GPRegressor:
    kernel, noise = Matern(None if ard else _typical_distance(X)), None
    # An input that was constant before has been switched off, and would stay so.
    if isinstance(previous, GPRegressor) and np.ptp(previous.posterior_.X, axis=0).all():
        kernel, noise = previous.kernel_, previous.noise_variance_  # type: ignore[assignment]
    model = GPRegressor(
        kernel, noise, n_starts=1, tol=0.05, max_tuning_rows=tuning_rows, random_state=seed
    )
    return model.fit(X, y)


def _fit_landmarks(
    X: Array, y: Array, previous: Any, *, width: float, n_landmarks: int, seed: int
) -> LandmarkClassifier:
    distinct = np.unique(X, axis=0)
    chosen = np.random.default_rng(seed).permutation(len(distinct))[:n_landmarks]
    return LandmarkClassifier.fit(X, y, Matern(width * _typical_distance(X)), distinct[chosen])


def _typical_distance(X: Array) -> float:
    return math.sqrt(X.var(axis=0).sum()) or 1.0
