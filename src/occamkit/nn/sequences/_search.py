"""Searching for likely sequences, for many inputs at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from occamkit._types import Array

# Extends hypothesis parents[i] of its previous call by tokens[i], and returns the log
# probabilities (m, k) of the token after that. The first call's parents are the inputs.
Advance: TypeAlias = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Decoded:
    """A sequence of token numbers, with its end token if it reached one."""

    tokens: tuple[int, ...]
    log_probability: float

    @property
    def probability(self) -> float:
        return float(np.exp(self.log_probability))


def beam_search(
    first: Tensor, advance: Advance, max_length: int, end: int | None, width: int
) -> list[list[Decoded]]:
    """Return up to `width` sequences for each input, the likeliest first.

    first : (n, k) log probabilities of each input's first token.
    """
    n, k = first.shape
    inputs = torch.arange(n)[:, None]
    scores = torch.zeros(n, 1, dtype=torch.float64)
    paths = torch.zeros(n, 1, 0, dtype=torch.long)
    live, log_probs = torch.ones(n, 1, dtype=torch.bool), first
    for step in range(max_length):
        # No hypothesis can place more than `width` children.
        best = log_probs.topk(min(width, k))
        n_children = best.values.shape[1]
        gains = torch.full((*live.shape, n_children), -torch.inf, dtype=torch.float64)
        children = torch.full(gains.shape, -1)
        # A finished hypothesis competes as it stands, padded with -1.
        gains[..., 0] = 0
        gains[live], children[live] = best.values.cpu().double(), best.indices.cpu()
        totals = (scores[..., None] + gains).flatten(1)
        scores, chosen = totals.topk(min(width, totals.shape[1]))
        slots, tokens = chosen // n_children, children.flatten(1)[inputs, chosen]
        paths = torch.cat([paths[inputs, slots], tokens[..., None]], 2)
        parents = (live.flatten().cumsum(0) - 1).view(live.shape)[inputs, slots]
        live = (tokens >= 0) & (tokens != (-1 if end is None else end)) & scores.isfinite()
        if step + 1 == max_length or not live.any():
            break
        log_probs = advance(parents[live].to(first.device), tokens[live].to(first.device))
    return [
        [
            Decoded(tuple(token for token in path if token >= 0), score)
            for path, score in zip(own_paths, own_scores, strict=True)
            if score > -np.inf
        ]
        for own_paths, own_scores in zip(paths.tolist(), scores.tolist(), strict=True)
    ]


def sample_paths(
    first: Tensor, advance: Advance, uniforms: Tensor, end: int | None, temperature: float
) -> list[Decoded]:
    """Draw a sequence for each input, each token in proportion to p ** (1 / temperature).

    uniforms : (n, max_length) draws from [0, 1). With its own, a row cannot depend on its batch.
    """
    n, max_length = uniforms.shape
    paths, scores = torch.full((n, max_length), -1), torch.zeros(n, dtype=torch.float64)
    rows, log_probs, uniforms = torch.arange(n), first, uniforms.cpu()
    for step in range(max_length):
        log_probs = log_probs.cpu().double()
        gaps = log_probs - log_probs.amax(1, keepdim=True)
        cumulative = (gaps / temperature).softmax(1).cumsum(1)
        tokens = (cumulative <= uniforms[rows, step, None] * cumulative[:, -1:]).sum(1)
        paths[rows, step] = tokens
        scores[rows] += log_probs.gather(1, tokens[:, None])[:, 0]
        (going,) = torch.where(tokens != (-1 if end is None else end))
        rows = rows[going]
        if step + 1 == max_length or not len(rows):
            break
        log_probs = advance(going.to(first.device), tokens[going].to(first.device))
    return [
        Decoded(tuple(path[path >= 0].tolist()), score)
        for path, score in zip(paths, scores.tolist(), strict=True)
    ]


def best_path(first: Array, moves: Array) -> Decoded:
    """Return the y that maximises first[y_0] + sum_t moves[t, y_t, y_t+1], by Viterbi's method.

    first : (k,). moves : (length - 1, k, k).
    """
    scores, sources = first, []
    for move in moves:
        totals = scores[:, None] + move
        scores = totals.max(axis=0)
        sources.append(totals.argmax(axis=0))
    path = [int(scores.argmax())]
    for source in reversed(sources):
        path.append(int(source[path[-1]]))
    return Decoded(tuple(reversed(path)), float(scores.max()))
