"""SARSA(λ) on the mountain car and the acrobot, judged in Gymnasium's own environments too."""

from collections.abc import Iterator

import gymnasium
import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl

SEEDS = range(5)


def run() -> Iterator[bool]:
    yield from mountain_car()
    yield from acrobot()


def mountain_car() -> Iterator[bool]:
    heading(f"Mountain car: SARSA(0.9) on tiles, 500 episodes, {len(SEEDS)} seeds")
    judge = rl.from_gymnasium("MountainCar-v0")
    steps = []
    for seed in SEEDS:
        agent = rl.SARSA(trace_decay=0.9, episodes=500, random_state=seed)
        agent.fit(rl.domains.MountainCar())
        steps.append(rl.evaluate(judge, agent, 50, random_state=seed).lengths.mean())
    pushing = rl.evaluate(judge, lambda s: 2 * (s[:, 1] >= 0), 50, random_state=0).lengths.mean()
    solved = -gymnasium.spec("MountainCar-v0").reward_threshold
    print(f"  steps by seed: {np.round(steps).tolist()}; Gymnasium calls {solved:.0f} solved")
    yield goal("median steps, against pushing along the motion", np.median(steps), at_most=pushing)


def acrobot() -> Iterator[bool]:
    heading(f"Acrobot: greedy SARSA(0.9) on Fourier features, 100 episodes, {len(SEEDS)} seeds")
    domain = rl.domains.Acrobot()
    agent = rl.SARSA(
        domain.standard_basis(),
        trace_decay=0.9,
        learning_rate=0.001,
        exploration=rl.EpsilonGreedy(0),
        episodes=100,
    )
    steps = [agent.set_params(random_state=s).fit(domain).lengths_[80:].mean() for s in SEEDS]
    solved = -gymnasium.spec("Acrobot-v1").reward_threshold
    print(f"  steps by seed: {np.round(steps).tolist()}; Gymnasium calls {solved:.0f} solved")
    yield goal("median steps in episodes 81 to 100", np.median(steps), at_most=110)
