"""The compiled parts of temporal-difference learning: choices, traces and whole loops.

Weights, counts and traces are (features, actions), and flat here. A trace holds the learning
rate of its own visit, so a step is weights += error * trace. Only the `live` entries are not 0.
"""

import math
from typing import NamedTuple

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices, Mask
from occamkit.rl.online._schedules import Packed

# A trace below this fraction of the current learning rate is dropped.
_FADED = 1e-6


class Rule(NamedTuple):
    """How weights are updated. `decay` is the discount times λ."""

    discount: float
    decay: float
    replace: bool
    rate: Packed


class Memory(NamedTuple):
    """What learning changes. `clock` holds the steps, the episodes and the length of `live`."""

    weights: Array
    counts: Array
    trace: Array
    live: Indices
    clock: Indices


@compiled()
def scheduled(schedule: Packed, visits: float, steps: int, episodes: int) -> float:
    start, floor, scale, power, clock = schedule
    t = visits if clock == 0 else steps if clock == 1 else episodes
    if power == 0:
        return max(floor, start * math.exp(scale * t))
    base = 1 + scale * t
    return max(floor, start / (base if power == 1 else base**0.5 if power == 0.5 else base**power))


@compiled()
def choose(
    rule: int, setting: float, q: Array, counts: Array, allowed: Mask, u: float, odds: Array
) -> int:
    """Return an action by ε-greedy (rule 0), softmax (1) or a count bonus (2).

    u is uniform in [0, 1), and `odds` is scratch space.
    """
    best, total, width = -math.inf, 0.0, 0.0
    if rule == 2:
        visits = 0.0
        for a in range(len(counts)):
            visits += counts[a]
        width = math.log(1 + visits)
    explore = rule == 0 and u < setting
    if rule == 0:
        u = u / setting if explore else (u - setting) / (1 - setting)
    for a in range(len(q)):
        odds[a] = 0.0 if explore else q[a]
        if rule == 2:
            odds[a] += setting * math.sqrt(width / counts[a]) if counts[a] > 0 else math.inf
        if allowed[a]:
            best = max(best, odds[a])
    for a in range(len(q)):
        if rule == 1 and setting > 0 and allowed[a]:
            total += math.exp((odds[a] - best) / setting)
        else:
            total += allowed[a] and odds[a] == best
        odds[a] = total
    action, u = 0, min(u, 1 - 1e-12) * total
    for a in range(len(q) - 1):
        action += odds[a] <= u
    return action


@compiled()
def learn(
    memory: Memory,
    rule: Rule,
    entries: Indices,
    gradient: Array,
    visits: float,
    error: float,
    keep: bool,
) -> None:
    """Take one step along the gradient of the weights at `entries`; `keep` the traces or not."""
    weights, counts, trace, live, clock = memory
    rate = scheduled(rule.rate, visits, clock[0], clock[1])
    n_live = clock[2]
    for k in range(len(entries)):
        i, amount = entries[k], rate * gradient[k]
        counts[i] += abs(gradient[k])
        if trace[i] == 0 and amount != 0:
            live[n_live] = i
            n_live += 1
        trace[i] = amount if rule.replace else trace[i] + amount
    clock[0] += 1
    clock[2] = 0
    for k in range(n_live):
        i = live[k]
        weights[i] += error * trace[i]
        trace[i] *= rule.decay
        if keep and abs(trace[i]) > _FADED * rate:
            live[clock[2]] = i
            clock[2] += 1
        else:
            trace[i] = 0


