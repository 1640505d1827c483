"""Losses. Each takes outputs (n, k) and targets (n,), and returns each row's loss and gradient.

The outputs of an ensemble, (members, n, k), give a loss for each member.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from occamkit.mlp._network import Floats

Loss: TypeAlias = Callable[[Floats, NDArray[Any]], tuple[Floats, Floats]]

# Smaller probabilities would fill the backward pass with denormal numbers, which are slow.
_LEAST_LOG_PROBABILITY = -25.0
# Beyond this many typical errors, a row pulls no harder on the noise.
_OUTLIER = 6.0


def squared_error(outputs: Floats, y: Floats) -> tuple[Floats, Floats]:
    """(f - y)^2 / 2."""
    errors = outputs - y[:, None]
    return 0.5 * errors[..., 0] ** 2, errors


def cross_entropy(scores: Floats, codes: NDArray[Any]) -> tuple[Floats, Floats]:
    """-log softmax(scores)[code]."""
    rows = np.arange(len(codes))
    shifted = scores - scores.max(axis=-1, keepdims=True)
    gradient = np.exp(np.maximum(shifted, _LEAST_LOG_PROBABILITY))
    totals = gradient.sum(axis=-1, keepdims=True)
    gradient /= totals
    gradient[..., rows, codes] -= 1
    return np.log(totals[..., 0]) - shifted[..., rows, codes], gradient


def error_size(outputs: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """f + r, with r = |error| / e^f: least where e^f is the mean size of the errors.

    Past `_OUTLIER`, r gives way to its logarithm.
    """
    ratios = sizes * np.exp(-np.clip(outputs[..., 0], -30, 30))
    capped = np.minimum(ratios, _OUTLIER)
    excess = _OUTLIER * np.log(np.maximum(ratios / _OUTLIER, 1))
    return outputs[..., 0] + capped + excess, 1 - capped[..., None]
