"""Plain backpropagation: sigmoid units in every layer, and the quadratic cost."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array, check_finite
from occamkit._checks import check_count, check_positive, check_random_state
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.mlp._network import ACTIVATIONS, Floats, Network

_SIGMOID = ACTIVATIONS["logistic"]


class SigmoidNetwork:
    """Layers a' = σ(a W + b), with the cost C = mean over rows of |y - a|² / 2 at the last.

    It is for studying the algorithm: nothing is scaled, tuned or calibrated, as `MLPClassifier`
    does. `sizes` are the widths, from the inputs to the outputs.
    """

    def __init__(self, sizes: Sequence[int], random_state: Seed = None) -> None:
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise InputError(f"sizes must list two or more widths, not {sizes!r}.")
        check_count(**{f"sizes[{i}]": size for i, size in enumerate(sizes)})
        self._rng = check_random_state(random_state)
        self._network = Network.random(tuple(sizes), "logistic", self._rng).astype(np.float64)

    @property
    def layers(self) -> list[tuple[Floats, Floats]]:
        """Each layer's W (n_in, n_out) and b. Writing into them changes the network."""
        return self._network.layers

    def __call__(self, X: ArrayLike) -> Floats:
        """Return the outputs (n, sizes[-1]), each between 0 and 1."""
        return _SIGMOID(self._network.forward(self._rows(X, "X", 0))[0][-1])[0]

    def cost(self, X: ArrayLike, Y: ArrayLike) -> float:
        """Return C for the wanted outputs Y (n, sizes[-1])."""
        X, Y = self._pairs(X, Y)
        return float(np.sum((self(X) - Y) ** 2) / (2 * len(X)))

    def gradient(self, X: ArrayLike, Y: ArrayLike) -> list[tuple[Floats, Floats]]:
        """Return ∂C/∂W and ∂C/∂b for each layer."""
        return self._gradient(*self._pairs(X, Y)).layers

    def descend(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        *,
        epochs: int = 30,
        learning_rate: float = 3.0,
        batch_size: int = 10,
    ) -> Self:
        """Go on training: each epoch shuffles the rows, and steps down each batch's gradient."""
        check_count(epochs=epochs, batch_size=batch_size)
        check_positive(learning_rate=learning_rate)
        X, Y = self._pairs(X, Y)
        for _ in range(epochs):
            order = self._rng.permutation(len(X))
            for rows in np.split(order, range(batch_size, len(X), batch_size)):
                step = learning_rate * self._gradient(X[rows], Y[rows]).parameters
                self._network.parameters[:] -= step
        return self

    def _gradient(self, X: Array, Y: Array) -> Network:
        values, slopes = self._network.forward(X)
        outputs, slope = _SIGMOID(values[-1])
        gradient = self._network.astype(np.float64)
        self._network.backward(values, slopes, (outputs - Y) * slope / len(X), gradient)
        return gradient

    def _rows(self, values: ArrayLike, name: str, layer: int) -> Array:
        rows = as_float_array(values)
        width = self._network.sizes[layer]
        if rows.ndim != 2 or rows.shape[1] != width or not len(rows):
            raise InputError(f"{name} has shape {rows.shape}, but needs rows of {width} columns.")
        check_finite(rows, name)
        return rows

    def _pairs(self, X: ArrayLike, Y: ArrayLike) -> tuple[Array, Array]:
        X, Y = self._rows(X, "X", 0), self._rows(Y, "Y", -1)
        if len(X) != len(Y):
            raise InputError(
                f"X has {len(X)} rows but Y has {len(Y)}. Give one row of Y for each row of X."
            )
        if Y.min() < 0 or Y.max() > 1:
            raise InputError("A sigmoid's outputs lie between 0 and 1. Rescale Y to that range.")
        return X, Y
