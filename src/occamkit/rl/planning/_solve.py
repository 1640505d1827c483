"""Optimal policies."""

from numpy.typing import ArrayLike

from occamkit._checks import check_choice, check_count
from occamkit.errors import InputError
from occamkit.rl.planning._average import AVERAGE_METHODS
from occamkit.rl.planning._criteria import (
    as_values,
    check_criterion,
    induct_backwards,
    maximize,
    results,
)
from occamkit.rl.planning._model import FiniteMDP
from occamkit.rl.planning._problem import Problem
from occamkit.rl.planning._solution import Solution
from occamkit.rl.planning._total import MAX_ITER, TOTAL_METHODS

METHODS = ("auto", *TOTAL_METHODS)


def solve(
    mdp: FiniteMDP,
    method: str = "auto",
    tol: float = 1e-6,
    *,
    horizon: int | None = None,
    final_values: ArrayLike | None = None,
    average: bool = False,
    initial_values: ArrayLike | None = None,
    max_iter: int = MAX_ITER,
) -> Solution:
    """Return an optimal policy and its values, with a proved bound on their error.

    Parameters
    ----------
    mdp : FiniteMDP
    method : str
        "auto", "value_iteration", "policy_iteration", "modified_policy_iteration",
        "asynchronous" or "linear_program". The average reward takes the first three, and a
        horizon the first two.
    tol : float
        The largest error to allow in any value. If it cannot be proved, there is a warning.
    horizon : int, optional
        Plan for this many steps only, with a policy for each.
    final_values : array (S,), optional
        What each state is worth when the horizon is reached. By default, nothing.
    average : bool
        Maximise the long-run average reward per step. The discount is then ignored.
    initial_values : array (S,), optional
        Where to start, such as the values of a similar model or of the present policy.
    max_iter : int
        The most iterations. Reaching it gives a warning.

    >>> from occamkit import rl
    >>> transitions = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]]  # good or worn; run or replace
    >>> mdp = rl.FiniteMDP(transitions, rewards=[[10, -20], [4, -20]], discount=0.95)
    >>> solution = rl.solve(mdp)
    >>> print(solution.policy, solution.values.round(1))
    [0 1] [147.9 120.5]
    """
    check_criterion(mdp, tol, horizon, average, final_values)
    check_choice("method", method, METHODS)
    check_count(max_iter=max_iter)
    if average and method not in ("auto", *AVERAGE_METHODS):
        raise InputError(f"The average reward needs value or policy iteration, not {method!r}.")
    if horizon is not None and method not in ("auto", "value_iteration"):
        raise InputError(f"A horizon needs value iteration, not {method!r}.")
    problem, step_values, step_policies = Problem.of(mdp), None, None
    if horizon is None:
        start = as_values(mdp, initial_values, "initial_values")
        found = maximize(problem, start, method, tol, max_iter, average=average, place=mdp.place)
    else:
        final = as_values(mdp, final_values, "final_values")
        found, step_values, step_policies = induct_backwards(lambda _: problem, horizon, final)
        step_policies %= mdp.n_actions
    return Solution(
        **results(mdp, found, tol, step_values),
        policy=found.choice % mdp.n_actions,
        step_policies=step_policies,
        method=found.method,
        iterations=found.iterations,
    )
