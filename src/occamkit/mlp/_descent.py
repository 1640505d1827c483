"""The steps of mini-batch training."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from occamkit._types import Indices
from occamkit.mlp._losses import Loss
from occamkit.mlp._network import Network
from occamkit.mlp._plan import Plan
from occamkit.mlp._rows import Rows
from occamkit.mlp._updates import adam_step, momentum_step, move_average, shrink_rows

# At shrinkage 1, the pull on an input's weights, in standard errors of their gradient, and the
# decay of each later weight.
_INPUT_PULL, _DECAY = 0.3, 0.5


class Descent:
    """Mini-batch steps that change `network` in place, and a running average of its path."""

    def __init__(self, options: Any, plan: Plan, network: Network, loss: Loss, rows: Rows) -> None:
        self.options, self.plan, self.loss, self.rows = options, plan, loss, rows
        self.network, self.average = network, network.astype(np.float32)
        self.gradient = network.astype(np.float32)
        # The gradient's running mean and mean square, which an earlier descent may hand on.
        self.moments = np.zeros((2, network.parameters.size), np.float32)
        self.n_steps, self.earlier_steps, self.slowdown = 0, 0, 1.0
        # Adam divides by the noise of a batch's gradient; the whole table's is this much smaller.
        noise = math.sqrt(plan.batch_size / rows.epoch_size)
        members = network.parameters.reshape(len(plan.shrinkages), -1)
        n_first, n_weights = math.prod(network.sizes[:2]), network.n_weights
        self.pulls = [
            (size * noise, one[:n_first].reshape(network.sizes[:2]), one[n_first:n_weights])
            for size, one in zip(plan.shrinkages, members, strict=True)
            if size
        ]

    def run_epoch(self, order: Indices) -> float:
        """Step through the rows `order`, or until the plan ends; return their mean loss."""
        size, extra = divmod(len(order), self.plan.steps_per_epoch)
        count = min(self.plan.steps_per_epoch, self.plan.n_steps - self.n_steps)
        edges = (k * size + min(k, extra) for k in range(count + 1))
        return sum(self._step(order[start:stop]) for start, stop in pairwise(edges)) / count

    def _step(self, batch: Indices) -> float:
        options, network, gradient = self.options, self.network, self.gradient
        values, slopes = network.forward(self.rows.X.take(batch, axis=0))
        losses, delta = self.loss(values[-1], self.rows.y[batch])
        network.backward(values, slopes, delta / len(batch), gradient)
        total = float(losses.sum())
        if options.alpha:
            weights = network.parameters[..., : network.n_weights]
            gradient.parameters[..., : network.n_weights] += options.alpha / len(batch) * weights
            total += options.alpha / 2 * float(np.square(weights).sum())
        rate = self.plan.rate_at(self.n_steps, options.learning_rate, options.power_t)
        self.n_steps += 1
        self._update(rate * self.slowdown)
        # The average spans about the last twentieth of the steps so far.
        share = np.float32(min(20 / self.n_steps, 1))
        move_average(self.average.parameters.ravel(), network.parameters.ravel(), share)
        return total / losses.size

    def _update(self, rate: float) -> None:
        options, parameters = self.options, self.network.parameters.ravel()
        state = parameters, self.gradient.parameters.ravel(), self.moments[0]
        if options.solver == "sgd":
            momentum_step(*state, rate, options.momentum, options.nesterovs_momentum)
            return
        beta_1, beta_2, age = options.beta_1, options.beta_2, self.earlier_steps + self.n_steps
        unbiased = rate * math.sqrt(1 - beta_2**age) / (1 - beta_1**age)
        constants = map(np.float32, (unbiased, beta_1, beta_2, options.epsilon))
        adam_step(*state, self.moments[1], *constants)
        for pull, first, later in self.pulls:
            shrink_rows(first, np.float32(_INPUT_PULL * (rate * pull)))
            later *= math.exp(-_DECAY * (rate * pull))
