"""Products of columns, carried in twice the working precision and rounded once."""

from itertools import combinations, combinations_with_replacement

import numpy as np

from occamkit._types import Array, Indices

_SPLITTER = 2.0**27 + 1


def monomial_steps(n_inputs: int, degree: int, interaction_only: bool) -> list[Indices]:
    """Return (2, m) indices for each degree from 2 up, in lexicographic order of the monomials.

    Monomial j of a degree is monomial step[0, j] of the degree below times input step[1, j].
    """
    steps, last = [], np.arange(n_inputs)
    for _ in range(degree - 1):
        first = last + interaction_only
        counts = n_inputs - first
        if not counts.any():
            break
        parents = np.repeat(np.arange(len(last)), counts)
        last = first[parents] + np.arange(len(parents)) - (counts.cumsum() - counts)[parents]
        steps.append(np.stack([parents, last]))
    return steps


def monomial_factors(n_inputs: int, degree: int, interaction_only: bool) -> list[tuple[int, ...]]:
    """Return the inputs that each monomial multiplies, in the order of `monomial_steps`."""
    choose = combinations if interaction_only else combinations_with_replacement
    return [term for size in range(1, degree + 1) for term in choose(range(n_inputs), size)]


def monomials(X: Array, steps: list[Indices]) -> list[Array]:
    """Return the monomials of each degree from 1 up.

    Repeated multiplication would round once a factor, and an ill-conditioned fit magnifies that.
    """
    if len(steps) < 2:
        return [X, *(X.take(parents, 1) * X.take(inputs, 1) for parents, inputs in steps)]
    # Exponents are kept apart, so that only the final result can overflow or underflow.
    mantissas, exponents = np.frexp(X)
    high, low, power = mantissas, np.zeros_like(X), exponents
    results = [X]
    for parents, inputs in steps:
        factor = mantissas[:, inputs]
        product, error = _exact_product(high[:, parents], factor)
        error += low[:, parents] * factor
        rounded = product + error
        high, shift = np.frexp(rounded)
        low = np.ldexp(error - (rounded - product), -shift)
        power = power[:, parents] + exponents[:, inputs] + shift
        results.append(np.ldexp(high, power))
    return results


def _exact_product(a: Array, b: Array) -> tuple[Array, Array]:
    """Return the rounded product and its rounding error, by Dekker's method."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high
