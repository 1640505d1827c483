"""Total reward without a discount, for which the Bellman equations alone are not enough."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.rl.planning._average import maximize_average
from occamkit.rl.planning._chains import recurrent_classes
from occamkit.rl.planning._graphs import collapse, end_components, routes, routes_to_end
from occamkit.rl.planning._methods import Estimate
from occamkit.rl.planning._problem import Problem, largest
from occamkit.rl.planning._total import maximize_total

_REMEDY = "Use a discount below 1, a horizon or the average reward, or add a terminal state."


def maximize_episodic(
    problem: Problem,
    values: Array,
    method: str,
    tol: float,
    max_iter: int,
    place: Callable[[int], str],
) -> Estimate:
    """Solve a problem with discount 1, or say which state has no finite value.

    Where a process can wander for ever at no reward, the equations have many solutions. Each
    such set of states becomes one state that may stop, and then the solution is unique.
    """
    inside, labels = end_components(problem, problem.rewards == 0)
    merged, origins = collapse(problem, inside, labels, np.zeros(problem.n_states))
    members = np.unique(labels, return_index=True)[1]
    _check_cycles_lose(merged, lambda label: place(members[label]))
    if (stuck := np.flatnonzero(routes_to_end(merged) < 0)).size:
        raise InputError(
            f"The value of {place(members[stuck[0]])} is unbounded with discount 1: the process "
            f"never ends from there, and its losses never stop. {_REMEDY}"
        )
    found = maximize_total(merged, values[members], method, tol, max_iter)
    choice = _spread(problem, inside, origins[found.choice])
    return found._replace(values=found.values[labels], choice=choice)


def _spread(problem: Problem, inside: Indices, chosen: Indices) -> Indices:
    """Return a row for each state: a merged set walks to the member that leaves, or stays."""
    exits = chosen[chosen >= 0]
    choice = routes(problem, np.concatenate([exits, inside]), exits)
    staying = inside[choice[problem.owner[inside]] < 0]
    states, earliest = np.unique(problem.owner[staying], return_index=True)
    choice[states] = staying[earliest]
    choice[problem.owner[exits]] = exits
    return choice


def _check_cycles_lose(problem: Problem, place: Callable[[int], str]) -> None:
    """Require every way of going on for ever to lose on average."""
    if not (problem.rewards[~problem.ends] > 0).any():
        return
    inside, labels = end_components(problem, problem.rewards > -np.inf)
    homes = labels[problem.owner[inside]]
    inside = inside[np.isin(homes, homes[problem.rewards[inside] > 0])]
    if not inside.size:
        return
    states, first = np.unique(problem.owner[inside], return_index=True)
    cycles = replace(
        problem,
        rows=problem.rows[inside][:, states],
        rewards=problem.rewards[inside],
        first=np.append(first, len(inside)),
    )
    tol = 1e-9 * largest(cycles.best(cycles.rewards)[0])
    found = maximize_average(cycles, np.zeros(len(states)), "auto", tol)
    recurs, _ = recurrent_classes(cycles.rows[found.choice])
    state = np.where(recurs, found.values, -np.inf).argmax()
    if (gain := found.values[state]) > found.bound:
        raise InputError(
            f"The value of {place(states[state])} is unbounded with discount 1: the process can "
            f"return to it for ever, and gain on every round. {_REMEDY}"
        )
    if gain >= -found.bound:
        raise InputError(
            f"The value of {place(states[state])} is undefined with discount 1: the process can "
            f"return to it for ever, with gains and losses that cancel but never settle. {_REMEDY}"
        )
