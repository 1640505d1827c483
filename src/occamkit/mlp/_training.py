"""Minimising a network's loss: by mini-batches with early stopping, or by L-BFGS."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize

from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.mlp._losses import Loss
from occamkit.mlp._network import Floats, Network
from occamkit.mlp._plan import Plan
from occamkit.mlp._rows import Rows, blocks

if TYPE_CHECKING:
    from occamkit.mlp._descent import Descent

LBFGS_ITERATIONS = 200


@dataclass
class History:
    """The mean loss in each epoch, on the training and the held-out rows.

    optimizer : the gradient's running moments and their number of steps, if another pass may come.
    """

    training: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)
    n_steps: int = 0
    hit_cap: bool = False
    shrinkage: float = 0.0
    optimizer: tuple[Floats, int] | None = None


def mean_loss(network: Network, loss: Loss, rows: Rows, gradient: Network | None = None) -> float:
    """Return the weighted mean loss, and add its gradient to `gradient` if one is given."""
    total, shares = 0.0, rows.weights / rows.weights.sum()
    for place, block in blocks(rows.X, rows.index):
        values, slopes = network.forward(block) if gradient else (network.values(block), [])
        losses, delta = loss(values[-1], rows.y[rows.index[place]])
        total += float(np.sum(losses * shares[place]))
        if gradient is not None:
            part = network.with_parameters(np.empty_like(network.parameters))
            network.backward(values, slopes, delta * shares[place, None], part)
            gradient.parameters[:] += part.parameters
    return total


def descend(
    options: Any,
    plan: Plan,
    start: Network,
    loss: Loss,
    rows: tuple[Rows, Rows],
    rng: np.random.Generator,
) -> tuple[Network, History]:
    """Train on the first rows at each of the plan's shrinkages; return the best on the second."""
    # It loads numba, which a program that only predicts need not wait for.
    from occamkit.mlp._descent import Descent

    training, held = rows
    runs = []
    for shrinkage in plan.shrinkages[: 1 if held is training else None]:
        descent = Descent(options, plan, start.astype(np.float32), loss, training, shrinkage)
        network, history = _run_epochs(descent, held, rng)
        history.shrinkage = shrinkage if options.solver == "adam" else 0.0
        runs.append((network, history))
    return min(runs, key=lambda run: mean_loss(run[0], loss, held))


def take_pass(
    options: Any,
    plan: Plan,
    start: Network,
    loss: Loss,
    rows: Rows,
    optimizer: tuple[Floats, int] | None,
    rng: np.random.Generator,
) -> tuple[Network, History]:
    """Train for the plan's one epoch, with the optimiser as the last pass left it."""
    from occamkit.mlp._descent import Descent

    descent = Descent(options, plan, start.astype(np.float32), loss, rows, plan.shrinkages[0])
    if optimizer is not None:
        descent.moments[:], descent.earlier_steps = optimizer
    network, history = _run_epochs(descent, rows, rng)
    history.shrinkage = plan.shrinkages[0] if options.solver == "adam" else 0.0
    history.optimizer = descent.moments, descent.earlier_steps + descent.n_steps
    return network, history


def _run_epochs(
    descent: "Descent", held: Rows, rng: np.random.Generator
) -> tuple[Network, History]:
    """Return the last average of the path; with early stopping, its best on the held-out rows."""
    options, plan, loss, training = descent.options, descent.plan, descent.loss, descent.rows
    history, best = History(), descent.average.astype(np.float64)
    validates = options.early_stopping and held is not training
    least = mean_loss(descent.average, loss, held) if validates else np.inf
    to_beat, stalled = np.inf, 0
    while descent.n_steps < plan.n_steps and stalled <= plan.patience:
        order = training.draw(training.epoch_size, rng)
        if options.shuffle:
            rng.shuffle(order)
        with np.errstate(over="ignore", invalid="ignore"):
            history.training.append(score := descent.run_epoch(order))
            if validates:
                history.held_out.append(score := mean_loss(descent.average, loss, held))
        if not (np.isfinite(score) and np.isfinite(descent.average.parameters).all()):
            raise NumericalError(
                f"Training diverged in epoch {len(history.training)}. "
                f"Lower learning_rate_init, which is {plan.rate:g}."
            )
        if options.verbose:
            kind = "held-out" if validates else "training"
            print(f"Epoch {len(history.training)}: {kind} loss {score:.6g}")
        if score < least or not validates:
            best, least = descent.average.astype(np.float64), score
        stalled = 0 if score < to_beat - options.tol else stalled + 1
        to_beat = min(to_beat, score)
        can_slow = options.learning_rate == "adaptive" and plan.rate * descent.slowdown > 1e-6
        if stalled > plan.patience and can_slow:
            descent.slowdown, stalled = descent.slowdown / 5, 0
    history.n_steps = descent.n_steps
    history.hit_cap = plan.is_capped and stalled <= plan.patience
    return best, history


def run_lbfgs(options: Any, start: Network, loss: Loss, rows: Rows) -> tuple[Network, History]:
    """Minimise the mean loss of all the rows, plus alpha |W|^2 / 2n."""
    history, penalty = History(), options.alpha / rows.weights.sum()

    def objective(parameters: Array) -> tuple[float, Any]:
        gradient = start.with_parameters(penalty * parameters)
        gradient.parameters[start.n_weights :] = 0
        value = 0.5 * np.sum(gradient.parameters * parameters)
        value += mean_loss(start.with_parameters(parameters), loss, rows, gradient)
        return value, gradient.parameters

    cap = options.max_iter or LBFGS_ITERATIONS
    limits = {"maxiter": min(cap, options.max_steps or cap), "maxfun": options.max_fun}
    result = minimize(
        objective,
        start.parameters.astype(np.float64),
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: history.training.append(intermediate_result.fun),
        options=limits | {"gtol": options.tol},
    )
    history.training = history.training or [result.fun]
    history.n_steps = result.nit
    history.hit_cap = result.status == 1 and result.nit != options.max_steps
    return start.with_parameters(result.x), history
