"""Whether a policy beats the logged behaviour, or why the log cannot tell."""

from collections.abc import Callable
from typing import Any

import numpy as np

from occamkit._numerals import count, percent
from occamkit._types import Array, Indices, Mask
from occamkit.rl.batch._gain import LEVEL, Value, compare, gain_interval, has_memory
from occamkit.tables._text import quoted
from occamkit.workflow.policy._log import DecisionLog
from occamkit.workflow.policy._rules import region_of

_MIN_UNITS, _STRETCHES, _MIN_STRETCH, _MAX_STEPS = 10, 40, 20, 200_000
# Discounted chances of leaving what the log covers: the most to allow, and the least to mention.
_TOLERATED, _NEGLIGIBLE = 0.05, 1e-3
_ENDLESS = 1e5


def no_value(
    log: DecisionLog, discount: float, reason: str | None, notes: list[str]
) -> dict[str, Any]:
    """Return a result whose verdict is "cannot tell"."""
    return {
        "task": "policy",
        "verdict": "cannot tell",
        "reason": reason,
        **dict.fromkeys(("gain", "lower", "upper", "policy_value", "logged_value")),
        "from_costs": log.roles["sign"] < 0,
        "level": LEVEL,
        "discount": float(discount),
        **dict.fromkeys(("steps", "episodes", "stretches"), 0),
        "notes": notes,
    }


def policy_value(
    log: DecisionLog, act: Callable[[Array], Indices], discount: float, notes: list[str]
) -> dict[str, Any]:
    """Return the gain of `act` over the behaviour in a log that it was not learned from."""
    units, is_cut = _units(log.transitions.episodes)
    if len(units) > _MAX_STEPS:
        share = max(_MAX_STEPS / len(units), _STRETCHES / (units[-1] + 1))
        kept = (np.random.default_rng(0).random(units[-1] + 1) < share)[units]
        notes = [
            *notes,
            f"To limit memory use, a random sample of {kept.sum():,} of the {len(units):,} steps "
            "was used.",
        ]
        log, units = log.take(kept), np.unique(units[kept], return_inverse=True)[1]
    steps, firsts = log.transitions, np.unique(units, return_index=True)[1]
    n, n_episodes = len(steps), len(np.unique(steps.episodes))
    result = no_value(log, discount, None, notes)
    result.update(steps=n, episodes=n_episodes)
    if len(firsts) < _MIN_UNITS:
        return result | {
            "reason": f"there are too few episodes to check on: {n_episodes}, with "
            f"{count(n, 'step')}. The check needs {_MIN_UNITS} episodes, or about "
            f"{_MIN_UNITS * _MIN_STRETCH} steps if there are fewer."
        }
    result["stretches"] = len(firsts) * is_cut
    endless = {
        "reason": "with a discount of 1, these episodes need never end, so their total reward may "
        "be infinite. Lower the discount."
    }
    if discount == 1 and not steps.terminal.any():
        return result | endless
    policy, logged = compare(steps, log.weights, firsts, act, discount)
    if discount == 1 and max(abs(policy.reach.sum()), abs(logged.reach.sum())) > _ENDLESS:
        return result | endless
    arrivals = np.vstack([steps.next_states, steps.states[firsts]])
    if reason := _gap(log, arrivals, act(arrivals), policy, logged, result["notes"]):
        return result | {"reason": reason}
    if has_memory(logged, units):
        result["notes"].append(
            "The state columns seem to miss something: a step's outcome still depends on the "
            "step before. The true gain may lie outside the interval. Add or refine a state "
            "column."
        )
    gain, lower, upper = gain_interval(policy, logged, units)
    # What the ridge term and rounding leave of no difference at all.
    nothing = 1e-6 * np.abs(logged.values).max()
    gain, lower, upper = (0.0 if abs(v) <= nothing else v for v in (gain, lower, upper))
    return result | {
        "verdict": "better" if lower > 0 else "worse" if upper < 0 else "no clear difference",
        "gain": gain,
        "lower": lower,
        "upper": upper,
        "policy_value": float(policy.values[n:].mean()),
        "logged_value": float(logged.values[n:].mean()),
    }


def _units(episodes: Indices) -> tuple[Indices, bool]:
    """Number what the bootstrap draws: the episodes, or if they are few, stretches of them.

    Given the state, a step's surprise is independent of the past, so stretches serve as well.
    """
    _, firsts, numbers, lengths = np.unique(
        episodes, return_index=True, return_inverse=True, return_counts=True
    )
    if len(firsts) >= _MIN_UNITS:
        return numbers, False
    parts = np.maximum(lengths // max(_MIN_STRETCH, len(episodes) // _STRETCHES), 1)
    part = (np.arange(len(episodes)) - firsts[numbers]) * parts[numbers] // lengths[numbers]
    return (np.cumsum(parts) - parts)[numbers] + part, True


def _gap(
    log: DecisionLog, states: Array, chosen: Indices, policy: Value, logged: Value, notes: list[str]
) -> str | None:
    """Return why the log does not cover enough, if so. A small gap goes into the notes."""

    def where(value: Value, rows: Mask) -> str:
        return region_of(log.columns, states, np.where(rows, value.reach, 0))

    # An action of -1, which is none, comes last.
    actions = [*range(len(log.actions)), -1]
    chances = np.array([policy.reach[~policy.covered & (chosen == a)].sum() for a in actions])
    taken = np.bincount(log.transitions.actions, minlength=len(log.actions))
    untried = np.append(taken == 0, False) & (chances > _NEGLIGIBLE)
    if not untried.any() and logged.reach[~logged.covered].sum() > _TOLERATED:
        return (
            f"the log stops before it shows what follows {where(logged, ~logged.covered)}. "
            "Log longer episodes, lower the discount, or if they end there, learn with --terminal."
        )
    if (chance := min(chances.clip(0).sum(), 1)) > _NEGLIGIBLE:
        action = actions[np.argmax(chances * untried if untried.any() else chances)]
        region = where(policy, ~policy.covered & (chosen == action))
        gap, remedy = f"it has no action {region}", "Learn it again from a log with such states."
        if action >= 0:
            how = "never tries it" if untried.any() else "hardly tries it there, if at all"
            gap = f"it would choose {quoted(log.actions[action])} {region}, and the log {how}"
            remedy = "Log some steps that take this action there."
        if untried.any() or chance > _TOLERATED:
            return f"{gap}. {remedy}"
        notes.append(
            f"With a discounted probability of {percent(chance)}, the policy reaches states that "
            f"the log does not cover: {gap}. From there on, it is counted as no better or worse "
            "than the logged behaviour."
        )
    return None
