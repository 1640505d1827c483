"""A model of text, one character at a time."""

import math
import sys
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from occamkit._checks import (
    check_choice,
    check_count,
    check_fitted,
    check_non_negative,
    check_random_state,
)
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.distributions import Categorical
from occamkit.errors import InputError, InputTypeError
from occamkit.nn._base import BaseNetwork
from occamkit.nn._loop import Loss
from occamkit.nn.sequences._coding import BLANK, Coding, as_list
from occamkit.nn.sequences._language_networks import (
    NextCode,
    StochasticStates,
    VariationalNextCode,
    pick,
)
from occamkit.nn.sequences._layers import (
    Convolutions,
    Recurrent,
    SelfAttention,
    check_layers,
    embedding,
    pad,
)
from occamkit.nn.sequences._search import beam_search, sample_paths

# Each architecture's default width and depth.
_SIZES = {
    "recurrent": (192, 1),
    "variational": (192, 1),
    "convolution": (96, 4),
    "attention": (96, 2),
}
_EMBEDDING_SIZE = 48


class LanguageModel(BaseNetwork):
    """Predicts each character of a text from those before it.

    architecture : "recurrent", "variational" (recurrent, with a latent variable at each step),
        "convolution" (causal) or "attention" (causal self-attention).
    cell : "lstm", "gru", "gru_reset_first" or "plain", for the first two.
    context : the most characters that a prediction looks back on.

    A text is a string, or a list of strings that each start afresh.
    """

    _default_length = (1500, 5, 100)

    def __init__(
        self,
        architecture: str = "recurrent",
        *,
        cell: str = "lstm",
        hidden_size: int | None = None,
        n_layers: int | None = None,
        context: int = 64,
        dropout: float = 0.1,
        epochs: int | None = None,
        batch_size: int = 16,
        learning_rate: float = 1e-2,
        weight_decay: float = 0.1,
        validation_fraction: float = 0.05,
        patience: int | None = 10,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.architecture, self.cell, self.context = architecture, cell, context
        self.hidden_size, self.n_layers, self.dropout = hidden_size, n_layers, dropout
        self._keep_training_arguments(locals())

    def fit(self, text: Any, y: None = None, *, checkpoint: PathLike | None = None) -> Self:
        with self._fitting():
            check_choice("architecture", self.architecture, _SIZES)
            check_layers(self.cell, *self._sizes(), self.dropout)
            check_count(minimum=2, context=self.context)
            texts = _check_texts(text)
            self.characters_ = "".join(sorted(set().union(*texts)))
            documents = [self._encode(part) for part in texts]
            counts = np.bincount(np.concatenate(documents))[1:]
            # Good and Turing: new characters come about as often as those seen only once.
            self.unseen_probability_ = float((np.sum(counts == 1) + 1) / (counts.sum() + 2))
            windows = [
                codes[start : start + self.context + 1]
                for codes in documents
                for start in range(0, len(codes) - 1, self.context)
            ]
            self._train([windows], checkpoint, lengths=np.array([len(w) for w in windows]))
        return self

    def log_probabilities(self, text: Any) -> Array:
        """Return the log probability of each character, given those before it.

        All of Unicode that `fit` never saw shares `unseen_probability_` equally.
        """
        check_fitted(self)
        documents = [self._encode(part) for part in _check_texts(text)]
        windows, skips = [], []
        for codes in documents:
            starts = self._window_start(np.arange(len(codes) - 1))
            for start, first, count in zip(
                *np.unique(starts, return_index=True, return_counts=True), strict=True
            ):
                windows.append(codes[start : first + count + 1])
                skips.append(int(first - start))

        def scores(module: NextCode, rows: list[Tensor], skips: list[int]) -> Tensor:
            codes = pad(rows)[0]
            picked = pick(module(codes[:, :-1]), codes[:, 1:]).cpu()
            return torch.cat([picked[i, skips[i] : len(row) - 1] for i, row in enumerate(rows)])

        seen = torch.cat(self._in_batches(scores, windows, skips)).double().numpy()
        unseen = self.unseen_probability_ / (sys.maxunicode + 1 - len(self.characters_))
        known = np.concatenate([codes[1:] for codes in documents]) != BLANK
        return np.where(known, seen + math.log1p(-self.unseen_probability_), math.log(unseen))

    def perplexity(self, text: Any) -> float:
        """Return exp(-mean log probability) per character. Lower is better, and 1 is the least."""
        return math.exp(-self.score(text))

    def score(self, text: Any, y: None = None) -> float:
        """Return the mean log probability of a character."""
        return float(self.log_probabilities(text).mean())

    def next_character(self, prompt: str = "") -> Categorical:
        """Return the distribution of the character after `prompt`, given that it is a known one."""
        probs = self._after(self._prompt(prompt)).cpu().double().softmax(1).numpy()
        return Categorical(probs, np.array(list(self.characters_), dtype=object))

    def generate(
        self,
        prompt: str = "",
        length: int = 200,
        *,
        temperature: float = 1.0,
        beam_width: int | None = None,
        random_state: Seed = None,
    ) -> str:
        """Return `prompt` and `length` more characters.

        They are drawn in proportion to p ** (1 / temperature), seeded by `random_state` or else
        by the model's. A temperature of 0 is greedy, and `beam_width` searches instead.
        """
        check_count(minimum=0, length=length)
        check_count(beam_width=1 if beam_width is None else beam_width)
        check_non_negative(temperature=temperature)
        codes = self._prompt(prompt)

        def advance(parents: Tensor, columns: Tensor) -> Tensor:
            nonlocal codes
            codes = torch.cat([codes[parents], columns[:, None] + 1], 1)
            return self._after(codes)

        first = self._after(codes)
        if beam_width or not temperature:
            best = beam_search(first, advance, length, None, beam_width or 1)[0][0]
        else:
            rng = check_random_state(self.random_state if random_state is None else random_state)
            uniforms = torch.from_numpy(rng.random((1, length)))
            best = sample_paths(first, advance, uniforms, None, temperature)[0]
        return prompt + "".join(self.characters_[column] for column in best.tokens)

    def _encode(self, text: str) -> Any:
        """Return a blank for the start, and then each character's code."""
        index = {character: code for code, character in enumerate(self.characters_, 1)}
        return np.array([BLANK, *(index.get(c, BLANK) for c in text)], dtype=np.int64)

    def _prompt(self, prompt: str) -> Tensor:
        device = self._placed()[1]
        if not isinstance(prompt, str):
            raise InputTypeError(f"prompt must be a string, not {prompt!r:.40}.")
        return torch.tensor(self._encode(prompt), device=device)[None]

    def _window_start(self, position: Any) -> Any:
        """Windows overlap by half, so a character has at least half the context behind it."""
        half = self.context // 2
        return np.maximum(position // half - 1, 0) * half

    def _after(self, codes: Tensor) -> Tensor:
        with torch.no_grad():
            return self.module_(codes[:, self._window_start(codes.shape[1] - 1) :])[:, -1]

    def _sizes(self) -> tuple[int, int]:
        width, depth = _SIZES[self.architecture]
        return (
            width if self.hidden_size is None else self.hidden_size,
            depth if self.n_layers is None else self.n_layers,
        )

    def _build(self) -> nn.Module:
        (width, depth), n_in, dropout = self._sizes(), _EMBEDDING_SIZE, self.dropout
        network: type[NextCode] = NextCode
        body: nn.Module
        if self.architecture == "recurrent":
            body = Recurrent(self.cell, n_in, width, depth, False, dropout)
        elif self.architecture == "variational":
            body = StochasticStates(self.cell, n_in, width, depth, dropout)
            network = VariationalNextCode
        elif self.architecture == "convolution":
            body, n_in = Convolutions(width, depth, False, dropout), width
        else:
            body, n_in = SelfAttention(width, depth, dropout), width
        embed = embedding(Coding("character", tuple(self.characters_)), n_in)
        return network(embed, body, len(self.characters_), dropout)

    def _loss(self, module: NextCode, windows: list[Tensor]) -> Loss:
        codes, mask = pad(windows)
        losses = module.losses(codes)[mask[:, 1:]]
        return losses.mean(), len(losses)


def _check_texts(text: Any) -> list[str]:
    texts = [text] if isinstance(text, str) or not np.iterable(text) else as_list(text, "text")
    if bad := [part for part in texts if not isinstance(part, str)]:
        raise InputTypeError(
            f"text must be a string or a list of strings, but holds {bad[0]!r:.40}. "
            "For a file, pass its contents."
        )
    if not any(texts):
        raise InputError("text is empty. Give at least one character.")
    return texts
