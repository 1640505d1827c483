"""Linear models, Gaussian processes and trees, as the latent function of a `Family`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from occamkit._trees._latent_boosting import fit_latent_boosting
from occamkit._types import Array
from occamkit.gp.table._latent import LatentRecipe
from occamkit.inference._family_regression import LinearLatent, fit_linear_latent
from occamkit.inference.families import Family
from occamkit.workflow.candidates import _gp, _linear
from occamkit.workflow.candidates._baseline import Average
from occamkit.workflow.candidates._candidate import BASELINE, MANY_ROWS, Candidate, Problem

_MOST_LINEAR_ROWS, _MOST_LINEAR_CELLS = 100_000, 10**7
_ROWS_FOR_TREES = 300


def candidates(problem: Problem, family: Family) -> Iterator[Candidate]:
    """The first is the baseline."""
    (n, d), work = problem.shape, problem.effort.work
    description, fit = "One distribution, whatever the inputs", partial(_fit_constant, family)
    yield Candidate(BASELINE, description, fit, view="plain", max_rows=_MOST_LINEAR_ROWS)

    line = Candidate(
        "linear",
        "Bayesian generalised linear model",
        partial(_fit_line, family),
        view="plain",
        seconds_a_row=1e-5 + 1e-7 * d + 2e-9 * d * min(n, d),
        max_rows=max(min(_MOST_LINEAR_ROWS, _MOST_LINEAR_CELLS // d), MANY_ROWS),
        exact=True,
    )
    yield line
    yield replace(
        line,
        name="linear-flat",
        description="Generalised linear model by maximum likelihood",
        fit=partial(_fit_flat, family),
        suits=False,
    )

    recipe, gp = partial(LatentRecipe, family=family), partial(_gp.candidate, problem)
    yield gp("gp", "", recipe(_gp.SMOOTH), n <= MANY_ROWS)
    yield gp(
        "gp-steps", " with a smooth trend, local detail and steps", recipe(_gp.EVERY_SCALE), True
    )
    pairs = recipe(_gp.EFFECTS_AND_PAIRS, relevance_sd=1.2, steps=8)
    yield gp("gp-pairs", " with steps, main effects and interactions", pairs, n <= MANY_ROWS)

    table = {"levels": problem.levels, "seed": problem.seed, "effort": work}
    yield Candidate(
        "boosting",
        "Boosted trees",
        partial(fit_latent_boosting, family=family, **table),  # type: ignore[arg-type]
        n >= _ROWS_FOR_TREES,
        view="coded",
        seconds_a_row=7e-5 * work,
        bagged=True,
        takes_counts=False,
    )


def _fit_line(family: Family, X: Array, outcomes: Array, weights: Array | None) -> LinearLatent:
    return fit_linear_latent(family, X, outcomes, weights, tol=0.01)


def _fit_constant(family: Family, X: Array, outcomes: Array, weights: Array | None) -> Average:
    fit = _fit_line(family, X[:, :0], outcomes, weights)
    return Average(float(fit.mean[0]), float(fit.covariance[0, 0]) ** 0.5)


def _fit_flat(family: Family, X: Array, outcomes: Array, weights: Array | None) -> LinearLatent:
    _linear.check_rows_for_flat(X, "linear")
    return fit_linear_latent(family, X, outcomes, weights, 0.0)
