"""A sum of columnwise kernels and its noise, as one vector of log hyperparameters with a prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from occamkit._types import Array, Indices
from occamkit.kernels import Constant, Kernel, OnColumns
from occamkit.kernels._columnwise import INTERACTIONS, TREE, Columnwise

# The weights' total at the prior's centre, and how much more a category gets than a number.
_TOTALS = {TREE: (0.4, 2.5), INTERACTIONS: (0.3, 1.0)}
_SMOOTH_TOTAL = 0.3, 2.25
# Standard deviations of logarithms: of the weights' common factor, of a variance, and of the
# noise across the table.
_COMMON_SD, _VARIANCE_SD, _VARYING_SD = 2.5, 3.0, 1.0
_NOISE = 0.15
# These weights make a kernel tell any two groups apart, and nothing else.
_APART, _ALIKE = 1e6, 1e-18


@dataclass(frozen=True)
class Term:
    """One kernel of the sum.

    evened : it compares the evened view of the inputs.
    breadth : where its prior is centred. Above 0 it is a broad trend, and below 0 faint detail.
    group : it compares only this column, a category, which gives each level a random effect.
    """

    kernel: Columnwise
    evened: bool = False
    breadth: float = 0.0
    group: int | None = None


class Prior:
    """theta holds each term's log weights and log variance, then the noise's slopes and level.

    relevance_sd : of each log weight about the term's common one. At 0 the columns share a weight.
    """

    def __init__(
        self, terms: Sequence[Term], levels: Indices, relevance_sd: float, n_slopes: int
    ) -> None:
        self.terms, d = terms, len(levels) // 2
        self.columns = [np.arange(d) + d * term.evened for term in terms]
        self.kernels, self.base_weights, centers, covariances = [], [], [], []
        self.n_weights = m = d if relevance_sd else 1
        for term, columns in zip(terms, self.columns, strict=True):
            kernel, is_category = term.kernel, levels[columns] > 0
            total, extra = _TOTALS.get(kernel.form, _SMOOTH_TOTAL)
            # Only a smooth kernel trades its weights for its variance.
            total *= 1.0 if kernel.form in _TOTALS else np.exp(-term.breadth)
            categories = tuple(np.flatnonzero(is_category).tolist())
            self.kernels.append(replace(kernel, categories=categories, scale=kernel.spreads_a_unit))
            base = total / d * np.where(is_category, extra, 1)
            only = np.where(np.arange(d) == term.group, _APART, _ALIKE)
            self.base_weights.append(base if term.group is None else only)
            centers += [np.zeros(m), [np.log(2 / len(terms)) + term.breadth]]
            covariances += [relevance_sd**2 * np.eye(m) + _COMMON_SD**2, _VARIANCE_SD**2]
        self.slopes = slice(-n_slopes - 1, -1)
        self.center = np.concatenate([*centers, np.zeros(n_slopes), [np.log(_NOISE)]])
        noise = np.append(np.full(n_slopes, _VARYING_SD**2 / max(n_slopes, 1)), _VARIANCE_SD**2)
        self.precision = linalg.inv(linalg.block_diag(*covariances, np.diag(noise)))

    def unpack(self, theta: Array) -> list[tuple[Array, float]]:
        """Return each term's weights and variance."""
        values = np.exp(theta[: self.slopes.start]).reshape(len(self.kernels), -1)
        return [
            (base * own[:-1], float(own[-1]))
            for base, own in zip(self.base_weights, values, strict=True)
        ]

    def kernel(self, theta: Array) -> Kernel:
        """Return the whole covariance function. Its constant leaves the mean open."""
        parts = zip(self.kernels, self.columns, self.unpack(theta), strict=True)
        terms = (v * OnColumns(replace(k, weights=w), columns) for k, columns, (w, v) in parts)
        return sum(terms, Constant())
