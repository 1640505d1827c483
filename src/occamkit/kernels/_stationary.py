"""Kernels that fall with r, the distance between two points in units of the length scales."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.kernels._base import Kernel, RawGradients, RawPullback, pooled, usable_spread
from occamkit.kernels._distance import ScaledPoints

# Below this distance a rough kernel's slope, which grows like 1 / r, only amplifies rounding.
_SAME_POINT = 1e-9
# The Bessel function overflows beyond this, and the kernel is within 1% of RBF.
_LARGEST_NU = 25


@dataclass(frozen=True, repr=False)
class Stationary(Kernel):
    """A function of r with k(0) = 1.

    `length_scale` is one number, or one for each input. Left as None, a model takes one for
    each input from the data; the bare kernel then uses 1.
    """

    length_scale: ArrayLike | None = None
    hyperparameters: ClassVar[tuple[str, ...]] = ("length_scale",)

    def __post_init__(self) -> None:
        if self.length_scale is not None:
            self._store_positive("length_scale", per_input=True)

    @abstractmethod
    def profile(self, squared: Array) -> tuple[Array, Array]:
        """Return k and -2 dk/d(r^2) at r^2 = `squared`, which may be overwritten."""

    def shape_gradient(self, cotangent: Array, gram: Array) -> list[float]:
        """Return the gradient for the log hyperparameters that follow the length scales."""
        return []

    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        lengths = self._per_input("length_scale", X.shape[1])
        points = ScaledPoints.of(X, Y, lengths)
        gram, slope = self.profile(points.squared_distances())

        def pull(cotangent: Array, inputs: bool) -> RawGradients:
            for_lengths, for_x, for_y = points.pull(cotangent * slope, inputs)
            theta = np.concatenate(
                [pooled(for_lengths, lengths), self.shape_gradient(cotangent, gram)]
            )
            return (theta, for_x / lengths, for_y / lengths) if inputs else (theta, 0.0, 0.0)

        return gram, pull

    def diagonal(self, X: Array) -> Array:
        self._per_input("length_scale", X.shape[1])
        return np.ones(len(X))

    def for_data(self, mean: Array, spread: Array, *, standardize: bool) -> Self:
        if self.length_scale is None:
            return replace(self, length_scale=_typical_lengths(spread))
        self._per_input("length_scale", len(spread))
        return self

    def typical_log_lengths(self, spread: Array) -> Array:
        typical = super().typical_log_lengths(spread)
        if len(self._values("length_scale")) == len(spread):
            typical[: len(spread)] = np.log(_typical_lengths(spread))
        else:
            typical[0] = math.log(math.hypot(*spread) or 1.0)
        return typical


def _typical_lengths(spread: Array) -> Array:
    """Return the length scales at which two random rows are about 1.4 apart."""
    return usable_spread(spread) * math.sqrt(int(np.count_nonzero(spread)) or 1)


@dataclass(frozen=True, repr=False)
class RBF(Stationary):
    """The squared-exponential kernel, k = exp(-r^2 / 2), for very smooth functions.

    r is the distance between two points in units of the length scales.

    Parameters
    ----------
    length_scale : the distance over which the function varies, in the units of X: one number, or
        one for each column. If it is left out, a model takes it from the data.

    Examples
    --------
    >>> from occamkit.kernels import RBF
    >>> RBF(length_scale=2.0)([[0.0]], [[0.0], [2.0]]).round(3).tolist()
    [[1.0, 0.607]]
    """

    def profile(self, squared: Array) -> tuple[Array, Array]:
        squared *= -0.5
        gram = np.exp(squared, out=squared)
        return gram, gram


@dataclass(frozen=True, repr=False)
class Exponential(Stationary):
    """k = exp(-r), the Matern kernel with nu = 1/2: continuous but rough functions."""

    def profile(self, squared: Array) -> tuple[Array, Array]:
        r = np.sqrt(squared, out=squared)
        gram = np.exp(-r)
        r[r < _SAME_POINT] = np.inf
        return gram, np.divide(gram, r, out=r)


@dataclass(frozen=True, repr=False)
class Matern(Stationary):
    """The Matern kernel, for functions of limited smoothness.

    k = 2^(1 - nu) / Gamma(nu) s^nu K_nu(s), where s is sqrt(2 nu) times the distance in units of
    the length scales.

    Parameters
    ----------
    length_scale : the distance over which the function varies, in the units of X: one number, or
        one for each column. If it is left out, a model takes it from the data.
    nu : the smoothness, which is not tuned. 0.5, 1.5, 2.5 and inf have fast closed forms.

    Examples
    --------
    >>> from occamkit.kernels import Matern
    >>> Matern(length_scale=2.0, nu=1.5)([[0.0]], [[0.0], [2.0]]).round(3).tolist()
    [[1.0, 0.483]]
    """

    nu: float = 2.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.nu, Real) and (0 < self.nu <= _LARGEST_NU or self.nu == np.inf)):
            raise InputError(
                f"Matern's nu must be above 0 and at most {_LARGEST_NU}, or inf, not {self.nu!r}."
            )

    def profile(self, squared: Array) -> tuple[Array, Array]:
        if self.nu in (0.5, np.inf):
            return (Exponential() if self.nu == 0.5 else RBF()).profile(squared)
        squared *= 2 * self.nu
        s = np.sqrt(squared)
        if self.nu not in (1.5, 2.5):
            return _bessel_profile(s, self.nu)
        decay = np.negative(s)
        np.exp(decay, out=decay)
        s += 1
        s *= decay
        if self.nu == 1.5:
            decay *= 3
            return s, decay
        squared *= decay
        squared *= 1 / 3
        squared += s
        s *= 5 / 3
        return squared, s


def _bessel_profile(s: Array, nu: float) -> tuple[Array, Array]:
    same = s < _SAME_POINT
    s = np.clip(s, _SAME_POINT, 1e3)
    factor = np.exp((1 - nu) * math.log(2) - special.gammaln(nu) + (nu - 1) * np.log(s) - s)
    gram = np.where(same, 1.0, factor * s * special.kve(nu, s))
    return gram, np.where(same, 0.0, 2 * nu * factor * special.kve(nu - 1, s))


@dataclass(frozen=True, repr=False)
class RationalQuadratic(Stationary):
    """k = (1 + r^2 / (2 alpha))^-alpha: a blend of RBF kernels of many length scales."""

    alpha: float = 1.0
    hyperparameters = ("length_scale", "alpha")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store_positive("alpha")

    def profile(self, squared: Array) -> tuple[Array, Array]:
        squared /= 2 * self.alpha
        gram = np.exp(-self.alpha * np.log1p(squared))
        squared += 1
        return gram, np.divide(gram, squared, out=squared)

    def shape_gradient(self, cotangent: Array, gram: Array) -> list[float]:
        # With u = log(k) / alpha, dk/d log(alpha) = alpha k (u + 1 - exp(u)).
        u = np.log(np.maximum(gram, np.finfo(float).tiny)) / self.alpha
        return [self.alpha * float(np.sum(cotangent * gram * (u - np.expm1(u))))]
