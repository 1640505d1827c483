"""The orthonormal wavelet transform of a signal on a regular lattice, by Mallat's pyramid."""

from collections.abc import Callable, Sequence
from math import comb

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array, as_input_errors, check_finite
from occamkit._checks import check_count
from occamkit._types import Array, Indices
from occamkit.errors import InputError

# Beyond this, the roots that give the filter lose digits.
_MAX_ORDER = 10


def wavelet_transform(
    signal: ArrayLike,
    n_levels: int | None = None,
    *,
    order: int = 1,
    axis: int | Sequence[int] = -1,
) -> Array:
    """Return the signal's coefficients in Daubechies' orthonormal wavelets, in the same shape.

    Along an axis of length n, the last n / 2 are the finest details, the n / 4 before them the
    next, and so on. The first n / 2^n_levels are the smooth rest. The signal is taken to repeat.

    n_levels : how often to halve the length. None is as often as it divides by 2.
    order : the vanishing moments, from 1 (Haar) to 10. A polynomial of lower degree has no details.
    axis : the axis of time, or several, such as (0, 1) for an image, which are taken in turn.

    Examples
    --------
    >>> from occamkit.basis import wavelet_transform
    >>> wavelet_transform([4, 2, 2, 1]).round(2)
    array([4.5 , 1.5 , 1.41, 0.71])
    """
    return _along_axes(_analyse, signal, "signal", n_levels, order, axis)


def inverse_wavelet_transform(
    coefficients: ArrayLike,
    n_levels: int | None = None,
    *,
    order: int = 1,
    axis: int | Sequence[int] = -1,
) -> Array:
    """Return the signal whose `wavelet_transform`, with the same arguments, these are."""
    return _along_axes(_synthesise, coefficients, "coefficients", n_levels, order, axis)


def _along_axes(
    pyramid: Callable[[Array, list[int], Array], None],
    given: ArrayLike,
    name: str,
    n_levels: int | None,
    order: int,
    axis: int | Sequence[int],
) -> Array:
    check_count(order=order, n_levels=1 if n_levels is None else n_levels)
    if order > _MAX_ORDER:
        raise InputError(f"order must be at most {_MAX_ORDER}, not {order}.")
    values = as_float_array(given).copy()
    with as_input_errors():
        axes = normalize_axis_tuple(axis, values.ndim, "axis")
    check_finite(values, name)
    for one in axes:
        n = values.shape[one]
        most, wanted = (n & -n).bit_length() - 1, n_levels or 1
        if most < wanted:
            raise InputError(
                f"{name} has length {n} along axis {one}, which cannot be halved {wanted} "
                f"time(s). Trim or pad it to a multiple of 2^{wanted}."
            )
        lengths = [n >> level for level in range(n_levels or most)]
        pyramid(np.moveaxis(values, one, -1), lengths, _filters(order))
    return values


def _filters(order: int) -> Array:
    """Return the taps (2 order, 2) of the smoothing and the detail filter.

    The first has the zeros of (1 + z)^order, and those inside the unit circle of
    P(y) = Σ C(order - 1 + k, k) y^k over k < order, with y = (2 - z - 1 / z) / 4.
    """
    middles = 1 - 2 * np.roots([comb(order - 1 + k, k) for k in reversed(range(order))]) + 0j
    zeros = middles + np.sqrt(middles**2 - 1)
    zeros = np.where(np.abs(zeros) < 1, zeros, 1 / zeros)
    smooth = np.poly(np.append(zeros, -np.ones(order))).real
    smooth *= np.sqrt(2) / smooth.sum()
    return np.column_stack([smooth, smooth[::-1] * (-1) ** np.arange(2 * order)])


def _places(n: int, tap: int) -> Indices:
    return (np.arange(0, n, 2) + tap) % n


def _analyse(values: Array, lengths: list[int], filters: Array) -> None:
    for n in lengths:
        signal = values[..., :n].copy()
        values[..., :n] = 0
        for tap, (smooth, detail) in enumerate(filters):
            samples = signal[..., _places(n, tap)]
            values[..., : n // 2] += smooth * samples
            values[..., n // 2 : n] += detail * samples


def _synthesise(values: Array, lengths: list[int], filters: Array) -> None:
    for n in reversed(lengths):
        rest, details = np.split(values[..., :n].copy(), 2, axis=-1)
        values[..., :n] = 0
        for tap, (smooth, detail) in enumerate(filters):
            values[..., _places(n, tap)] += smooth * rest + detail * details
