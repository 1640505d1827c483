"""Tabular Q-learning, beside pymdptoolbox and MushroomRL."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from mdptoolbox.mdp import QLearning as ToolboxQLearning
from mushroom_rl.algorithms.value import QLearning as MushroomQLearning
from mushroom_rl.core import Core
from mushroom_rl.environments import FiniteMDP as MushroomMDP
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.parameters import ExponentialParameter, Parameter

from benchmarks.harness import best_time, goal, heading, row
from occamkit import rl

N_STATES, N_ACTIONS, N_SUCCESSORS, DISCOUNT = 100, 4, 3, 0.9
PEER_STEPS, OUR_STEPS, EPISODE = 50_000, 5_000_000, 100


def run() -> Iterator[bool]:
    heading(f"Q-learning, random MDP of {N_STATES} states and {N_ACTIONS} actions")
    rng = np.random.default_rng(0)
    chances = np.zeros((N_STATES, N_ACTIONS, N_STATES))
    for pair in chances.reshape(-1, N_STATES):
        pair[rng.choice(N_STATES, N_SUCCESSORS, False)] = rng.dirichlet(np.ones(N_SUCCESSORS))
    rewards = rng.random((N_STATES, N_ACTIONS))
    mdp = rl.FiniteMDP(chances, rewards, DISCOUNT)
    best, speeds, losses = rl.solve(mdp).values, {}, {}
    for name, learn, steps in (
        ("occamkit", ours, OUR_STEPS),
        ("occamkit, short", ours, PEER_STEPS),
        ("pymdptoolbox", toolbox, PEER_STEPS),
        ("MushroomRL", mushroom, PEER_STEPS),
    ):
        seconds, q = best_time(partial(learn, chances, rewards, steps))
        speeds[name] = steps / seconds
        losses[name] = np.mean(best - rl.evaluate_policy(mdp, q.argmax(axis=1)).values)
        row(
            name, seconds, f"{steps:,} steps, {speeds[name]:,.0f} a second, loss {losses[name]:.4f}"
        )
    for peer in ("pymdptoolbox", "MushroomRL"):
        yield goal(f"steps a second over {peer}'s", speeds["occamkit"] / speeds[peer], at_least=100)
    lowest = min(losses["pymdptoolbox"], losses["MushroomRL"])
    yield goal("policy's loss after as many steps", losses["occamkit, short"], at_most=lowest)


def ours(chances: np.ndarray, rewards: np.ndarray, steps: int) -> np.ndarray:
    simulator = rl.MDPSimulator(rl.FiniteMDP(chances, rewards, DISCOUNT), max_steps=EPISODE)
    return rl.QLearning(steps=steps, random_state=0).fit(simulator).q_values_


def toolbox(chances: np.ndarray, rewards: np.ndarray, steps: int) -> np.ndarray:
    np.random.seed(0)  # noqa: NPY002  (the peers draw from numpy's global state)
    peer = ToolboxQLearning(chances.transpose(1, 0, 2), rewards, DISCOUNT, n_iter=steps)
    peer.run()
    return peer.Q


def mushroom(chances: np.ndarray, rewards: np.ndarray, steps: int) -> np.ndarray:
    np.random.seed(0)  # noqa: NPY002
    by_outcome = np.broadcast_to(rewards[:, :, None], chances.shape)
    mdp = MushroomMDP(chances, by_outcome, gamma=DISCOUNT, horizon=EPISODE)
    rate = ExponentialParameter(1.0, exp=0.51, size=mdp.info.size)
    agent = MushroomQLearning(mdp.info, EpsGreedy(Parameter(0.3)), rate)
    Core(agent, mdp).learn(n_steps=steps, n_steps_per_fit=1, quiet=True)
    return agent.Q.table
