"""Layers on batches (n, length, width) that are padded on the right. Padding reaches no result."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from occamkit._checks import check_choice, check_count, check_non_negative
from occamkit.errors import InputError
from occamkit.nn.sequences._coding import BLANK, Coding
from occamkit.nn.sequences._reset_first import ResetFirstGRU

CELLS: dict[str, Any] = {
    "lstm": nn.LSTM,
    "gru": nn.GRU,
    "gru_reset_first": ResetFirstGRU,
    "plain": nn.RNN,
}
_KERNEL = 3
_DILATIONS = (1, 2, 4, 8, 16, 32, 64, 128)
_HEADS = 4
_ALPHABET = 256


def check_layers(cell: str, hidden_size: int, n_layers: int | None, dropout: float) -> None:
    check_choice("cell", cell, CELLS)
    check_count(minimum=_HEADS, hidden_size=hidden_size)
    check_count(n_layers=1 if n_layers is None else n_layers)
    check_non_negative(dropout=dropout)
    if dropout >= 1:
        raise InputError(f"dropout must be below 1, not {dropout!r}.")


def pad(rows: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Return the rows padded with zeros, and the mask (n, length) of their real steps."""
    padded = nn.utils.rnn.pad_sequence(rows, batch_first=True)
    lengths = torch.tensor([len(row) for row in rows], device=padded.device)
    return padded, torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]


def embedding(coding: Coding, width: int) -> nn.Module:
    """Return the layer from codes or vectors to `width` numbers. An unknown token gives zeros."""
    if coding.unit == "vector":
        return nn.Linear(coding.size, width)
    layer = nn.Embedding(coding.size, width, padding_idx=BLANK)
    if coding.size > _ALPHABET:
        # Small, so that the few steps in which a rare token appears outweigh its random start.
        layer.weight.data.mul_(0.3)
    return layer


class Dropout(nn.Module):
    """Drops the same units at every step of a sequence, which needs far fewer random numbers."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        return x * functional.dropout(torch.ones_like(x[:, :1]), self.rate)


class Recurrent(nn.Module):
    """Stacked recurrent layers. A bidirectional one sets its two states side by side."""

    def __init__(
        self, cell: str, n_in: int, width: int, n_layers: int, both_ways: bool, dropout: float
    ) -> None:
        super().__init__()
        self.width = width * (1 + both_ways)
        sizes = [n_in] + [self.width] * (n_layers - 1)
        # Separate directions, since packed sequences would forgo the CPU's fused LSTM.
        self.ahead, self.back = (
            nn.ModuleList(CELLS[cell](size, width, batch_first=True) for size in sizes if wanted)
            for wanted in (True, both_ways)
        )
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for i, layer in enumerate(self.ahead):
            x = self.dropout(x) if i else x
            states = layer(x)[0]
            if self.back:
                backward = self.back[i](_reverse(x, mask))[0]
                states = torch.cat([states, _reverse(backward, mask)], 2)
            x = states
        return x

    def summary(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return the last state of each direction, (n, width)."""
        last = states[torch.arange(len(states), device=mask.device), mask.sum(1) - 1]
        half = self.width // 2
        return torch.cat([last[:, :half], states[:, 0, half:]], 1) if self.back else last


def _reverse(x: Tensor, mask: Tensor) -> Tensor:
    """Reverse each row's real steps, and leave its padding after them."""
    steps = torch.arange(mask.shape[1], device=mask.device)
    order = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
    return x.gather(1, order[..., None].expand_as(x))


class Convolutions(nn.Module):
    """Residual convolutions whose dilation doubles. Unless `both_ways`, they are causal."""

    def __init__(self, width: int, n_layers: int, both_ways: bool, dropout: float) -> None:
        super().__init__()
        self.width, self.both_ways = width, both_ways
        self.dilations = [_DILATIONS[i % len(_DILATIONS)] for i in range(n_layers)]
        self.layers = nn.ModuleList(
            nn.Conv1d(width, width, _KERNEL, dilation=dilation) for dilation in self.dilations
        )
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for layer, dilation in zip(self.layers, self.dilations, strict=True):
            reach = (_KERNEL - 1) * dilation
            margins = (reach // 2, reach // 2) if self.both_ways else (reach, 0)
            # Padding must look like the zeros beyond a sequence's end.
            inputs = functional.pad((x * mask[..., None]).mT, margins)
            x = x + self.dropout(functional.gelu(layer(inputs)).mT)
        return x

    def summary(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return the mean over the steps, (n, width)."""
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class SelfAttention(nn.Module):
    """Transformer blocks in which a step attends to itself and to those before it."""

    def __init__(self, width: int, n_layers: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.blocks = nn.Sequential(*(_Block(width, dropout) for _ in range(n_layers)))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        # Padding lies in the future of every real step, so it needs no mask of its own.
        return functional.layer_norm(self.blocks(x), [self.width])


class _Block(nn.Module):
    """Order enters as a bias on the scores: each head learns a distance, and how much to insist."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        inner = width // _HEADS * _HEADS
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * inner))
        self.merge = nn.Linear(inner, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.distance = nn.Parameter(1.0 + torch.arange(_HEADS))
        self.log_slope = nn.Parameter(torch.linspace(1, -2, _HEADS))
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        steps = torch.arange(x.shape[1], device=x.device)
        lag = steps[:, None] - steps
        bias = -self.log_slope.exp()[:, None, None] * (lag - self.distance[:, None, None]).abs()
        bias = bias.masked_fill(lag < 0, -torch.inf)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias)
        x = x + self.dropout(self.merge(mixed.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.feed_forward(x))
