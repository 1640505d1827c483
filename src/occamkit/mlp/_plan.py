"""How long and how fast to train: the user's choices, with the rest from the table's size."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from occamkit.mlp._losses import Loss
from occamkit.mlp._network import Network

# A network of this many parameters sees this many rows in all, when the table has a million.
_USUAL_PARAMETERS, _VISITS_PER_MILLION = 20_000, 9e6
_MIN_EPOCHS, _MAX_EPOCHS, _MIN_STEPS = 5, 400, 1000
# Rows times parameters, up to which several runs take only seconds.
_CHEAP_EPOCH = 6e7
# A pass of fewer batches has too few to anneal its noise away, so it starts at a lower rate.
_FULL_PASS = 100
_LEAST_MEMBER_WIDTH, _MIN_ENSEMBLE_STEPS = 32, 300


@dataclass(frozen=True)
class Task:
    """A loss, with the length of training and the shrinkage that suit it; 1 is usual for each.

    members : the multiples of that shrinkage with which the members of an ensemble train.
    """

    loss: Loss
    effort: float = 1.0
    shrinkage: float = 1.0
    members: tuple[float, ...] = (1 / 16, 1 / 4, 1, 4)


@dataclass(frozen=True)
class Plan:
    """`n_steps` batches of `batch_size`, unless `patience` epochs pass without a gain.

    shrinkages : the strengths to try, each in a run of its own.
    is_ensemble : whether those runs share out the hidden units, and so take their steps together.
    is_capped : whether reaching the last step means that `max_iter` cut the training short.
    """

    batch_size: int
    steps_per_epoch: int
    n_steps: int
    rate: float
    patience: int
    shrinkages: tuple[float, ...]
    is_capped: bool
    is_ensemble: bool

    @classmethod
    def choose(
        cls,
        options: Any,
        network: Network,
        n_rows: int,
        task: Task,
        *,
        is_new: bool,
        compares: bool,
    ) -> Self:
        """Fill in what the estimator `options` leaves open.

        is_new, compares : whether the network is untrained, and whether any rows are held out.
        """
        n_parameters = len(network.parameters)
        is_cheap = n_rows * max(n_parameters, _USUAL_PARAMETERS) <= _CHEAP_EPOCH
        searches = is_cheap and options.solver == "adam" and options.max_steps is None
        searches = searches and options.shrinkage == "auto"
        width = min(network.sizes[1:-1], default=0) // len(task.members)
        is_ensemble = searches and is_new and width >= _LEAST_MEMBER_WIDTH
        # Averaging the members removes noise, so they can take fewer and bolder steps.
        stride = 2 if is_ensemble else 1

        batch_size = options.batch_size
        if batch_size == "auto":
            batch_size = min(max(stride * 2 ** round(math.log2(n_rows) / 2), 32), 512)
        batch_size = min(batch_size, n_rows)
        steps_per_epoch = math.ceil(n_rows / batch_size)

        visits = task.effort * _VISITS_PER_MILLION * (n_rows / 1e6) ** 0.35
        visits *= min(_USUAL_PARAMETERS / n_parameters, 1)
        most, fewest = _MAX_EPOCHS, _MIN_STEPS
        if is_ensemble:
            most, fewest = round(task.effort * _MAX_EPOCHS), _MIN_ENSEMBLE_STEPS
        epochs = min(max(visits / n_rows, _MIN_EPOCHS), most)
        usual = math.ceil(max(epochs, fewest / steps_per_epoch)) * steps_per_epoch
        asked = usual if options.max_iter is None else options.max_iter * steps_per_epoch
        n_steps = min(asked, options.max_steps or asked)
        is_short = asked < usual or options.learning_rate != "cosine"

        rate = options.learning_rate_init
        if rate == "auto":
            rate = 0.01 * stride if options.solver == "adam" else 0.02
        patience = options.n_iter_no_change or max(10, n_steps // steps_per_epoch // 3)
        shrinkages: tuple[float, ...] = (options.shrinkage,)
        if options.shrinkage == "auto":
            multiples = task.members if is_ensemble else (1, 0.25, 2) if searches else (1,)
            if not compares:
                multiples = (1,) * (len(multiples) if is_ensemble else 1)
            shrinkages = tuple(task.shrinkage * k for k in multiples)
        is_capped = options.max_iter is not None and n_steps == asked and is_short
        return cls(
            batch_size, steps_per_epoch, n_steps, rate, patience, shrinkages, is_capped, is_ensemble
        )

    def one_pass(self, options: Any, share: float) -> Self:
        """Return the plan of one epoch, over rows that are this share of all those seen."""
        n_steps, rate = self.steps_per_epoch, self.rate
        if options.learning_rate_init == "auto":
            rate *= math.sqrt(min(n_steps / _FULL_PASS, 1))
        shrinkages = (self.shrinkages[0] * math.sqrt(share),)
        return replace(self, n_steps=n_steps, rate=rate, shrinkages=shrinkages, is_capped=False)

    def rate_at(self, step: int, schedule: str, power_t: float) -> float:
        """Return the learning rate of the step that follows `step` others."""
        if schedule == "cosine":
            warm_up = min((step + 1) / (0.02 * self.n_steps), 1)
            return self.rate * warm_up * (1 + math.cos(math.pi * step / self.n_steps)) / 2
        if schedule == "invscaling":
            return (
                self.rate / ((step - step % self.steps_per_epoch) * self.batch_size + 1) ** power_t
            )
        return self.rate
