"""Cho's gated recurrent unit, whose reset gate acts before the state's weights.

torch's GRU resets the product instead, R * (H W_hh), which is quicker but another function.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ResetFirstCell(nn.Module):
    """One step, called as `nn.GRUCell` is.

    R = sigmoid(X W_xr + H W_hr + b_r),  Z = sigmoid(X W_xz + H W_hz + b_z)
    H' = Z * H + (1 - Z) * tanh(X W_xh + (R * H) W_hh + b_h)
    """

    def __init__(self, n_in: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.inputs = nn.Linear(n_in, 3 * width)
        self.gates = nn.Linear(width, 2 * width, bias=False)
        self.candidate = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        return self.advance(self.inputs(x), state)

    def advance(self, driven: Tensor, state: Tensor | None) -> Tensor:
        """Return the next state, given the step's `inputs`, which a layer computes all at once."""
        state = driven.new_zeros(len(driven), self.width) if state is None else state
        to_gates, to_candidate = driven.split(2 * self.width, 1)
        reset, update = torch.sigmoid(to_gates + self.gates(state)).chunk(2, 1)
        return update * state + (1 - update) * torch.tanh(
            to_candidate + self.candidate(reset * state)
        )


class ResetFirstGRU(nn.Module):
    """Stacked layers of such cells, built and called as `nn.GRU` is."""

    def __init__(
        self, n_in: int, width: int, n_layers: int = 1, *, batch_first: bool, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.time_axis, self.num_layers, self.dropout = int(batch_first), n_layers, dropout
        sizes = [n_in] + [width] * (n_layers - 1)
        self.layers = nn.ModuleList(ResetFirstCell(size, width) for size in sizes)

    def forward(self, x: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the top layer's state at each step, and each layer's last (n_layers, n, width)."""
        last = []
        for depth, cell in enumerate(self.layers):
            assert isinstance(cell, ResetFirstCell)
            x = functional.dropout(x, self.dropout, self.training) if depth else x
            state, steps = None if states is None else states[depth], []
            for driven in cell.inputs(x).unbind(self.time_axis):
                steps.append(state := cell.advance(driven, state))
            x = torch.stack(steps, self.time_axis)
            last.append(steps[-1])
        return x, torch.stack(last)
