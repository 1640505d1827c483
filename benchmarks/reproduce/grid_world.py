"""Prediction and control on the 4 x 3 grid world, with every default."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl

SEEDS = range(20)


def run() -> Iterator[bool]:
    heading(f"Grid world: a million steps, worst of {len(SEEDS)} seeds")
    world = rl.domains.GridWorld()
    best, start = rl.solve(world.mdp), world.index[1, 1]
    print(f"  exact value of the start: {best.values[start]:.3f} (the textbook's is 0.705)")
    for learner in (rl.ADP, rl.MonteCarlo, rl.TD):
        values = [learner(random_state=seed).fit(world, best).values_ for seed in SEEDS]
        error = np.abs(values - best.values).max()
        yield goal(f"{learner.__name__}, largest error in any state", error, at_most=0.05)
    for learner in (rl.SARSA, rl.QLearning):
        agents = (learner(random_state=seed).fit(world) for seed in SEEDS)
        worst = min(rl.evaluate_policy(world.mdp, agent).values[start] for agent in agents)
        loss = round(best.values[start] - worst, 6)
        yield goal(f"{learner.__name__}, policy's loss at the start", loss, at_most=0.05)
