"""The models worth trying on a table of a given kind and size."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from occamkit import linear, mlp, rvm, svm
from occamkit._memory import available_bytes
from occamkit._types import Array, Indices
from occamkit.distributions import LogWarp, SqrtWarp
from occamkit.errors import InputError
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates import _costs, _recipes
from occamkit.workflow.candidates._additive import AdditiveClassifier, AdditiveRegressor
from occamkit.workflow.candidates._candidate import BASELINE, Candidate, Effort
from occamkit.workflow.candidates._screening import Screened
from occamkit.workflow.targets._terms import column_owners

# Beyond this many inputs, a length scale for each is slow to tune and mostly fits noise.
_MAX_ARD_INPUTS = 100
# With fewer rows than these for each input, it pays to share a length scale, and to prune inputs.
_ROWS_TO_SHARE, _ROWS_TO_PRUNE = 20, 5
_INPUTS_TO_SCREEN = 8
_ROWS_A_HYPERPARAMETER = 15
_ROWS_FOR_A_NETWORK = 2000
_MOST_ADDITIVE_ROWS, _MOST_ADDITIVE_INPUTS, _MOST_ADDITIVE_COLUMNS = 20_000, 120, 500
_MAX_COVARIANCE_VALUES = 10**6
# A warp is nearly linear, and so pointless, unless the target spans this ratio.
_WARP_RATIO = 2
# A warped prediction is cut off at this multiple of the largest target, to have a mean.
_WARP_REACH = 10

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


def _defaults(model: type, **options: Any) -> Callable[[Array, Array], Any]:
    return partial(_recipes.fit_defaults, model=model, **options)


def _regressors(data: TrainingData, effort: Effort, seed: int) -> Iterator[Candidate]:
    (n, d), owners = data.design.plain.shape, column_owners(data.encoder)
    ard, few_rows = d <= _MAX_ARD_INPUTS, n < _ROWS_TO_SHARE * d
    # Up to five GPs keep a factor each, and one more is being built, in half of the memory.
    gp_rows = min(effort.gp_rows, math.isqrt(available_bytes() // (2 * 8 * 6)))
    tuning_rows = min(effort.gp_tuning_rows, gp_rows)
    # A small share of the table cannot compete with models of all of it, unless it is easy.
    gp_rows = gp_rows if n <= 3 * gp_rows else max(gp_rows // 4, tuning_rows)
    large = n > 2 * tuning_rows
    tuning: dict[str, Any] = {"max_tuning_rows": tuning_rows, "random_state": seed}
    steps = partial(partial, _costs.exact_gp, tuning_rows=tuning_rows)

    line = Candidate("linear", "Bayesian linear regression", _recipes.fit_linear)
    additive = _additive(AdditiveRegressor.fit, n, owners, passes=6)
    gp = _kernel_machine(
        "gp",
        "Gaussian process",
        partial(_recipes.fit_gp, ard=ard, **tuning),
        estimate=steps(steps=28),
        max_rows=gp_rows,
        leaves_one_out=_ROWS_A_HYPERPARAMETER * (2 * d + 3) <= n <= gp_rows and ard,
    )
    two_scales = replace(
        gp,
        name="gp-sum",
        description="Gaussian process with a trend and detail",
        fit=partial(_recipes.fit_two_scale_gp, **tuning),
        suits=ard and min(n, tuning_rows) >= _ROWS_TO_SHARE * d,
        estimate=steps(steps=55),
    )
    network = _network(mlp.MLPRegressor, n, seed)

    yield Candidate(BASELINE, "The average, whatever the inputs", _recipes.fit_average)
    yield line
    yield replace(gp, suits=not (large and two_scales.suits))
    yield two_scales
    yield replace(
        gp,
        name="gp-robust",
        description="Gaussian process that discounts outliers and noisy rows",
        fit=partial(_recipes.fit_robust_gp, owners=owners, ard=ard, **tuning),
        suits=not large,
        refines="gp",
    )
    yield replace(
        gp,
        name="gp-shared",
        description="Gaussian process with one length scale",
        fit=partial(_recipes.fit_gp, ard=False, **tuning),
        suits=ard and d > 1 and few_rows,
        estimate=steps(steps=14),
    )
    yield _screened(gp, partial(_recipes.fit_gp, ard=True, **tuning), n, d, classes=False)
    sparse_rows = 4 * tuning_rows
    yield _kernel_machine(
        "gp-sparse",
        "Sparse Gaussian process",
        partial(
            _recipes.fit_sparse_gp,
            ard=ard,
            n_inducing=effort.inducing_points,
            max_tuning_rows=sparse_rows,
            random_state=seed,
        ),
        n > gp_rows,
        partial(_costs.sparse_gp, inducing=effort.inducing_points, tuning_rows=sparse_rows),
    )
    yield additive
    yield network
    yield Candidate(
        "ard",
        "Linear regression that prunes inputs",
        _defaults(linear.ARDRegression),
        d > 1 and n < _ROWS_TO_PRUNE * d,
        partial(_costs.linear, passes=10),
    )
    yield _kernel_machine(
        "rvm",
        "Relevance vector machine",
        _defaults(rvm.RVMRegressor),
        False,
        gp.estimate,
        max_rows=tuning_rows,
    )
    yield Candidate("linear-flat", "Least squares", _recipes.fit_flat_linear, suits=False)
    if data.y.min() >= 0:
        plain_gp = replace(gp, suits=not two_scales.suits)
        yield from _warped(data.y, "log", line, additive, plain_gp, two_scales)
        yield from _warped(data.y, "sqrt", plain_gp, two_scales)
        yield from _warped(data.y, "log", replace(network, suits=network.suits and n > gp_rows))


def _warped(y: Array, suffix: str, *bases: Candidate) -> Iterator[Candidate]:
    low, high = float(y.min()), float(y.max())
    # The shift keeps the density finite at zero. Observed zeros need room on both sides.
    shift = 1e-3 * low or 0.5 * float(y[y > 0].min())
    # On repeated zeros a logarithm wins the log score by a spike, and ruins the mean.
    words, warp, suits = {
        "log": ("logarithm", LogWarp(shift), np.count_nonzero(y == 0) < 2),
        "sqrt": ("square root", SqrtWarp(shift), True),
    }[suffix]
    for base in bases:
        yield replace(
            base,
            name=f"{base.name}-{suffix}",
            description=f"{base.description}, on the target's {words}",
            suits=bool(base.suits and suits and high > _WARP_RATIO * low),
            logs=True,
            warp=warp,
            bounds=(0.0 if low else -shift, _WARP_REACH * high),
        )


def _classifiers(data: TrainingData, effort: Effort, seed: int) -> Iterator[Candidate]:
    (n, d), n_classes = data.design.plain.shape, len(data.target.column.levels)
    n_latent = 1 if n_classes == 2 else n_classes
    # A softmax GP factorises a matrix for each class, where a binary one needs one in all.
    cost = 1 if n_classes == 2 else 3 * n_classes
    gp_rows = int(effort.gp_tuning_rows * 5 / 3 / cost ** (1 / 3))
    fit_gp = partial(_recipes.fit_gp_classifier, max_tuning_rows=gp_rows // 3, random_state=seed)
    # A Newton step costs rows x (landmarks x classes)^2, so many classes get fewer landmarks.
    n_landmarks = min(effort.landmarks, max(3 * effort.landmarks // n_classes, 10))
    gp = _kernel_machine(
        "gp",
        "Gaussian process classifier",
        partial(fit_gp, ard=d <= _MAX_ARD_INPUTS),
        estimate=partial(_costs.exact_gp, tuning_rows=gp_rows // 3, steps=70 * cost),
        max_rows=gp_rows,
    )

    yield Candidate(
        BASELINE,
        "The classes' frequencies, whatever the inputs",
        partial(_recipes.fit_frequencies, n_classes=n_classes),
    )
    yield Candidate(
        "logistic",
        "Bayesian logistic regression",
        _recipes.fit_logistic,
        estimate=partial(_costs.features, width=d * n_latent, passes=10),
    )
    yield gp
    yield _screened(gp, partial(fit_gp, ard=True), n, d, classes=True)
    for name, boundaries, width in (("kernel", "smooth", 2.0), ("kernel-local", "detailed", 0.6)):
        yield _kernel_machine(
            name,
            f"Kernel classifier with {boundaries} boundaries",
            partial(_recipes.fit_landmarks, width=width, n_landmarks=n_landmarks, seed=seed),
            n > gp_rows,
            partial(_costs.features, width=n_landmarks * n_latent, passes=10),
            max_rows=2 * effort.gp_rows,
        )
    additive = _additive(
        AdditiveClassifier.fit, n, column_owners(data.encoder), passes=4 * n_latent
    )
    yield replace(additive, suits=additive.suits and n_classes <= 10)
    yield _network(mlp.MLPClassifier, n, seed)
    yield Candidate(
        "quadratic",
        "A normal distribution for each class",
        _defaults(linear.GaussianDiscriminant, covariance="full"),
        n_classes * d * min(d, n) <= _MAX_COVARIANCE_VALUES,
        logs=True,
    )
    yield replace(
        gp,
        name="svm",
        description="Support vector machine",
        fit=_defaults(svm.SVC, probability=True, random_state=seed),
        suits=False,
        max_rows=effort.gp_rows,
    )
    yield replace(
        gp,
        name="rvm",
        description="Relevance vector machine",
        fit=_defaults(rvm.RVMClassifier),
        suits=False,
    )
    yield Candidate(
        "logistic-flat",
        "Logistic regression by maximum likelihood",
        _recipes.fit_flat_logistic,
        False,
        partial(_costs.features, width=d * n_latent, passes=5),
    )


def _additive(fit: Callable[..., Any], n: int, owners: Indices, passes: int) -> Candidate:
    n_inputs = len(np.unique(owners))
    return Candidate(
        "additive",
        "A smooth effect for each input, added up",
        partial(fit, owners=owners),
        n_inputs <= min(n / 3, _MOST_ADDITIVE_INPUTS) and len(owners) <= _MOST_ADDITIVE_COLUMNS,
        partial(_costs.features, width=min(16 * len(owners), 500), passes=passes),
        logs=True,
        max_rows=_MOST_ADDITIVE_ROWS,
    )


def _network(model: type, n: int, seed: int) -> Candidate:
    fit = _defaults(model, random_state=seed)
    suits = n >= _ROWS_FOR_A_NETWORK
    return Candidate("mlp", "Neural network", fit, suits, _costs.network, logs=True)


def _screened(
    gp: Candidate, fit: Callable[[Array, Array], Any], n: int, d: int, *, classes: bool
) -> Candidate:
    return replace(
        gp,
        name="gp-few",
        description=f"{gp.description} on the few inputs that matter most",
        fit=partial(Screened.fit, fit=fit, classes=classes),
        leaves_one_out=False,
        suits=d >= _INPUTS_TO_SCREEN and (n < _ROWS_TO_SHARE * d or d > _MAX_ARD_INPUTS),
    )
