"""From one sequence to another of any length."""

from dataclasses import dataclass
from typing import Any, Self

from torch import nn

from occamkit._checks import check_choice, check_count
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.nn.sequences._coding import Coding, check_sequences
from occamkit.nn.sequences._encoders import SequenceEncoder
from occamkit.nn.sequences._layers import Recurrent, check_layers, embedding
from occamkit.nn.sequences._writer import Writer
from occamkit.nn.sequences._writing import BaseWriter


@dataclass(frozen=True, eq=False)
class Alignment:
    """weights[i, j] is the share of attention on source[j] while target[i] was written."""

    source: list[Any]
    target: list[Any]
    weights: Array


class Translator(BaseWriter):
    """A recurrent encoder and decoder, from strings, tokens or real vectors to strings or tokens.

    Parameters
    ----------
    attention : whether each output looks back at every step of the input, or only at a summary.
    cell : the recurrent cell: "lstm", "gru", "gru_reset_first" or "plain".
    hidden_size, n_layers : the width of each layer, and the number of layers.
    dropout : the share of units dropped in training.
    bidirectional : whether the encoder reads both ways, with half of `hidden_size` each way.
    unit : how strings are cut: "character", "subword", or "auto" for subwords if there are spaces.
    vocabulary_size : the largest number of subwords.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> from occamkit.nn import Translator
    >>> model = Translator(hidden_size=16, epochs=1, random_state=0)  # a brief run
    >>> model = model.fit([str(n) for n in range(40)], [f"{n:x}" for n in range(40)])
    >>> model.log_probability(["26"], ["1a"]).shape
    (1,)
    """

    def __init__(
        self,
        *,
        attention: bool = True,
        cell: str = "lstm",
        hidden_size: int = 192,
        n_layers: int = 1,
        bidirectional: bool = True,
        dropout: float = 0.1,
        unit: str = "auto",
        vocabulary_size: int = 2000,
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 5e-3,
        weight_decay: float = 0.05,
        validation_fraction: float = 0.05,
        patience: int | None = 10,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.attention, self.cell, self.bidirectional = attention, cell, bidirectional
        self.hidden_size, self.n_layers, self.dropout = hidden_size, n_layers, dropout
        self.unit, self.vocabulary_size = unit, vocabulary_size
        self._keep_training_arguments(locals())

    def fit(self, X: Any, y: Any, *, checkpoint: PathLike | None = None) -> Self:
        with self._fitting():
            check_count(n_layers=self.n_layers)
            check_layers(self.cell, self.hidden_size, self.n_layers, self.dropout)
            check_choice("attention", self.attention, (True, False))
            check_choice("bidirectional", self.bidirectional, (True, False))
            rows = check_sequences(X, "X")
            self.input_coding_ = vars(Coding.for_inputs(rows, self.unit, self.vocabulary_size))
            self._fit_targets(self._inputs(rows), y, checkpoint)
        return self

    def attention_weights(self, X: Any, y: Any = None) -> list[Alignment]:
        """Return where the decoder looks as it writes y, by default its own translation."""
        rows = check_sequences(X, "X")
        attended = self._attend(rows, y)
        sources = Coding(**self.input_coding_).split(rows, "X")
        return [
            Alignment(list(source), target, weights[:, : len(source)])
            for source, (target, weights) in zip(sources, attended, strict=True)
        ]

    def _inputs(self, X: Any) -> Any:
        return Coding(**self.input_coding_).encode(check_sequences(X, "X"), "X")

    def _build(self) -> nn.Module:
        width, depth, dropout = self.hidden_size, self.n_layers, self.dropout
        half, both_ways = width // 2, self.bidirectional
        body = Recurrent(self.cell, half, half if both_ways else width, depth, both_ways, dropout)
        encoder = SequenceEncoder(embedding(Coding(**self.input_coding_), half), body, dropout)
        n_codes = Coding(**self.output_coding_).size
        return Writer(encoder, n_codes, self.cell, width, depth, dropout, attention=self.attention)
