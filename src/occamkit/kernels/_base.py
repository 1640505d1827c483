"""The interface of a kernel: values, hyperparameters, and gradients by pullback."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.errors import InputError, NumericalError
from occamkit.kernels._points import PointKind, Points, as_points

# What a kernel's own pullback returns: gradients for theta, X and Y. Input gradients that were
# not asked for are 0.0, so that composite kernels can add them without looking.
RawGradients = tuple[Array, Array | float, Array | float]
RawPullback = Callable[[Array, bool], RawGradients]


class Gradients(NamedTuple):
    """Gradients of a scalar. For `vjp(X)` without Y, `X` holds both sides' and `Y` is None."""

    theta: Array
    X: Array
    Y: Array | None


@dataclass(frozen=True)
class Pullback:
    """Turns dL/dK into dL/dtheta and, with `inputs=True`, into all three `Gradients`."""

    _pull: RawPullback
    _x_shape: tuple[int, ...]
    _y_shape: tuple[int, ...] | None

    @overload
    def __call__(self, cotangent: ArrayLike, inputs: Literal[False] = False) -> Array: ...
    @overload
    def __call__(self, cotangent: ArrayLike, inputs: Literal[True]) -> Gradients: ...
    def __call__(self, cotangent: ArrayLike, inputs: bool = False) -> Array | Gradients:
        cotangent = np.asarray(cotangent, dtype=np.float64)
        shape = (self._x_shape[0], (self._y_shape or self._x_shape)[0])
        if cotangent.shape != shape:
            raise InputError(f"dL/dK has shape {cotangent.shape}, but K has shape {shape}.")
        theta, for_x, for_y = self._pull(cotangent, inputs)
        if not inputs:
            return theta
        for_x = np.zeros(self._x_shape) + for_x
        if self._y_shape is None:
            return Gradients(theta, for_x + for_y, None)
        return Gradients(theta, for_x, np.zeros(self._y_shape) + for_y)


