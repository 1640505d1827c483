"""Cutting series into a past to read and the steps ahead to forecast."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Indices
from occamkit.errors import InputError
from occamkit.nn._rows import hold_out, number_copies

_USUAL_CONTEXT, _MOST_WINDOWS, _FEWEST_HELD_OUT = 48, 10_000, 5
# From this many series on, whole ones are held out.
_MANY_SERIES = 10


def choose_context(lengths: list[int], horizon: int) -> int:
    """Return a few horizons' worth of steps, but leave half of a typical series to learn from."""
    return max(min(max(_USUAL_CONTEXT, 3 * horizon), (int(np.median(lengths)) - horizon) // 2), 1)


def cut_windows(
    series: list[NDArray[Any]], context: int, horizon: int, fraction: float
) -> tuple[list[NDArray[Any]], Indices]:
    """Return windows of `context` + `horizon` steps, and which of them to hold out.

    No step that a held-out window forecasts is in a training window.
    """
    span = context + horizon
    series = [one for one in series if len(one) >= span]
    stride = math.ceil(sum(len(one) - span + 1 for one in series) / _MOST_WINDOWS)
    strata, rng = np.zeros(len(series), np.intp), np.random.default_rng(0)
    whole = hold_out(strata, fraction, rng, number_copies(series))
    windows, is_held_out = [], []
    for i, one in enumerate(series):
        n = len(one) - span + 1
        first = n - round(fraction * n)
        if len(series) >= _MANY_SERIES:
            first = 0 if i in whole else n + horizon
        for start in range(0, n, stride):
            if start >= first or start + horizon <= first:
                windows.append(one[start : start + span])
                is_held_out.append(start >= first)
    if sum(is_held_out) < _FEWEST_HELD_OUT or all(is_held_out):
        raise InputError(
            f"Too few windows of {span} steps can be held out to estimate a forecast's errors. "
            "Give longer series, lower context or horizon, or raise validation_fraction. Put a "
            "single series in a list."
        )
    return windows, np.flatnonzero(is_held_out)
