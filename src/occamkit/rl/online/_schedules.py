"""Numbers that fall as learning goes on, and the rules of exploration that use them."""

import math
from dataclasses import dataclass
from typing import TypeAlias

from occamkit._checks import check_choice, check_non_negative, check_positive
from occamkit.errors import InputError, InputTypeError

# What the compiled code reads: start, floor, scale, power and clock. A power of 0 is geometric.
Packed: TypeAlias = tuple[float, float, float, float, float]
_CLOCKS = ("visit", "step", "episode")


@dataclass(frozen=True)
class Harmonic:
    """max(floor, start / (1 + t / delay) ** power), where t counts visits, steps or episodes.

    A learning rate counts the visits to the state and action, and exploration those to the state.
    `Harmonic(1, 1)` makes a running mean. As a learning rate, any power in (0.5, 1] converges.
    """

    start: float = 1.0
    delay: float = 1.0
    power: float = 1.0
    floor: float = 0.0
    per: str = "visit"

    def __post_init__(self) -> None:
        check_positive(delay=self.delay, power=self.power)
        _check_schedule(self)


@dataclass(frozen=True)
class Geometric:
    """max(floor, start * factor ** t), where t counts visits, steps or episodes."""

    start: float = 1.0
    factor: float = 0.99
    floor: float = 0.0
    per: str = "episode"

    def __post_init__(self) -> None:
        check_positive(factor=self.factor)
        if self.factor > 1:
            raise InputError(f"factor must be at most 1, not {self.factor!r}.")
        _check_schedule(self)


Schedule: TypeAlias = float | Harmonic | Geometric


def _check_schedule(schedule: Harmonic | Geometric) -> None:
    check_positive(start=schedule.start)
    check_non_negative(floor=schedule.floor)
    check_choice("per", schedule.per, _CLOCKS)
    if schedule.floor > schedule.start:
        raise InputError(f"floor is {schedule.floor}, above start={schedule.start}. Swap them.")


def pack(name: str, schedule: Schedule) -> Packed:
    """Return the argument `name`, a number or a schedule, as the compiled code reads it."""
    if isinstance(schedule, Harmonic):
        scale, power = 1 / schedule.delay, float(schedule.power)
    elif isinstance(schedule, Geometric):
        scale, power = math.log(schedule.factor), 0.0
    else:
        check_non_negative(**{name: schedule})
        return float(schedule), 0.0, 0.0, 1.0, 0.0
    clock = float(_CLOCKS.index(schedule.per))
    return float(schedule.start), float(schedule.floor), float(scale), power, clock


@dataclass(frozen=True)
class EpsilonGreedy:
    """With probability `epsilon` any available action, and otherwise the best. Ties are random."""

    epsilon: Schedule = 0.1

    def __post_init__(self) -> None:
        if pack("epsilon", self.epsilon)[0] > 1:
            raise InputError(f"epsilon is a probability, so at most 1, not {self.epsilon!r}.")


@dataclass(frozen=True)
class Softmax:
    """Actions in proportion to exp(Q / temperature). The temperature is in units of reward."""

    temperature: Schedule = 1.0

    def __post_init__(self) -> None:
        pack("temperature", self.temperature)


@dataclass(frozen=True)
class CountBonus:
    """Each action once, and then the largest Q + bonus √(log N / n).

    N counts the visits to the state, and n those that took the action. `bonus` should be about
    as large as the spread of the returns.
    """

    bonus: Schedule = 1.0

    def __post_init__(self) -> None:
        pack("bonus", self.bonus)


Exploration: TypeAlias = EpsilonGreedy | Softmax | CountBonus


def pack_exploration(exploration: Exploration) -> tuple[int, Packed]:
    """Return the number of the rule, and the schedule of its one setting."""
    for rule, kind in enumerate((EpsilonGreedy, Softmax, CountBonus)):
        if isinstance(exploration, kind):
            return rule, pack(*next(iter(vars(exploration).items())))
    raise InputTypeError(
        "exploration must be an EpsilonGreedy, a Softmax or a CountBonus, such as "
        f"EpsilonGreedy(0.1), not {exploration!r}."
    )
