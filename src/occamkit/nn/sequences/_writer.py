"""The decoder of a translator or captioner."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from occamkit.nn.sequences._coding import BLANK
from occamkit.nn.sequences._encoders import Memory
from occamkit.nn.sequences._layers import CELLS, Dropout, pad
from occamkit.nn.sequences._search import Advance


class Writer(nn.Module):
    """An encoder, and a recurrent decoder that starts from its summary.

    Each output also sees a context: the encoder's states weighted by attention, or without
    attention the summary again. With `feed_back` the context enters the next step, which then
    knows where the last one looked; without it, all steps attend at once, which is faster.
    """

    def __init__(
        self,
        encoder: Any,
        n_codes: int,
        cell: str,
        width: int,
        n_layers: int,
        dropout: float,
        *,
        attention: bool,
        feed_back: bool = False,
    ) -> None:
        super().__init__()
        self.encoder, self.feed_back, self.dropout = encoder, feed_back, Dropout(dropout)
        n_embedded = width // 2
        self.embed = nn.Embedding(n_codes, n_embedded)
        nn.init.normal_(self.embed.weight, std=n_embedded**-0.5)
        self.start = nn.Linear(encoder.width, n_layers * width)
        self.cells = CELLS[cell](
            n_embedded + feed_back * encoder.width,
            width,
            n_layers,
            batch_first=True,
            dropout=dropout if n_layers > 1 else 0,
        )
        self.query = nn.Linear(width, encoder.width, bias=False) if attention else None
        self.combine = nn.Sequential(
            nn.Linear(width + encoder.width, n_embedded), nn.LayerNorm(n_embedded)
        )
        self.bias = nn.Parameter(torch.zeros(n_codes))

    def forward(self, inputs: Any, targets: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Follow the targets, each of which ends in a blank.

        Returns the loss of each real step, their mask (n, length), and the attention weights
        (n, length, places).
        """
        memory = self.encoder(inputs)
        codes, mask = pad(targets)
        previous = functional.pad(codes[:, :-1], (1, 0), value=BLANK)
        state, context, parts = self._first_state(memory), memory.summary[:, None], []
        for part in previous.split(1, 1) if self.feed_back else [previous]:
            features, state, context, weights = self._run(part, state, context, memory)
            parts.append((features, weights))
        features, weights = (torch.cat(part, 1) for part in zip(*parts, strict=True))
        logits = self._logits(self.dropout(features)[mask])
        return functional.cross_entropy(logits, codes[mask], reduction="none"), mask, weights

    def begin(self, inputs: Any) -> tuple[Tensor, Advance]:
        """Return the log probabilities (n, codes) of the first code, and the way to the rest."""
        memory = self.encoder(inputs)
        state, context = self._first_state(memory), memory.summary[:, None]

        def advance(parents: Tensor, codes: Tensor) -> Tensor:
            nonlocal memory, state, context
            memory = memory[parents]
            state = tuple(s[:, parents] for s in state) if self._has_memory else state[:, parents]
            features, state, context, _ = self._run(codes[:, None], state, context[parents], memory)
            return self._logits(features[:, 0]).log_softmax(1)

        rows = torch.arange(len(context), device=context.device)
        return advance(rows, torch.full_like(rows, BLANK)), advance

    @property
    def _has_memory(self) -> bool:
        return isinstance(self.cells, nn.LSTM)

    def _first_state(self, memory: Memory) -> Any:
        start = self.start(memory.summary).unflatten(1, (self.cells.num_layers, -1))
        start = start.transpose(0, 1).contiguous()
        return (start.tanh(), start) if self._has_memory else start.tanh()

    def _run(
        self, previous: Tensor, state: Any, context: Tensor, memory: Memory
    ) -> tuple[Tensor, Any, Tensor, Tensor]:
        """Return the steps' features, the last state, and the steps' contexts and weights."""
        x = self.dropout(self.embed(previous) * self.embed.embedding_dim**0.5)
        hidden, state = self.cells(torch.cat([x, context], 2) if self.feed_back else x, state)
        if self.query is None:
            context = memory.summary[:, None].expand(-1, hidden.shape[1], -1)
            weights = hidden[..., :0]
        else:
            scores = self.query(hidden) @ memory.states.mT * self.encoder.width**-0.5
            weights = scores.masked_fill(~memory.mask[:, None], -torch.inf).softmax(2)
            context = weights @ memory.states
        return torch.cat([hidden, context], 2), state, context, weights

    def _logits(self, features: Tensor) -> Tensor:
        # The embedding doubles as the output layer, so a rare token has one vector to learn.
        return functional.linear(self.combine(features), self.embed.weight, self.bias)
