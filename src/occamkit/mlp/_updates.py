"""Updates of a parameter vector, each in one pass through memory."""

import numpy as np

from occamkit._jit import compiled
from occamkit.mlp._network import Floats

# Added to whatever decays, to keep it above the denormal numbers, which are slow.
_FLOOR = np.float32(1e-25)


@compiled(error_model="numpy", nogil=True)
def adam_step(
    parameters: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    rate: np.float32,
    beta_1: np.float32,
    beta_2: np.float32,
    epsilon: np.float32,
) -> None:
    """Update the gradient's running mean and mean square, and step by their ratio."""
    one = np.float32(1)
    for i in range(len(parameters)):
        g = gradient[i]
        m = beta_1 * mean[i] + (one - beta_1) * g + _FLOOR
        v = beta_2 * square[i] + (one - beta_2) * g * g + _FLOOR
        mean[i], square[i] = m, v
        parameters[i] -= rate * m / (np.sqrt(v) + epsilon)


def momentum_step(
    parameters: Floats,
    gradient: Floats,
    velocity: Floats,
    rate: float,
    momentum: float,
    nesterov: bool,
) -> None:
    """Update the velocity, and step along it; Nesterov's variant looks one step ahead."""
    push = _FLOOR - rate * gradient
    velocity *= momentum
    velocity += push
    parameters += momentum * velocity + push if nesterov else velocity


@compiled(fastmath={"reassoc"}, error_model="numpy", nogil=True)
def shrink_rows(weights: Floats, amount: np.float32) -> None:
    """Lower each row's root mean square by `amount`, to no less than a hundredth of itself."""
    n_rows, n_columns = weights.shape
    for i in range(n_rows):
        total = _FLOOR
        for j in range(n_columns):
            total += weights[i, j] * weights[i, j]
        size = np.sqrt(total / np.float32(n_columns))
        if size > 1e-8:
            factor = np.float32(max(1 - amount / size, 0.01))
            for j in range(n_columns):
                weights[i, j] *= factor


@compiled(nogil=True)
def move_average(average: Floats, parameters: Floats, share: np.float32) -> None:
    """Move `average` a `share` of the way to `parameters`."""
    for i in range(len(average)):
        average[i] += share * (parameters[i] - average[i])
