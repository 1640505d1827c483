"""A neural network. On a small table it adds nothing to the Gaussian processes."""

from collections.abc import Iterator

from occamkit import mlp
from occamkit.workflow.candidates._candidate import (
    MANY_ROWS,
    Candidate,
    Problem,
    evening_scales,
    fitting,
)

_LAYERS, _STEPS, _LEARNING_RATE = (48, 48, 48), 3000, 0.01


def candidates(problem: Problem) -> Iterator[Candidate]:
    n, effort = len(problem.y), problem.effort
    network = (mlp.MLPClassifier if problem.n_classes else mlp.MLPRegressor)(
        random_state=problem.seed
    )
    seconds = 0.25 * n**0.35
    if n <= effort.gp_rows:
        # Beside a Gaussian process on all rows, a small network adds as much as a large one.
        steps, seconds = int(_STEPS * effort.work), effort.work
        network.set_params(
            hidden_layer_sizes=_LAYERS, max_steps=steps, learning_rate_init=_LEARNING_RATE
        )
    fit, scale = fitting(network), evening_scales(problem)[0]
    yield Candidate("mlp", "Neural network", fit, n > MANY_ROWS, "logged", seconds / n, scale=scale)
