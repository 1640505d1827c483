"""What every network estimator shares: training arguments, fitting, and the fitted module."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from sklearn.base import BaseEstimator
from torch import nn

from occamkit._caller import warn
from occamkit._checks import (
    check_count,
    check_fitted,
    check_non_negative,
    check_positive,
    check_random_state,
)
from occamkit._files import PathLike, check_writable
from occamkit._types import Indices, Seed
from occamkit.errors import InputError, InputTypeError, OccamWarning
from occamkit.nn._checkpoint import Run, Weights, read_checkpoint
from occamkit.nn._devices import MissingDeviceError, choose_device, predicting, seeded
from occamkit.nn._loop import Loss, Plan, Task, Trainer, load_weights
from occamkit.nn._rows import Column, fingerprint, hold_out, number_copies, split_evenly, take
from occamkit.nn._team import Team

Result = TypeVar("Result")

_TRAINING_ARGUMENTS = (
    "epochs",
    "batch_size",
    "learning_rate",
    "weight_decay",
    "validation_fraction",
    "patience",
    "device",
    "verbose",
    "random_state",
)
_CPU = torch.device("cpu")


class BaseNetwork(BaseEstimator):
    """An estimator round a torch module. docs/neural-networks.md describes the arguments.

    A subclass supplies its module, its columns of data and its loss:

        class Line(BaseNetwork):
            def __init__(self, bias=True, *, epochs=None, batch_size=64, learning_rate=3e-3,
                         weight_decay=0.01, validation_fraction=0.1, patience=10,
                         device="auto", verbose=False, random_state=None):
                self.bias = bias
                self._keep_training_arguments(locals())

            def fit(self, X, y, *, checkpoint=None):
                with self._fitting():
                    self.n_inputs_ = X.shape[1]
                    held_out = self._train([X, y], checkpoint)
                return self

            def _build(self):
                return nn.Linear(self.n_inputs_, 1, self.bias)

            def _loss(self, module, X, y):
                return (module(X)[:, 0] - y).square().mean()

            def predict(self, X):
                return torch.cat(self._in_batches(lambda module, X: module(X).cpu(), X)).numpy()

    A column is an array or tensor, of which a batch is a tensor on the device, or a ragged list,
    of which a batch is a list with its arrays as tensors on the device. Give floats as float32.
    Fitted attributes must be plain values, numpy arrays or tagged dataclasses: the model file
    holds those, and `module_` is rebuilt from them.
    """

    epochs: int | None
    batch_size: int
    learning_rate: float
    weight_decay: float
    validation_fraction: float
    patience: int | None
    device: str
    verbose: bool
    random_state: Seed
    weights_: Weights

    _max_gradient_norm = 1.0
    # `epochs=None` aims at this many steps, within the fewest and the most epochs.
    _default_length = (1500, 15, 150)

    def _build(self) -> nn.Module:
        """Return an untrained module on the CPU, from the arguments and fitted attributes."""
        raise NotImplementedError

    # Takes the module and a batch of each column. Returns the mean loss, or (mean, count) if the
    # mean is over tokens or the like. Augment here, if `module.training`, with torch's global
    # generator: the loop seeds it.
    _loss: Callable[..., Loss]

    @property
    def _rows_a_batch(self) -> int:
        return self.batch_size

    def _training_length(self) -> tuple[float, int, int]:
        return self._default_length

    def _default_epochs(self, n_batches: int) -> int:
        """Return what `epochs=None` stands for, given the number of batches in an epoch."""
        steps, fewest, most = self._training_length()
        return min(max(math.ceil(steps / n_batches), fewest), most)

    @property
    def module_(self) -> Any:
        """The trained torch module, on `device` and in evaluation mode."""
        return self._placed()[0]

    def _keep_training_arguments(self, arguments: Mapping[str, Any]) -> None:
        for name in _TRAINING_ARGUMENTS:
            setattr(self, name, arguments[name])

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """Check the training arguments and forget any earlier fit; a failure brings it back."""
        check_count(batch_size=self.batch_size)
        for name in ("epochs", "patience"):
            if (value := getattr(self, name)) is not None:
                check_count(**{name: value})
        check_positive(learning_rate=self.learning_rate)
        fraction = self.validation_fraction
        check_non_negative(weight_decay=self.weight_decay, validation_fraction=fraction)
        if fraction >= 1:
            raise InputError(f"validation_fraction must be below 1, not {fraction!r}.")
        before = dict(vars(self))
        for name in before:
            if name.endswith("_") or isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _train(
        self,
        columns: Sequence[Column],
        checkpoint: PathLike | None,
        *,
        strata: Indices | None = None,
        lengths: Indices | None = None,
        held_out: Indices | None = None,
    ) -> Indices:
        """Train a new module, store its best weights, and return the held-out rows, if any.

        strata : each row's class, so that every class is held out in proportion.
        lengths : each row's length, so that a batch holds rows of like length.
        held_out : the rows to validate on, in place of a random `validation_fraction`.
        """
        n_rows = len(columns[0])
        team = Team.join(choose_device(self.device))
        run = self._start_run([columns, held_out], checkpoint, team)
        if held_out is None:
            strata = np.zeros(n_rows, np.intp) if strata is None else strata
            held_out = self._hold_out(strata, run.seed, *columns[:2])
        training = np.setdiff1d(np.arange(n_rows), held_out)
        if not len(training):
            raise InputError("No rows are left to train on. Give more data.")
        task = Task(self._loss, columns, training, held_out, lengths)
        self._trainer(task, self._plan(len(training)), team, run.seed).finish(run, checkpoint)
        self.weights_, self.best_epoch_ = run.best_weights, run.best_epoch
        self.loss_curve_, self.validation_loss_curve_ = run.losses, run.validation_losses
        return held_out

    def _hold_out(
        self, strata: Indices, seed: int, inputs: Column, targets: Column | None = None
    ) -> Indices:
        """Return the validation rows. Copies on both sides would hide overfitting."""
        copies = number_copies(inputs, targets) if self.validation_fraction else None
        return hold_out(strata, self.validation_fraction, np.random.default_rng(seed), copies)

    def _plan(self, n_training: int) -> Plan:
        return Plan(
            self.epochs or self._default_epochs(math.ceil(n_training / self._rows_a_batch)),
            self._rows_a_batch,
            self.learning_rate,
            self.weight_decay,
            self._max_gradient_norm,
            self.patience,
            self.verbose,
        )

    def _trainer(self, task: Task, plan: Plan, team: Team, seed: int) -> Trainer:
        """Return the trainer of a new module."""
        with seeded(seed, _CPU):
            module = self._build().to(team.device)
        team.copy_from_leader(module.state_dict().values())
        return Trainer(module, task, plan, team)

    def _start_run(self, data: Any, checkpoint: PathLike | None, team: Team) -> Run:
        """Return the checkpoint's run if there is one, or else a new one."""
        seed = team.leaders(int(check_random_state(self.random_state).integers(2**52)))
        if checkpoint is None and team.size == 1:
            return Run({}, seed)
        settings = self.get_params(deep=False)
        del settings["device"], settings["verbose"]
        settings["random_state"] = None if self.random_state is None else seed
        # Columns hold codes, whose meaning is in the attributes fitted so far.
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        parts = {"estimator": type(self).__name__, "data": [data, fitted], **settings}
        identity = {name: fingerprint(part) for name, part in parts.items()}
        team.require_same(fingerprint(identity), "data or settings")
        run = Run(identity, seed)
        if checkpoint is not None:
            if not isinstance(checkpoint, str | os.PathLike):
                raise InputTypeError(f"checkpoint must be a file name, not {checkpoint!r}.")
            if team.leads:
                check_writable(checkpoint)
            run = read_checkpoint(checkpoint, identity) or run
        team.require_same(fingerprint([run.seed, run.losses]), "checkpoints")
        return run

    def _in_batches(
        self,
        function: Callable[..., Result],
        *columns: Column,
        placed: tuple[Any, torch.device] | None = None,
    ) -> list[Result]:
        """Return `function(module, *batch)` for each batch of rows in order, without gradients.

        placed : a module and its device, in place of the fitted one.
        """
        module, device = placed or self._placed()
        batches = split_evenly(np.arange(len(columns[0])), self._rows_a_batch)
        with predicting():
            return [function(module, *take(columns, rows, device)) for rows in batches]

    def _for_each_row(
        self, function: Callable[..., Iterable[Result]], *columns: Column
    ) -> list[Result]:
        """Join the results of `_in_batches`, for a function that gives one a row."""
        return [result for batch in self._in_batches(function, *columns) for result in batch]

    def _placed(self) -> tuple[Any, torch.device]:
        """Return the trained module, and the device that it has been put on."""
        check_fitted(self)
        try:
            device = choose_device(self.device)
        except MissingDeviceError as error:
            warn(f"{error} Until then the CPU is used.", OccamWarning)
            device = _CPU
        return self._module.to(device).eval(), device

    @cached_property
    def _module(self) -> nn.Module:
        with seeded(0, _CPU):
            module = self._build()
        try:
            self._load_weights(module)
        except RuntimeError as error:
            raise InputError(
                f"The weights of this {type(self).__name__} do not fit its arguments, which have "
                "changed since fit. Restore the arguments, or call fit again."
            ) from error
        return module

    def _load_weights(self, module: nn.Module) -> None:
        load_weights(module, self.weights_)
