"""The uncertainty that the last layer misses, from the network's derivatives at training rows."""

import numpy as np
from scipy.linalg import eigvalsh

from occamkit._linalg import matmul, row_gram
from occamkit._types import Array
from occamkit.mlp._network import Floats, Network


def _derivatives(network: Network, X: Floats, mix: Array) -> tuple[list[Floats], list[Array]]:
    """Return each layer's inputs, and the gradient of mix . outputs at X and at each layer's z."""
    values, slopes = network.forward(X.astype(np.float64))
    deltas = [mix]
    for (weights, _), slope in zip(network.layers[::-1], [*slopes[::-1], 1.0], strict=True):
        deltas.append(matmul(deltas[-1], np.asarray(weights.T, np.float64)) * slope)
    return values[:-1], deltas[::-1]


def effective_parameters(network: Network, X: Floats, precisions: Array) -> float:
    """Return how many directions of all the layers' weights the data determine, for one output.

        gamma = sum of e / (1 + e),  over the eigenvalues e of P^(1/2) J S J^T P^(1/2)

    J is the Jacobian in the weights, and P holds the `precisions` (n,) for which the rows X stand.
    S is the prior variance: that of each unit's outgoing weights, and at least that of a start.
    """
    inputs, deltas = _derivatives(network, X, np.sqrt(precisions)[:, None])
    kernel = np.zeros((len(X), len(X)), order="F")
    for (weights, _), values, delta in zip(network.layers, inputs, deltas[1:], strict=True):
        prior_std = np.sqrt(np.maximum(np.mean(weights**2, axis=1), 1 / len(weights)))
        kernel += row_gram(values * prior_std) * row_gram(delta)
    spectrum = np.maximum(eigvalsh(kernel), 0.0)
    return float(np.sum(spectrum / (1 + spectrum)))


def measure_range(network: Network, X: Floats, sample: Floats) -> Array:
    """Return (3, d): each column's least and greatest value, and its mean square slope.

    The slope is that of the output or, for classes, of the log odds of the likeliest two.
    """
    outputs = network.values(sample.astype(np.float64))[-1]
    mix, rows, ranked = np.zeros(outputs.shape), np.arange(len(sample)), outputs.argsort(axis=1)
    mix[rows[:, None], ranked[:, -2:-1]], mix[rows, ranked[:, -1]] = -1, 1
    slopes = _derivatives(network, sample, mix)[1][0]
    return np.array([X.min(axis=0), X.max(axis=0), np.mean(slopes**2, axis=0)])


def variance_beyond(input_range: Array | None, X: Floats) -> Array:
    """Return the prior variance (n,) of the function's departure from the network's extrapolation.

    Past the end of a column's range, the slope s drifts as a Brownian motion, by its own size in
    one standard deviation. At a distance t, that gives the function a variance of s^2 t^3 / 3.
    """
    if input_range is None:
        return np.zeros(len(X))
    low, high, square_slopes = input_range
    rows, columns = np.divmod(np.flatnonzero((low > X) | (high < X)), X.shape[1])
    outside = X[rows, columns]
    t = np.maximum(low[columns] - outside, outside - high[columns])
    return np.bincount(rows, square_slopes[columns] / 3 * t * t * t, len(X)).astype(np.float64)
