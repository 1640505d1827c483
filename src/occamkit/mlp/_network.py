"""A stack of dense layers: the forward pass and backpropagation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

# Training runs in float32 and prediction in float64, through the same code.
Floats: TypeAlias = NDArray[np.floating[Any]]
# Returns its value and its derivative.
Activation: TypeAlias = Callable[[Floats], tuple[Floats, Any]]


def _sigmoid(z: Floats) -> Floats:
    # Unlike exp, tanh neither overflows nor gives denormal numbers, which are slow.
    result = np.tanh(0.5 * z)
    result *= 0.5
    result += 0.5
    return result


def _logistic(z: Floats) -> tuple[Floats, Floats]:
    value = _sigmoid(z)
    return value, value * (1 - value)


def _tanh(z: Floats) -> tuple[Floats, Floats]:
    value = np.tanh(z)
    return value, 1 - value * value


def _silu(z: Floats) -> tuple[Floats, Floats]:
    gate = _sigmoid(z)
    value = z * gate
    slope = 1 - gate
    slope *= value
    slope += gate
    return value, slope


def _silu_value(z: Floats) -> tuple[Floats, None]:
    z *= 0.5
    value = np.tanh(z)
    value += 1
    value *= z
    return value, None


ACTIVATIONS: dict[str, Activation] = {
    "silu": _silu,
    "relu": lambda z: (np.maximum(z, 0), z > 0),
    "tanh": _tanh,
    "logistic": _logistic,
    "identity": lambda z: (z, 1.0),
}


def count_parameters(sizes: tuple[int, ...]) -> int:
    """Return the number of weights and biases between layers of these widths."""
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


@dataclass(frozen=True, eq=False)
class Network:
    """Layers z = a W + b, a' = activation(z); the last has no activation.

    sizes : the widths, from the inputs to the outputs.
    parameters : every W (n_in, n_out), then every b, in one vector that an optimiser updates.
    """

    sizes: tuple[int, ...]
    activation: str
    parameters: Floats

    @classmethod
    def random(cls, sizes: tuple[int, ...], activation: str, rng: np.random.Generator) -> Self:
        """Return a float32 network with random hidden layers, whose outputs are all zero."""
        network = cls(sizes, activation, np.zeros(count_parameters(sizes), np.float32))
        for weights, bias in network.layers[:-1]:
            weights[:] = rng.standard_normal(weights.shape, np.float32) / np.sqrt(len(weights))
            bias[:] = rng.uniform(-0.5, 0.5, len(bias))
        return network

    def with_parameters(self, parameters: Floats) -> Self:
        """Return a network of the same shape that uses, and does not copy, `parameters`."""
        return type(self)(self.sizes, self.activation, parameters)

    def astype(self, dtype: type) -> Self:
        """Return a copy that computes in `dtype`."""
        return self.with_parameters(self.parameters.astype(dtype))

    def __getstate__(self) -> dict[str, Any]:
        # Pickled views would no longer share the memory of `parameters`.
        return {name: value for name, value in vars(self).items() if name != "layers"}

    @property
    def n_weights(self) -> int:
        """How many of `parameters` are weights rather than biases."""
        return self.parameters.shape[-1] - sum(self.sizes[1:])

    @cached_property
    def layers(self) -> list[tuple[Floats, Floats]]:
        """Each layer's W and b, as views of `parameters`."""
        shapes = list(pairwise(self.sizes))
        lengths = [n_in * n_out for n_in, n_out in shapes] + list(self.sizes[1:])
        parts = np.split(self.parameters, np.cumsum(lengths)[:-1], axis=-1)
        members = self.parameters.shape[:-1]
        return [
            (parts[i].reshape(*members, *shape), parts[len(shapes) + i])
            for i, shape in enumerate(shapes)
        ]

    @property
    def _gemm(self) -> Any:
        # BLAS reads Fortran order, so it is given, and returns, the transposes of our matrices.
        return blas.sgemm if self.parameters.dtype == np.float32 else blas.dgemm

    def _product(self, inputs: Floats, weights: Floats) -> Floats:
        return self._gemm(1.0, weights.T, inputs.T).T

    def values(self, X: Floats) -> list[Floats]:
        """Return every layer's values, from X to the outputs, when no gradient will follow."""
        is_silu = self.activation == "silu"
        return self._pass(X, _silu_value if is_silu else ACTIVATIONS[self.activation])[0]

    def forward(self, X: Floats) -> tuple[list[Floats], list[Any]]:
        """Return every layer's values, from X to the outputs, and the hidden layers' slopes."""
        return self._pass(X, ACTIVATIONS[self.activation])

    def _pass(self, X: Floats, activate: Activation) -> tuple[list[Floats], list[Any]]:
        values, slopes = [X], []
        for depth, (weights, bias) in enumerate(self.layers, 1):
            z = self._product(values[-1], weights)
            z += bias[..., None, :]
            if depth < len(self.layers):
                z, slope = activate(z)
                slopes.append(slope)
            values.append(z)
        return values, slopes

    def backward(self, values: list[Floats], slopes: list[Any], delta: Floats, out: Self) -> None:
        """Write into `out` the gradient of a loss C, given delta = dC/dz at the outputs.

        dC/dW = a^T delta,  dC/db = sum of delta over rows,  delta before = delta W^T * slope
        """
        gemm = self._gemm
        for depth in reversed(range(len(self.layers))):
            for_weights, for_bias = out.layers[depth]
            gemm(1.0, delta.T, values[depth].T, trans_b=True, c=for_weights.T, overwrite_c=True)
            np.add.reduce(delta, axis=0, out=for_bias)
            if depth:
                delta = gemm(1.0, self.layers[depth][0].T, delta.T, trans_a=True).T
                delta *= slopes[depth - 1]
