"""Hashes that are alike on every platform. Saved models hold them, so they must never change."""

import numpy as np

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def scramble(bits: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words, as the SplitMix64 generator does."""
    bits = bits + GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
