"""Gaussian processes. Each makes other assumptions, so that their errors differ."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from occamkit.gp._table._fit import Budget, Recipe
from occamkit.gp._table._prior import Term
from occamkit.gp._table._sites import GaussianNoise, Probit, StudentNoise
from occamkit.kernels import Interactions, MixedMatern, TreeLike
from occamkit.workflow.candidates._candidate import Candidate, Problem, evening_scales
from occamkit.workflow.candidates._screening import Screened

# Beyond this many inputs, a weight for each is slow to tune and mostly fits noise.
_MOST_WEIGHTS = 150
# With fewer rows than this for each input, it pays to screen the inputs.
_ROWS_TO_SCREEN, _INPUTS_TO_SCREEN = 5, 8
_INPUTS_TO_ROTATE = 10
# From this many rows, only the kernels that do most are worth their time.
_MANY_ROWS = 2000

_MATERN, _TREE = Term(MixedMatern()), Term(TreeLike(), evened=True)
_TREND, _DETAIL = Term(MixedMatern(nu=np.inf), breadth=1.5), Term(MixedMatern(nu=1.5), breadth=-1.5)
_EVEN_TREND, _STEPS = replace(_TREND, evened=True), replace(_TREE, breadth=-1.5)
_BROAD, _PAIRS = replace(_MATERN, breadth=1.5), Term(Interactions(), evened=True, breadth=-1.5)


def candidates(problem: Problem) -> Iterator[Candidate]:
    n, d, work = len(problem.y), len(problem.levels), problem.effort.work
    budget = Budget(int(1600 * work), int(600 * work), int(1200 * work**0.5), int(10 * work**0.5))
    wide, small = d > _MOST_WEIGHTS, n < _MANY_ROWS
    usual = Probit() if problem.n_classes else GaussianNoise()
    mild, strong = evening_scales(problem)

    def gp(name: str, words: str, recipe: Recipe, suits: bool) -> Candidate:
        recipe = replace(recipe, relevance_sd=0.0) if wide and not recipe.rotate else recipe
        n_weights = min(d, 20) if recipe.rotate else d * bool(recipe.relevance_sd)
        return Candidate(
            name,
            f"Gaussian process {words}".rstrip(),
            partial(recipe.fit, levels=problem.levels, n_classes=problem.n_classes, budget=budget),
            suits,
            view="coded",
            seconds_a_row=(1.5e-4 + 2e-6 * d) * work**2,
            max_rows=problem.effort.gp_rows,
            # With fewer rows, the allowance for the tuning falls short of what it hides.
            leaves_one_out=2 * n_weights <= n <= problem.effort.gp_rows,
        )

    def on_scale(scale: str | None, candidate: Candidate) -> list[Candidate]:
        return (
            [replace(candidate, suits=False), candidate.warped(scale, problem.y)]
            if scale
            else [candidate]
        )

    plain = gp(
        "gp", "", Recipe((_MATERN,), usual), not problem.n_classes and (small or bool(strong))
    )
    yield from on_scale(strong, plain)
    two_scales = Recipe((_TREND, _DETAIL), usual)
    yield gp("gp-sum", "with a trend and detail", two_scales, not problem.n_classes)
    steps = Recipe((_EVEN_TREND, _STEPS), usual)
    pairs = Recipe((_BROAD, _PAIRS), usual, relevance_sd=3.0)
    if problem.n_classes:
        yield gp("gp-steps", "with a trend and steps", steps, True)
        yield gp("gp-pairs", "with effects of inputs and their pairs", pairs, small and not wide)
        yield gp("gp-tree", "with a tree-like kernel", Recipe((_TREE,)), small)
    else:
        robust = replace(steps, likelihood=StudentNoise())
        yield from on_scale(mild, gp("gp-robust", "that discounts outliers", robust, True))
        noisy = Recipe((_BROAD, _STEPS), relevance_sd=1.5, varying_noise=True)
        yield from on_scale(mild, gp("gp-noise", "whose noise varies", noisy, small and not wide))
        yield gp("gp-pairs", "with effects of inputs and their pairs", pairs, False)
    yield gp("gp-shared", "with one length scale", Recipe((_MATERN,), usual, relevance_sd=0), False)
    if (n_numbers := np.count_nonzero(problem.levels == 0)) > 1:
        rotated = Recipe((_MATERN,), usual, rotate=True)
        suits = small and n_numbers >= _INPUTS_TO_ROTATE
        yield gp("gp-rotated", "on principal components", rotated, suits)
    few = partial(Recipe((_MATERN,), usual).fit, n_classes=problem.n_classes, budget=budget)
    yield replace(
        plain,
        name="gp-few",
        description="Gaussian process on the few inputs that matter most",
        fit=partial(Screened.fit, fit=few, classes=bool(problem.n_classes)),
        suits=d >= _INPUTS_TO_SCREEN and (n < _ROWS_TO_SCREEN * d or wide),
        view="logged",
        leaves_one_out=False,
    )