@compiled()
def learn_along(
    memory: Memory,
    rule: Rule,
    features: tuple[Indices, Array],
    next_features: tuple[Indices, Array],
    steps: tuple[Indices, Array, Mask, Mask, Mask],
    order: Indices,
) -> None:
    """Run linear Q(λ) over the logged steps `order`. With one action, that is TD(λ).

    features, next_features : their positions (n, k) and values (n, k).
    steps : the actions, the rewards, which steps are terminal, which end a run, and the actions
        (n, n_actions) that each next state allows.
    """
    (rows, values), (next_rows, next_values) = features, next_features
    actions, rewards, terminal, last, allowed = steps
    weights, counts, n_actions = memory.weights, memory.counts, allowed.shape[1]
    entries = np.empty(rows.shape[1], np.intp)
    for t in order:
        error, visits, size = rewards[t], 0.0, 1e-300
        for k in range(len(entries)):
            entries[k] = rows[t, k] * n_actions + actions[t]
            error -= values[t, k] * weights[entries[k]]
            visits += abs(values[t, k]) * counts[entries[k]]
            size += abs(values[t, k])
        best, followed = -math.inf, math.nan
        for a in range(0 if terminal[t] else n_actions):
            q = 0.0
            for k in range(next_rows.shape[1]):
                q += next_values[t, k] * weights[next_rows[t, k] * n_actions + a]
            if allowed[t, a]:
                best = max(best, q)
            if not last[t] and (n_actions == 1 or a == actions[t + 1]):
                followed = q
        if not terminal[t]:
            error += rule.discount * best
        learn(memory, rule, entries, values[t], visits / size, error, followed == best)
        memory.clock[1] += last[t]


class Model(NamedTuple):
    """A finite MDP: CSR rows by state and action, and the running sum of their probabilities.

    `outcome_rewards` is empty unless it replaces `rewards`.
    """

    pointers: Indices
    successors: Indices
    cumulative: Array
    rewards: Array
    outcome_rewards: Array
    allowed: Mask
    terminal: Mask


@compiled()
def control_table(
    memory: Memory,
    rule: Rule,
    exploration: tuple[int, Packed],
    off_policy: bool,
    model: Model,
    starts: Indices,
    max_steps: int,
    step_goal: int,
    rng: np.random.Generator,
) -> tuple[Array, Indices]:
    """Run SARSA or Q-learning from each start until `step_goal`; return returns and lengths."""
    q, counts, clock = memory.weights, memory.counts, memory.clock
    pointers, successors, cumulative, rewards, outcome_rewards, allowed, terminal = model
    n_actions = len(q) // len(terminal)
    returns, lengths = np.zeros(len(starts)), np.zeros(len(starts), np.intp)
    odds, entry, one = np.empty(n_actions), np.zeros(1, np.intp), np.ones(1)
    for episode in range(len(starts)):
        if clock[0] >= step_goal:
            return returns[:episode], lengths[:episode]
        state, pair, reward, ended = starts[episode], -1, 0.0, False
        for length in range(max_steps + 1):
            chosen, ahead, keep = -1, 0.0, False
            if not ended:
                first, stop = state * n_actions, (state + 1) * n_actions
                visits, best = 0.0, -math.inf
                for i in range(first, stop):
                    visits += counts[i]
                    if allowed[i]:
                        best = max(best, q[i])
                setting = scheduled(exploration[1], visits, clock[0], clock[1])
                chosen = first + choose(
                    exploration[0],
                    setting,
                    q[first:stop],
                    counts[first:stop],
                    allowed[first:stop],
                    rng.random(),
                    odds,
                )
                ahead = best if off_policy else q[chosen]
                keep = ahead == q[chosen] and length < max_steps
            if pair >= 0:
                error = reward + rule.discount * ahead - q[pair]
                if rule.decay > 0:
                    entry[0] = pair
                    learn(memory, rule, entry, one, counts[pair], error, keep)
                else:
                    q[pair] += scheduled(rule.rate, counts[pair], clock[0], clock[1]) * error
                    counts[pair] += 1
                    clock[0] += 1
                returns[episode] += reward
                lengths[episode] = length
            if ended:
                break
            pair, reward, ended = chosen, rewards[chosen], terminal[state]
            if not ended:
                low, high = pointers[pair], pointers[pair + 1] - 1
                u = cumulative[low] + rng.random()
                while low < high:
                    middle = (low + high + 1) // 2
                    low, high = (middle, high) if cumulative[middle] <= u else (low, middle - 1)
                state = successors[low]
                if len(outcome_rewards):
                    reward = outcome_rewards[low]
        clock[1] += 1
    return returns, lengths
