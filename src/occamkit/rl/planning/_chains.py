"""The Bellman equations of one policy, which are linear."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, bicgstab, splu

from occamkit._types import Array, Indices, Mask
from occamkit.errors import NumericalError
from occamkit.rl.planning._problem import largest

# Elimination fills in a dense block about as wide as the band.
_WIDEST_BAND = 1000


def chain_values(chain: csr_array, rewards: Array, discount: float) -> Array:
    """Return V = (I - discount P)^-1 r."""
    return _solve(eye_array(len(rewards), format="csr") - discount * chain, rewards)


def rough_chain_values(chain: csr_array, rewards: Array, discount: float) -> Array | None:
    """Return V to a few digits, or None unless the chain mixes fast enough to make that cheap."""
    matrix = LinearOperator(chain.shape, lambda v: v - discount * (chain @ v), dtype=np.float64)
    values, residual = _krylov(matrix, rewards, 1e-4, 20)
    return values if residual <= 1e-2 * largest(rewards) else None


def recurrent_classes(chain: csr_array) -> tuple[Mask, Indices]:
    """Return which states recur, and labels that those of one class share."""
    # scipy's search for strong components never returns if an entry is repeated.
    chain = chain.copy()
    chain.sum_duplicates()
    _, labels = connected_components(chain, connection="strong")
    sources = np.repeat(labels, np.diff(chain.indptr))
    return ~np.isin(labels, sources[sources != labels[chain.indices]]), labels


def gain_and_bias(chain: csr_array, rewards: Array) -> tuple[Array, Array]:
    """Solve g = P g and g + h = r + P h, with h = 0 at the first state of each recurrent class."""
    recurs, labels = recurrent_classes(chain)
    _, references, classes = np.unique(labels[recurs], return_index=True, return_inverse=True)
    n, free = len(classes), np.ones(len(classes))
    free[references] = 0
    # The unknown gain of each class takes the place of its reference's known bias.
    gains = csr_array((np.ones(n), (np.arange(n), references[classes])), shape=(n, n))
    system = (eye_array(n, format="csr") - chain[recurs][:, recurs]) @ diags_array(free) + gains
    solution = _solve(system, rewards[recurs])
    gain, bias = np.zeros((2, len(rewards)))
    gain[recurs], bias[recurs] = solution[references[classes]], free * solution
    if (passing := ~recurs).any():
        leaving = chain[passing]
        among, base = leaving[:, passing], solution[references].min()
        # Measured from the least gain, equal gains give exactly that gain.
        gain[passing] = base + chain_values(among, leaving @ (recurs * (gain - base)), 1.0)
        bias[passing] = chain_values(among, (rewards - gain)[passing] + leaving @ bias, 1.0)
    return gain, bias


def _solve(matrix: csr_array, right: Array) -> Array:
    """Eliminate where that stays sparse. Other chains mix fast, which suits a Krylov method."""
    if not right.any():
        return np.zeros(len(right))
    if len(right) > _WIDEST_BAND and _bandwidth(matrix) > _WIDEST_BAND:
        solution, residual = _krylov(matrix, right, 1e-14, 1000)
        if residual <= 1e-9 * largest(right) + 1e-14 * largest(solution) < np.inf:
            return solution
    try:
        solution = splu(matrix.tocsc()).solve(right)
    except RuntimeError:
        solution = np.array(np.nan)
    if not np.isfinite(solution).all():
        raise NumericalError(
            "A policy's values cannot be found in double precision: it leaves some states too "
            "rarely, or the rewards are too large. Use a lower discount, or rescale the rewards."
        )
    return solution


def _krylov(matrix: Any, right: Array, rtol: float, max_iter: int) -> tuple[Array, float]:
    """Return BiCGSTAB's solution and its largest residual, which is NaN after a breakdown."""
    # A random start avoids the breakdown that a sparse or constant right side can cause.
    scale, guess = largest(right), np.random.default_rng(0).random(len(right))
    with np.errstate(all="ignore"):
        solution = scale * bicgstab(matrix, right / scale, guess, rtol=rtol, maxiter=max_iter)[0]
        return solution, largest(matrix @ solution - right)


def _bandwidth(matrix: csr_array) -> int:
    place = np.argsort(reverse_cuthill_mckee(matrix))
    return int(np.abs(np.repeat(place, np.diff(matrix.indptr)) - place[matrix.indices]).max())
