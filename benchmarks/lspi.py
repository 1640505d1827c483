"""LSPI on the pendulum, beside MushroomRL."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.harness import best_time, goal, heading, row
from occamkit import rl

STEPS = 100_000


def mushroom_lspi(log: rl.Transitions) -> Callable[[], Any]:
    """Return the job that fits MushroomRL's LSPI with the same features, and returns a policy."""
    from mushroom_rl.algorithms.value import LSPI
    from mushroom_rl.core import MDPInfo
    from mushroom_rl.features import Features
    from mushroom_rl.features.basis import GaussianRBF, PolynomialBasis
    from mushroom_rl.policy import EpsGreedy
    from mushroom_rl.utils.parameters import Parameter
    from mushroom_rl.utils.spaces import Box, Discrete

    centers = [(a, b) for a in (-np.pi / 4, 0, np.pi / 4) for b in (-1, 0, 1)]
    bumps = [GaussianRBF(np.array(center), np.array([2.0, 2.0])) for center in centers]
    features = Features(basis_list=[PolynomialBasis(), *bumps])
    info = MDPInfo(Box(-np.inf, np.inf, shape=(2,)), Discrete(3), 0.95, 3000)
    columns = (log.states, log.actions[:, None], log.rewards, log.next_states, log.terminal)
    dataset = list(zip(*columns, log.terminal, strict=True))

    def fit() -> Any:
        shapes = {"input_shape": (10,), "output_shape": (3,), "n_actions": 3}
        agent = LSPI(info, EpsGreedy(Parameter(0.0)), shapes, features=features)
        agent.fit(dataset)
        return lambda states: agent.approximator.predict(features(states)).argmax(axis=1)

    return fit


def run() -> Iterator[bool]:
    heading(f"LSPI, pendulum, {STEPS:,} samples")
    pendulum = rl.domains.Pendulum()
    log = rl.collect(pendulum, episodes=STEPS // 8, random_state=0)[:STEPS]
    results = []
    for name, job in (
        ("occamkit", lambda: rl.LSPI(pendulum.standard_basis(), 0.95).fit(log)),
        ("MushroomRL", mushroom_lspi(log)),
    ):
        seconds, policy = best_time(job)
        steps = rl.evaluate(pendulum, policy, episodes=10, random_state=0).lengths.mean()
        row(name, seconds, f"balances for {steps:,.0f} steps")
        results.append((seconds, steps))
    (ours, our_steps), (theirs, their_steps) = results
    yield goal("times as fast as MushroomRL", theirs / ours, at_least=50)
    yield goal("steps balanced", our_steps, at_least=their_steps)
