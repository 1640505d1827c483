"""Forward selection for least squares, by Gram-Schmidt."""

from collections.abc import Iterator

import numpy as np

from occamkit._types import Array


def select_forward(
    features: Array, targets: Array, least_norm: float
) -> Iterator[tuple[int, float, float]]:
    """Yield without end the next column, the sum of squares it explains, and that left before it.

    features (n, d), targets (n, k) : both centred. They are overwritten.
    least_norm : a column with a smaller sum of squares left is taken to be rounding error.
    """
    while True:
        norms = np.maximum(np.einsum("ij,ij->j", features, features), least_norm)
        gains = np.square(features.T @ targets).sum(axis=1) / norms
        best = int(gains.argmax())
        yield best, gains[best], np.square(targets).sum()
        unit = features[:, best] / np.sqrt(norms[best])
        features -= np.outer(unit, unit @ features)
        targets -= np.outer(unit, unit @ targets)
