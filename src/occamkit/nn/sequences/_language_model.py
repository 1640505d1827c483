"""A model of text, one character or word at a time."""

import math
import sys
from collections.abc import Sequence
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
from occamkit.nn._devices import predicting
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
from occamkit.nn.sequences._words import common_words, join_words, split_words

# Each architecture's default width and depth.
_SIZES = {
    "recurrent": (192, 1),
    "variational": (192, 1),
    "convolution": (96, 4),
    "attention": (96, 2),
}
_EMBEDDING_SIZE = 48


class LanguageModel(BaseNetwork):
    """Predicts each character, or each word, of a text from those before it.

    A text is a string, or a list of strings that each start afresh.

    Parameters
    ----------
    architecture : "recurrent", "variational" (recurrent, with a latent variable at each step),
        "convolution" (causal) or "attention" (causal self-attention).
    unit : "character" or "word". Punctuation marks and line ends count as words.
    vocabulary_size : the largest number of words. All others count as one unknown word.
    context : the most characters or words that a prediction looks back on.
    cell : the recurrent cell: "lstm", "gru", "gru_reset_first" or "plain".
    hidden_size, n_layers : the width of each layer, and the number of layers.
    dropout : the share of units dropped in training.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> from occamkit.nn import LanguageModel
    >>> model = LanguageModel(hidden_size=16, epochs=1, random_state=0)  # a brief run
    >>> len(model.fit("the quick brown fox. " * 20).generate("the ", 10))
    14
    """

    _default_length = (1500, 5, 100)
    words_: tuple[str, ...] | None = None

    def __init__(
        self,
        architecture: str = "recurrent",
        *,
        unit: str = "character",
        vocabulary_size: int = 5000,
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
        self.unit, self.vocabulary_size = unit, vocabulary_size
        self._keep_training_arguments(locals())

    def fit(self, text: Any, y: None = None, *, checkpoint: PathLike | None = None) -> Self:
        with self._fitting():
            check_choice("architecture", self.architecture, _SIZES)
            check_layers(self.cell, *self._sizes(), self.dropout)
            check_count(minimum=2, context=self.context)
            texts = _check_texts(text)
            check_choice("unit", self.unit, ("character", "word"))
            check_count(vocabulary_size=self.vocabulary_size)
            if self.unit == "word":
                self.words_ = common_words(texts, self.vocabulary_size)
            else:
                self.characters_ = "".join(sorted(set().union(*texts)))
            documents = self._documents(texts)
            if self.words_ is None:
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
        """Return the log probability of each character or word, given those before it.

        All of Unicode that `fit` never saw shares `unseen_probability_` equally. A word that is not
        in `words_` gets the probability of any such word.
        """
        check_fitted(self)
        documents = self._documents(_check_texts(text))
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
        if self.words_ is not None:
            return seen
        unseen = self.unseen_probability_ / (sys.maxunicode + 1 - len(self.characters_))
        known = np.concatenate([codes[1:] for codes in documents]) != BLANK
        return np.where(known, seen + math.log1p(-self.unseen_probability_), math.log(unseen))

    def perplexity(self, text: Any) -> float:
        """Return exp(-mean log probability) per unit. Lower is better, and 1 is the least."""
        return math.exp(-self.score(text))

    def score(self, text: Any, y: None = None) -> float:
        """Return the mean log probability of a character, or of a word."""
        return float(self.log_probabilities(text).mean())

    def next_character(self, prompt: str = "") -> Categorical:
        """Return the distribution of the character after `prompt`, given that it is a known one."""
        return self._next("character", prompt)

    def next_word(self, prompt: str = "") -> Categorical:
        """Return the distribution of the word after `prompt`, given that it is a known one."""
        return self._next("word", prompt)

    def generate(
        self,
        prompt: str = "",
        length: int = 200,
        *,
        temperature: float = 1.0,
        beam_width: int | None = None,
        random_state: Seed = None,
    ) -> str:
        """Return `prompt` and `length` more characters, or known words.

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
        units = [self._known[column] for column in best.tokens]
        return prompt + "".join(units) if self.words_ is None else join_words(prompt, units)

    @property
    def _known(self) -> Sequence[str]:
        return self.characters_ if self.words_ is None else self.words_

    def _next(self, unit: str, prompt: str) -> Categorical:
        codes = self._prompt(prompt)
        if (own := "character" if self.words_ is None else "word") != unit:
            raise InputError(f"This model was fitted with unit={own!r}. Use next_{own}.")
        probs = self._after(codes).cpu().double().softmax(1).numpy()
        return Categorical(probs, np.array(list(self._known), dtype=object))

    def _documents(self, texts: list[str]) -> list[Any]:
        """Return for each text a blank for the start, and then each unit's code."""
        index = {unit: code for code, unit in enumerate(self._known, 1)}
        split, unknown = (list, BLANK) if self.words_ is None else (split_words, len(index) + 1)
        documents = [[BLANK, *(index.get(unit, unknown) for unit in split(t))] for t in texts]
        if any(texts) and max(map(len, documents)) == 1:
            raise InputError("text holds only spaces. Give at least one word.")
        return [np.array(codes, dtype=np.int64) for codes in documents]

    def _prompt(self, prompt: str) -> Tensor:
        device = self._placed()[1]
        if not isinstance(prompt, str):
            raise InputTypeError(f"prompt must be a string, not {prompt!r:.40}.")
        return torch.tensor(
            self._documents([prompt.strip(" ") if self.words_ else prompt])[0], device=device
        )[None]

    def _window_start(self, position: Any) -> Any:
        """Windows overlap by half, so a character has at least half the context behind it."""
        half = self.context // 2
        return np.maximum(position // half - 1, 0) * half

    def _after(self, codes: Tensor) -> Tensor:
        """Return the log probabilities of the known units."""
        with predicting():
            scores = self.module_(codes[:, self._window_start(codes.shape[1] - 1) :])[:, -1]
        return scores if self.words_ is None else scores[:, :-1].log_softmax(1)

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
        units = (*self._known, *[None] * (self.words_ is not None))
        return network(embedding(Coding("token", units), n_in), body, len(units), dropout)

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
