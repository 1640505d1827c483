"""The greatest reward a step in the long run, on periodic and multichain models too."""

from dataclasses import replace

import numpy as np
from scipy.sparse import block_array, csr_array

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.rl.planning._chains import gain_and_bias
from occamkit.rl.planning._graphs import collapse, end_components
from occamkit.rl.planning._methods import Estimate
from occamkit.rl.planning._model import EPS
from occamkit.rl.planning._problem import Backups, Problem, largest
from occamkit.rl.planning._total import MAX_ITER, SMALL, maximize_total

_FIRST_CHECK = 64
_TRIAL_SWEEPS = 1024


def maximize_average(
    problem: Problem, bias: Array, method: str, tol: float, max_iter: int = MAX_ITER
) -> Estimate:
    """Return each state's optimal gain, with a bias. After its end, a process earns nothing."""
    n, problem = problem.n_states, replace(problem, discount=1.0)
    if problem.can_end:
        problem, bias = _with_resting_state(problem), np.append(bias, 0)
    if method == "auto":
        found = _automatic(problem, bias, tol, max_iter)
    else:
        found = AVERAGE_METHODS[method](problem, bias, tol, max_iter)
    assert found.bias is not None
    return found._replace(values=found.values[:n], choice=found.choice[:n], bias=found.bias[:n])


def _automatic(problem: Problem, bias: Array, tol: float, max_iter: int) -> Estimate:
    """Each method has its weakness: slow mixing, or a chain that all but falls apart."""
    start = bias
    if problem.n_states > SMALL:
        found = _value_iteration(problem, bias, tol, min(_TRIAL_SWEEPS, max_iter))
        if not found.capped:
            return found
        assert found.bias is not None
        start = found.bias
    try:
        found = _policy_iteration(problem, start, tol, max_iter)
    except NumericalError:
        return _value_iteration(problem, start, tol, max_iter)
    if found.bound <= tol:
        return found
    return min(found, _value_iteration(problem, start, tol, max_iter), key=lambda one: one.bound)


def _value_iteration(problem: Problem, bias: Array, tol: float, max_iter: int) -> Estimate:
    """Relative value iteration, in half steps so that a periodic chain does not oscillate."""
    check, back_up = _FIRST_CHECK, Backups(problem)
    for iteration in range(1, max_iter + 1):
        backed, choice = back_up(bias)
        change = backed - bias
        noise = problem.rounding * (largest(backed) + 2 * largest(bias))
        settled = np.ptp(change) <= max(tol / 10, noise)
        # Where gains differ between states the change never levels out, so proof is tried anyway.
        if settled or iteration in (check, max_iter):
            found, check = _certify(problem, bias, choice, tol), 2 * check
            if settled or found.bound <= tol:
                return found._replace(iterations=iteration, method="value_iteration")
        bias = bias + (change - change[-1]) / 2
    return found._replace(iterations=max_iter, capped=True, method="value_iteration")


def _policy_iteration(problem: Problem, bias: Array, tol: float, max_iter: int) -> Estimate:
    """Howard's multichain method: first raise the gain, and then the bias at equal gain."""
    unpaid = problem.paying(np.where(problem.rewards > -np.inf, 0.0, -np.inf))
    better, seen = problem.back_up(bias)[1], set[int]()
    while len(seen) < max_iter and hash(better.tobytes()) not in seen:
        choice = better
        seen.add(hash(choice.tobytes()))
        gain, bias = gain_and_bias(problem.rows[choice], problem.rewards[choice])
        drift = unpaid.advantages(gain)[0]
        noise = 4 * largest(drift[choice]) + 100 * problem.rounding * largest(gain)
        best, greedy = problem.best(drift)
        if best.max() <= noise:
            scores, errors = problem.advantages(bias)
            best, greedy = problem.best(np.where(drift >= -noise, scores - errors, -np.inf))
            best, noise = best - gain, 4 * largest(scores[choice] - gain)
        better = np.where(best > noise, greedy, choice)
    capped = hash(better.tobytes()) not in seen
    found = _certify(problem, bias, choice, tol)
    return found._replace(iterations=len(seen), capped=capped, method="policy_iteration")


AVERAGE_METHODS = {"value_iteration": _value_iteration, "policy_iteration": _policy_iteration}


def _certify(problem: Problem, bias: Array, choice: Indices, tol: float) -> Estimate:
    """Enclose the optimal gain between what `choice` surely earns and what nothing can exceed.

    For any h, the average of r equals the average of r + P h - h, since the rest telescopes.
    """
    scores, errors = problem.advantages(bias)
    most, least = scores + errors, (scores - errors)[choice]
    upper, lower = np.full(len(bias), most.max()), np.full(len(bias), least.min())
    if upper[0] - lower[0] > tol:
        upper = np.minimum(upper, _ceiling(problem.paying(most), tol / 10))
        lower = np.maximum(lower, -_ceiling(problem.keeping(choice).paying(-least), tol / 10))
    bound = largest(upper - lower) / 2 + EPS * (largest(upper) + largest(lower))
    return Estimate((upper + lower) / 2, bound, choice, bias=bias)


def _ceiling(problem: Problem, tol: float) -> Array:
    """Bound the gain: a run stays in some end component, and earns at most its best reward."""
    usable = problem.rewards > -np.inf
    inside, labels = end_components(problem, usable)
    best = np.full(labels.max() + 1, -np.inf)
    np.maximum.at(best, labels[problem.owner[inside]], problem.rewards[inside])
    if np.count_nonzero(best > -np.inf) == 1:
        return np.full(problem.n_states, best.max())
    merged, _ = collapse(problem.paying(np.where(usable, 0.0, -np.inf)), inside, labels, best)
    try:
        found = maximize_total(merged, np.zeros(merged.n_states), "auto", tol)
    except NumericalError:
        return np.full(problem.n_states, best.max())
    return found.values[labels] + found.bound


def _with_resting_state(problem: Problem) -> Problem:
    """Send the rows that end to one more state, which stays and pays nothing."""
    arrivals = csr_array(problem.ends[:, None].astype(np.float64))
    return replace(
        problem,
        rows=block_array([[problem.rows, arrivals], [None, csr_array([[1.0]])]], format="csr"),
        rewards=np.append(problem.rewards, 0),
        first=np.append(problem.first, problem.first[-1] + 1),
    )
