"""The training loop of every network: AdamW, warmed up and then cooled along a cosine."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from occamkit._files import PathLike
from occamkit._types import Indices
from occamkit.errors import NumericalError
from occamkit.nn._checkpoint import Run, Weights, write_checkpoint
from occamkit.nn._devices import seeded
from occamkit.nn._rows import Column, shuffled_batches, split_evenly, take
from occamkit.nn._team import Team

# A batch's mean loss; or that and the number of terms in the mean, if those are not the rows.
Loss: TypeAlias = Tensor | tuple[Tensor, Tensor | float]

_WARM_UP = 0.05


@dataclass(frozen=True)
class Plan:
    """How long and how fast to train."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    max_gradient_norm: float
    patience: int | None
    verbose: bool


@dataclass(frozen=True)
class Task:
    """What to train on. `loss` takes the module, and then each column at a batch's rows."""

    loss: Callable[..., Loss]
    columns: Sequence[Column]
    training: Indices
    held_out: Indices
    lengths: Indices | None


def rate_factor(step: int, n_steps: int) -> float:
    """Return the share of the peak learning rate at a step, counted from 0."""
    warm = math.ceil(_WARM_UP * n_steps)
    if step < warm:
        return (step + 1) / warm
    return (1 + math.cos(math.pi * (step + 1 - warm) / (n_steps + 1 - warm))) / 2


def make_optimizer(module: nn.Module, learning_rate: float, decay: float) -> torch.optim.AdamW:
    """Return AdamW over the unfrozen parameters. Biases and normalising scales do not decay.

    A part of the module that has a `rate_share` learns at that share of the rate.
    """
    slow = (part for part in module.modules() if hasattr(part, "rate_share"))
    shares = {p: part.rate_share for part in slow for p in part.parameters()}
    alike: dict[tuple[Any, bool], list[Tensor]] = {(1.0, True): [], (1.0, False): []}
    for p in module.parameters():
        if p.requires_grad:
            alike.setdefault((shares.get(p, 1.0), p.ndim > 1), []).append(p)
    groups = [
        {"params": params, "weight_decay": decay * decays, "rate_share": share}
        for (share, decays), params in alike.items()
    ]
    return torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.99), fused=True)


def read_weights(module: nn.Module) -> Weights:
    """Return a copy of the module's parameters and buffers."""
    return {name: value.numpy(force=True).copy() for name, value in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Weights) -> None:
    """Copy `weights` into the module."""
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


