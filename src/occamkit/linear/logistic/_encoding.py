"""How labels and columns become the codes and standardised design of a logistic model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._linalg import reciprocal
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.inference._likelihoods import Likelihood, class_likelihood
from occamkit.linear._scaling import input_scale
from occamkit.linear.logistic._design import ColumnSummary, ScaledDesign


@dataclass(frozen=True, eq=False)
class Encoding:
    """Weights (m, p) give the log odds of classes 1 to m against class 0 on the design.

    The design is (X - center) / spread, then a column of ones if there is an intercept. A column
    of spread 0 is all zeros.
    """

    classes: NDArray[Any]
    columns: ColumnSummary
    has_intercept: bool

    @property
    def center(self) -> Array:
        return self._center_and_spread[0]

    @property
    def spread(self) -> Array:
        return self._center_and_spread[1]

    @cached_property
    def _center_and_spread(self) -> tuple[Array, Array]:
        return self.columns.center_and_spread(self.has_intercept)

    @property
    def likelihood(self) -> Likelihood:
        return class_likelihood(len(self.classes))

    @property
    def shape(self) -> tuple[int, int]:
        """(m, p), the shape of the weights."""
        return len(self.classes) - 1, len(self.center) + self.has_intercept

    @property
    def n_parameters(self) -> int:
        """The number of weights, without those of constant columns."""
        return self.shape[0] * (int(np.count_nonzero(self.spread)) + self.has_intercept)

    def design(self, X: Any) -> ScaledDesign:
        """Return the design of an array or CSR matrix."""
        return ScaledDesign.of(X, self.center, self.spread, self.has_intercept)

    def precision(self, normalize: bool) -> Array:
        """Return the precision (p,) on the design that a unit isotropic prior amounts to."""
        varying = self.spread > 0
        precision = np.ones(len(varying))
        scale = input_scale(self.spread, normalize)
        precision[varying] = (scale[varying] / self.spread[varying]) ** 2
        return np.append(precision, 0.0) if self.has_intercept else precision

    def base_rate_weights(self, class_totals: Array) -> Array:
        """Return the best weights that ignore the inputs."""
        weights = np.zeros(self.shape)
        if self.has_intercept:
            weights[:, -1] = np.log(class_totals[1:] / class_totals[0])
        return weights

    def coefficients(self, weights: Array) -> tuple[Array, Array]:
        """Return `coef_` and `intercept_`, in the user's units."""
        d = len(self.center)
        weights = class_coefficients(weights)
        coef = weights[:, :d] * reciprocal(self.spread)
        return coef, weights[:, d:].sum(axis=1) - coef @ self.center

    def weights(self, coef: Array, intercept: Array) -> Array:
        """Undo `coefficients`."""
        weights = coef * self.spread
        if self.has_intercept:
            weights = np.column_stack([weights, intercept + coef @ self.center])
        return weights if len(weights) == 1 else weights[1:] - weights[0]


def class_coefficients(log_odds: Array) -> Array:
    """Turn m rows of log odds against class 0 into one row a class, summing to zero.

    Two classes keep their single row, as in scikit-learn.
    """
    if len(log_odds) == 1:
        return log_odds
    scores = np.concatenate([np.zeros_like(log_odds[:1]), log_odds])
    return scores - scores.mean(axis=0)


def counted_classes(classes: NDArray[Any], totals: Array) -> NDArray[Any]:
    """Return the classes of positive weight: a row of weight zero is no row at all."""
    classes = classes[totals > 0]
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no class"
        raise InputError(f"The rows of positive weight hold {found}. At least 2 are needed.")
    return classes
