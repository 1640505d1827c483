"""The greatest total reward: the choice of a method, and the proof of its answer."""

from occamkit._types import Array
from occamkit.rl.planning import _methods
from occamkit.rl.planning._graphs import made_to_end
from occamkit.rl.planning._methods import Estimate, improve_policy
from occamkit.rl.planning._model import EPS
from occamkit.rl.planning._problem import Problem, largest

MAX_ITER = 100_000
# Up to this many states, a policy's equations cost less to solve than to iterate.
SMALL = 200
TOTAL_METHODS = {
    "value_iteration": _methods.value_iteration,
    "policy_iteration": _methods.policy_iteration,
    "modified_policy_iteration": _methods.modified_policy_iteration,
    "asynchronous": _methods.asynchronous,
    "linear_program": _methods.linear_program,
}


def maximize_total(
    problem: Problem, values: Array, method: str, tol: float, max_iter: int = MAX_ITER
) -> Estimate:
    """Solve a discounted problem, or one that can end and loses without limit if it does not."""
    if method == "auto":
        found = _automatic(problem, values, tol, max_iter)
    else:
        found = _run(method, problem, values, tol, max_iter)
    if found.capped:
        return found._replace(choice=made_to_end(problem, found.choice))
    for narrowing in (1, 1e-3, 1e-6):
        if found.bound > tol:
            found = _bracket(problem, found, narrowing)
    return found


def _run(method: str, problem: Problem, values: Array, tol: float, max_iter: int) -> Estimate:
    return TOTAL_METHODS[method](problem, values, tol, max_iter)._replace(method=method)


def _automatic(problem: Problem, values: Array, tol: float, max_iter: int) -> Estimate:
    """Try the methods for chains that mix, then that for long paths, then the one for any."""
    if problem.n_states > SMALL:
        cap = min(30, max_iter)
        if problem.discount < 1:
            found = _methods.modified_policy_iteration(problem, values, tol, cap, patient=False)
            if not found.capped:
                return found._replace(method="modified_policy_iteration")
        found = _methods.rough_policy_iteration(problem, values, tol, cap)
        if not found.capped:
            return found._replace(method="policy_iteration")
        found = _run("asynchronous", problem, values, tol, min(50, max_iter))
        if not found.capped:
            return found
        found = _methods.policy_iteration(problem, found.values, tol, max_iter, sweep=True)
        return found._replace(method="policy_iteration")
    return _run("policy_iteration", problem, values, tol, max_iter)


def _bracket(problem: Problem, found: Estimate, narrowing: float) -> Estimate:
    """Enclose V* between L and U with TL >= L and TU <= U, and return the middle if that helps.

    V* - V is the optimal value of the same problem with V's advantages as its rewards. Those
    are small, so it can be solved far more finely than V can be stored. Raising or lowering
    them by a margin gives U or L, with room to check the inequality through all rounding.
    """
    gains, errors = problem.advantages(found.values)
    best, choice = problem.best(gains)
    choice = made_to_end(problem, choice)
    margin = narrowing * (largest(best) + errors[choice].max())
    sides = []
    for sign in (1, -1):
        shifted = gains + sign * errors
        side = improve_policy(problem.paying(shifted + sign * margin), choice, margin / 2, MAX_ITER)
        excess, doubt = problem.paying(shifted).advantages(side.values)
        if not ((excess + doubt).max() <= 0 if sign > 0 else (excess >= doubt)[side.choice].all()):
            # A finer margin may succeed, and in any case the policy must end.
            return found._replace(choice=made_to_end(problem, found.choice))
        sides.append(side.values)
        choice = side.choice
    upper, lower = sides
    values = found.values + (upper + lower) / 2
    bound = largest(upper - lower) / 2 + EPS * (largest(values) + largest(upper) + largest(lower))
    if bound >= found.bound:
        return found
    return found._replace(values=values, bound=bound, choice=choice)
