"""Gaussian processes. Each makes other assumptions, so that their errors differ."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from occamkit.gp.table._fit import Budget, Recipe
from occamkit.gp.table._inputs import MOST_AXES
from occamkit.gp.table._prior import Term
from occamkit.gp.table._screening import Screened
from occamkit.gp.table._sites import GaussianNoise, Probit, StudentNoise
from occamkit.kernels import Interactions, MixedMatern, TreeLike
from occamkit.smoothing._noise import least_width
from occamkit.workflow.candidates._candidate import MANY_ROWS, Candidate, Problem, evening_scales

# Beyond this many inputs, a weight for each is slow to tune and mostly fits noise.
_MOST_WEIGHTS = 150
# With fewer rows than this for each input, it pays to screen the inputs.
_ROWS_TO_SCREEN, _INPUTS_TO_SCREEN = 5, 8
_NUMBERS_TO_ROTATE = 20
# Leaving one out is honest with this many rows for each weight and unit of its prior variance.
_ROWS_A_WEIGHT = 0.4
_TREE_ROWS = 5000

_MATERN, _TREE = Term(MixedMatern()), Term(TreeLike(), evened=True)
_TREND, _DETAIL = Term(MixedMatern(nu=np.inf), breadth=1.5), Term(MixedMatern(nu=1.5), breadth=-1.5)
_STEPS, _PAIRS = replace(_TREE, breadth=-1.5), Term(Interactions(), evened=True, breadth=-1.5)
SMOOTH, EVERY_SCALE = (_MATERN,), (_TREND, _DETAIL, _STEPS)
EFFECTS_AND_PAIRS = (replace(_TREE, breadth=1.5), _PAIRS)


def candidates(problem: Problem) -> Iterator[Candidate]:
    n, d, classes = len(problem.y), len(problem.levels), bool(problem.n_classes)
    wide, small, n_numbers = d > _MOST_WEIGHTS, n <= MANY_ROWS, int(np.sum(problem.levels == 0))
    usual, gp = Probit() if classes else GaussianNoise(), partial(candidate, problem)
    mild, strong = evening_scales(problem)
    # With more inputs than rows, weights that are this free fit the noise.
    loose = small and not classes and (n >= d or wide)

    matern = partial(Recipe, SMOOTH, usual)
    yield (plain := gp("gp", "", matern(3.5), loose, strong))
    yield gp(
        "gp-sum",
        " with a smooth trend and local detail",
        Recipe((_TREND, _DETAIL), usual, 3.0),
        loose,
    )
    steps = Recipe(EVERY_SCALE, usual, varying_noise=not (classes or wide))
    yield gp("gp-steps", " with a smooth trend, local detail and steps", steps, True, mild)
    if not classes:
        robust = Recipe(tuple(replace(term, evened=True) for term in EVERY_SCALE), StudentNoise())
        # If many targets tie, it would take all the others for outliers.
        suits = small and not least_width(problem.y)
        yield gp("gp-robust", " that discounts outliers", robust, suits, mild)
    # Fitted to the classes' indicators, these are sure where the labels are free of noise.
    briefly = partial(Recipe, relevance_sd=1.2, steps=8)
    yield gp("gp-tree", " with a tree-like kernel", briefly((_TREE,)), classes and n <= _TREE_ROWS)
    pairs = briefly(EFFECTS_AND_PAIRS)
    yield gp("gp-pairs", " with steps, main effects and interactions", pairs, classes and small)
    yield gp("gp-shared", " with one length scale", matern(0.0), False)
    if n_numbers > 1:
        suits = small and n_numbers >= _NUMBERS_TO_ROTATE
        yield gp("gp-rotated", " on principal components", matern(rotate=True), suits)
    few = partial(matern().fit, n_classes=problem.n_classes, budget=_budget(problem))
    yield replace(
        plain,
        name="gp-few",
        description="Gaussian process on the few inputs that matter most",
        fit=partial(Screened.fit, fit=few, classes=classes),
        suits=d >= _INPUTS_TO_SCREEN and (n < _ROWS_TO_SCREEN * d or wide),
        view="logged",
        scale=None,
        leaves_one_out=False,
        resumes=False,
        takes_errors=False,
    )


def candidate(
    problem: Problem, name: str, words: str, recipe: Recipe, suits: bool, scale: str | None = None
) -> Candidate:
    n, d = len(problem.y), len(problem.levels)
    if d > _MOST_WEIGHTS and not recipe.rotate:
        recipe = replace(recipe, relevance_sd=0.0)
    if problem.group is not None and not recipe.rotate:
        recipe = replace(recipe, terms=(*recipe.terms, replace(_MATERN, group=problem.group)))
        words += ", and an effect for each group"
    n_weights = min(d, MOST_AXES) if recipe.rotate else d
    enough = _ROWS_A_WEIGHT * n_weights * recipe.relevance_sd**2
    fit = partial(recipe.fit, levels=problem.levels, n_classes=problem.n_classes)
    return Candidate(
        name,
        f"Gaussian process{words}",
        partial(fit, budget=_budget(problem)),
        suits,
        view="coded",
        seconds_a_row=(1.5e-4 + 2e-6 * d) * problem.effort.work**2,
        max_rows=problem.effort.gp_rows,
        scale=scale,
        leaves_one_out=enough <= n <= problem.effort.gp_rows,
        resumes=True,
        takes_errors=True,
    )


def _budget(problem: Problem) -> Budget:
    work = problem.effort.work
    return Budget(int(1600 * work), int(1100 * work), int(1200 * work**0.5), work**0.5)
