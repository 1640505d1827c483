"""The methods for a discounted problem, or for one in which every good policy ends."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from occamkit._types import Array, Indices
from occamkit.errors import NumericalError
from occamkit.rl.planning._chains import chain_values, rough_chain_values
from occamkit.rl.planning._graphs import made_to_end, routes_to_end
from occamkit.rl.planning._problem import Backups, Problem, largest
from occamkit.rl.planning._sweeps import (
    Table,
    as_table,
    evaluate_in_place,
    follow,
    swap_rows,
    sweep_in_place,
)

_EVALUATION_SWEEPS = 20


class Estimate(NamedTuple):
    """Values, a bound on their error, and a choice whose own values are within that bound too."""

    values: Array
    bound: float
    choice: Indices
    iterations: int = 0
    capped: bool = False
    method: str = ""
    bias: Array | None = None


def extrapolate(
    problem: Problem, values: Array, backed: Array, choice: Indices
) -> tuple[Estimate, bool]:
    """Apply MacQueen's bounds, and say whether the change is too small for backups to help.

        min(TV - V) g / (1 - g)  <=  V* - TV  <=  max(TV - V) g / (1 - g)

    They are never wider than the contraction bound, and far narrower on a chain that mixes.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = _extremes(problem, backed - values)
    if not np.isfinite(high - low):
        raise NumericalError("The values overflow double precision. Rescale the rewards.")
    noise = problem.rounding * (largest(backed) + 2 * largest(values)) + problem.reward_error
    settled = high - low <= 2 * noise
    if problem.discount == 1:
        return Estimate(backed, np.inf, choice), settled
    reach = problem.discount / (1 - problem.discount)
    shift = reach * (low + high) / 2
    bound = reach * ((high - low) / 2 + noise) + noise + problem.rounding * abs(shift)
    moved = backed + (shift * ~problem.ends[choice] if problem.can_end else shift)
    return Estimate(moved, bound, choice), settled


def value_iteration(problem: Problem, values: Array, tol: float, max_iter: int) -> Estimate:
    """Repeat V = max (r + discount P V)."""
    return _iterate(problem, values, tol, max_iter, lambda _, backed, __: backed)


