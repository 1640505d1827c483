"""Increasing maps z = forward(y) from a target to the scale on which it is modelled."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.distributions._arguments import as_finite, as_floats, require
from occamkit.distributions._real import Growth
from occamkit.errors import InputError


class Warp(ABC):
    """An increasing map of the target, applied to each entry of an array."""

    # How fast `inverse` grows, which decides what moments a heavy tail leaves finite.
    _growth: ClassVar[Growth] = (np.inf, np.inf)

    @property
    def domain(self) -> tuple[float, float]:
        """The lowest and highest y that `forward` accepts."""
        return -np.inf, np.inf

    @abstractmethod
    def forward(self, y: ArrayLike) -> Array:
        """Return z for y."""

    @abstractmethod
    def inverse(self, z: ArrayLike) -> Array:
        """Return y for z."""

    @abstractmethod
    def log_derivative(self, y: ArrayLike) -> Array:
        """Return log dz/dy, which turns a log density of z into one of y."""


@dataclass(frozen=True)
class IdentityWarp(Warp):
    """z = y, for plain truncation."""

    _growth: ClassVar[Growth] = (1.0, 1.0)

    def forward(self, y: ArrayLike) -> Array:
        return as_floats(y, "y")

    def inverse(self, z: ArrayLike) -> Array:
        return as_floats(z, "z")

    def log_derivative(self, y: ArrayLike) -> Array:
        return np.zeros_like(as_floats(y, "y"))


@dataclass(frozen=True)
class _ShiftedWarp(Warp):
    """A function of y + shift, which must not be negative."""

    shift: float = 0.0

    def __post_init__(self) -> None:
        shift = as_finite(self.shift, "shift")
        if shift.ndim:
            raise InputError(f"shift must be one number, not an array of shape {shift.shape}.")
        object.__setattr__(self, "shift", float(shift))

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0 - self.shift, np.inf

    def _shifted(self, y: ArrayLike) -> Array:
        y, lowest = as_floats(y, "y"), self.domain[0]
        require(y >= lowest, y, "y", f"at least {lowest:g} for {self} (or raise the shift)")
        return y + self.shift


@dataclass(frozen=True)
class LogWarp(_ShiftedWarp):
    """z = log(y + shift)."""

    _growth: ClassVar[Growth] = (0.0, np.inf)

    @np.errstate(divide="ignore")
    def forward(self, y: ArrayLike) -> Array:
        return np.log(self._shifted(y))

    @np.errstate(over="ignore")
    def inverse(self, z: ArrayLike) -> Array:
        return np.exp(as_floats(z, "z")) - self.shift

    def log_derivative(self, y: ArrayLike) -> Array:
        return -self.forward(y)


@dataclass(frozen=True)
class SqrtWarp(_ShiftedWarp):
    """z = sqrt(y + shift). `inverse` takes a negative z to the lowest y, so it never decreases."""

    _growth: ClassVar[Growth] = (0.0, 2.0)

    def forward(self, y: ArrayLike) -> Array:
        return np.sqrt(self._shifted(y))

    @np.errstate(over="ignore")
    def inverse(self, z: ArrayLike) -> Array:
        return np.maximum(as_floats(z, "z"), 0.0) ** 2 - self.shift

    @np.errstate(divide="ignore")
    def log_derivative(self, y: ArrayLike) -> Array:
        return -np.log(2 * self.forward(y))
