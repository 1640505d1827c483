"""Minimising a network's loss: by mini-batches with early stopping, or by L-BFGS."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import minimize

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.mlp._losses import Loss
from occamkit.mlp._network import Network
from occamkit.mlp._plan import Plan
from occamkit.mlp._rows import Rows, blocks
from occamkit.mlp._updates import adam_step, momentum_step, move_average, shrink_rows

LBFGS_ITERATIONS = 200
# At shrinkage 1, the pull on an input's weights, in standard errors of their gradient, and the
# decay of each later weight.
_INPUT_PULL, _DECAY = 0.3, 0.5


@dataclass
class History:
    """The mean loss in each epoch, on the training and the held-out rows."""

    training: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)
    n_steps: int = 0
    hit_cap: bool = False
    shrinkage: float = 0.0


def mean_loss(network: Network, loss: Loss, rows: Rows, gradient: Network | None = None) -> float:
    """Return the weighted mean loss, and add its gradient to `gradient` if one is given."""
    total, shares = 0.0, rows.weights / rows.weights.sum()
    part = network.with_parameters(np.empty_like(network.parameters))
    for place, block in blocks(rows.X, rows.index):
        values, slopes = network.forward(block)
        losses, delta = loss(values[-1], rows.y[rows.index[place]])
        total += float(np.sum(losses * shares[place]))
        if gradient is not None:
            network.backward(values, slopes, delta * shares[place, None], part)
            gradient.parameters[:] += part.parameters
    return total


class Descent:
    """Mini-batch steps that change `network` in place, and a running average of its path."""

    def __init__(
        self, options: Any, plan: Plan, network: Network, loss: Loss, rows: Rows, shrinkage: float
    ) -> None:
        self.options, self.plan, self.loss, self.rows = options, plan, loss, rows
        self.network, self.average = network, network.astype(np.float32)
        self.gradient = network.astype(np.float32)
        self.velocity, self.square = np.zeros((2, len(network.parameters)), np.float32)
        self.n_steps, self.slowdown = 0, 1.0
        # Adam divides by the noise of a batch's gradient; the whole table's is this much smaller.
        self.pull = shrinkage * math.sqrt(plan.batch_size / rows.epoch_size)

    def run_epoch(self, order: Indices) -> float:
        """Step through the rows `order`, or until the plan ends; return their mean loss."""
        batches = np.array_split(order, self.plan.steps_per_epoch)
        return float(np.mean([self._step(b) for b in batches[: self.plan.n_steps - self.n_steps]]))

    def _step(self, batch: Indices) -> float:
        options, network, gradient = self.options, self.network, self.gradient
        values, slopes = network.forward(self.rows.X.take(batch, axis=0))
        losses, delta = self.loss(values[-1], self.rows.y[batch])
        network.backward(values, slopes, delta / len(batch), gradient)
        total = float(losses.sum())
        if options.alpha:
            weights = network.parameters[: network.n_weights]
            gradient.parameters[: len(weights)] += options.alpha / len(batch) * weights
            total += options.alpha / 2 * float(np.square(weights).sum())
        rate = self.plan.rate_at(self.n_steps, options.learning_rate, options.power_t)
        self.n_steps += 1
        self._update(rate * self.slowdown)
        # The average spans about the last twentieth of the steps so far.
        share = np.float32(min(20 / self.n_steps, 1))
        move_average(self.average.parameters, network.parameters, share)
        return total / len(batch)

    def _update(self, rate: float) -> None:
        options, parameters = self.options, self.network.parameters
        state = parameters, self.gradient.parameters, self.velocity
        if options.solver == "sgd":
            momentum_step(*state, rate, options.momentum, options.nesterovs_momentum)
            return
        beta_1, beta_2 = options.beta_1, options.beta_2
        unbiased = rate * math.sqrt(1 - beta_2**self.n_steps) / (1 - beta_1**self.n_steps)
        constants = map(np.float32, (unbiased, beta_1, beta_2, options.epsilon))
        adam_step(*state, self.square, *constants)
        if amount := rate * self.pull:
            first = self.network.layers[0][0]
            shrink_rows(first, np.float32(_INPUT_PULL * amount))
            parameters[first.size : self.network.n_weights] *= math.exp(-_DECAY * amount)


def descend(
    options: Any,
    plan: Plan,
    start: Network,
    loss: Loss,
    rows: tuple[Rows, Rows],
    rng: np.random.Generator,
) -> tuple[Network, History]:
    """Train on the first rows at each of the plan's shrinkages; return the best on the second."""
    training, held = rows
    runs = []
    for shrinkage in plan.shrinkages[: 1 if held is training else None]:
        descent = Descent(options, plan, start.astype(np.float32), loss, training, shrinkage)
        network, history = _run_epochs(descent, held, rng)
        history.shrinkage = shrinkage if options.solver == "adam" else 0.0
        runs.append((network, history))
    return min(runs, key=lambda run: mean_loss(run[0], loss, held))


def _run_epochs(descent: Descent, held: Rows, rng: np.random.Generator) -> tuple[Network, History]:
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
