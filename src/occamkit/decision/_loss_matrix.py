"""The cost of each decision under each true class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.decision._names import distinct_names, listed
from occamkit.distributions._arguments import as_floats
from occamkit.errors import InputError, InputTypeError


@dataclass(frozen=True, init=False, eq=False)
class LossMatrix:
    """`costs[k, j]` is the cost of `decisions[j]` when the truth is `classes[k]`.

    Decisions default to the classes, but may be any actions. A negative cost is a gain. Rows and
    columns are matched by name, so their order affects no result.
    """

    costs: Array
    classes: tuple[Any, ...]
    decisions: tuple[Any, ...]

    def __init__(self, costs: ArrayLike, classes: Any, decisions: Any = None) -> None:
        classes = distinct_names(classes, "classes")
        decisions = classes if decisions is None else distinct_names(decisions, "decisions")
        table = as_floats(costs, "costs").copy()
        if table.shape != (len(classes), len(decisions)):
            raise InputError(
                f"costs has shape {table.shape}, but needs ({len(classes)}, {len(decisions)}): "
                "a row for each true class and a column for each decision."
            )
        if not np.isfinite(table).all():
            row, column = np.argwhere(~np.isfinite(table))[0]
            raise InputError(
                f"The cost of deciding {decisions[column]!r} when the class is {classes[row]!r} "
                f"is {table[row, column]}. Give a finite number."
            )
        table.flags.writeable = False
        vars(self).update(costs=table, classes=classes, decisions=decisions)

    @classmethod
    def from_mapping(cls, costs: Mapping[Any, Mapping[Any, float]]) -> Self:
        """Build from {true class: {decision: cost}}. Every class must price every decision."""
        if not (isinstance(costs, Mapping) and all(isinstance(r, Mapping) for r in costs.values())):
            raise InputTypeError(
                "costs must be a mapping {true class: {decision: cost}} or a LossMatrix. "
                "Name the rows and columns of an array with LossMatrix(costs, classes, decisions)."
            )
        decisions = list(dict.fromkeys(decision for row in costs.values() for decision in row))
        for name, row in costs.items():
            if missing := [decision for decision in decisions if decision not in row]:
                raise InputError(
                    f"The class {name!r} has no cost for deciding {listed(missing)}. "
                    "Give every class a cost for every decision, even a cost of 0."
                )
        table = [[row[decision] for decision in decisions] for row in costs.values()]
        return cls(table, list(costs), decisions)

    @classmethod
    def zero_one(cls, classes: Any) -> Self:
        """Return the loss under which every mistake costs 1."""
        classes = distinct_names(classes, "classes")
        return cls(1 - np.eye(len(classes)), classes)

    def to_dict(self) -> dict[Any, dict[Any, float]]:
        """Return {true class: {decision: cost}}."""
        return {
            name: dict(zip(self.decisions, row, strict=True))
            for name, row in zip(self.classes, self.costs.tolist(), strict=True)
        }

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == other.to_dict() if isinstance(other, LossMatrix) else False

    def __hash__(self) -> int:
        return hash((frozenset(self.classes), frozenset(self.decisions)))


Costs: TypeAlias = LossMatrix | Mapping[Any, Mapping[Any, float]]


def as_loss_matrix(costs: Costs) -> LossMatrix:
    """Return the matrix of a nested mapping, or the matrix itself."""
    return costs if isinstance(costs, LossMatrix) else LossMatrix.from_mapping(costs)
