"""How much Q overstates its greedy policy, which prefers the actions whose steps were lucky."""

from functools import partial

import numpy as np

from occamkit._types import Array, Indices
from occamkit.rl.batch._coverage import candidates, greedy
from occamkit.rl.batch._default_basis import default_ridge
from occamkit.rl.batch._fixed_point import solver
from occamkit.rl.batch._linear_q import LinearQ
from occamkit.rl.batch._samples import Chunk, Samples, Sums
from occamkit.rl.batch._system import BlockSystem, action_values, block_totals, greedy_next
from occamkit.rl.experience import Transitions

_PAIRS_OF_DRAWS = 16


def optimism(agent: LinearQ, log: Transitions) -> Array:
    """Return the weights of the bias in Q, for an agent that learned `log` on its default basis.

    A wild bootstrap redraws the errors of Q. In each state, the mean error in the steps of the
    action that then looks best is the luck. The bias is the policy's value with that as reward.
    In an exact tie this finds about two thirds of it. Smaller draws find more, but are noisier.
    """
    samples = Samples(log)
    samples.use(agent.basis_, agent.discount)
    system = BlockSystem(samples, default_ridge(agent.basis_), centered=True)
    rng = np.random.default_rng(0)
    totals = samples.sum(partial(_redrawn_errors, agent, system, rng)).totals
    matrix = system.equations(partial(greedy_next, agent.coef_))[0]
    project, evaluate = (solver(m, system.sizes, system.ridge) for m in (system.gram, matrix))
    draws = [
        (project(t).reshape(system.shape), evaluate(t).reshape(system.shape)) for t in totals.T
    ]
    return evaluate(samples.sum(partial(_luck, agent, draws)).totals).reshape(system.shape)


def corrected_values(agent: LinearQ, bias: Array | None, states: Array, chosen: Indices) -> Array:
    """Return Q less its `optimism`, (n, n_actions). No action then outranks the chosen one."""
    values = agent.q_values(states)
    if bias is None:
        return values
    values -= agent._by_blocks(states, lambda features, _: action_values(features, bias)).clip(0)
    return np.minimum(values, np.take_along_axis(values, chosen[:, None], axis=1))


def _redrawn_errors(
    agent: LinearQ, system: BlockSystem, rng: np.random.Generator, chunk: Chunk
) -> Sums:
    """Return Σ φ e for draws e of the steps' temporal differences."""
    rows, actions = np.arange(len(chunk.blocks)), chunk.blocks
    allowed = candidates(agent.coverage_.support(chunk.next_features), chunk.next_available)
    best = np.where(allowed, action_values(chunk.next_features, agent.coef_), -np.inf).max(axis=1)
    ahead = chunk.discounts * np.clip(agent.intercept_ + best, *system.bounds)
    fitted = agent.intercept_ + action_values(chunk.features, agent.coef_)[rows, actions]
    squares = (chunk.rewards + ahead - fitted) ** 2
    # The fit hides a share 1 / support of a step's variance. The action's usual one stands in.
    hidden = 1 / np.maximum(agent.coverage_.support(chunk.features)[rows, actions], 1)
    usual = np.bincount(actions, squares) / np.maximum(np.bincount(actions, 1 - hidden), 1)
    sizes = np.sqrt(squares + hidden * usual[actions])
    errors = sizes[:, None] * rng.standard_normal((len(rows), _PAIRS_OF_DRAWS))
    return Sums(totals=block_totals(chunk.features, actions, errors, len(agent.coef_)))


def _luck(agent: LinearQ, draws: list[tuple[Array, Array]], chunk: Chunk) -> Sums:
    """Return Σ φ luck, in which a step that the policy would not have taken has none."""
    rows = np.arange(len(chunk.blocks))
    allowed = candidates(agent.coverage_.support(chunk.features), None)
    q_values, luck = action_values(chunk.features, agent.coef_), np.zeros(len(rows))
    for own, with_later in draws:
        errors = action_values(chunk.features, own)
        change = action_values(chunk.features, with_later)
        # A draw and its negative cancel exactly where the choice is clear.
        luck += errors[rows, greedy(q_values + change, allowed)]
        luck -= errors[rows, greedy(q_values - change, allowed)]
    luck *= (greedy(q_values, allowed) == chunk.blocks) / (2 * len(draws))
    return Sums(totals=block_totals(chunk.features, chunk.blocks, luck, len(agent.coef_)))
