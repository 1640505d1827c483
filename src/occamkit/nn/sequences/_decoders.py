"""Greedy, sampled, beam and Viterbi decoding of a table or a function of probabilities.

A `model` gives the probabilities of k tokens at each step, in one of three forms:
    a table (length, k), if the steps are independent;
    a table (length, k, k) indexed by step, previous token and next token, whose first step has
        k equal rows;
    a function from the tuple of tokens so far to (k,), which also needs `max_length`.
A sequence stops at the token `end`, if there is one.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from occamkit._arrays import as_float_array
from occamkit._checks import check_count, check_positive, check_random_state
from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.errors import InputError, InputTypeError
from occamkit.nn.sequences._search import Advance, Decoded, beam_search, best_path, sample_paths

Model: TypeAlias = ArrayLike | Callable[[tuple[int, ...]], ArrayLike]


def greedy_decode(
    model: Model, *, max_length: int | None = None, end: int | None = None
) -> Decoded:
    """Take the likeliest token at each step, which need not give the likeliest sequence."""
    return beam_decode(model, 1, max_length=max_length, end=end)[0]


def beam_decode(
    model: Model, beam_width: int = 4, *, max_length: int | None = None, end: int | None = None
) -> list[Decoded]:
    """Keep the `beam_width` likeliest prefixes at each step. Return them, the likeliest first."""
    check_count(beam_width=beam_width)
    return beam_search(*_walk(model, max_length, end), end, beam_width)[0]


def sample_decode(
    model: Model,
    *,
    temperature: float = 1.0,
    max_length: int | None = None,
    end: int | None = None,
    random_state: Seed = None,
) -> Decoded:
    """Draw each token in proportion to p ** (1 / temperature). The result reports p itself."""
    check_positive(temperature=temperature)
    first, advance, length = _walk(model, max_length, end)
    uniforms = torch.from_numpy(check_random_state(random_state).random((1, length)))
    return sample_paths(first, advance, uniforms, end, temperature)[0]


def viterbi_decode(table: ArrayLike, *, end: int | None = None) -> Decoded:
    """Return the likeliest sequence of a table exactly, in time length * k ** 2."""
    if callable(table):
        raise InputTypeError(
            "Viterbi decoding needs a table: it is exact only if each token depends only on the "
            "one before. For a function of the whole prefix, use beam_decode."
        )
    logs = _log_table(table)
    _check_end(end, logs.shape[2])
    check_memory(logs.size + 2 * logs[0].size, "Viterbi decoding", "Use beam_decode.")
    moves = logs[1:].copy()
    if end is not None:
        # Once ended, a sequence stays so at no cost.
        moves[:, end] = -np.inf
        moves[:, end, end] = 0
    best = best_path(logs[0, 0], moves)
    if end is None or end not in best.tokens:
        return best
    return Decoded(best.tokens[: best.tokens.index(end) + 1], best.log_probability)


def _walk(model: Model, max_length: int | None, end: int | None) -> tuple[Tensor, Advance, int]:
    """Return the first log probabilities (1, k), the way to the later ones, and the length."""
    if max_length is not None:
        check_count(max_length=max_length)
    if callable(model):
        if max_length is None:
            raise InputError("A function has no length of its own. Give max_length.")
        table = None
    else:
        table = _log_table(model)
        max_length = min(max_length or len(table), len(table))

    def after(prefix: tuple[int, ...]) -> Array:
        if table is not None:
            return table[len(prefix), prefix[-1] if prefix else 0]
        return _logs(model(prefix), f"model({prefix})", (1,))  # type: ignore[operator]

    first = after(())
    _check_end(end, len(first))
    prefixes: list[tuple[int, ...]] = [()]

    def advance(parents: Tensor, tokens: Tensor) -> Tensor:
        pairs = zip(parents.tolist(), tokens.tolist(), strict=True)
        prefixes[:] = [(*prefixes[parent], token) for parent, token in pairs]
        rows = [after(prefix) for prefix in prefixes]
        if any(len(row) != len(first) for row in rows):
            raise InputError(f"model must return {len(first)} probabilities at every step.")
        return torch.tensor(np.array(rows))

    return torch.tensor(first)[None], advance, max_length


def _log_table(table: ArrayLike) -> Array:
    """Return log probabilities (length, k, k)."""
    logs = _logs(table, "table", (2, 3))
    length, k = len(logs), logs.shape[-1]
    if logs.ndim == 2:
        return np.broadcast_to(logs[:, None], (length, k, k))
    if logs.shape[1] != k or not np.allclose(logs[0], logs[0, 0]):
        raise InputError(
            f"table has shape {logs.shape}. It needs ({length}, {k}, {k}), and the first token's "
            "probabilities in every row of table[0], since no token comes before it."
        )
    return logs


def _logs(values: ArrayLike, name: str, n_axes: tuple[int, ...]) -> Array:
    probs = as_float_array(values)
    if probs.ndim not in n_axes or not probs.size:
        wanted = " or ".join(map(str, n_axes))
        raise InputError(f"{name} has shape {probs.shape}, but needs {wanted} axes, none empty.")
    bad = ~((probs >= 0).all(axis=-1) & (np.abs(probs.sum(axis=-1) - 1) <= 1e-4))
    if bad.any():
        place = np.argwhere(bad)[0].tolist() or ""
        raise InputError(
            f"{name}{place} must hold probabilities that sum to 1, not logarithms or scores."
        )
    with np.errstate(divide="ignore"):
        return np.log(probs)


def _check_end(end: int | None, n_tokens: int) -> None:
    if end is not None:
        check_count(minimum=0, end=end)
        if end >= n_tokens:
            raise InputError(f"end must be a token's number, from 0 to {n_tokens - 1}, not {end}.")
