"""The choice of a kernel's width, as one factor on the length scales that the user left open."""

from collections.abc import Callable

import numpy as np

from occamkit._estimator._kernel_inputs import Points, mean_and_spread
from occamkit._types import Array
from occamkit.kernels import Kernel
from occamkit.rvm._sequential import State, Summit

# Widths are 2 ** exponent times the length at which two random rows are about 1.4 apart.
_WIDER = (1, 2, 3, 4)
_NARROWER = (-1, -2, -3, -4, -5, -6, -7, -8)
# Local summits make the score rough, so a walk ends only this many nats below the best.
_MARGIN = 10.0
# Fine structure shows only after a plateau, which is cheap to cross while the fits are this sparse.
_FEW_WEIGHTS = 50
# Rounding must not decide between equal models.
_TIE = 0.01
_LEAST_OVERLAP = 0.1
_PROBE_ROWS = 200


def has_open_width(kernel: Kernel, X: Points) -> bool:
    """Say whether the kernel takes a length scale from these points."""
    mean, spread = mean_and_spread(kernel, X)
    narrow, wide = (kernel.for_data(mean, k * spread, standardize=False) for k in (1, 2))
    return narrow != wide


def with_width(kernel: Kernel, mean: Array, spread: Array, exponent: float = 0.0) -> Kernel:
    """Return the kernel for these columns, with its open length scales times 2 ** exponent."""
    if exponent:
        kernel = kernel.for_data(mean, 2.0**exponent * spread, standardize=False)
    return kernel.for_data(mean, spread, standardize=True)


def choose_width(
    kernel: Kernel, X: Points, fit: Callable[[Kernel], Summit[State]]
) -> tuple[Kernel, Summit[State]]:
    """Return the kernel whose fit has the best score, and that fit."""
    mean, spread = mean_and_spread(kernel, X)
    best_exponent, best = 0.0, fit(with_width(kernel, mean, spread))

    def try_width(exponent: float) -> bool:
        """Keep the fit if it is the best, and say whether to walk on."""
        nonlocal best_exponent, best
        candidate = with_width(kernel, mean, spread, exponent)
        if exponent < 0 and not _reaches_neighbours(candidate, X):
            return False
        summit = fit(candidate)
        if summit.score > best.score + _TIE:
            best_exponent, best = exponent, summit
        is_cheap = exponent < 0 and summit.n_weights <= _FEW_WEIGHTS
        return is_cheap or summit.score >= best.score - _MARGIN

    for walk in (_WIDER, _NARROWER):
        for step in walk:
            if not try_width(step):
                break
    for between in (best_exponent + 0.5, best_exponent - 0.5):
        try_width(between)
    return with_width(kernel, mean, spread, best_exponent), best


def _reaches_neighbours(kernel: Kernel, X: Points) -> bool:
    """Say whether a typical row's kernel covers another row; if not, it can only memorise."""
    rows = np.unique(np.linspace(0, len(X) - 1, _PROBE_ROWS).astype(np.intp))
    values = np.abs(kernel.forward(X[rows], X)[0])
    own = values[np.arange(len(rows)), rows]
    values[np.arange(len(rows)), rows] = 0.0
    return bool(np.mean(values.max(axis=1) >= _LEAST_OVERLAP * own) >= 0.5)
