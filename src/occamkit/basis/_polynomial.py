"""Polynomial features."""

from collections import Counter
from math import comb

import numpy as np

from occamkit._checks import check_choice, check_count
from occamkit._linalg import column_mean_and_spread
from occamkit._types import Array
from occamkit.basis._base import Basis
from occamkit.basis._monomials import monomial_factors, monomial_steps, monomials
from occamkit.basis._placement import in_units_of
from occamkit.errors import InputError

# The indices and temporaries of one block take as much memory as this many rows of the design.
_WORKSPACE_ROWS = 200


class Polynomial(Basis):
    """Every product of up to `degree` inputs, by rising degree: a, b, a², ab, b², …

    Each is computed to twice the working precision and rounded once.

    Parameters
    ----------
    degree : the highest total degree.
    interaction_only : whether to leave out products in which an input appears twice.
    include_bias : whether the first feature is the constant 1.
    normalize : whether to centre and scale each input first. That makes the features independent
        of units and offsets, which raw powers of a year or a timestamp badly need.

    Attributes
    ----------
    center_, scale_ : (d,) the powers are of (x - center_) / scale_. A scale of 0 marks a column
        that was constant under `normalize`, and counts as 0.
    n_features_out_, steps_ : the number of features, and how each extends one of lower degree.

    Examples
    --------
    >>> from occamkit.basis import Polynomial
    >>> Polynomial(2).fit_transform([[2, 3]])
    array([[2., 3., 4., 6., 9.]])
    """

    def __init__(
        self,
        degree: int = 2,
        *,
        interaction_only: bool = False,
        include_bias: bool = False,
        normalize: bool = False,
    ) -> None:
        self.degree = degree
        self.interaction_only = interaction_only
        self.include_bias = include_bias
        self.normalize = normalize

    def _place(self, X: Array) -> int:
        check_count(minimum=0, degree=self.degree)
        for name in ("interaction_only", "include_bias", "normalize"):
            check_choice(name, getattr(self, name), (True, False))
        if not (self.degree or self.include_bias):
            raise InputError("degree=0 leaves no features. Set include_bias=True, or raise it.")
        d, degree = X.shape[1], int(self.degree)
        if self.interaction_only:
            count = sum(comb(d, size) for size in range(1, min(d, degree) + 1))
        else:
            count = comb(d + degree, degree) - 1
        self._check_size(_WORKSPACE_ROWS, count)
        self.steps_ = monomial_steps(d, degree, bool(self.interaction_only))
        raw = np.zeros(d), np.ones(d)
        self.center_, self.scale_ = column_mean_and_spread(X) if self.normalize else raw
        return count + bool(self.include_bias)

    def _evaluate(self, X: Array) -> Array:
        bias = np.ones((len(X), int(self.include_bias)))
        if not self.degree:
            return bias
        inputs = in_units_of(X - self.center_, self.scale_)
        return np.hstack([bias, *monomials(inputs, self.steps_)])

    def _names(self, inputs: list[str]) -> list[str]:
        names = [
            " ".join(inputs[i] + (f"^{n}" if n > 1 else "") for i, n in Counter(term).items())
            for term in monomial_factors(len(inputs), self.degree, self.interaction_only)
        ]
        return ["1", *names] if self.include_bias else names
