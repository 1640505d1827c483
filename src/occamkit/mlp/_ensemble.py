"""Narrow networks that train side by side, and then merge into one wide network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from occamkit._types import Array
from occamkit.mlp._network import Floats, Network, count_parameters


@dataclass(frozen=True, eq=False)
class Ensemble(Network):
    """Networks of one shape, each a row of `parameters`. Values and layers gain that first axis.

    A step on a small batch is mostly Python's overhead, which the members so pay only once.
    """

    @classmethod
    def dividing(cls, whole: Network, n_members: int, rng: np.random.Generator) -> Self:
        """Return random members that share out the hidden units of `whole`, with its last bias."""
        n_in, *hidden, n_out = whole.sizes
        sizes = (n_in, *(size // n_members for size in hidden), n_out)
        members = [Network.random(sizes, whole.activation, rng) for _ in range(n_members)]
        ensemble = cls(sizes, whole.activation, np.stack([one.parameters for one in members]))
        ensemble.layers[-1][1][:] = whole.layers[-1][1]
        return ensemble

    def merged(self, sizes: tuple[int, ...], shares: Array) -> Network:
        """Return a network of these widths whose outputs are the members', mixed in `shares`."""
        whole = Network(sizes, self.activation, np.zeros(count_parameters(sizes)))
        for depth, (weights, bias) in enumerate(self.layers):
            all_weights, all_bias = whole.layers[depth]
            n_in, n_out = weights.shape[1:]
            is_last = depth == len(self.layers) - 1
            for k, share in enumerate(shares if is_last else np.ones(len(shares))):
                rows = slice(k * n_in, (k + 1) * n_in) if depth else slice(None)
                columns = slice(None) if is_last else slice(k * n_out, (k + 1) * n_out)
                all_weights[rows, columns] = share * weights[k]
                all_bias[columns] += share * bias[k]
        return whole

    def disagreement(self, sizes: tuple[int, ...], shares: Array) -> Array:
        """Return R such that the members' variance is |h R|^2, up to their biases.

        h is the last hidden layer of the `merged` network.
        """
        own = np.stack([self.merged(sizes, one).layers[-1][0] for one in np.eye(len(shares))])
        deviations = own - np.tensordot(shares, own, 1)
        return np.hstack(list(deviations * np.sqrt(shares)[:, None, None]))

    def _product(self, inputs: Floats, weights: Floats) -> Floats:
        return inputs @ weights

    def backward(self, values: list[Floats], slopes: list[Any], delta: Floats, out: Self) -> None:
        """Write into `out` each member's gradient, given its delta = dC/dz at the outputs."""
        ones = np.ones(delta.shape[1], delta.dtype)
        for depth in reversed(range(len(self.layers))):
            for_weights, for_bias = out.layers[depth]
            np.matmul(values[depth].swapaxes(-1, -2), delta, out=for_weights)
            np.matmul(ones, delta, out=for_bias)
            if depth:
                back = self.layers[depth][0].swapaxes(1, 2)
                # numpy forms an outer product without BLAS, and slowly.
                delta = delta * back if delta.shape[2] == 1 else delta @ back
                delta *= slopes[depth - 1]