@dataclass(frozen=True, repr=False)
class Kernel(ABC):
    """A covariance function. It is immutable, and holds neither fitted state nor noise.

    A subclass is a frozen dataclass that lists its positive, tunable fields in
    `hyperparameters`, and implements `forward` and `diagonal`.
    """

    hyperparameters: ClassVar[tuple[str, ...]] = ()
    # Makes `np.float64(2) * kernel` come to __rmul__.
    __array_ufunc__ = None

    def __call__(self, X: Any, Y: Any = None) -> Array:
        """Return k(X, Y), shape (n, m). Y defaults to X."""
        return self.forward(*_check_pair(self.point_kind, X, Y))[0]

    def diag(self, X: Any) -> Array:
        """Return k(x, x) for each row, shape (n,)."""
        return self.diagonal(as_points(self.point_kind, X, "X"))

    def vjp(self, X: Any, Y: Any = None) -> tuple[Array, Pullback]:
        """Return k(X, Y) and its pullback. The matrix is the caller's to overwrite."""
        left, right = _check_pair(self.point_kind, X, Y)
        gram, pull = self.forward(left, right)
        return gram.copy(order="K"), Pullback(pull, left.shape, None if Y is None else right.shape)

    @abstractmethod
    def forward(self, X: Array, Y: Array) -> tuple[Array, RawPullback]:
        """`vjp` for hot loops: no checks, and the pullback may read the returned matrix."""

    @abstractmethod
    def diagonal(self, X: Array) -> Array:
        """`diag` without checks."""

    @property
    def point_kind(self) -> PointKind:
        """What the kernel compares."""
        return "vectors"

    @property
    def theta(self) -> Array:
        """The logarithms of the hyperparameters, as one vector."""
        values = [self._values(name) for name in self.hyperparameters]
        return np.log(values[0] if len(values) == 1 else np.concatenate([[], *values]))

    def with_theta(self, theta: ArrayLike) -> Self:
        """Return the same kind of kernel with these log hyperparameters."""
        counts = [len(self._values(name)) for name in self.hyperparameters]
        values = np.exp(self._check_theta(theta, sum(counts)))
        changes: dict[str, Any] = {}
        for name, count in zip(self.hyperparameters, counts, strict=True):
            taken, values = values[:count], values[count:]
            changes[name] = taken if isinstance(getattr(self, name), tuple) else float(taken[0])
        return replace(self, **changes)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments; with `deep`, also those of inner kernels, as `left__value`."""
        params = {}
        for name in (f.name for f in fields(self) if f.init):
            params[name] = value = getattr(self, name)
            if deep and isinstance(value, Kernel):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def with_params(self, **params: Any) -> Self:
        """Return a kernel that differs in these arguments, named as by `get_params`."""
        own = self.get_params(deep=False)
        changes = {name: value for name, value in params.items() if name in own}
        nested: dict[str, dict[str, Any]] = {}
        for path in (path for path in params if path not in own):
            name, _, rest = path.partition("__")
            if not isinstance(changes.get(name, own.get(name)), Kernel):
                known = ", ".join(self.get_params()) or "none"
                raise InputError(f"{self!r} has no parameter {path!r}. It has: {known}.")
            nested.setdefault(name, {})[rest] = params[path]
        for name, inner in nested.items():
            changes[name] = changes.get(name, own[name]).with_params(**inner)
        return replace(self, **changes)

    def __sklearn_clone__(self) -> Self:
        # Nothing in a kernel changes, and a fitted basis in one must stay fitted.
        return self

    def for_data(self, mean: Array, spread: Array, *, standardize: bool) -> "Kernel":
        """Return the kernel with what the user left open filled in from the inputs' columns.

        A spread of 0 marks a constant column. With `standardize`, kernels that have no length
        scale of their own centre and scale their inputs.
        """
        return self

    def typical_log_lengths(self, spread: Array) -> Array:
        """Return, like `theta`, the length scales that suit these columns; NaN elsewhere."""
        return np.full(len(self.theta), np.nan)

    def amplitude_direction(self) -> Array | None:
        """Return a, 1 at each variance, so theta + t a scales the kernel by exp(t); or None."""
        return None

    def with_amplitude(self, variance: float) -> "Kernel":
        """Return the kernel, with each term that has no amplitude multiplied by `variance`."""
        return self if self.amplitude_direction() is not None else variance * self

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return _combine("Sum", self, other)

    def __radd__(self, other: float) -> "Kernel":
        # The built-in sum starts from 0.
        return self if other == 0 else _combine("Sum", other, self)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return _combine("Product", self, other)

    def __rmul__(self, other: float) -> "Kernel":
        return _combine("Product", other, self)

    def __pow__(self, degree: int) -> "Kernel":
        from occamkit.kernels._wrappers import Power

        return Power(self, degree)

    def __repr__(self) -> str:
        shown = ((f.name, getattr(self, f.name)) for f in fields(self) if f.repr)
        listed = ", ".join(f"{name}={_show(value)}" for name, value in shown if value is not None)
        return f"{type(self).__name__}({listed})"

    def _values(self, name: str) -> Array:
        value = getattr(self, name)
        return np.array(1.0 if value is None else value, dtype=np.float64, ndmin=1)

    def _check_theta(self, theta: ArrayLike, size: int) -> Array:
        theta = np.asarray(theta, dtype=np.float64)
        if theta.shape != (size,):
            raise InputError(f"theta has shape {theta.shape}, but {self!r} needs ({size},).")
        return theta

    def _store_positive(self, name: str, *, per_input: bool = False) -> None:
        """Check a field, and keep it as a float or a tuple so that kernels compare and hash."""
        given = getattr(self, name)
        try:
            value = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError):
            value = np.array(np.nan)
        values = value.ravel().tolist()
        if value.ndim > per_input or not (values and all(0 < v < math.inf for v in values)):
            allowed = "a positive number" + (", or one for each input" if per_input else "")
            raise InputError(f"{type(self).__name__}'s {name} must be {allowed}, not {given!r}.")
        object.__setattr__(self, name, tuple(values) if value.ndim else values[0])

    def _store_finite(self, *names: str) -> None:
        for name in names:
            given = getattr(self, name)
            if not (isinstance(given, Real) and math.isfinite(given)):
                raise InputError(f"{type(self).__name__}'s {name} must be a number, not {given!r}.")
            object.__setattr__(self, name, float(given))

    def _per_input(self, name: str, n_inputs: int) -> Array:
        values = self._values(name)
        if len(values) not in (1, n_inputs):
            raise InputError(
                f"{type(self).__name__}'s {name} has {len(values)} values, but the data has "
                f"{n_inputs} columns. Give one value, or one for each column."
            )
        return values


def pooled(gradient: Array, values: Array) -> Array:
    """Sum a gradient over the inputs when they all share one hyperparameter."""
    return gradient if len(values) > 1 else gradient.sum(keepdims=True)


def usable_spread(spread: Array) -> Array:
    """Give constant columns, of which the data says nothing, a spread that switches them off."""
    return np.where(spread > 0, spread, 1e100)


def no_gradients(kernel: Kernel) -> RawPullback:
    """Return the pullback of a kernel that has no hyperparameters and no slope in its inputs."""

    def pull(cotangent: Array, inputs: bool) -> RawGradients:
        if inputs:
            raise no_input_gradients(kernel)
        return np.empty(0), 0.0, 0.0

    return pull


def no_input_gradients(kernel: Kernel) -> InputError:
    """Return the error for a kernel that cannot be differentiated in its inputs."""
    return InputError(
        f"{type(kernel).__name__} has no gradient for its inputs, so they cannot be optimised. "
        "Keep the points fixed, or use a kernel such as RBF."
    )


def refuse_overflow(gram: Array, kernel: Kernel, remedy: str) -> Array:
    """Return the values of a kernel, once they are all finite."""
    if not np.isfinite(gram).all():
        raise NumericalError(f"{kernel!r} is infinite or undefined on these points. {remedy}")
    return gram


def _combine(operation: str, left: object, right: object) -> Any:
    from occamkit.kernels import _algebra

    parts = [_algebra.Constant(float(k)) if isinstance(k, Real) else k for k in (left, right)]
    if not all(isinstance(part, Kernel) for part in parts):
        return NotImplemented
    return getattr(_algebra, operation)(*parts)


def _show(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_show, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


def _check_pair(kind: PointKind, X: Any, Y: Any) -> tuple[Points, Points]:
    X = as_points(kind, X, "X")
    Y = X if Y is None else as_points(kind, Y, "Y")
    if X.ndim != Y.ndim:
        raise InputError("Only one of X and Y holds numbers. They must be points of one kind.")
    if X.shape[1:] != Y.shape[1:]:
        raise InputError(f"X has {X.shape[1]} columns but Y has {Y.shape[1]}. They must match.")
    return X, Y
