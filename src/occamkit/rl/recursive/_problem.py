"""A problem with several algorithms that can finish each other's recursive calls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from occamkit._checks import check_choice
from occamkit._types import Array
from occamkit.errors import InputError

State: TypeAlias = tuple[int, ...]
Steps: TypeAlias = Generator[Any, Any, tuple[Any, float]]


class Outcome(NamedTuple):
    result: Any
    cost: float


@dataclass(slots=True)
class Call:
    """One choice of an algorithm. `cost` leaves out the calls made for its `children`."""

    task: Any
    state: State
    action: int
    cost: float = 0
    children: list[State] = field(default_factory=list)


class RecursiveProblem(ABC):
    """A problem whose every recursive call may be handed to a different algorithm.

    An algorithm takes a task, leaves it unchanged, and returns (result, cost), where the cost
    counts its own operations alone. It makes a recursive call with `result = yield subtask`.
    """

    @property
    @abstractmethod
    def algorithms(self) -> Mapping[str, Callable[[Any], Steps | tuple[Any, float]]]:
        """The algorithms by name. An action is a position in this order."""

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Any:
        """Return a random instance."""

    @abstractmethod
    def describe(self, task: Any) -> State | None:
        """Return the whole numbers that a choice may depend on, or None if the task is trivial."""

    @abstractmethod
    def answer(self, task: Any) -> Any:
        """Return the result of a trivial task, which costs nothing."""

    def prepare(self, instance: Any) -> Any:
        """Check an instance, and return it as the first task."""
        return instance

    def solve(self, instance: Any, policy: Any, *, timed: bool = False) -> Outcome:
        """Return the result and its cost: operations or, if `timed`, seconds.

        `policy` is an algorithm's name, or has `predict(states)`, like `AlgorithmSelector`.
        """
        return run(self, self.prepare(instance), self._chooser(policy), timed)

    def costs(self, instances: Iterable[Any], policy: Any, *, timed: bool = False) -> Array:
        """Return the cost of solving each instance."""
        choose = self._chooser(policy)
        return np.array([run(self, self.prepare(each), choose, timed).cost for each in instances])

    def _chooser(self, policy: Any) -> Callable[[State], int]:
        names = list(self.algorithms)
        if not hasattr(policy, "predict"):
            check_choice("policy, unless it has a predict method,", policy, names)
            only = names.index(policy)
            return lambda state: only
        if (learned := list(getattr(policy, "algorithms_", names))) != names:
            raise InputError(
                f"The policy chooses among {learned}, but this problem has {names}. "
                "Fit it on this problem."
            )

        @cache
        def choose(state: State) -> int:
            action = policy.predict(np.array([state], dtype=np.float64))[0]
            check_choice(f"The policy's action in state {state}", action, range(len(names)))
            return int(action)

        return choose


def run(
    problem: RecursiveProblem,
    task: Any,
    choose: Callable[[State], int],
    timed: bool,
    *,
    first: int | None = None,
    record: Callable[[Call], Any] | None = None,
) -> Outcome:
    """Solve `task`, starting with algorithm `first` if given, and `record` each finished call.

    The calls wait on a list, so their depth is not limited by Python's stack.
    """
    algorithms = list(problem.algorithms.values())
    waiting: list[tuple[Call, Steps]] = []
    total = 0.0
    while True:
        result = None
        if (state := problem.describe(task)) is None:
            result = problem.answer(task)
        else:
            action = choose(state) if waiting or first is None else first
            if waiting:
                waiting[-1][0].children.append(state)
            waiting.append((Call(task, state, action), _steps(algorithms[action], task)))
        while waiting:
            call, steps = waiting[-1]
            started = perf_counter() if timed else 0
            try:
                task = steps.send(result)
            except StopIteration as end:
                result, operations = end.value
                call.cost += perf_counter() - started if timed else operations
                total += call.cost
                waiting.pop()
                if record:
                    record(call)
            else:
                call.cost += perf_counter() - started if timed else 0
                break
        else:
            return Outcome(result, total)


def _steps(algorithm: Callable[[Any], Any], task: Any) -> Steps:
    outcome = algorithm(task)
    if not isinstance(outcome, tuple) and isinstance(outcome, Generator):
        outcome = yield from outcome
    if not (isinstance(outcome, tuple) and len(outcome) == 2 and 0 <= outcome[1] < np.inf):
        raise InputError(
            f"{getattr(algorithm, '__name__', 'An algorithm')} returned {outcome!r:.60}. "
            "Return (result, cost), with a finite cost of zero or more."
        )
    return outcome
