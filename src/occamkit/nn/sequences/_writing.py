"""What a translator and a captioner share: training on target sequences, and decoding them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from occamkit._caller import warn
from occamkit._checks import check_count, check_fitted, check_positive, check_random_state
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.errors import InputError, OccamWarning
from occamkit.nn._base import BaseNetwork
from occamkit.nn._loop import Loss
from occamkit.nn.sequences._coding import BLANK, Coding, check_pairs, check_sequences
from occamkit.nn.sequences._search import Decoded, beam_search, sample_paths
from occamkit.nn.sequences._writer import Writer


class BaseWriter(BaseNetwork):
    """An estimator round a `Writer`. Its outputs are strings or lists of tokens, as in fit."""

    unit: str
    vocabulary_size: int

    _default_length = (2500, 6, 100)

    def predict(self, X: Any, *, beam_width: int = 4, max_length: int | None = None) -> list[Any]:
        """Return the likeliest output that a beam finds for each input. A width of 1 is greedy.

        max_length : the most tokens, with the end; by default twice the most seen in fit.
        """
        return self._outputs([beam[0] for beam in self._beams(X, beam_width, max_length)])

    def candidates(
        self, X: Any, *, beam_width: int = 4, max_length: int | None = None
    ) -> list[list[tuple[Any, float]]]:
        """Return each input's finished (output, probability) pairs, the likeliest first."""
        beams, coding = self._beams(X, beam_width, max_length), Coding(**self.output_coding_)
        return [
            [(coding.decode(d.tokens), d.probability) for d in beam if d.tokens[-1] == BLANK]
            for beam in beams
        ]

    def sample(
        self,
        X: Any,
        *,
        temperature: float = 1.0,
        max_length: int | None = None,
        random_state: Seed = None,
    ) -> list[Any]:
        """Draw an output for each input, each token in proportion to p ** (1 / temperature)."""
        check_positive(temperature=temperature)
        length, inputs = self._length(max_length), self._inputs(X)
        uniforms = check_random_state(random_state).random((len(inputs), length))

        def draw(module: Writer, batch: Any, rows: list[int]) -> list[Decoded]:
            own = torch.from_numpy(uniforms[rows])
            return sample_paths(*module.begin(batch), own, BLANK, temperature)

        return self._outputs(self._for_each_row(draw, inputs, range(len(inputs))))

    def log_probability(self, X: Any, y: Any) -> Array:
        """Return log p(y | x) for each pair. It is -inf if y has a token that fit never saw."""
        check_fitted(self)
        inputs, targets = self._inputs(X), self._targets(y)
        check_pairs(inputs, targets)

        def totals(module: Writer, batch: Any, codes: list[Tensor]) -> list[float]:
            losses = module(batch, codes)[0].cpu().double()
            return [-float(part.sum()) for part in losses.split([len(row) for row in codes])]

        known = [BLANK not in codes[:-1] for codes in targets]
        return np.where(known, self._for_each_row(totals, inputs, targets), -np.inf)

    def score(self, X: Any, y: Any) -> float:
        """Return the share of outputs that are exactly right."""
        outputs, wanted = self.predict(X), check_sequences(y, "y", allow_empty=True)
        check_pairs(outputs, wanted)
        coding = Coding(**self.output_coding_)
        pairs = zip(coding.split(outputs, "outputs"), coding.split(wanted, "y"), strict=True)
        return float(np.mean([output == target for output, target in pairs]))

    def _inputs(self, X: Any) -> Any:
        """Return the column that the encoder reads, once X matches what fit saw."""
        raise NotImplementedError

    def _fit_targets(self, inputs: Any, y: Any, checkpoint: PathLike | None) -> None:
        rows = check_sequences(y, "y", allow_empty=True)
        check_pairs(inputs, rows)
        self.output_coding_ = vars(Coding.for_tokens(rows, "y", self.unit, self.vocabulary_size))
        targets = self._targets(rows)
        lengths = np.array([len(codes) for codes in targets])
        self.max_length_ = 2 * int(lengths.max())
        # Images are left in random order: batch normalisation would give their length away.
        ragged = isinstance(inputs, list)
        lengths = lengths + [len(row) for row in inputs]
        self._train([inputs, targets], checkpoint, lengths=lengths if ragged else None)

    def _targets(self, y: Any) -> list[Any]:
        rows = check_sequences(y, "y", allow_empty=True)
        return [np.append(row, BLANK) for row in Coding(**self.output_coding_).encode(rows, "y")]

    def _attend(self, X: Any, y: Any) -> list[tuple[list[Any], Array]]:
        """Return each output's tokens, and their weights (tokens, places with any padding)."""
        if self.module_.query is None:
            raise InputError(
                f"This {type(self).__name__} has no attention weights. Fit it on sequences or "
                "images with attention=True."
            )
        rows = check_sequences(self.predict(X) if y is None else y, "y", allow_empty=True)
        inputs, targets = self._inputs(X), self._targets(rows)
        check_pairs(inputs, targets)
        weights = self._for_each_row(lambda module, *pair: module(*pair)[2].cpu(), inputs, targets)
        tokens = Coding(**self.output_coding_).split(rows, "y")
        return [
            (list(row), own[: len(row)].double().numpy())
            for row, own in zip(tokens, weights, strict=True)
        ]

    def _beams(self, X: Any, width: int, max_length: int | None) -> list[list[Decoded]]:
        check_count(beam_width=width)
        length = self._length(max_length)

        def search(module: Writer, batch: Any) -> list[list[Decoded]]:
            return beam_search(*module.begin(batch), length, BLANK, width)

        return self._for_each_row(search, self._inputs(X))

    def _length(self, max_length: int | None) -> int:
        check_fitted(self)
        max_length = self.max_length_ if max_length is None else max_length
        check_count(max_length=max_length)
        return max_length

    def _outputs(self, found: list[Decoded]) -> list[Any]:
        if cut := [i for i, decoded in enumerate(found) if decoded.tokens[-1] != BLANK]:
            warn(
                f"{len(cut)} outputs had not ended at max_length and were cut, first that of "
                f"X[{cut[0]}]. Raise max_length, or train longer.",
                OccamWarning,
            )
        coding = Coding(**self.output_coding_)
        return [coding.decode(decoded.tokens) for decoded in found]

    def _loss(self, module: Writer, inputs: Any, targets: list[Tensor]) -> Loss:
        losses = module(inputs, targets)[0]
        return losses.mean(), len(losses)
