"""LSPI with the basis that it picks itself, on random logs of Gymnasium's tasks and ours."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl
from occamkit.errors import OccamWarning

SEEDS = 3
# A task, its logged and its scored episodes, and a return that counts as useful.
TASKS = (
    ("CartPole-v1", 300, 5, 195),
    ("Pendulum-v1", 60, 10, -300),
    ("FrozenLake-v1", 2000, 100, 0.5),
    ("CliffWalking-v1", 20, 1, -15),
    ("Taxi", 300, 30, 5),
    ("Blackjack-v1", 10_000, 3000, -0.1),
    ("Acrobot-v1", 200, 5, -200),
)


def open_task(name: str, **options: Any) -> Any:
    import gymnasium

    newest = max(known for known in gymnasium.registry if known.startswith(name))
    return rl.from_gymnasium(
        gymnasium.make(newest, **options), action_levels=3 if name == "Pendulum-v1" else None
    )


def returns(task: Any, logged: int, scored: int, seed: int) -> tuple[float, float]:
    """Return the mean return of the random policy and of the learned one."""
    log = rl.collect(task, episodes=logged, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=OccamWarning):
        agent = rl.LSPI(discount=task.discount).fit(log)
    learned = rl.evaluate(task, agent, episodes=scored, random_state=1000 + seed)
    return log.rewards.sum() / logged, learned.returns.mean()


def run() -> Iterator[bool]:
    heading(f"LSPI with basis=None on random logs: mean returns for {SEEDS} seeds")
    tasks = [(name, open_task(name), *rest) for name, *rest in TASKS]
    for name, task, logged, scored, useful in [
        *tasks,
        # Random play seldom swings up within the usual 500 steps.
        (
            "Acrobot-v1, up to 5,000 steps",
            open_task("Acrobot-v1", max_episode_steps=5000),
            25,
            5,
            -200,
        ),
        ("our pendulum", rl.domains.Pendulum(), 300, 10, -0.1),
    ]:
        random, learned = np.transpose([returns(task, logged, scored, s) for s in range(SEEDS)])
        each = ", ".join(f"{value:.3g}" for value in learned)
        print(f"  {name}, {logged:,} episodes: random {random.mean():.3g}, learned {each}")
        yield goal(f"{name}, median return", np.median(learned), at_least=useful)
