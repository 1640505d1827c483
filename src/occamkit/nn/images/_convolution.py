"""A convolution, written out as a matrix."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from occamkit._arrays import as_input_errors
from occamkit._checks import check_count
from occamkit.errors import InputError


def convolution_matrix(
    kernel: ArrayLike, shape: tuple[int, ...], *, stride: int = 1, padding: int = 0
) -> csr_array:
    """Return the sparse C for which `C @ x.ravel()` is the flattened convolution of x.

        y[o, i] = sum over c and u of kernel[o, c, u] x[c, stride i + u - padding]

    As in every network, the kernel is not flipped. x is zero outside its bounds.

    kernel : an axis for each of `shape`; or with two more in front, (outputs, inputs, ...), for
        an x (inputs, *shape) of several channels.
    shape : the size of the signal, image or volume.
    """
    check_count(stride=stride)
    check_count(minimum=0, padding=padding)
    with as_input_errors():
        weights, shape = np.asarray(kernel, dtype=np.float64), tuple(shape)
    check_count(**{f"shape[{axis}]": side for axis, side in enumerate(shape)})
    if weights.ndim == len(shape):
        weights = weights[None, None]
    spans = weights.shape[2:]
    if len(spans) != len(shape) or np.any(np.subtract(spans, shape) > 2 * padding):
        raise InputError(
            f"A kernel of shape {np.shape(kernel)} does not fit an input of shape {shape} with "
            f"padding={padding}. The kernel needs as many axes as the input, and must be no "
            "larger than the padded input."
        )
    n_outputs, n_inputs = weights.shape[:2]
    # Slide the kernel over the numbers of the pixels, with -1 for the padding.
    numbers = np.arange(n_inputs * math.prod(shape)).reshape(n_inputs, *shape)
    numbers = np.pad(numbers, [(0, 0)] + [(padding, padding)] * len(shape), constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(numbers, weights.shape[1:])[0]
    patches = windows[(slice(None, None, stride),) * len(shape)].reshape(-1, weights[0].size)
    places, taps = np.nonzero(patches >= 0)
    rows = np.arange(n_outputs)[:, None] * len(patches) + places
    return csr_array(
        (
            weights.reshape(n_outputs, -1)[:, taps].ravel(),
            (rows.ravel(), np.tile(patches[places, taps], n_outputs)),
        ),
        shape=(n_outputs * len(patches), n_inputs * math.prod(shape)),
    )
