"""The adaptation of a `KernelPCA`'s kernel to its rows."""

import math
from dataclasses import replace

import numpy as np

from occamkit._estimator._kernel_inputs import Points, depends_on_data, mean_and_spread
from occamkit.kernels import InnerProduct, Kernel, Linear


def with_common_scale(kernel: Kernel, X: Points) -> Kernel:
    """Return the kernel with its open length scales set to the rows' distance from their mean."""
    if not depends_on_data(kernel, X):
        return kernel
    mean, spread = mean_and_spread(kernel, X)
    common = math.hypot(*spread) / math.sqrt(len(spread) or 1)
    return kernel.for_data(mean, np.full_like(spread, common or 1.0), standardize=False)


def about_the_mean(kernel: Kernel, X: Points) -> Kernel:
    """Move a linear kernel's origin to the mean: the centred matrix is the same, but accurate."""
    if isinstance(kernel, InnerProduct) and kernel.degree == 1 and kernel.gamma > 0:
        kernel = Linear(spread=(kernel.gamma**-0.5,))
    if not (isinstance(kernel, Linear) and kernel.degree == 1):
        return kernel
    # Centring removes the offset too, which has to be positive.
    return replace(kernel, offset=np.finfo(float).tiny, center=tuple(mean_and_spread(kernel, X)[0]))
