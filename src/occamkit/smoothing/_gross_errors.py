"""Rare, large errors whose size does not follow that of the usual ones, and may lean one way."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occamkit._types import Array
from occamkit.distributions import Mixture, StudentT

_EM_STEPS, _PRIOR_ROWS, _ROWS_TO_LEAN = 20, 2.0, 20
TAIL = 6.0


@dataclass(frozen=True)
class GrossErrors:
    """A `share` of the errors has its own centre and scale; the others are centred on `bias`."""

    share: float
    center: float
    scale: float
    bias: float

    @classmethod
    def fit(cls, errors: Array, widths: Array, *, centered: bool) -> tuple[Self, float]:
        """Fit two Student-t's by EM. Also return the factor on the usual errors' widths."""
        unit = float(np.median(widths))
        errors, n = (errors / unit).clip(-1e9, 1e9), len(errors)
        sizes = np.array([widths / unit, np.ones(n)])
        shares, centers = np.array([[0.9], [0.1]]), np.zeros((2, 1))
        scales = start = np.array([[1.0], [max(np.quantile(np.abs(errors), 0.97), 2.0)]])
        for _ in range(_EM_STEPS):
            squares = ((errors - centers) / (scales * sizes)) ** 2
            joint = shares / (scales * sizes) * (1 + squares / TAIL) ** (-(TAIL + 1) / 2) + 1e-300
            belongs = joint / joint.sum(axis=0)
            counts = belongs.sum(axis=1, keepdims=True)
            pulls = belongs * (TAIL + 1) / (TAIL + squares) / sizes**2
            shares = (counts + 1) / (n + 2)
            # A few that lean one way are slips, which must not move the mean.
            if not centered and counts[1] >= _ROWS_TO_LEAN:
                centers = (pulls @ errors)[:, None] / (
                    pulls.sum(axis=1, keepdims=True) + _PRIOR_ROWS
                )
            else:
                centers = np.zeros((2, 1))
            sums = np.sum(pulls * (errors - centers) ** 2, axis=1, keepdims=True)
            scales = np.sqrt((sums + start**2) / (counts + 1))
        bias, center = (unit * centers.ravel()).tolist()
        return cls(shares[1].item(), center, unit * scales[1].item(), bias), scales[0].item()

    def around(self, means: Array, widths: Array, df: Array | float) -> Mixture:
        gross = StudentT(means + self.center, np.maximum(widths, self.scale), df)
        return Mixture(
            [StudentT(means + self.bias, widths, df), gross], [1 - self.share, self.share]
        )
