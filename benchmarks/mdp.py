"""Planning in large MDPs, beside QuantEcon."""

import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import best_time, goal, heading, peak_resident, row
from occamkit import rl

TOL = 1e-6
N_ACTIONS = N_SUCCESSORS = 10


def run() -> Iterator[bool]:
    heading("Random MDP: 100,000 states, 10 actions, 10 successors, discount 0.99")
    yield from compare(random_mdp(100_000), "modified_policy_iteration", at_least=1.5)
    heading("300 x 300 slippery grid, -1 a step until the far corner, discount 0.999")
    yield from compare(grid_mdp(300), "value_iteration", at_least=3)

    heading("Random MDP: 1,000,000 states, built and solved in a process of its own")
    command = [sys.executable, "-m", "benchmarks.mdp"]
    seconds, bound, peak = map(float, subprocess.check_output(command, text=True).split())
    row("occamkit", seconds, f"bound {bound:.1e}")
    yield goal("error bound", bound, at_most=TOL)
    yield goal("peak resident memory in GB, the model included", peak / 1e9, at_most=3)


def random_mdp(n_states: int) -> rl.FiniteMDP:
    rng, n_rows = np.random.default_rng(0), n_states * N_ACTIONS
    chances = rng.random((n_rows, N_SUCCESSORS))
    chances /= chances.sum(axis=1, keepdims=True)
    reached = rng.integers(n_states, size=chances.size, dtype=np.int32)
    starts = np.arange(0, chances.size + 1, N_SUCCESSORS, dtype=np.int32)
    transitions = csr_array((chances.ravel(), reached, starts), shape=(n_rows, n_states))
    return rl.FiniteMDP(transitions, rng.random((n_states, N_ACTIONS)), 0.99)


def grid_mdp(side: int) -> rl.FiniteMDP:
    """QuantEcon has no terminal states, so the goal absorbs."""
    mdp = rl.domains.GridWorld(side, side, walls=(), exits={(side, side): 0}, step_reward=-1).mdp
    ends = np.flatnonzero(mdp.terminal.repeat(mdp.n_actions))
    loops = csr_array((np.ones(len(ends)), (ends, ends // mdp.n_actions)), mdp.transitions.shape)
    return rl.FiniteMDP(mdp.transitions + loops, mdp.rewards, 0.999)


def compare(mdp: rl.FiniteMDP, method: str, at_least: float) -> Iterator[bool]:
    from quantecon.markov import DiscreteDP

    states, actions = np.divmod(np.arange(mdp.rewards.size), mdp.n_actions)
    peer = DiscreteDP(mdp.rewards.ravel(), mdp.transitions.copy(), mdp.discount, states, actions)
    exact = rl.solve(mdp, tol=1e-8).values
    ours, solution = best_time(lambda: rl.solve(mdp, tol=TOL))
    # QuantEcon's values are within half of epsilon.
    theirs, result = best_time(lambda: peer.solve(method, epsilon=2 * TOL, max_iter=100_000))
    error = np.abs(solution.values - exact).max()
    row("occamkit", ours, f"error {error:.1e}, bound {solution.error_bound:.1e}, {solution.method}")
    row("QuantEcon", theirs, f"error {np.abs(result.v - exact).max():.1e}, {method}")
    gap = np.abs(solution.values - result.v).max()
    yield goal("difference from QuantEcon's values", gap, at_most=2 * TOL)
    yield goal("speed over QuantEcon", theirs / ours, at_least=at_least)


def solve_a_million() -> None:
    """Print the seconds taken, the error bound, and the most bytes that this process held."""
    mdp = random_mdp(1_000_000)
    start = time.perf_counter()
    bound = rl.solve(mdp, tol=TOL).error_bound
    print(time.perf_counter() - start, bound, peak_resident())


if __name__ == "__main__":
    solve_a_million()
