"""A network's outputs for rows that it did not learn from, by which it is calibrated."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor, nn

from occamkit._types import Array, Indices
from occamkit.nn._base import BaseNetwork
from occamkit.nn._devices import choose_device
from occamkit.nn._loop import Task, Trainer
from occamkit.nn._rows import Column, number_copies, select, split_folds
from occamkit.nn._team import Team

_N_FOLDS, FEWEST_TO_CHOOSE = 5, 20


class CalibratedNetwork(BaseNetwork):
    """An estimator that gives a label or a number for each row, or for each step of one."""

    # Fewer held-out labels than the first would calibrate by chance. Cross-validation then takes
    # over, and stops at the fold that brings it the second.
    _labels_to_calibrate: tuple[int, int]

    def _forward(self, module: nn.Module, batch: Any) -> Tensor:
        """Return a row of outputs for each label that the batch is to be given."""
        return module(batch)

    def _outputs(self, inputs: Column, trainer: Trainer | None = None) -> Array:
        """Return the outputs of the fitted module, or else of the trainer's."""
        batches = self._in_batches(
            lambda module, batch: self._forward(module, batch).numpy(force=True),
            inputs,
            placed=(trainer.module.eval(), trainer.team.device) if trainer else None,
        )
        return np.concatenate(batches, dtype=np.float64)

    def _too_few_to_hold_out(self, inputs: Column, targets: Column) -> bool:
        """Say whether the held-out labels would choose the epoch by chance."""
        if not self.validation_fraction:
            return True
        n_distinct = len(np.unique(number_copies(inputs, targets)))
        return self.validation_fraction * n_distinct < FEWEST_TO_CHOOSE

    def _held_out_outputs(
        self, inputs: Column, targets: Any, held_out: Indices, lengths: Indices | None
    ) -> tuple[Indices, Array]:
        """Return some rows, and their outputs from networks that were trained without them.

        In cross-validation each takes the steps that the kept network took, so that its outputs
        are on the same scale. Of a row's copies, none is learned from and only one is returned.
        """
        fewest, enough = self._labels_to_calibrate
        copies = number_copies(inputs, targets)
        firsts = np.unique(copies)
        if len(distinct := np.intersect1d(held_out, firsts)):
            outputs = self._outputs(select(inputs, distinct))
            if len(outputs) >= fewest:
                return distinct, outputs
        plan, team = self._plan(len(targets) - len(held_out)), Team.join(choose_device(self.device))
        n_batches = math.ceil((len(targets) - len(held_out)) / plan.batch_size)
        are_classes = isinstance(targets, np.ndarray) and targets.ndim == 1
        strata = targets if are_classes else np.zeros(len(targets), np.intp)
        rows, parts = [], []
        # Fixed seeds, so that every process and a resumed run agree.
        folds = split_folds(strata[firsts], _N_FOLDS, np.random.default_rng(0))
        for seed, fold in enumerate(firsts[fold] for fold in folds):
            training = np.flatnonzero(~np.isin(copies, fold))
            task = Task(self._loss, [inputs, targets], training, fold, lengths)
            alike = replace(plan, batch_size=math.ceil(len(training) / n_batches))
            trainer = self._trainer(task, alike, team, seed)
            for epoch in range(self.best_epoch_):
                trainer.train_epoch(seed, epoch)
            rows.append(fold)
            parts.append(self._outputs(select(inputs, fold), trainer))
            if sum(map(len, parts)) >= enough:
                break
        return np.concatenate(rows), np.concatenate(parts)
