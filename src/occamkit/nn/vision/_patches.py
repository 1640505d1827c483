"""Cutting images of any size into overlapping patches of one size."""

import math
from functools import reduce
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from occamkit._checks import check_count
from occamkit.errors import InputError

Window: TypeAlias = tuple[slice, ...]

_LONGEST_SIDE = {2: 128, 3: 48}
_LEAST_OVERLAP = 0.25


def choose_patch(patch_size: Any, sizes: list[tuple[int, ...]]) -> tuple[int, ...]:
    """Return the patches' size: `patch_size` along each axis, but no more than a typical image."""
    n_axes = len(sizes[0])
    if patch_size is None:
        patch_size = _LONGEST_SIDE[n_axes]
    sides = list(patch_size) if np.ndim(patch_size) else [patch_size] * n_axes
    if len(sides) != n_axes:
        raise InputError(f"patch_size must be one number or {n_axes}, not {patch_size!r}.")
    for side in sides:
        check_count(patch_size=side)
    return tuple(np.minimum(sides, np.median(sizes, axis=0)).astype(int).tolist())


def windows(size: tuple[int, ...], patch: tuple[int, ...]) -> list[Window]:
    """Return evenly spaced windows that cover an image. They overhang only a smaller image."""
    axes = []
    for length, side in zip(size, patch, strict=True):
        spare = max(length - side, 0)
        starts = np.linspace(0, spare, 1 + math.ceil(spare / (side * (1 - _LEAST_OVERLAP))))
        axes.append([slice(start, start + side) for start in starts.round().astype(int).tolist()])
    return list(product(*axes))


def cut(array: NDArray[Any], window: Window, fill: int | None = None) -> NDArray[Any]:
    """Return the window's content. An overhang holds `fill`, or else the array's reflection."""
    part = array[window]
    margins = [(0, w.stop - w.start - side) for w, side in zip(window, part.shape, strict=False)]
    if not np.any(margins):
        return part
    margins += [(0, 0)] * (part.ndim - len(window))
    if fill is None:
        return np.pad(part, margins, "symmetric")
    return np.pad(part, margins, constant_values=fill)


def taper(patch: tuple[int, ...]) -> NDArray[np.float32]:
    """Return weights for blending patches, least at the edges, where the context is cut off."""
    bumps = [np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in patch]
    return reduce(np.multiply.outer, bumps).astype(np.float32)
