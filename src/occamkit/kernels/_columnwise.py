"""Kernels for tables: each compares two rows column by column, and a column may be a category."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.kernels._base import (
    Kernel,
    RawGradients,
    RawPullback,
    no_input_gradients,
    pooled,
    usable_spread,
)

# The forms that the compiled loops know.
GAUSSIAN, MATERN_3, MATERN_5, TREE, INTERACTIONS = range(5)
_BY_SMOOTHNESS = {1.5: MATERN_3, 2.5: MATERN_5, np.inf: GAUSSIAN}
# Far enough for every profile to vanish, and safe to square in float32.
_FARTHEST = 1e15


@dataclass(frozen=True, repr=False)
class Columnwise(Kernel):
    """A function of a weighted sum over the columns, in which t_j = |x_j - y_j| / scale_j.

    weights : the relevance of each column, or one for all. They are the hyperparameters.
    categories : the columns, counted from 0, that hold whole-numbered labels. There t_j is 0 for
        equal labels and 1 for any others, so a category has one weight however many its levels.
    scale : each column's unit. Left as None, a model takes the data's spread; the bare kernel 1.
    """

    weights: ArrayLike | None = None
    categories: tuple[int, ...] = ()
    scale: ArrayLike | None = None
    hyperparameters: ClassVar[tuple[str, ...]] = ("weights",)
    # The greatest t, and how many of a column's spreads make its unit.
    reach: ClassVar[float] = _FARTHEST
    spreads_a_unit: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        for name in ("weights", "scale"):
            if getattr(self, name) is not None:
                self._store_positive(name, per_input=True)
        columns = np.atleast_1d(self.categories)
        if columns.size and (
            columns.ndim > 1 or columns.dtype.kind not in "iu" or min(columns) < 0
        ):
            raise InputError(
                f"categories must be positions counted from 0, not {self.categories!r}."
            )
        object.__setattr__(self, "categories", tuple(columns.tolist()))

    @property
    @abstractmethod
    def form(self) -> int:
        """Which comparison and profile the compiled loops use."""

    def arranged(self, X: Array, dtype: type = np.float64) -> tuple[Array, Array]:
        """Return the points (d, n) in units of `scale`, and the greatest t of each column."""
        d, categories = X.shape[1], list(self.categories)
        if max(categories, default=0) >= d:
            raise InputError(
                f"categories names column {max(categories)}, but the data has {d} columns. "
                "Positions are counted from 0."
            )
        scale = np.ones(d) * self._per_input("scale", d)
        caps: Array = np.full(d, self.reach, dtype)
        scale[categories] = caps[categories] = 1
        return np.ascontiguousarray((X / scale).T, dtype), caps

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        # numba takes a while to import, and the other kernels do without it.
        from occamkit.kernels import _column_loops as loops

        if X.shape[1:] != Y.shape[1:]:  # The loops would read beyond the narrower one.
            raise InputError(f"X has {X.shape[1]} columns but Y has {Y.shape[1]}. They must match.")
        weights = self._per_input("weights", X.shape[1])
        (left, caps), (right, _) = self.arranged(X), self.arranged(Y)

        def filled(layers: int) -> Array:
            out = np.empty((layers, len(Y), len(X)))
            loops.fill(self.form, right, left, weights * np.ones(len(caps)), caps, False, out)
            return out

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            if inputs:
                raise no_input_gradients(self)
            G = np.ascontiguousarray(cotangent.T * filled(2)[1])
            return weights * pooled(loops.pull(self.form, right, left, caps, G), weights), 0.0, 0.0

        return filled(1)[0].T, pull

    def diagonal(self, X: Array) -> Array:
        origin = np.zeros((1, X.shape[1]))
        return np.full(len(X), self.forward(origin, origin)[0].item())

    def for_data(self, mean: Array, spread: Array, *, standardize: bool) -> Self:
        d = len(spread)
        return replace(
            self,
            weights=np.full(d, 1 / d) if self.weights is None else self.weights,
            scale=self.spreads_a_unit * usable_spread(spread) if self.scale is None else self.scale,
        )


@dataclass(frozen=True, repr=False)
class MixedMatern(Columnwise):
    """The Matern kernel at r^2 = sum_j w_j t_j^2, for `nu` of 1.5, 2.5 or inf."""

    nu: float = 2.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu not in _BY_SMOOTHNESS:
            raise InputError(f"MixedMatern's nu must be 1.5, 2.5 or inf, not {self.nu!r}.")

    @property
    def form(self) -> int:
        return _BY_SMOOTHNESS[self.nu]


@dataclass(frozen=True, repr=False)
class TreeLike(Columnwise):
    """k = exp(-sum_j w_j t_j): the chance that a tree of random cuts leaves two rows together."""

    @property
    def form(self) -> int:
        return TREE


@dataclass(frozen=True, repr=False)
class Interactions(Columnwise):
    """k = A + A^2, with A = sum_j w_j (1 - t_j)^3 (1 + 3 t_j) over the columns with t_j < 1.

    A gives each input a smooth effect of its own, and A^2 gives one to each pair.
    """

    reach = 1.0
    spreads_a_unit = 6.0

    @property
    def form(self) -> int:
        return INTERACTIONS
