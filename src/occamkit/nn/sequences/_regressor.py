"""Real numbers for a sequence: one vector in all, one at each step, or the steps ahead."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import r2_score
from torch import Tensor, nn

from occamkit._checks import check_choice, check_count, check_fitted
from occamkit._files import PathLike
from occamkit._scoring import Regressor
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError
from occamkit.nn._loop import Loss
from occamkit.nn._numbers import RegressionNetwork, as_students, check_numbers
from occamkit.nn.sequences._coding import Coding, as_list, check_pairs, check_sequences
from occamkit.nn.sequences._encoders import SequenceEncoder
from occamkit.nn.sequences._reader import SequenceReader, split_like
from occamkit.nn.sequences._windows import choose_context, cut_windows


class SequenceRegressor(Regressor, SequenceReader, RegressionNetwork):
    """Predicts real numbers, with calibrated intervals, from sequences of any lengths.

    Parameters
    ----------
    architecture : "recurrent" or "convolution".
    each_step : whether y has a number or a vector for each step, rather than for the whole
        sequence. None means True if each item of y is as long as that of X.
    horizon : forecast this many steps after the end of each series in X. There is then no y.
    context : the most steps that a forecast looks back on.
    cell : the recurrent cell: "lstm", "gru", "gru_reset_first" or "plain".
    hidden_size, n_layers : the width of each layer, and the number of layers.
    dropout : the share of units dropped in training.
    bidirectional : whether to read each sequence in both directions.
    unit : how strings are cut: "character", "subword", or "auto" for subwords if there are spaces.
    vocabulary_size : the largest number of subwords.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch and to calibrate.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> import numpy as np
    >>> from occamkit.nn import SequenceRegressor
    >>> records = list(np.random.default_rng(0).normal(size=(30, 5)))
    >>> model = SequenceRegressor(hidden_size=8, epochs=1, random_state=0)  # a brief run
    >>> model.fit(records, [record.max() for record in records]).predict(records[:3]).shape
    (3,)
    """

    context_: int | None

    def __init__(
        self,
        architecture: str = "recurrent",
        *,
        each_step: bool | None = None,
        horizon: int | None = None,
        context: int | None = None,
        cell: str = "lstm",
        hidden_size: int = 64,
        n_layers: int | None = None,
        bidirectional: bool = True,
        dropout: float = 0.0,
        unit: str = "auto",
        vocabulary_size: int = 2000,
        epochs: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 5e-3,
        weight_decay: float = 0.05,
        validation_fraction: float = 0.15,
        patience: int | None = 20,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.architecture, self.cell, self.bidirectional = architecture, cell, bidirectional
        self.each_step, self.horizon, self.context = each_step, horizon, context
        self.hidden_size, self.n_layers, self.dropout = hidden_size, n_layers, dropout
        self.unit, self.vocabulary_size = unit, vocabulary_size
        self._keep_training_arguments(locals())

    def fit(self, X: Any, y: Any = None, *, checkpoint: PathLike | None = None) -> Self:
        with self._fitting():
            check_choice("each_step", self.each_step, (None, True, False))
            rows, held_out = check_sequences(X, "X"), None
            if self.horizon is None:
                inputs, values = self._learn_pairs(rows, y)
            elif y is None and not self.each_step:
                inputs, values, held_out = self._learn_series(rows, self.horizon)
            else:
                raise InputError(
                    "With a horizon, the model forecasts the series in X itself. Leave out y and "
                    "each_step."
                )
            self.output_shape_ = values.shape[1:]
            scaled = self._learn_targets(values.reshape(len(values), -1))
            targets = split_like(inputs, scaled) if self.each_step_ else list(scaled[:, None])
            lengths = np.array([len(row) for row in inputs])
            held_out = self._train(
                [inputs, targets], checkpoint, lengths=lengths, held_out=held_out
            )
            self._calibrate(inputs, targets, held_out, lengths)
        return self

    def predict(self, X: Any) -> Any:
        """Return the means in the form of y; with a horizon, (n, horizon[, width])."""
        return self._predicted(X)[0]

    def predict_dist(self, X: Any) -> Any:
        """Return a `StudentT` with a row for each sequence, and a tuple for each further axis of y.

        For a target at each step, return a list of those, each with a row for each step.
        """
        parts = self._predicted(X)
        return list(map(as_students, *parts)) if self.each_step_ else as_students(*parts)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², averaged over the outputs. With a horizon, y is what followed X."""
        means = self.predict(X)
        truth = _steps_of(y, means) if self.each_step_ else check_numbers(y, len(means))
        means = np.concatenate(means) if self.each_step_ else means
        if truth.size != means.size:
            raise InputError(f"y has shape {truth.shape}, but the predictions have {means.shape}.")
        flat = (part.reshape(len(means), -1) for part in (truth, means))
        return float(r2_score(*flat, sample_weight=sample_weight))

    @property
    def _labels_to_calibrate(self) -> tuple[int, int]:  # type: ignore[override]
        # The windows of a series overlap, so cross-validation would flatter them.
        return (1, 1) if self.horizon else RegressionNetwork._labels_to_calibrate

    def _learn_pairs(self, rows: list[Any], y: Any) -> tuple[list[NDArray[Any]], Array]:
        self.each_step_, self.context_ = self.each_step, None
        if self.each_step is None:
            items = [] if y is None else as_list(y, "y")
            # np.shape would fail on a ragged list, which the checks below explain.
            sizes = [
                (len(one),) if isinstance(one, list | tuple) else np.shape(one)[:1] for one in items
            ]
            self.each_step_ = sizes == [(len(x),) for x in rows]
        unit = "character" if self.each_step_ else self.unit
        inputs = self._learn_inputs(rows, unit, self.vocabulary_size)
        return inputs, _steps_of(y, inputs) if self.each_step_ else check_numbers(y, len(inputs))

    def _learn_series(
        self, rows: list[Any], horizon: int
    ) -> tuple[list[NDArray[Any]], Array, Indices]:
        """Return pasts, the steps ahead, and the held-out rows. Both are less their past's mean."""
        check_count(horizon=horizon, context=1 if self.context is None else self.context)
        self._check_layers()
        self.each_step_ = False
        self.context_ = context = self.context or choose_context([*map(len, rows)], horizon)
        series = [check_numbers(row, len(row), f"X[{i}]") for i, row in enumerate(rows)]
        windows, held_out = cut_windows(series, context, horizon, self.validation_fraction)
        centred = [window - window[:context].mean(axis=0) for window in windows]
        pasts = [window[:context] for window in centred]
        self.input_coding_ = vars(Coding.for_vectors(pasts))
        return self._inputs(pasts), np.array([window[context:] for window in centred]), held_out

    def _predicted(self, X: Any) -> list[Any]:
        """Return the locations, scales and degrees of freedom, each in the form of y."""
        check_fitted(self)
        rows, levels = check_sequences(X, "X"), np.zeros(())
        if self.context_:
            pasts = [
                check_numbers(r, len(r), f"X[{i}]")[-self.context_ :] for i, r in enumerate(rows)
            ]
            rows = [past - past.mean(axis=0) for past in pasts]
        inputs = self._inputs(rows)
        means, *rest = (x.reshape(-1, *self.output_shape_) for x in self._distributions(inputs))
        if self.context_:
            levels = np.hstack([past.mean(axis=0) for past in pasts])
            levels = levels.reshape(len(pasts), 1, *self.output_shape_[1:])
        parts = [means + levels, *rest]
        return [split_like(inputs, part) for part in parts] if self.each_step_ else parts

    def _build(self) -> nn.Module:
        return _Numbers(self._encoder(), 2 * len(self.target_mean_), bool(self.each_step_))

    def _loss(self, module: nn.Module, rows: list[Tensor], targets: list[Tensor]) -> Loss:
        joined = torch.cat(targets)
        return self._regression_loss(module(rows), joined), len(joined)


class _Numbers(nn.Module):
    """Outputs from each step's state, or from the summary and each unit's mean and peak."""

    def __init__(self, encoder: SequenceEncoder, n_outputs: int, each_step: bool) -> None:
        super().__init__()
        self.encoder, self.each_step = encoder, each_step
        self.output = nn.Linear((1 if each_step else 3) * encoder.width, n_outputs)

    def forward(self, rows: list[Tensor]) -> Tensor:
        memory = self.encoder(rows)
        if self.each_step:
            return self.output(memory.states[memory.mask])
        real = memory.mask[..., None]
        means = (memory.states * real).sum(1) / real.sum(1)
        return self.output(torch.cat([memory.summary, means, memory.peaks()], 1))


def _steps_of(y: Any, sequences: list[Any]) -> Array:
    """Return the targets of all the steps in one array."""
    items = check_sequences(y, "y")
    check_pairs(sequences, items)
    pairs = enumerate(zip(items, sequences, strict=True))
    parts = [check_numbers(item, len(steps), f"y[{i}]") for i, (item, steps) in pairs]
    if len({part.shape[1:] for part in parts}) > 1:
        raise InputError("The vectors in y differ in width. Give as many numbers at every step.")
    return np.concatenate(parts)
