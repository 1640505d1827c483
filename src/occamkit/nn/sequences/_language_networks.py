"""Networks that give each step's log probabilities for the next code, from codes (n, length).

The blank is never an output, so column c stands for code c + 1.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from occamkit.nn.sequences._coding import BLANK
from occamkit.nn.sequences._layers import Dropout, Recurrent
from occamkit.nn.sequences._reset_first import ResetFirstCell

_STEP_CELLS: dict[str, Any] = {
    "lstm": nn.LSTMCell,
    "gru": nn.GRUCell,
    "gru_reset_first": ResetFirstCell,
    "plain": nn.RNNCell,
}
_LATENT_SIZE = 8
_PRIOR_DRAWS = 16


class NextCode(nn.Module):
    """An embedding, a causal body and a softmax."""

    def __init__(self, embed: nn.Module, body: Any, n_outputs: int, dropout: float) -> None:
        super().__init__()
        self.embed, self.body, self.dropout = embed, body, Dropout(dropout)
        self.output = nn.Linear(body.width, n_outputs)

    def forward(self, codes: Tensor) -> Tensor:
        states = self.body(self._embedded(codes), torch.ones_like(codes, dtype=torch.bool))
        return self.output(self.dropout(states)).log_softmax(2)

    def losses(self, codes: Tensor) -> Tensor:
        """Return the loss (n, length - 1) of each code but the first."""
        return -pick(self(codes[:, :-1]), codes[:, 1:])

    def _embedded(self, codes: Tensor) -> Tensor:
        # Every window opens with a blank, as a text does, or a prompt's start would be unfamiliar.
        return self.embed(functional.pad(codes[:, 1:], (1, 0), value=BLANK))


def pick(log_probs: Tensor, codes: Tensor) -> Tensor:
    """Return the log probabilities of these codes. That of a blank means nothing."""
    return log_probs.gather(2, (codes - 1).clamp(min=0)[..., None])[..., 0]


class StochasticStates(nn.Module):
    """Recurrent layers whose top state is driven by a latent z_t ~ q(z_t | h_t, x_t+1)."""

    def __init__(self, cell: str, n_in: int, width: int, n_layers: int, dropout: float) -> None:
        super().__init__()
        self.width, self.lower = width, None
        if n_layers > 1:
            self.lower, n_in = Recurrent(cell, n_in, width, n_layers - 1, False, dropout), width
        self.cell = _STEP_CELLS[cell](n_in + _LATENT_SIZE, width)
        self.posterior = nn.Linear(width + n_in, 2 * _LATENT_SIZE)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each h_t, and the z_t-1 that drove it with its posterior's parameters."""
        if self.lower is not None:
            x = self.lower(x, torch.ones_like(x[..., 0], dtype=torch.bool))
        hidden, state, steps = x.new_zeros(len(x), self.width), None, []
        for step in x.unbind(1):
            posterior = self.posterior(torch.cat([hidden, step], 1))
            latent = _normal(posterior).rsample() if self.training else posterior[:, :_LATENT_SIZE]
            state = self.cell(torch.cat([step, latent], 1), state)
            hidden = state[0] if isinstance(state, tuple) else state
            steps.append((hidden, latent, posterior))
        hiddens, latents, posteriors = (torch.stack(part, 1) for part in zip(*steps, strict=True))
        return hiddens, latents, posteriors


class VariationalNextCode(NextCode):
    """A variational RNN: z_t ~ p(z_t | h_t), x_t+1 ~ p(x | h_t, z_t), h_t+1 = f(h_t, z_t, x_t+1).

    It trains on the evidence lower bound. It predicts with each past z at its posterior mean,
    and averages over fixed draws of the present z from its prior. That is a true distribution
    over the next code, and has not seen it.
    """

    draws: Tensor

    def __init__(self, embed: nn.Module, body: Any, n_outputs: int, dropout: float) -> None:
        super().__init__(embed, body, n_outputs, dropout)
        self.prior = nn.Linear(body.width, 2 * _LATENT_SIZE)
        self.latent_output = nn.Linear(_LATENT_SIZE, n_outputs, bias=False)
        half = torch.randn(_PRIOR_DRAWS // 2, _LATENT_SIZE)
        self.register_buffer("draws", torch.cat([half, -half]))

    def forward(self, codes: Tensor) -> Tensor:
        states = self.body(self._embedded(codes))[0][:, :, None]
        prior = _normal(self.prior(states))
        logits = self.output(states) + self.latent_output(prior.loc + prior.scale * self.draws)
        return logits.log_softmax(3).logsumexp(2).log_softmax(2)

    def losses(self, codes: Tensor) -> Tensor:
        if not self.training:
            return super().losses(codes)
        states, latents, posteriors = self.body(self._embedded(codes))
        states = self.dropout(states[:, :-1])
        logits = self.output(states) + self.latent_output(latents[:, 1:])
        divergence = kl_divergence(_normal(posteriors[:, 1:]), _normal(self.prior(states)))
        return divergence.sum(2) - pick(logits.log_softmax(2), codes[:, 1:])


def _normal(parameters: Tensor) -> Normal:
    mean, spread = parameters.chunk(2, -1)
    return Normal(mean, functional.softplus(spread) + 1e-3, validate_args=False)
