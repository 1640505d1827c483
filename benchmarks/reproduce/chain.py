"""LSPI on the chain walk (Lagoudakis and Parr, 2003, section 9.1)."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl
from occamkit.errors import ConvergenceWarning

SEEDS = 100


def wrong_states(chain: rl.domains.ChainWalk, basis: Any, steps: int, seed: int) -> int:
    log = rl.collect(chain, episodes=steps, max_steps=1, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        agent = rl.LSPI(basis, chain.discount).fit(log)
    # In the rewarded states of the long chain, the actions are as good as each other.
    states = np.arange(chain.n_states)
    values = rl.solve(chain.mdp, tol=1e-9).values
    ahead = np.column_stack([values[np.maximum(states - 1, 0)], np.r_[values[1:], values[-1]]])
    return np.sum(ahead[states, agent.predict(states)] < ahead.max(axis=1) - 1e-6)


def run() -> Iterator[bool]:
    heading(f"Chain walk: random steps from uniform states; {SEEDS} seeds")
    short, long = rl.domains.ChainWalk(20), rl.domains.ChainWalk(50)
    cases = [
        ("20 states, quartic", short, short.polynomial_basis(), 5000, "optimal"),
        ("50 states, quartic", long, long.polynomial_basis(), 10_000, "suboptimal"),
        ("50 states, Gaussians", long, long.gaussian_basis(), 10_000, "optimal"),
    ]
    optimal = []
    for name, chain, basis, steps, published in cases:
        wrong = np.array([wrong_states(chain, basis, steps, seed) for seed in range(SEEDS)])
        optimal.append(np.mean(wrong == 0))
        print(
            f"  {name}, {steps:,} steps: optimal for {optimal[-1]:.0%} of seeds, "
            f"{wrong.min()} to {wrong.max()} states wrong (published: {published})"
        )
    yield goal("share of optimal policies on 20 states", optimal[0], at_least=1)
