"""The covariance of rows in nested groups, in time and memory that are linear in the rows.

    V = sum over i of variances[i] V_i,   V_i = Z_i Z_i^T

Each column of Z_i marks the rows of one unit: a group, or in the innermost layer a single row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from occamkit._types import Array, Indices


def combined(first: Indices, second: Indices) -> Indices:
    """Number the pairs of two labels from 0."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def is_constant_within(labels: Indices, groups: Indices) -> bool:
    some = np.zeros(groups.max() + 1, dtype=labels.dtype)
    some[groups] = labels
    return bool(np.array_equal(some[groups], labels))


class Layer(NamedTuple):
    """The g units of one size.

    units : (n,) each row's unit.
    members : (g, n) marks each unit's rows.
    first_rows : (g,) a row of each unit.
    components : (g,) the index of each unit's variance.
    """

    units: Indices
    members: sparse.csr_array
    first_rows: Indices
    components: Indices


class Nesting:
    """The layers of units, from single rows outwards, and which variance each unit has.

    groups : labels from 0, outermost first. A label counts within the group before it.
    strata : (n,) labels from 0. Each has its own variance in every layer whose units it does not
        divide.

    is_noise, sizes : for each variance, whether it is of single rows, and how many units have it.
    """

    def __init__(self, groups: Sequence[Indices], strata: Indices) -> None:
        n = len(strata)
        nested: list[Indices] = []
        for labels in groups:
            nested.insert(0, combined(nested[0] if nested else 0 * labels, labels))
        self.layers: list[Layer] = []
        self.n_components = 0
        for units in (np.arange(n), *nested):
            members = sparse.csr_array((np.ones(n), (units, np.arange(n))))
            first_rows = members.indices[members.indptr[:-1]].astype(np.intp)
            own = strata[first_rows] * is_constant_within(strata, units)
            self.layers.append(Layer(units, members, first_rows, self.n_components + own))
            self.n_components += int(own.max()) + 1
        self.is_noise = np.arange(self.n_components) <= strata.max()
        self.sizes = np.bincount(np.concatenate([layer.components for layer in self.layers]))

    def times(self, vector: Array) -> Array:
        """Return each V_i times the vector, as the columns of (n, m)."""
        products, rows = np.zeros((len(vector), self.n_components)), np.arange(len(vector))
        for units, members, _, components in self.layers:
            products[rows, components[units]] = (members @ vector)[units]
        return products

    def squares(self, matrix: Array) -> Array:
        """Return the trace of matrix^T V_i matrix for each i."""
        sums = (layer.members @ matrix for layer in self.layers)
        return self.totals([np.einsum("ij,ij->i", own, own) for own in sums])

    def totals(self, values: Sequence[Array]) -> Array:
        """Add up a value of each unit of each layer, by the unit's variance."""
        components = np.concatenate([layer.components for layer in self.layers])
        return np.bincount(components, np.concatenate(values)).astype(float, copy=False)


class NestedCovariance:
    """V^-1 = W^T W, where W is a diagonal matrix and then one rank-one step for each group.

    A group's variance may be negative, as a covariance of its rows, while V is positive definite.
    Otherwise this raises `LinAlgError`.

    inflations : for each layer of groups, by what factor each group's own variance multiplies that
        of its weighted mean.
    """

    def __init__(self, nesting: Nesting, variances: Array) -> None:
        self._nesting = nesting
        noise = variances[nesting.layers[0].components]
        self._scales = ones = noise**-0.5  # `ones` is W times a column of ones, so far.
        self.log_determinant = float(np.log(noise).sum())
        self.inflations: list[Array] = []
        self._steps: list[tuple[Layer, Array, Array]] = []
        self._precisions = [1 / noise]
        for layer in nesting.layers[1:]:
            precision = layer.members @ ones**2
            inflation = 1 + variances[layer.components] * precision
            if inflation.min() <= 0:
                raise np.linalg.LinAlgError("The covariance is not positive definite.")
            shrinkage = inflation**-0.5
            self._steps.append((layer, ones, ones * ((1 - shrinkage) / precision)[layer.units]))
            self._precisions.append(precision / inflation)
            self.inflations.append(inflation)
            self.log_determinant += float(np.log(inflation).sum())
            ones = ones * shrinkage[layer.units]

    def whiten(self, matrix: Array) -> Array:
        """Return W matrix."""
        return _apply(self._steps, matrix * self._scales[:, None])

    def whiten_transposed(self, matrix: Array) -> Array:
        """Return W^T matrix."""
        return _apply(self._steps[::-1], matrix.copy()) * self._scales[:, None]

    def traces(self) -> Array:
        """Return the trace of V^-1 V_i for each i: the gradient of log|V|, from the outside in."""
        layers, slopes = self._nesting.layers, [self._precisions[-1]]
        for k in reversed(range(len(self.inflations))):
            within = self._precisions[k + 1] * self.inflations[k]
            parents = layers[k + 1].units[layers[k].first_rows]
            own = self._precisions[k]
            slopes.insert(0, own - own**2 * (1 / within - slopes[0] / within**2)[parents])
        return self._nesting.totals(slopes)


def _apply(steps: Sequence[tuple[Layer, Array, Array]], matrix: Array) -> Array:
    for layer, ones, taken in steps:
        matrix -= taken[:, None] * (layer.members @ (ones[:, None] * matrix))[layer.units]
    return matrix