class Trainer:
    """Trains a module that is on the team's device."""

    def __init__(self, module: nn.Module, task: Task, plan: Plan, team: Team) -> None:
        self.module, self.task, self.plan, self.team = module, task, plan, team
        self.optimizer = make_optimizer(module, plan.learning_rate, plan.weight_decay)
        self.parameters = [p for group in self.optimizer.param_groups for p in group["params"]]

    def finish(self, run: Run, checkpoint: PathLike | None) -> None:
        """Take `run` from where it stands to its end."""
        if run.losses:
            self._restore(run)
        while not self._is_over(run):
            epoch = len(run.losses)
            run.losses.append(self.train_epoch(run.seed, epoch))
            if len(self.task.held_out):
                run.validation_losses.append(self._validate(run.seed, epoch))
            run.weights = read_weights(self.module)
            if run.best_epoch == len(run.losses):
                run.best_weights = run.weights
            if checkpoint is not None and self.team.leads:
                run.moments = self._moments()
                write_checkpoint(checkpoint, run)
            if self.plan.verbose and self.team.leads:
                self._report(run)

    def train_epoch(self, seed: int, epoch: int) -> float:
        """Take a step for each batch, and return the mean loss."""
        plan, team = self.plan, self.team
        rng = np.random.default_rng([seed, 1 + epoch])
        batches = shuffled_batches(self.task.training, plan.batch_size, self.task.lengths, rng)
        total = count = 0.0
        self.module.train()
        with seeded(int(rng.integers(2**62)) + team.rank, team.device), torch.enable_grad():
            for step, rows in enumerate(batches, epoch * len(batches)):
                rate = plan.learning_rate * rate_factor(step, plan.epochs * len(batches))
                batch_total, batch_count = self._step(team.share(rows), rate, epoch)
                total, count = total + batch_total, count + batch_count
        # Each process has kept running statistics of its own shares.
        team.copy_from_leader(self.module.buffers())
        return total / (count or 1)

    def _step(self, rows: Indices, rate: float, epoch: int) -> tuple[float, float]:
        self.optimizer.zero_grad()
        loss, own_count = self._loss(rows)
        if own_count:
            loss.backward()
        total, count = self.team.total(loss.item() * own_count, own_count)
        if count:
            self.team.average_gradients(self.parameters, own_count / count)
            norm = _clip_gradients(self.parameters, self.plan.max_gradient_norm)
            _check_finite(total + norm, "training loss or its gradient", epoch)
            for group in self.optimizer.param_groups:
                group["lr"] = rate * group["rate_share"]
            self.optimizer.step()
        return total, count

    def _validate(self, seed: int, epoch: int) -> float:
        rows, lengths = self.task.held_out, self.task.lengths
        if lengths is not None:
            rows = rows[np.argsort(lengths[rows], kind="stable")]
        total = count = 0.0
        self.module.eval()
        # A loss that samples gets the same draws after every epoch.
        with seeded(seed, self.team.device), torch.no_grad():
            for batch in split_evenly(self.team.share(rows), self.plan.batch_size):
                loss, n_terms = self._loss(batch)
                total, count = total + loss.item() * n_terms, count + n_terms
        total, count = self.team.total(total, count)
        _check_finite(total, "validation loss", epoch)
        return total / (count or 1)

    def _loss(self, rows: Indices) -> tuple[Tensor, float]:
        """Return the mean loss at these rows and the number of its terms, which may be 0."""
        if len(rows):
            result = self.task.loss(self.module, *take(self.task.columns, rows, self.team.device))
            loss, count = result if isinstance(result, tuple) else (result, len(rows))
            if count:
                return loss, float(count)
        return torch.zeros(()), 0.0

    def _is_over(self, run: Run) -> bool:
        done, patience = len(run.losses), self.plan.patience
        return done >= self.plan.epochs or done - run.best_epoch >= (patience or math.inf)

    def _moments(self) -> Weights:
        return {
            f"{index}.{name}": value.numpy(force=True)
            for index, state in self.optimizer.state_dict()["state"].items()
            for name, value in state.items()
        }

    def _restore(self, run: Run) -> None:
        load_weights(self.module, run.weights)
        saved = self.optimizer.state_dict()
        for key, array in run.moments.items():
            index, name = key.split(".")
            value, parameter = torch.tensor(array), self.parameters[int(index)]
            if value.ndim:
                # The fused optimiser needs a moment to lie in memory as its parameter does.
                value = torch.empty_like(parameter).copy_(value)
            saved["state"].setdefault(int(index), {})[name] = value
        self.optimizer.load_state_dict(saved)

    def _report(self, run: Run) -> None:
        line = f"epoch {len(run.losses)}/{self.plan.epochs}: loss {run.losses[-1]:.4g}"
        if run.validation_losses:
            line += f", validation {run.validation_losses[-1]:.4g} (best: epoch {run.best_epoch})"
        print(line, file=sys.stderr, flush=True)


def _clip_gradients(parameters: list[Tensor], limit: float) -> float:
    """Return the gradient's norm, and scale it down to `limit` if it is over."""
    gradients = [p.grad for p in parameters if p.grad is not None]
    # On a small network, torch's own clipping takes twice as long, and always rescales.
    norm = torch.stack([torch.linalg.vector_norm(one) for one in gradients]).norm().item()
    if norm > limit:
        for one in gradients:
            one.mul_(limit / norm)
    return norm


def _check_finite(value: float, what: str, epoch: int) -> None:
    if not math.isfinite(value):
        raise NumericalError(
            f"The {what} became {value} in epoch {epoch + 1}. Lower learning_rate, and check the "
            "data for extreme values."
        )
