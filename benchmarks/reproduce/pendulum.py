"""LSPI and binary action search balance the pendulum (Lagoudakis and Parr, 2003, section 9.2)."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl
from occamkit.errors import ConvergenceWarning

SEEDS, RUNS = range(100, 120), 10


def steps_balanced(pendulum: rl.Simulator, agent: Any, seed: int) -> float:
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        agent.fit(rl.collect(pendulum, episodes=1000, random_state=rng))
    return rl.evaluate(pendulum, agent, episodes=RUNS, random_state=rng).lengths.mean()


def run() -> Iterator[bool]:
    heading(f"Pendulum: 1,000 random episodes; {len(SEEDS)} seeds, {RUNS} runs of 3,000 steps each")
    discrete, continuous = rl.domains.Pendulum(), rl.domains.Pendulum(continuous=True)
    search = rl.BinaryActionSearch(continuous.standard_basis(), action_range=(-50, 50))
    for name, pendulum, agent, published in (
        ("LSPI", discrete, rl.LSPI(discrete.standard_basis()), " (published: about 2,850)"),
        ("binary action search", continuous, search, ""),
    ):
        steps = np.array([steps_balanced(pendulum, agent, seed) for seed in SEEDS])
        perfect = np.sum(steps == pendulum.max_steps)
        print(f"  {name}: mean {steps.mean():,.0f} steps{published}; {perfect} seeds never fall")
        yield goal(f"{name}, median steps", np.median(steps), at_least=3000)
