"""A label for each step of a sequence."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from occamkit._arrays import as_array, check_present
from occamkit._checks import check_choice
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.distributions import Categorical
from occamkit.errors import InputError
from occamkit.nn._classes import LabellingNetwork
from occamkit.nn._loop import Loss
from occamkit.nn.sequences._chain import chain_losses, chain_marginals
from occamkit.nn.sequences._coding import check_pairs, check_sequences
from occamkit.nn.sequences._encoders import SequenceEncoder
from occamkit.nn.sequences._layers import Dropout, pad
from occamkit.nn.sequences._reader import SequenceReader, split_like
from occamkit.nn.sequences._search import best_path

# Adam moves a weight by about the learning rate a step, and a move's score must reach several.
_MOVE_SCALE = 10.0


class SequenceTagger(SequenceReader, LabellingNetwork):
    """Labels each character of a string, each token of a list, or each vector of a sequence.

    Parameters
    ----------
    architecture : "recurrent" or "convolution".
    cell : the recurrent cell: "lstm", "gru", "gru_reset_first" or "plain".
    hidden_size, n_layers : the width of each layer, and the number of layers.
    dropout : the share of units dropped in training.
    bidirectional : if False, and without `transitions`, a label never depends on later steps.
    transitions : also learn which label follows which, as a conditional random field.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch and to calibrate.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> from occamkit.nn import SequenceTagger
    >>> model = SequenceTagger(epochs=1, validation_fraction=0, random_state=0)  # a brief run
    >>> model = model.fit([["the", "dog"], ["a", "cat"]], [["article", "noun"]] * 2)
    >>> model.predict_proba([["the", "cat"]])[0].shape  # steps, classes
    (2, 2)
    """

    def __init__(
        self,
        architecture: str = "recurrent",
        *,
        cell: str = "lstm",
        hidden_size: int = 64,
        n_layers: int | None = None,
        bidirectional: bool = True,
        transitions: bool = False,
        dropout: float = 0.1,
        epochs: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 5e-3,
        weight_decay: float = 0.05,
        validation_fraction: float = 0.1,
        patience: int | None = 20,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.architecture, self.cell, self.bidirectional = architecture, cell, bidirectional
        self.hidden_size, self.n_layers, self.dropout = hidden_size, n_layers, dropout
        self.transitions = transitions
        self._keep_training_arguments(locals())

    def fit(self, X: Any, y: Any, *, checkpoint: PathLike | None = None) -> Self:
        with self._fitting():
            check_choice("transitions", self.transitions, (True, False))
            inputs = self._learn_inputs(X, "character", 1)
            tags = _flat_tags(inputs, y)
            codes = split_like(inputs, self._learn_classes(tags, len(tags)))
            lengths = np.array([len(row) for row in inputs])
            held_out = self._train([inputs, codes], checkpoint, lengths=lengths)
            self._calibrate(inputs, codes, held_out, lengths)
        return self

    def predict_proba(self, X: Any) -> list[Array]:
        """Return calibrated probabilities (length, classes) for each sequence."""
        inputs = self._inputs(X)
        return split_like(inputs, self._probabilities(inputs))

    def predict_dist(self, X: Any) -> list[Categorical]:
        return [Categorical(probs, self.classes_) for probs in self.predict_proba(X)]

    def predict(self, X: Any) -> list[NDArray[Any]]:
        """Return the likeliest label at each step, which makes the fewest mistakes."""
        return [self.classes_[probs.argmax(axis=1)] for probs in self.predict_proba(X)]

    def viterbi(self, X: Any) -> list[NDArray[Any]]:
        """Return each likeliest whole sequence of labels. It is `predict` without `transitions`."""
        if self.module_.moves is None:
            return self.predict(X)

        def decode(module: _Tags, rows: list[Tensor]) -> list[NDArray[Any]]:
            batch = module.scores(rows)[0].cpu().double().numpy()
            moves = module.move_scores().cpu().numpy()
            paths = [
                best_path(scores[0], moves + scores[1 : len(row), None])
                for scores, row in zip(batch, rows, strict=True)
            ]
            return [self.classes_[list(path.tokens)] for path in paths]

        return self._for_each_row(decode, self._inputs(X))

    def score(self, X: Any, y: Any) -> float:
        """Return the share of all steps that are labelled rightly."""
        predicted = self.predict(X)
        tags = _flat_tags(predicted, y)
        check_present(as_array(tags, object), "y")
        return float(np.mean(np.concatenate(predicted) == np.array(tags)))

    def _build(self) -> nn.Module:
        return _Tags(self._encoder(), len(self.classes_), self.dropout, self.transitions)

    def _loss(self, module: "_Tags", rows: list[Tensor], codes: list[Tensor]) -> Loss:
        scores, mask = module.scores(rows)
        count = sum(map(len, codes))
        if module.moves is None:
            return functional.cross_entropy(scores[mask], torch.cat(codes)), count
        return chain_losses(scores, module.move_scores(), pad(codes)[0], mask).sum() / count, count


class _Tags(nn.Module):
    def __init__(self, encoder: SequenceEncoder, k: int, dropout: float, chain: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self.output = nn.Sequential(Dropout(dropout), nn.Linear(encoder.width, k))
        self.moves = nn.Parameter(torch.zeros(k, k)) if chain else None

    def forward(self, rows: list[Tensor]) -> Tensor:
        """Return the logits (steps, k) of all real steps."""
        scores, mask = self.scores(rows)
        if self.moves is not None:
            scores = chain_marginals(scores, self.move_scores(), mask)
        return scores[mask]

    def scores(self, rows: list[Tensor]) -> tuple[Tensor, Tensor]:
        memory = self.encoder(rows)
        return self.output(memory.states), memory.mask

    def move_scores(self) -> Tensor:
        return _MOVE_SCALE * self.get_parameter("moves")


def _flat_tags(sequences: list[Any], y: Any) -> list[Any]:
    rows = check_sequences(y, "y")
    check_pairs(sequences, rows)
    for i, (sequence, tags) in enumerate(zip(sequences, rows, strict=True)):
        if len(sequence) != len(tags):
            raise InputError(
                f"X[{i}] has {len(sequence)} steps but y[{i}] has {len(tags)} labels. Give one for "
                "each step; to label words, give X as lists of words."
            )
    return [tag for tags in rows for tag in tags]
