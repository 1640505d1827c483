"""A policy in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from occamkit._types import Array, Indices, Mask
from occamkit.workflow.policy._states import StateColumn

_MAX_RULES, _MIN_GAIN = 12, 1e-3


@dataclass(frozen=True)
class Rule:
    """Where the policy takes an action.

    where : the condition, in words.
    steps, steps_with_action : the logged steps that meet it, and those that took this action.
    agreement : the share of those steps for which the policy is exactly the rule.
    untried : the actions that the log never took there.
    """

    where: str
    action: str
    steps: int
    steps_with_action: int
    agreement: float
    untried: tuple[str, ...]


def find_rules(
    columns: Sequence[StateColumn],
    names: Sequence[str],
    states: Array,
    logged: Indices,
    chosen: Indices,
) -> tuple[Rule, ...]:
    """Return the leaves of a tree that mimics `chosen`, exactly if the states are few."""
    distinct, first, numbers, visits = np.unique(
        states, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    rules = []
    for above, at_most in _leaves(distinct, chosen[first], visits):
        inside = np.all((distinct > above) & (distinct <= at_most), axis=1)[numbers]
        action = int(np.bincount(chosen[inside]).argmax())
        taken = np.bincount(logged[inside], minlength=len(names))
        rules.append(
            Rule(
                " and ".join(_conditions(columns, distinct, above, at_most)) or "always",
                names[action],
                int(inside.sum()),
                int(taken[action]),
                float(np.mean(chosen[inside] == action)),
                tuple(name for name, times in zip(names, taken, strict=True) if not times),
            )
        )
    return tuple(rules)


def region_of(columns: Sequence[StateColumn], states: Array, weights: Array) -> str:
    """Say where the states lie that hold most of the weight."""
    order = np.argsort(-weights)
    total = np.cumsum(weights[order].clip(0))
    heavy = states[order[: np.searchsorted(total, 0.8 * total[-1]) + 1]]
    above = np.nextafter(heavy.min(axis=0), -np.inf)
    words = " and ".join(_conditions(columns, states, above, heavy.max(axis=0)))
    return f"where {words}" if words else "in many states"


def _leaves(states: Array, chosen: Indices, visits: Indices) -> Iterator[tuple[Array, Array]]:
    """Yield boxes (above, at most) that part the states. Their faces lie at logged values."""
    # The tree works in single precision, so it is given ranks.
    values, ranks = zip(*(np.unique(c, return_inverse=True) for c in states.T), strict=True)
    least = _MIN_GAIN if len(states) > _MAX_RULES else 0.0
    model = DecisionTreeClassifier(
        max_leaf_nodes=_MAX_RULES, min_impurity_decrease=least, random_state=0
    )
    tree: Any = model.fit(np.column_stack(ranks), chosen, sample_weight=visits).tree_

    def actions(node: int) -> set[int]:
        if (left := tree.children_left[node]) < 0:
            return {tree.value[node].argmax()}
        return actions(left) | actions(tree.children_right[node])

    def boxes(node: int, above: Array, at_most: Array) -> Iterator[tuple[Array, Array]]:
        if len(actions(node)) == 1:
            yield above, at_most
            return
        split = np.arange(len(above)) == tree.feature[node]
        limit = values[tree.feature[node]][int(tree.threshold[node])]
        yield from boxes(tree.children_left[node], above, np.where(split, limit, at_most))
        yield from boxes(tree.children_right[node], np.where(split, limit, above), at_most)

    return boxes(0, np.full(len(values), -np.inf), np.full(len(values), np.inf))


def _conditions(
    columns: Sequence[StateColumn], states: Array, above: Array, at_most: Array
) -> Iterator[str]:
    start = 0
    for column in columns:
        own, name = slice(start, start + column.width), column.column.name
        if column.levels:
            flags = np.eye(column.width)
            words = _labels(column, np.all((flags > above[own]) & (flags <= at_most[own]), axis=1))
        else:
            words = _range(states[:, start], above[start], at_most[start], column.column.unit)
        if words:
            yield f"{name} is {words}"
        start = own.stop


def _labels(column: StateColumn, allowed: Mask) -> str:
    levels = np.array(column.levels)
    if allowed.all():
        return ""
    if allowed.sum() > 3 and allowed.mean() > 0.5:
        return "not " + " or ".join(levels[~allowed])
    return " or ".join(levels[allowed])


def _range(values: Array, above: float, at_most: float, unit: str | None) -> str:
    inside = values[(values > above) & (values <= at_most)]
    # Enough digits to tell apart a thousandth of the column's range.
    digits = 4 + int(np.log10(max(np.abs(values).max() / (np.ptp(values) or np.inf), 1)))

    def show(value: float) -> str:
        shown = value if value % 1 == 0 else float(f"{value:.{digits}g}")
        return f"{shown:.15g} {unit or ''}".rstrip()

    low, high = inside.min(), inside.max()
    if len(inside) == len(values):
        return ""
    if low == high:
        return show(low)
    if low == values.min():
        return f"at most {show(high)}"
    return f"at least {show(low)}" if high == values.max() else f"{show(low)} to {show(high)}"