def modified_policy_iteration(
    problem: Problem, values: Array, tol: float, max_iter: int, *, patient: bool = True
) -> Estimate:
    """After each improvement, evaluate the policy only in part, by a few sweeps.

    Unless `patient`, give up on a chain that mixes slowly.
    """
    held = np.full(problem.n_states, -1)
    chain: Table | None = None

    def step(values: Array, backed: Array, choice: Indices) -> Array | None:
        nonlocal chain
        changed, rewards = np.flatnonzero(choice != held), problem.rewards[choice]
        if chain is None or not swap_rows(chain, problem.arrays[0], choice, changed):
            chain = as_table(problem.rows[choice])
        # A policy that is still changing is not worth evaluating finely.
        before = np.ptp(_extremes(problem, backed - values))
        enough = max(before * len(changed) / len(held) / 100, tol * (1 - problem.discount))
        held[:], spans = choice, []
        for _ in range(_EVALUATION_SWEEPS):
            backed, changes = follow(chain, rewards, problem.discount, backed)
            spans.append(np.ptp(_extremes(problem, changes)))
            if spans[-1] <= enough:
                return backed
        # The early sweeps gain on any chain, so the later half shows how fast it mixes.
        return backed if patient or spans[-1] < 0.7 * spans[len(spans) // 2] else None

    if problem.discount == 1:
        values = _from_below(problem, values)
    return _iterate(problem, values, tol, max_iter, step)


def rough_policy_iteration(problem: Problem, values: Array, tol: float, max_iter: int) -> Estimate:
    """Evaluate each policy by a few Krylov steps, and give up if they are not enough.

    A rare end leaves one slow mode in a chain that mixes. Sweeps cannot remove it, and these can.
    """

    def step(values: Array, backed: Array, choice: Indices) -> Array | None:
        change = rough_chain_values(problem.rows[choice], backed - values, problem.discount)
        return None if change is None else values + change

    return _iterate(problem, values, tol, max_iter, step)


def asynchronous(problem: Problem, values: Array, tol: float, max_iter: int) -> Estimate:
    """Improve and evaluate in place, best states first, and evaluate only those that still move.

    Value flows from the best states to the others, so one sweep can carry it a long way.
    """
    negligible = 1e-3 * tol * max(1 - problem.discount, 1e-3)

    def step(values: Array, backed: Array, choice: Indices) -> Array:
        _sweep_both_ways(problem, backed, choice)
        moving = np.flatnonzero(np.abs(backed - values) > negligible)
        order = moving[np.argsort(-backed[moving])]
        rows = choice[order]
        table, rewards = as_table(problem.rows[rows]), problem.rewards[rows]
        evaluate_in_place(table, rewards, problem.discount, backed, order, _EVALUATION_SWEEPS)
        return backed

    return _iterate(problem, _from_below(problem, values), tol, max_iter, step)


def policy_iteration(
    problem: Problem, values: Array, tol: float, max_iter: int, *, sweep: bool = False
) -> Estimate:
    """Evaluate a policy exactly and improve it, until it stays the same."""
    choice = made_to_end(problem, problem.back_up(values)[1])
    found = improve_policy(problem, choice, 0.0, max_iter, sweep=sweep)
    estimate, _ = extrapolate(problem, found.values, *problem.back_up(found.values))
    return estimate._replace(iterations=found.iterations, capped=found.capped)


def improve_policy(
    problem: Problem, choice: Indices, threshold: float, max_iter: int, *, sweep: bool = False
) -> Estimate:
    """Run policy iteration from a `choice` that ends, ignoring gains up to `threshold`.

    sweep : improve in place too. Along a path that the policy walks the wrong way, the gain fades
        into rounding within a few states, and a sweep carries it over hundreds.
    """
    seen = set()
    for iteration in range(1, max_iter + 1):
        values = chain_values(problem.rows[choice], problem.rewards[choice], problem.discount)
        found = Estimate(values, np.inf, choice, iteration)
        gains, errors = problem.advantages(values)
        best, greedy = problem.best(gains - errors)
        # Ties keep the old row. Should rounding still cause a cycle, `seen` ends it.
        noise = 4 * largest(gains[choice])
        seen.add(hash(choice.tobytes()))
        choice = np.where(best > max(threshold, noise), greedy, choice)
        if hash(choice.tobytes()) in seen:
            return found
        if problem.discount == 1 and routes_to_end(problem, choice).min() < 0:
            return found
        if sweep:
            further = choice.copy()
            _sweep_both_ways(problem, values.copy(), further)
            further = made_to_end(problem, further)
            choice = choice if hash(further.tobytes()) in seen else further
    return found._replace(capped=True)


def linear_program(problem: Problem, values: Array, tol: float, max_iter: int) -> Estimate:
    """Minimise the sum of V, subject to V >= r + discount P V for every row."""
    from scipy.optimize import linprog

    usable = problem.keeping(np.flatnonzero(problem.rewards > -np.inf))
    m = len(usable.rewards)
    own = csr_array((np.ones(m), (np.arange(m), usable.owner)), shape=usable.rows.shape)
    # The solver's tolerances are absolute.
    scale = largest(usable.best(usable.rewards)[0]) or 1.0
    result = linprog(
        np.ones(problem.n_states),
        A_ub=problem.discount * usable.rows - own,
        b_ub=-usable.rewards / scale,
        bounds=(None, None),
        options={"maxiter": max_iter},
    )
    if not result.success:
        raise NumericalError(
            f"The linear program was not solved: {result.message} Use method='auto'."
        )
    values = scale * result.x
    return extrapolate(problem, values, *problem.back_up(values))[0]._replace(iterations=result.nit)


def _iterate(
    problem: Problem,
    values: Array,
    tol: float,
    max_iter: int,
    step: Callable[[Array, Array, Indices], Array | None],
) -> Estimate:
    back_up = Backups(problem)
    for iteration in range(1, max_iter + 1):
        backed, choice = back_up(values)
        estimate, settled = extrapolate(problem, values, backed, choice)
        # Without a discount no change is small enough to be proof, which has to come later.
        settled |= problem.discount == 1 and largest(backed - values) <= 1e-3 * tol
        if settled or estimate.bound <= tol:
            return estimate._replace(iterations=iteration)
        if iteration == max_iter or (stepped := step(values, backed, choice)) is None:
            break
        values = stepped
    return estimate._replace(iterations=iteration, capped=True)


def _sweep_both_ways(problem: Problem, values: Array, choice: Indices) -> None:
    states = np.arange(problem.n_states)
    for order in (states, states[::-1].copy()):
        sweep_in_place(*problem.arrays, values, choice, order)


def _extremes(problem: Problem, change: Array) -> tuple[float, float]:
    """Return the least and greatest change. The end is one more state, whose value stays 0."""
    low, high = float(change.min()), float(change.max())
    return (min(low, 0), max(high, 0)) if problem.can_end else (low, high)


def _from_below(problem: Problem, values: Array) -> Array:
    """Return a start with TV >= V, from which partial evaluations can only rise towards V*."""
    backed, choice = problem.back_up(values)
    if problem.discount < 1:
        return values + min((backed - values).min(), 0) / (1 - problem.discount)
    choice = made_to_end(problem, choice)
    return chain_values(problem.rows[choice], problem.rewards[choice], 1.0)
