"""What the user wants of each target, read from options, a mapping or texts."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from occamkit._types import Array
from occamkit.distributions._real import RealPredictive
from occamkit.errors import InputError, InputTypeError
from occamkit.tables._text import listed, quoted
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._bounds import probability_below
from occamkit.workflow.targets._several import find_target

if TYPE_CHECKING:
    from occamkit.workflow._model import TableModel

_SIGNS = {"max": 1, "maximize": 1, "maximise": 1, "min": -1, "minimize": -1, "minimise": -1}
_WISH = re.compile(r"\s*(<=|>=|≤|≥|<|>|==?|)\s*(.*?)\s*", re.DOTALL)
_FORMS = 'yield=max, cost=min, "viscosity<65", ph=7 or ph=6.5:7.5'
# A range with the target between its ends, as in 6.5 < ph < 7.5.
_BETWEEN = re.compile(r"\s*([-+]?[\d.]+)\s*(<=|≤|<)(?!=)(.+?)((?:<=|≤|<).+)")
_HOPELESS = 1e4


@dataclass(frozen=True, eq=False)
class Goal:
    """All that is wanted of one target, whose own model this holds.

    sign : 1 to raise it, -1 to lower it, or 0.
    above, below : strict limits.
    value : a number to hit.
    classes : of a class or a grade, the places of those that will do.
    """

    model: "TableModel"
    sign: int = 0
    above: float = -math.inf
    below: float = math.inf
    value: float | None = None
    classes: tuple[int, ...] | None = None

    @property
    def name(self) -> str:
        return self.model.targets_[0]

    @property
    def limits(self) -> dict[str, float]:
        ends = {"above": self.above, "below": self.below}
        return {side: end for side, end in ends.items() if math.isfinite(end)}

    @property
    def is_limited(self) -> bool:
        return bool(self.limits) or self.classes is not None

    @np.errstate(all="ignore")
    def log_chance(self, design: Design) -> Array:
        """Return the log of the chance that a measurement meets the limits."""
        dist: Any = self.model.ensemble_.predict_dist(design)
        if self.classes is not None:
            return np.log(dist.probs[:, self.classes].sum(axis=1) + 1e-300)
        ends = list(self.limits.values())
        if len(ends) == 1 and isinstance(dist, RealPredictive):
            logs = dist._log_tail(np.asarray(ends[0]), 1 if "below" in self.limits else -1)
        else:
            under = probability_below(dist, self.below) if "below" in self.limits else 1.0
            logs = np.log(under - (dist.cdf(self.above) if "above" in self.limits else 0.0))
        # Beyond a bound there is no chance at all, and then the likeliest to be near it wins.
        return np.where(logs > -np.inf, logs, -_HOPELESS - np.log1p(abs(dist.mean() - ends[0])))


class Request(NamedTuple):
    """is_joint : the goals came by name, and so their limits get one chance together."""

    goals: list[Goal]
    explore: bool
    is_joint: bool


def read_request(
    model: "TableModel",
    stated: Any,
    target: str | None,
    maximize: bool,
    minimize: bool,
    above: Any,
    below: Any,
    explore: bool,
) -> Request:
    """To explore without a goal for any number is to learn about `target`, or else about all."""
    is_simple = maximize or minimize or above is not None or below is not None
    goals = named = [] if stated is None else _named_goals(model, stated)
    if named and (is_simple or target is not None):
        raise InputError(
            "--goal names its own target, so leave out --target, --maximize, --minimize, --above "
            "and --below."
        )
    if not (named or is_simple or explore):
        raise InputError(
            f'Say what you want, as in --goal "{model.targets_[0]}=max", or give exactly one goal '
            "of --maximize, --minimize, --above X and --below X. To learn about the targets "
            "without a goal, use --explore."
        )
    if is_simple:
        goals = [_one_goal(model.for_target(target), maximize, minimize, above, below)]
    if explore and all(goal.classes is not None for goal in goals):
        each = [model.for_target(name) for name in (model.targets_ if target is None else [target])]
        numbers = [Goal(one) for one in each if one.target_.classes is None]
        if not numbers:
            _check_is_number(each[0])
        goals = goals + numbers
    return Request(goals, bool(explore), bool(named))


def _one_goal(model: "TableModel", maximize: bool, minimize: bool, above: Any, below: Any) -> Goal:
    """Return the goal of the options for a single target."""
    limits = {name: x for name, x in (("above", above), ("below", below)) if x is not None}
    if bool(maximize) + bool(minimize) + len(limits) != 1:
        raise InputError(
            "Give exactly one goal: --maximize, --minimize, --above X or --below X. For several, "
            "use --goal. To learn about the target without a goal, use --explore."
        )
    if not _has_two_numbers(model):
        _check_is_number(model)
    for name, limit in limits.items():
        if isinstance(limit, bool) or not isinstance(limit, Real) or not math.isfinite(limit):
            raise InputError(f"{name} must be a finite number, not {limit!r}.")
    goal = Goal(model, bool(maximize) - bool(minimize), **limits)
    return _as_classes(goal) if _has_two_numbers(model) else goal


def _has_two_numbers(model: "TableModel") -> bool:
    """Results of only 0 and 40 so far are read as classes, yet one of them is the greater."""
    classes = model.target_.classes
    return classes is not None and len(classes) == 2 and classes.dtype.kind in "if"


def _as_classes(goal: Goal) -> Goal:
    """Return the goal for the classes whose numbers best meet a numeric goal."""
    target = goal.model.target_
    numbers = np.asarray(target.classes, dtype=float)
    merit = goal.sign * numbers
    wanted = (goal.above < numbers) & (numbers < goal.below) & (merit == merit.max())
    classes = tuple(i for i in goal.classes or (0, 1) if wanted[i])
    if not classes:
        raise InputError(
            f"{goal.name} was fitted as the classes {listed(target.column.levels)}, and neither "
            "meets the goal. If those are amounts, fit again with --task regression."
        )
    return Goal(goal.model, classes=classes)


def _check_is_number(model: "TableModel") -> None:
    if model.target_.classes is not None:
        name, labels = model.targets_[0], listed(model.target_.column.levels)
        raise InputError(
            f"This goal needs a numeric target, but {name} is a class, one of {labels}. If those "
            "are amounts, fit again with --task regression. To seek one class, give "
            f'--goal "{name}=CLASS".'
        )


def _named_goals(model: "TableModel", stated: Any) -> list[Goal]:
    """Return the goals of a mapping such as {"yield": "max"}, or of texts such as "yield=max"."""
    goals: dict[str, Goal] = {}
    for name, wish in _wishes(stated, model.targets_):
        own = model.for_target(name)
        goal = goals.get(own.targets_[0], Goal(own))
        try:
            goals[goal.name] = _with_wish(goal, wish)
        except InputError as error:
            raise InputError(f"Cannot use the goal {quoted(wish)} for {name}. {error}") from None
    return list(goals.values())


def _wishes(stated: Any, targets: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(stated, Mapping):
        for name, given in stated.items():
            several = list(given) if isinstance(given, list | tuple) and given else [given]
            if len(several) == 2 and all(isinstance(x, Real) for x in several):
                several = [f"{several[0]}:{several[1]}"]
            yield from ((str(name), str(wish)) for wish in several)
        return
    texts = [stated] if isinstance(stated, str) else stated
    if not isinstance(texts, list | tuple) or not all(isinstance(x, str) for x in texts):
        raise InputTypeError('goals must map targets to goals, as in {"yield": "max", "ph": 7}.')
    for text in texts:
        if (band := _BETWEEN.fullmatch(text)) and find_target(band[3].strip(), targets):
            yield band[3].strip(), band[2].translate(str.maketrans("<≤", ">≥")) + band[1]
            text = band[3] + band[4]
        # A target's name may itself hold a sign.
        cuts = [sign.start() for sign in re.finditer("[<>=≤≥]", text)]
        if not cuts:
            raise InputError(f"--goal takes a target and a goal, as in {_FORMS}, not {text!r}.")
        known = [cut for cut in cuts if find_target(text[:cut].strip(), targets)]
        cut = max(known, default=cuts[0])
        yield text[:cut].strip(), text[cut:]


def _with_wish(goal: Goal, wish: str) -> Goal:
    match = _WISH.fullmatch(wish)
    assert match
    sign, text = match[1].replace("≤", "<=").replace("≥", ">=").lstrip("="), match[2]
    target = goal.model.target_
    if target.classes is None:
        return _with_number(goal, sign, text)
    # Without a sign, a number must name its class.
    is_numeric = sign or ":" in text or text.lower() in _SIGNS
    if is_numeric and target.task != "ordinal" and _has_two_numbers(goal.model):
        return _as_classes(_with_number(goal, sign, text))
    return _with_classes(goal, sign, text)


def _with_number(goal: Goal, sign: str, text: str) -> Goal:
    if not sign and ":" in text:
        low, _, high = text.partition(":")
        return _with_number(_with_number(goal, ">=", low.strip()), "<=", high.strip())
    if not sign and (goal.sign or goal.value is not None):
        raise InputError(
            "A target can have only one aim: max, min or a value. Limits may be added."
        )
    if not sign and text.lower() in _SIGNS:
        return replace(goal, sign=_SIGNS[text.lower()])
    try:
        number = float(text.removesuffix(goal.model.target_.column.unit or "%"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(
            "Give one goal at a time, with max, min or a plain number that has a decimal point, "
            f"not a comma: {_FORMS}."
        )
    if not sign:
        goal = replace(goal, value=number)
    elif sign[0] == "<":
        limit = math.nextafter(number, math.inf) if "=" in sign else number
        goal = replace(goal, below=min(goal.below, limit))
    else:
        limit = math.nextafter(number, -math.inf) if "=" in sign else number
        goal = replace(goal, above=max(goal.above, limit))
    if goal.above >= goal.below or not (goal.value is None or goal.above < goal.value < goal.below):
        raise InputError("No value meets it together with the target's other goals.")
    return goal


def _with_classes(goal: Goal, sign: str, label: str) -> Goal:
    target = goal.model.target_
    levels = target.column.levels
    if (found := find_target(label, levels)) is None:
        raise InputError(f"It is a class, so name one of {listed(levels)}.")
    if sign and target.task != "ordinal":
        raise InputError("Its classes have no order. Name one with =, or fit again with --order.")
    gaps = np.arange(len(levels)) - levels.index(found)
    wanted = (gaps < 0) & ("<" in sign) | (gaps > 0) & (">" in sign)
    wanted |= (gaps == 0) & (not sign or "=" in sign)
    classes = tuple(i for i in goal.classes or range(len(levels)) if wanted[i])
    if not classes:
        raise InputError("No class meets it, together with any other goal of this target.")
    return replace(goal, classes=classes)
