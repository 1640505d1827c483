"""What a sequence classifier and a tagger share: the encoder, the labels and the calibration."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from occamkit._checks import as_input_errors, check_choice, check_fitted, check_target
from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.errors import DataWarning, InputError
from occamkit.nn._base import BaseNetwork
from occamkit.nn.sequences._coding import Coding, check_sequences
from occamkit.nn.sequences._encoders import SequenceEncoder
from occamkit.nn.sequences._layers import Convolutions, Recurrent, check_layers, embedding

_DEPTHS = {"recurrent": 1, "convolution": 4}
# Fewer held-out labels than this would set the temperature by chance.
_FEWEST_TO_CALIBRATE = 10


class BaseLabeller(BaseNetwork):
    """An estimator that reads sequences and gives calibrated probabilities of classes."""

    architecture: str
    cell: str
    hidden_size: int
    n_layers: int | None
    bidirectional: bool
    dropout: float

    def _learn_inputs(self, X: Any, unit: str, vocabulary_size: int) -> list[NDArray[Any]]:
        check_choice("architecture", self.architecture, _DEPTHS)
        check_choice("bidirectional", self.bidirectional, (True, False))
        check_layers(self.cell, self.hidden_size, self.n_layers, self.dropout)
        rows = check_sequences(X, "X")
        self.input_coding_ = vars(Coding.for_inputs(rows, unit, vocabulary_size))
        return self._inputs(rows)

    def _inputs(self, X: Any) -> list[NDArray[Any]]:
        check_fitted(self)
        return Coding(**self.input_coding_).encode(check_sequences(X, "X"), "X")

    def _learn_classes(self, labels: Any, count: int) -> Indices:
        """Set `classes_`, and return each label's index into them."""
        if isinstance(labels, list) and len({isinstance(label, str) for label in labels}) > 1:
            raise InputError("y mixes strings with other labels. Convert or remove the others.")
        labels = check_target(self, labels, count, None)
        with as_input_errors():
            check_classification_targets(labels)
            self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds only the class {labels.tolist()[0]!r}. Give two or more.")
        return codes

    def _calibrate(self, inputs: list[Any], codes: list[Any], held_out: Indices) -> None:
        self.temperature_ = 1.0
        labels = [code for row in held_out for code in np.ravel(codes[row])]
        if len(labels) < _FEWEST_TO_CALIBRATE:
            return
        logits = self._logits([inputs[row] for row in held_out])
        with warnings.catch_warnings(record=True, action="always", category=DataWarning) as chance:
            self.temperature_ = TemperatureScaling.from_data(logits, labels).temperature
        if chance:
            warnings.warn(
                f"The network is no better than chance on its {len(labels)} held-out labels, so "
                "every class gets the same probability. Check the labels, or give more sequences.",
                DataWarning,
                stacklevel=3,
            )

    def _logits(self, inputs: list[Any]) -> Array:
        """Return a row of scores for each label to be given, in order."""
        batches = self._in_batches(lambda module, rows: module(rows).numpy(force=True), inputs)
        return np.concatenate(batches, dtype=np.float64)

    def _probabilities(self, inputs: list[Any]) -> Array:
        return TemperatureScaling(self.temperature_).probabilities(self._logits(inputs))

    def _encoder(self) -> SequenceEncoder:
        width, both_ways, dropout = self.hidden_size, self.bidirectional, self.dropout
        depth = self.n_layers or _DEPTHS[self.architecture]
        body = (
            Recurrent(self.cell, width, width, depth, both_ways, dropout)
            if self.architecture == "recurrent"
            else Convolutions(width, depth, both_ways, dropout)
        )
        return SequenceEncoder(embedding(Coding(**self.input_coding_), width), body, dropout)

    def _default_epochs(self, n_batches: int) -> int:
        return min(max(math.ceil(1000 / n_batches), 8), 100)
