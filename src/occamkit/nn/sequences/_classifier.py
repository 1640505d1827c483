"""One label for a whole sequence."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from occamkit._classifier import ProbabilityClassifier
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.nn._classes import LabellingNetwork
from occamkit.nn.sequences._encoders import SequenceEncoder
from occamkit.nn.sequences._reader import SequenceReader


class SequenceClassifier(ProbabilityClassifier, SequenceReader, LabellingNetwork):
    """Classifies strings, lists of tokens or sequences of real vectors, of any lengths.

    Parameters
    ----------
    architecture : "recurrent" or "convolution".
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

    >>> from occamkit.nn import SequenceClassifier
    >>> model = SequenceClassifier(epochs=1, validation_fraction=0, random_state=0)  # a brief run
    >>> model = model.fit(["acgt", "aac", "ggt", "tg"], ["first", "first", "second", "second"])
    >>> model.predict_proba(["acg"]).shape
    (1, 2)
    """

    def __init__(
        self,
        architecture: str = "recurrent",
        *,
        cell: str = "lstm",
        hidden_size: int = 64,
        n_layers: int | None = None,
        bidirectional: bool = True,
        dropout: float = 0.1,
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
        self.hidden_size, self.n_layers, self.dropout = hidden_size, n_layers, dropout
        self.unit, self.vocabulary_size = unit, vocabulary_size
        self._keep_training_arguments(locals())

    def fit(self, X: Any, y: Any, *, checkpoint: PathLike | None = None) -> Self:
        with self._fitting():
            inputs = self._learn_inputs(X, self.unit, self.vocabulary_size)
            codes = self._learn_classes(y, len(inputs))
            lengths = np.array([len(row) for row in inputs])
            none = np.empty(0, np.intp) if self._too_few_to_hold_out(inputs, codes) else None
            held_out = self._train(
                [inputs, codes], checkpoint, strata=codes, lengths=lengths, held_out=none
            )
            self._calibrate(inputs, codes, held_out, lengths)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities (n, classes), calibrated on the held-out sequences."""
        return self._probabilities(self._inputs(X))

    def _build(self) -> nn.Module:
        return _Pooled(self._encoder(), len(self.classes_), self.dropout)

    def _loss(self, module: nn.Module, rows: list[Tensor], codes: Tensor) -> Tensor:
        return functional.cross_entropy(module(rows), codes)


class _Pooled(nn.Module):
    """Scores from the summary and each unit's peak, which finds a brief event anywhere."""

    def __init__(self, encoder: SequenceEncoder, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * encoder.width, n_classes))

    def forward(self, rows: list[Tensor]) -> Tensor:
        memory = self.encoder(rows)
        return self.output(torch.cat([memory.summary, memory.peaks()], 1))
