"""Boosted trees, and extremely randomised ones."""

from collections.abc import Iterator
from functools import partial

from occamkit._trees import fit_boosting, fit_forest
from occamkit.workflow.candidates._candidate import Candidate, Problem

_FEWEST_ROWS, _MOST_FOREST_ROWS, _TREES_A_FOLD = 40, 5000, 20


def candidates(problem: Problem) -> Iterator[Candidate]:
    n, work = len(problem.y), problem.effort.work
    table = {"levels": problem.levels, "n_classes": problem.n_classes, "seed": problem.seed}
    trees = partial(Candidate, view="coded", seconds_a_row=5e-5 * work, bagged=True)
    boosting = partial(fit_boosting, effort=work, **table)
    yield trees("boosting", "Boosted trees", boosting, n >= _FEWEST_ROWS)
    forest = partial(fit_forest, n_trees=int(_TREES_A_FOLD * work), **table)
    suits = bool(problem.n_classes) and _FEWEST_ROWS <= n <= _MOST_FOREST_ROWS
    yield trees("forest", "Extremely randomised trees", forest, suits)
