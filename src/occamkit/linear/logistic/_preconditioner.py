"""A cheap stand-in for the Hessian, which takes the correlation of the columns out of L-BFGS."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, qr

from occamkit._linalg import jittered_cholesky, matmul
from occamkit._types import Array
from occamkit.inference._likelihoods import BernoulliLogit, Curvature
from occamkit.inference._weight_space import Expansion, WeightSpace

_BLOCK_DOUBLES = 2**15
# A column keeps this share of its curvature to itself, or Woodbury's identity would cancel.
_LEAST_OWN_SHARE = 1e-6


def column_solver(problem: WeightSpace, state: Expansion, work: float) -> Callable[[Array], Array]:
    """Return the product of (m, p) with the inverse of Z^T diag(c) Z + diag(precision).

    c is each row's curvature, averaged over the classes. If that matrix would take more than
    `work` multiplications, it is replaced by its leading directions plus a diagonal.
    """
    design, (n, p) = problem.design, problem.design.shape
    bends = state.curvature.diagonal.mean(axis=1, keepdims=True)
    if (n + p) * p * p <= work:
        rows = design, problem.codes, problem.sample_weight
        shared = replace(state, curvature=Curvature(bends, bends))
        inverse = WeightSpace(BernoulliLogit(), *rows, problem.precision).factor(shared).inverse()
        return lambda vectors: matmul(vectors, inverse)
    roots = np.sqrt(bends * problem.sample_weight[:, None])
    rank = int(np.clip(work / (8 * n * p), 1, min(n, p)))
    # A fixed draw keeps fits repeatable.
    basis = np.random.default_rng(0).standard_normal((n, rank))
    basis = roots * design.times(_orthonormal(design.transposed_times(roots * basis).T).T)
    leading = design.transposed_times(roots * _orthonormal(basis))
    whole, size = np.zeros(p), max(_BLOCK_DOUBLES // p, 16)
    for block in (slice(start, start + size) for start in range(0, n, size)):
        whole += matmul(np.square(design.dense(block)).T, roots[block, 0] ** 2)
    own = np.maximum(whole - np.einsum("rp,rp->p", leading, leading), _LEAST_OWN_SHARE * whole)
    own = np.maximum(own + problem.precision, 1e-100)
    scaled = leading / own
    lower = jittered_cholesky(lambda: np.eye(rank) + matmul(scaled, leading.T))[0]
    solved = cho_solve((lower, True), scaled, check_finite=False)
    return lambda vectors: vectors / own - matmul(matmul(vectors, scaled.T), solved)


def _orthonormal(columns: Array) -> Array:
    return qr(columns, mode="economic", check_finite=False)[0]
