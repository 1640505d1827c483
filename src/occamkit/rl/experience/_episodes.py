"""Running episodes, all at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._checks import check_count, check_random_state
from occamkit._types import Array, Indices, Mask, Seed
from occamkit.errors import InputError, InputTypeError
from occamkit.rl._simulator import take_step
from occamkit.rl.experience._choices import Choose, chooser, restrictions
from occamkit.rl.experience._transitions import Transitions, as_states


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How each episode went.

    returns, discounted_returns : the sum of its rewards, plain and with the domain's discount.
    lengths : its number of steps.
    terminated : whether it ended by itself, and was not cut off.
    final_states : where it stopped.
    """

    returns: Array
    lengths: Indices
    discounted_returns: Array
    terminated: Mask
    final_states: Array


def collect(
    simulator: Any,
    episodes: int = 100,
    policy: Any = None,
    *,
    epsilon: float = 0.0,
    max_steps: int | None = None,
    starts: Any = None,
    random_state: Seed = None,
) -> Transitions:
    """Run episodes, and return their steps, episode by episode.

    Parameters
    ----------
    simulator : a `Simulator`, or an adapter with `run_episodes`, such as `from_gymnasium`'s.
    episodes : how many episodes to run.
    policy : an agent with `predict(states)`, a function of the states, or an action for each
        numbered state. In place of an action, each may give the probabilities of all. None takes
        allowed actions at random.
    epsilon : how often to take a random action in place of the policy's.
    max_steps : where to cut an episode off; by default, at the simulator's own limit.
    starts : (n, d) first states, one for each episode, in place of `episodes` usual ones.
    random_state : a seed, which makes the result repeatable.

    >>> from occamkit import rl
    >>> log = rl.collect(rl.domains.ChainWalk(), episodes=3, max_steps=10, random_state=0)
    >>> len(log)
    30
    """
    rng = check_random_state(random_state)
    max_steps = _check_run(simulator, episodes, max_steps, starts)
    choose = chooser(simulator, policy, epsilon, rng)
    if hasattr(simulator, "run_episodes"):
        return simulator.run_episodes(choose, episodes, max_steps, rng)
    first = _first_states(simulator, episodes, starts, rng)
    steps = _steps(simulator, choose, first, max_steps, rng)
    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    numbers, states, actions, rewards, next_states, terminal = (c[order] for c in columns)
    return Transitions(
        states,
        actions,
        rewards,
        next_states,
        terminal,
        episodes=numbers,
        next_available=restrictions(simulator, next_states),
        n_actions=None if getattr(simulator, "action_range", None) else simulator.n_actions,
    )


def evaluate(
    simulator: Any,
    policy: Any,
    episodes: int = 100,
    *,
    max_steps: int | None = None,
    starts: Any = None,
    random_state: Seed = None,
) -> Evaluation:
    """Run a policy, and return each episode's return and length. The arguments are `collect`'s."""
    rng = check_random_state(random_state)
    max_steps = _check_run(simulator, episodes, max_steps, starts)
    choose = chooser(simulator, policy, 0.0, rng)
    discount = getattr(simulator, "discount", 1.0)
    if hasattr(simulator, "run_episodes"):
        return _totals(simulator.run_episodes(choose, episodes, max_steps, rng), discount)
    last = _first_states(simulator, episodes, starts, rng)
    returns, discounted = np.zeros((2, len(last)))
    lengths, terminated = np.zeros(len(last), np.intp), np.zeros(len(last), bool)
    steps = _steps(simulator, choose, last.copy(), max_steps, rng)
    for time, (running, _, _, rewards, next_states, terminal) in enumerate(steps):
        returns[running] += rewards
        discounted[running] += discount**time * rewards
        lengths[running], terminated[running], last[running] = time + 1, terminal, next_states
    return Evaluation(returns, lengths, discounted, terminated, last)


def _check_run(simulator: Any, episodes: int, max_steps: int | None, starts: Any) -> Any:
    if hasattr(simulator, "run_episodes"):
        if starts is not None:
            raise InputError("This environment chooses its own first states. Leave out starts.")
    elif isinstance(simulator, type) or not hasattr(simulator, "start"):
        raise InputTypeError(
            f"{simulator!r} is not a simulator. Give one such as rl.domains.Pendulum(), "
            "rl.MDPSimulator(mdp) or rl.from_gymnasium(env)."
        )
    check_count(episodes=episodes)
    max_steps = getattr(simulator, "max_steps", None) if max_steps is None else max_steps
    # An adapter may end its episodes by itself.
    if max_steps is not None or not hasattr(simulator, "run_episodes"):
        check_count(max_steps=max_steps)
    return max_steps


def _first_states(simulator: Any, episodes: int, starts: Any, rng: np.random.Generator) -> Array:
    if starts is None:
        return np.array(simulator.start(episodes, rng), dtype=np.float64)
    return as_states(starts, "starts", len(simulator.low)).copy()


def _steps(
    simulator: Any, choose: Choose, states: Array, max_steps: Any, rng: np.random.Generator
) -> Iterator[tuple[Any, ...]]:
    """Yield (episode numbers, s, a, r, s', terminal) for the episodes still running."""
    running = np.arange(len(states))
    for _ in range(max_steps):
        actions = choose(states)
        next_states, rewards, terminal = take_step(simulator, states, actions, rng)
        yield running, states, actions, rewards, next_states, terminal
        running, states = running[~terminal], next_states[~terminal]
        if not len(running):
            return


def _totals(log: Transitions, discount: float) -> Evaluation:
    log = log[np.argsort(log.episodes, kind="stable")]
    _, first, lengths = np.unique(log.episodes, return_index=True, return_counts=True)
    times, last = np.arange(len(log)) - np.repeat(first, lengths), first + lengths - 1
    plain, discounted = (np.add.reduceat(log.rewards * g**times, first) for g in (1.0, discount))
    return Evaluation(plain, lengths, discounted, log.terminal[last], log.next_states[last])
