"""The models worth trying on a table of a given kind and size."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from occamkit import linear, rvm, svm
from occamkit._memory import available_bytes
from occamkit._types import Array
from occamkit.distributions import LogWarp, SqrtWarp, Warp
from occamkit.errors import InputError
from occamkit.workflow import _recipes
from occamkit.workflow._training_data import TrainingData

BASELINE = "baseline"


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
    "normal": Effort(1200, 1200, 6000, inducing_points=400, landmarks=120),
    "thorough": Effort(5000, 3000, 12000, inducing_points=1000, landmarks=300),
}

# Beyond this many inputs, a length scale for each is slow to tune and mostly fits noise.
_MAX_ARD_INPUTS = 100
# With fewer rows than these for each input, it pays to share a length scale, and to prune inputs.
_ROWS_TO_SHARE, _ROWS_TO_PRUNE = 20, 5
_MAX_COVARIANCE_VALUES = 10**6
# A warp is nearly linear, and so pointless, unless the target spans this ratio.
_WARP_RATIO = 2
# A warped prediction is cut off at this multiple of the largest target, to have a mean.
_WARP_REACH = 10


@dataclass(frozen=True)
class Candidate:
    """A model to try.

    fit : one of `_recipes`.
    suits : it is tried without being asked for by name.
    logs : it sees wide-ranging inputs on a log scale.
    max_rows : it is fitted on at most this many rows, drawn at random.
    keeps_rows : the fitted model holds training rows.
    warp, bounds : it predicts warp(y), and y is confined to the bounds.
    """

    name: str
    description: str
    fit: Callable[[Array, Array, Any], Any]
    suits: bool = True
    logs: bool = False
    max_rows: int | None = None
    keeps_rows: bool = False
    warp: Warp | None = None
    bounds: tuple[float, float] | None = None


_kernel_machine = partial(Candidate, logs=True, keeps_rows=True)


def plan_candidates(
    data: TrainingData, effort: Effort, names: Sequence[str], seed: int
) -> list[Candidate]:
    """Return the baseline, then the candidates that were named or else those that suit."""
    plan = _regressors if data.target.classes is None else _classifiers
    baseline, *others = plan(data, effort, seed)
    possible = {candidate.name: candidate for candidate in others}
    for name in names:
        if name not in possible:
            raise InputError(
                f"There is no model {name!r} for this target. Choose from {', '.join(possible)}."
            )
    chosen = dict.fromkeys(names) or [candidate.name for candidate in others if candidate.suits]
    return [baseline, *(possible[name] for name in chosen)]


def _defaults(model: type, **options: Any) -> Callable[[Array, Array, Any], Any]:
    return partial(_recipes.fit_defaults, model=model, **options)


def _regressors(data: TrainingData, effort: Effort, seed: int) -> Iterator[Candidate]:
    n, d = data.design.plain.shape
    ard = d <= _MAX_ARD_INPUTS
    # Up to five GPs keep a factor each, and one more is being built, in half of the memory.
    gp_rows = min(effort.gp_rows, math.isqrt(available_bytes() // (2 * 8 * 6)))
    tuning_rows = min(effort.gp_tuning_rows, gp_rows)
    fit_gp = partial(_recipes.fit_gp, max_tuning_rows=tuning_rows, random_state=seed)
    fit_sparse_gp = partial(
        _recipes.fit_sparse_gp,
        ard=ard,
        n_inducing=effort.inducing_points,
        max_tuning_rows=4 * tuning_rows,
        random_state=seed,
    )
    line = Candidate("linear", "Bayesian linear regression", _recipes.fit_linear)
    gp = _kernel_machine("gp", "Gaussian process", partial(fit_gp, ard=ard), max_rows=gp_rows)

    yield Candidate(BASELINE, "The average, whatever the inputs", _recipes.fit_average)
    yield line
    yield gp
    yield replace(
        gp,
        name="gp-shared",
        description="Gaussian process with one length scale",
        fit=partial(fit_gp, ard=False),
        suits=ard and d > 1 and n < _ROWS_TO_SHARE * d,
    )
    yield _kernel_machine("gp-sparse", "Sparse Gaussian process", fit_sparse_gp, n > gp_rows)
    yield Candidate(
        "ard",
        "Linear regression that prunes inputs",
        _defaults(linear.ARDRegression),
        d > 1 and n < _ROWS_TO_PRUNE * d,
    )
    yield _kernel_machine(
        "rvm", "Relevance vector machine", _defaults(rvm.RVMRegressor), False, max_rows=tuning_rows
    )
    if data.y.min() >= 0:
        yield from _warped(line, gp, data.y)


def _warped(line: Candidate, gp: Candidate, y: Array) -> Iterator[Candidate]:
    low, high = float(y.min()), float(y.max())
    # The shift keeps the density finite at zero. Observed zeros need room on both sides.
    shift = 1e-3 * low or 0.5 * float(y[y > 0].min())
    wide = high > _WARP_RATIO * low
    # On repeated zeros a logarithm wins the log score by a spike, and ruins the mean.
    logarithm = ("log", "logarithm", LogWarp(shift), wide and np.count_nonzero(y == 0) < 2)
    root = ("sqrt", "square root", SqrtWarp(shift), wide)
    for base, (suffix, words, warp, suits) in ((gp, root), (gp, logarithm), (line, logarithm)):
        yield replace(
            base,
            name=f"{base.name}-{suffix}",
            description=f"{base.description} on the target's {words}",
            suits=bool(suits),
            logs=True,
            warp=warp,
            bounds=(0.0 if low else -shift, _WARP_REACH * high),
        )


def _classifiers(data: TrainingData, effort: Effort, seed: int) -> Iterator[Candidate]:
    (n, d), n_classes = data.design.plain.shape, len(data.target.column.levels)
    # A softmax GP factorises a matrix for each class, where a binary one needs one in all.
    cost = 1 if n_classes == 2 else 3 * n_classes
    gp_rows = int(effort.gp_rows / 3 / cost ** (1 / 3))
    fit_gp = partial(
        _recipes.fit_gp_classifier,
        ard=d <= _MAX_ARD_INPUTS,
        max_tuning_rows=gp_rows // 3,
        random_state=seed,
    )
    # A Newton step costs rows x (landmarks x classes)^2, so many classes get fewer landmarks.
    n_landmarks = min(effort.landmarks, max(3 * effort.landmarks // n_classes, 10))

    yield Candidate(
        BASELINE,
        "The classes' frequencies, whatever the inputs",
        partial(_recipes.fit_frequencies, n_classes=n_classes),
    )
    yield Candidate("logistic", "Bayesian logistic regression", _recipes.fit_logistic)
    yield _kernel_machine("gp", "Gaussian process classifier", fit_gp, max_rows=gp_rows)
    for name, boundaries, width in (("kernel", "smooth", 2.0), ("kernel-local", "detailed", 0.6)):
        yield _kernel_machine(
            name,
            f"Kernel classifier with {boundaries} boundaries",
            partial(_recipes.fit_landmarks, width=width, n_landmarks=n_landmarks, seed=seed),
            n > gp_rows,
            max_rows=3 * effort.gp_rows,
        )
    yield Candidate(
        "quadratic",
        "A normal distribution for each class",
        _defaults(linear.GaussianDiscriminant, covariance="full"),
        n_classes * d * min(d, n) <= _MAX_COVARIANCE_VALUES,
        logs=True,
    )
    yield _kernel_machine(
        "svm",
        "Support vector machine",
        _defaults(svm.SVC, probability=True, random_state=seed),
        suits=False,
        max_rows=2 * effort.gp_rows,
    )
    yield _kernel_machine(
        "rvm", "Relevance vector machine", _defaults(rvm.RVMClassifier), False, max_rows=gp_rows
    )
