"""LSPI rides the bicycle to its goal (Lagoudakis and Parr, 2003, section 9.3)."""

import warnings
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl
from occamkit._types import Array, Indices
from occamkit.errors import ConvergenceWarning

SEEDS, RUNS = 40, 5


def learn(bicycle: rl.domains.Bicycle, seed: int) -> rl.LSPI:
    rng = np.random.default_rng(seed)
    starts = bicycle.varied_starts(5000, rng)
    log = rl.collect(bicycle, starts=starts, max_steps=20, random_state=rng)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return rl.LSPI(bicycle.standard_basis(), bicycle.discount, max_iter=15).fit(log)


def ride(bicycle: rl.domains.Bicycle, agents: list[rl.LSPI]) -> tuple[Indices, Array, float]:
    """Return each run's steps and last state, and the share of actions that `predict` confirms.

    All the agents ride in one batch, each greedy in its own weights: a call of `predict` for
    each agent and step would take many times longer.
    """
    rng, basis = np.random.default_rng(len(agents)), bicycle.standard_basis()
    coef = np.array([agent.coef_.T for agent in agents])
    states = bicycle.start(len(agents) * RUNS, rng)
    steps, going, confirmed = np.zeros(len(states), int), np.ones(len(states), bool), []
    for step in range(bicycle.max_steps):
        actions = (basis(states).reshape(len(agents), RUNS, -1) @ coef).argmax(axis=2).ravel()
        if step % 499 == 0:
            own = map(rl.LSPI.predict, agents, np.split(states, len(agents)))
            confirmed += list((np.concatenate(list(own)) == actions)[going])
        moved, _, ended = bicycle.step(states, actions, rng)
        states, steps = np.where(going[:, None], moved, states), steps + going
        if not (going := going & ~ended).any():
            break
    return steps, states, np.mean(confirmed)


def run() -> Iterator[bool]:
    heading(f"Bicycle: 5,000 random episodes of 20 steps; {SEEDS} seeds, {RUNS} runs each")
    bicycle = rl.domains.Bicycle()
    steps, states, confirmed = ride(bicycle, [learn(bicycle, seed) for seed in range(SEEDS)])
    arrived = bicycle.arrived(states)
    fell = ~arrived & (steps < bicycle.max_steps)
    print(f"  reached the goal in {arrived.mean():.1%} of runs (published: about 95%)")
    print(f"  in a median of {np.median(steps[arrived]):,.0f} steps; fell in {fell.mean():.1%}")
    yield goal("share of runs that reach the goal", arrived.mean(), at_least=0.9)
    yield goal("share of spot-checked actions that predict also takes", confirmed, at_least=1)
