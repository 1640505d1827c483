"""How far a covariance moves towards the pooled variances, which are ones in the units here."""

from numbers import Real
from typing import TypeAlias

import numpy as np

from occamkit._caller import warn
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError
from occamkit.linear.discriminants._class_geometry import NEGLIGIBLE_SPREAD

Shrinkage: TypeAlias = float | str | None

SMALLEST_VARIANCE = NEGLIGIBLE_SPREAD**2
# With fewer rows a dimension, a sample covariance's smallest eigenvalue is below 0.3 of the truth.
_ROWS_PER_DIMENSION = 5


def check_shrinkage(shrinkage: object) -> None:
    """Require None, "auto" or a number from 0 to 1."""
    if shrinkage is None or (isinstance(shrinkage, str) and shrinkage == "auto"):
        return
    if isinstance(shrinkage, bool) or not (
        isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1
    ):
        raise InputError(f"shrinkage must be None, 'auto' or from 0 to 1, not {shrinkage!r}.")


def always_shrinks(shrinkage: Shrinkage, freedom: float, n_dimensions: int) -> bool:
    """Return whether `shrink` estimates the amount for too few rows, whatever the variances."""
    return shrinkage in (None, "auto") and freedom < _ROWS_PER_DIMENSION * n_dimensions


def shrink(
    variances: Array, shrinkage: Shrinkage, freedom: float, n_columns: int, *, diagonal: bool
) -> tuple[Array, float]:
    """Return (1 - s) variances + s, and the amount s.

    variances : the sample covariance's eigenvalues; any others, up to `n_columns`, are zero.
    freedom : the number of rows, less the number of means fitted to them.

    The automatic amount is the squared error expected of a Gaussian sample's covariance S over
    its squared distance from the target: the oracle approximating shrinkage of Chen et al.

        s = (tr S^2 + (tr S)^2) / ((freedom + 1) |S - I|^2)
    """
    freedom = max(freedom, 0.0)
    singular = bool((variances <= SMALLEST_VARIANCE).any())
    enough = not always_shrinks(None, freedom, 1 if diagonal else len(variances))
    if shrinkage is not None and not isinstance(shrinkage, str):
        amount = float(shrinkage)
    elif shrinkage is None and enough and not singular:
        amount = 0.0
    else:
        squares = variances @ variances
        error = (squares + (squares if diagonal else variances.sum() ** 2)) / (freedom + 1)
        distance = np.square(variances - 1).sum() + n_columns - len(variances)
        # The target counts as at least one row, or a class without spread would never shrink.
        amount = 1.0 if error >= distance else max(float(error / distance), 1 / (freedom + 1))
    if singular and amount < SMALLEST_VARIANCE:
        warn(
            f"With shrinkage={shrinkage} a covariance is singular, so the probabilities are "
            "overconfident. Use shrinkage='auto'.",
            DataWarning,
        )
    return np.maximum((1 - amount) * variances + amount, SMALLEST_VARIANCE), amount
