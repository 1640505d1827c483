"""Hashes that are alike on every platform. Saved models hold them, so they must never change."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Array

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def scramble(bits: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words, as the SplitMix64 generator does."""
    bits = bits + GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def fingerprints(values: Array) -> NDArray[np.uint64]:
    """Hash each row, alike on every platform and in every release."""
    # Adding zero turns -0.0 into 0.0.
    bits: NDArray[Any] = (np.where(np.isnan(values), np.inf, values) + 0.0).view(np.uint64)
    columns = np.arange(values.shape[1], dtype=np.uint64) * GOLDEN
    return scramble(bits + columns).sum(axis=1, dtype=np.uint64)
