"""A linear-chain random field: p(y) is proportional to exp(sum scores[t, y_t] + moves[y_t, y_t+1]).

scores : (n, length, k). moves : (k, k). mask : (n, length), false at padding.
"""

import torch
from torch import Tensor


def chain_losses(scores: Tensor, moves: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
    """Return -log p(tags), (n,)."""
    own = scores.gather(2, tags[..., None])[..., 0]
    links = moves[tags[:, :-1], tags[:, 1:]]
    log_total = _forward(scores, moves, mask)[:, -1].logsumexp(1)
    return log_total - (own * mask).sum(1) - (links * mask[:, 1:]).sum(1)


def chain_marginals(scores: Tensor, moves: Tensor, mask: Tensor) -> Tensor:
    """Return log p(y_t), (n, length, k), by the forward and backward recursions."""
    after = [torch.zeros_like(scores[:, 0])]
    for step in range(scores.shape[1] - 1, 0, -1):
        message = (moves + (scores[:, step] + after[-1])[:, None]).logsumexp(2)
        after.append(message * mask[:, step, None])
    return (_forward(scores, moves, mask) + torch.stack(after[::-1], 1)).log_softmax(2)


def _forward(scores: Tensor, moves: Tensor, mask: Tensor) -> Tensor:
    """Return the log weight of all paths to each step and tag. Padding repeats the last step's."""
    first, *later = scores.unbind(1)
    totals = [first]
    for step, own in enumerate(later, 1):
        total = (totals[-1][..., None] + moves).logsumexp(1) + own
        totals.append(torch.where(mask[:, step, None], total, totals[-1]))
    return torch.stack(totals, 1)
