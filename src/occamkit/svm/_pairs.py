"""The numbering of pairs of classes: (0, 1), (0, 2), ..., (1, 2), ..."""

from functools import lru_cache

import numpy as np

from occamkit._types import Indices


@lru_cache(maxsize=4)
def pairs_of(n_classes: int) -> tuple[Indices, ...]:
    """Return each pair's first and second class. The arrays are shared, so must not be changed."""
    return np.triu_indices(n_classes, 1)


def pair_numbers(n_classes: int) -> Indices:
    """Return the number of the pair of classes i and j at [i, j] and [j, i], and 0 at [i, i]."""
    first, second = pairs_of(n_classes)
    numbers = np.zeros((n_classes, n_classes), dtype=np.intp)
    numbers[first, second] = numbers[second, first] = np.arange(len(first))
    return numbers
