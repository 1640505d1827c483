"""The solvers of `LogisticRegression`, and what they return."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from occamkit._types import Array
from occamkit.inference import NewtonProblem
from occamkit.linear.logistic._chunks import ChunkedWeightSpace, Rows
from occamkit.linear.logistic._labelled_rows import LabelledRows
from occamkit.linear.logistic._lbfgs import QuasiNewton
from occamkit.linear.logistic._sgd import VarianceReducedEpochs


@dataclass(frozen=True)
class Solver:
    """`caution` multiplies `tol`: without a Hessian, the distance left is easily underestimated."""

    title: str
    default_cap: int
    caution: float


SOLVERS = {
    "newton-cholesky": Solver("Newton's method", 100, 1.0),
    "lbfgs": Solver("L-BFGS", 5000, 0.01),
    "sgd": Solver("Stochastic gradient", 1000, 0.01),
}


@dataclass(frozen=True, eq=False)
class Optimum:
    """The weights (m, p) that a solver reached."""

    weights: Array
    log_likelihood: float
    n_iter: int
    converged: bool
    separated: bool = False


def newton_limit(rows: Rows) -> int:
    """Return the most weights for which a Hessian pays. Unlike a gradient, it skips no zeros."""
    return 100 if isinstance(rows, LabelledRows) and sparse.issparse(rows.design.X) else 1000


def steps_of(solver: str, problem: Any, rng: np.random.Generator) -> NewtonProblem[Any]:
    """Return what makes `find_mode` take this solver's steps on a weight-space problem."""
    if solver == "newton-cholesky":
        return problem
    if isinstance(problem, ChunkedWeightSpace):
        problem.with_hessian = False
    return QuasiNewton(problem) if solver == "lbfgs" else VarianceReducedEpochs(problem, rng)
