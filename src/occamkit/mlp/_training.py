"""Minimising a network's loss: by mini-batches with early stopping, or by L-BFGS."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize

from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.mlp._ensemble import Ensemble
from occamkit.mlp._losses import Loss, squared_error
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
    disagreement : that of the members, if the network was an `Ensemble`.
    """

    training: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)
    n_steps: int = 0
    hit_cap: bool = False
    shrinkage: float = 0.0
    optimizer: tuple[Floats, int] | None = None
    disagreement: Array | None = None


def mean_loss(network: Network, loss: Loss, rows: Rows, gradient: Network | None = None) -> Any:
    """Return the weighted mean loss (one a member), and add its gradient to any `gradient`."""
    total, shares = 0.0, rows.weights / rows.weights.sum()
    for place, block in blocks(rows.X, rows.index):
        values, slopes = network.forward(block) if gradient else (network.values(block), [])
        losses, delta = loss(values[-1], rows.y[rows.index[place]])
        total += (losses * shares[place]).sum(axis=-1)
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
    """Train on the first rows at each of the plan's shrinkages; keep the best on the second."""
    # It loads numba, which a program that only predicts need not wait for.
    from occamkit.mlp._descent import Descent

    training, held = rows
    if plan.is_ensemble:
        members = Ensemble.dividing(start, len(plan.shrinkages), rng)
        members, history = _run_epochs(Descent(options, plan, members, loss, training), held, rng)
        shares = np.full(len(plan.shrinkages), 1 / len(plan.shrinkages))
        if held is not training:
            shares = _choose_shares(members, loss, held)
        history.shrinkage = float(shares @ plan.shrinkages)
        history.disagreement = members.disagreement(start.sizes, shares)
        return members.merged(start.sizes, shares), history
    runs = []
    for shrinkage in plan.shrinkages:
        alone = replace(plan, shrinkages=(shrinkage,))
        descent = Descent(options, alone, start.astype(np.float32), loss, training)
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

    descent = Descent(options, plan, start.astype(np.float32), loss, rows)
    if optimizer is not None:
        descent.moments[:], descent.earlier_steps = optimizer
    network, history = _run_epochs(descent, rows, rng)
    history.shrinkage = plan.shrinkages[0] if options.solver == "adam" else 0.0
    history.optimizer = descent.moments, descent.earlier_steps + descent.n_steps
    return network, history


def _run_epochs(descent: "Descent", held: Rows, rng: np.random.Generator) -> tuple[Any, History]:
    """Return the last average of the path; with early stopping, each member's best if held out."""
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
                scores = mean_loss(descent.average, loss, held)
                history.held_out.append(score := float(scores.mean()))
        if not (np.isfinite(score) and np.isfinite(descent.average.parameters).all()):
            raise NumericalError(
                f"Training diverged in epoch {len(history.training)}. "
                f"Lower learning_rate_init, which is {plan.rate:g}."
            )
        if options.verbose:
            kind = "held-out" if validates else "training"
            print(f"Epoch {len(history.training)}: {kind} loss {score:.6g}")
        if not validates:
            best.parameters[:] = descent.average.parameters
        elif (better := scores < least).any():
            best.parameters[better] = descent.average.parameters[better]
            least = np.minimum(scores, least)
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


def _choose_shares(members: Ensemble, loss: Loss, held: Rows) -> Array:
    """Return equal shares for the best members: as many as score within a nat of the best mix."""
    outputs, weights = members.values(held.X[held.index])[-1], held.weights / held.weights.sum()
    ranks = (loss(outputs, held.targets)[0] @ weights).argsort().argsort()
    counts = np.arange(1, len(ranks) + 1)[:, None]
    mixes = (ranks < counts) / counts
    costs = loss(np.tensordot(mixes, outputs, 1), held.targets)[0] @ weights
    if loss is squared_error:
        # The negative log likelihood, at the noise that fits best.
        costs = np.log(costs + np.finfo(float).tiny) / 2
    return mixes[np.flatnonzero(len(held) * (costs - costs.min()) <= 1)[-1]]
