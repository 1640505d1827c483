"""Linear constraints, read from text such as "2*a + b <= 300". Nothing is evaluated as code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError, TableError
from occamkit.tables import RawTable, find_column
from occamkit.tables._text import quoted
from occamkit.workflow.space._factor import Factor

_SIGNS = str.maketrans({"≤": "<=", "≥": ">="})
_DEEPEST = 20
_EXAMPLE = 'as in "2*a + b <= 300" or "a + b + c = 100"'


@dataclass(frozen=True, eq=False)
class Constraint:
    """A weighted sum of a row lies between `low` and `high`.

    strict : it may not equal them.
    give : how far it may miss them. Only what a table shows has any, and it is infinite for a sum
        that is merely aimed at.
    """

    text: str
    weights: Array
    low: float
    high: float
    strict: bool = False
    give: float = 0.0
    stated: bool = True


def read_constraints(
    texts: Any, factors: Sequence[Factor], targets: Sequence[str] = ()
) -> list[Constraint]:
    """Return the constraints of one text or several. "1 <= a + b <= 2" gives two.

    targets : names that no constraint may use.
    """
    texts = [texts] if isinstance(texts, str) else [] if texts is None else texts
    if not isinstance(texts, list | tuple) or not all(isinstance(x, str) for x in texts):
        raise InputTypeError(f"constraints must be a list of texts, {_EXAMPLE}.")
    return [one for text in texts for one in _read(text.strip(), factors, targets)]


def _read(text: str, factors: Sequence[Factor], targets: Sequence[str]) -> list[Constraint]:
    try:
        parts = _parse(text, [factor.name for factor in factors], targets)
        sides = zip(pairwise(parts[::2]), parts[1::2], strict=True)
        return [_compare(text, left - right, sign, factors) for (left, right), sign in sides]
    except (InputError, TableError) as error:
        raise InputError(f"Cannot use the constraint {text[:200]!r}. {error}") from None


def _compare(text: str, form: Array, sign: str, factors: Sequence[Factor]) -> Constraint:
    weights, limit = form[:-1], -form[-1] + 0.0
    if not np.isfinite(form).all():
        raise InputError("It divides by zero, or has a number that is too large.")
    if not weights.any():
        raise InputError("It limits no input, since none appears in it or their terms cancel.")
    for factor in (f for f, w in zip(factors, weights, strict=True) if w and f.levels is not None):
        raise InputError(
            f"{factor.name} is a category. To allow only some levels, list them in --factor."
        )
    low, high = -np.inf if "<" in sign else limit, np.inf if ">" in sign else limit
    return Constraint(text, weights, low, high, strict="=" not in sign)


def _parse(text: str, names: list[str], targets: Sequence[str]) -> list[Any]:
    """Return sides and signs in turn. A side holds each name's weight, and then a constant."""
    import pyparsing as pp

    forms, table = np.eye(len(names) + 1), RawTable(pl.DataFrame(schema=names), "the inputs")

    def named(tokens: Any) -> list[Array]:
        if tokens[0] in targets:
            raise InputError(f"{tokens[0]} is a result, not an input. Limit it with --goal.")
        return [forms[names.index(find_column(table, tokens[0]))]]

    # The longest name first, so that "dose (mg)" and "1-butanol" need no quotes.
    words = [x for x in (*names, *targets) if not re.fullmatch(r"[\d.]*", x)]
    words.sort(key=len, reverse=True)
    known = pp.Regex(f"(?:{'|'.join(map(re.escape, words)) or '(?!)'})(?!\\w)", re.IGNORECASE)
    in_quotes = pp.MatchFirst(pp.QuotedString(mark) for mark in "`'\"")
    number = pp.Regex(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    number.set_parse_action(lambda tokens: [float(tokens[0]) * forms[-1]])
    name, unknown = (x.set_parse_action(named) for x in (known | in_quotes, pp.Regex(r"\w+")))

    side = pp.Forward()
    bracketed = pp.Suppress("(") + side + pp.Suppress(")")
    multiple = (number + pp.Opt(name | bracketed)).set_parse_action(lambda x: [_times(*x)])
    signed = pp.Opt(pp.one_of("+ - −"), "+") + (name | multiple | bracketed | unknown)
    signed.set_parse_action(lambda tokens: [tokens[1] if tokens[0] == "+" else -tokens[1]])
    term = (signed + (pp.one_of("* × · /") + signed)[...]).set_parse_action(_fold)
    side <<= (term + (pp.one_of("+ - −") + term)[...]).set_parse_action(_fold)
    sign = pp.one_of("<= >= == = < > ≤ ≥").set_parse_action(lambda x: x[0].translate(_SIGNS))

    depths = np.cumsum([(letter == "(") - (letter == ")") for letter in text])
    if depths.max(initial=0) > _DEEPEST:
        raise InputError(f"It has more than {_DEEPEST} levels of nested brackets.")
    try:
        with np.errstate(all="ignore"):
            return list((side + (sign + side)[1, ...]).parse_string(text, parse_all=True))
    except pp.ParseException as error:
        rest = text[error.loc :].strip()
        problem = f"It is unclear from {quoted(rest)} on." if rest else "It ends too soon."
        remedy = f"Compare sums of inputs with plain numbers, {_EXAMPLE}."
        if rest.startswith(","):
            remedy = "Write numbers with decimal points, and give each rule its own --constraint."
        raise InputError(f"{problem} {remedy}") from None


def _fold(tokens: Any) -> list[Array]:
    total = tokens[0]
    for sign, form in zip(tokens[1::2], tokens[2::2], strict=True):
        if sign in "+-−":
            total = total + form if sign == "+" else total - form
        elif sign != "/":
            total = _times(total, form)
        elif form[:-1].any():
            raise InputError("It is not linear. Write a ratio such as a/b <= 2 as a <= 2*b.")
        else:
            total = total / form[-1]
    return [total]


def _times(first: Array, second: Array | None = None) -> Array:
    if second is None:
        return first
    if first[:-1].any() and second[:-1].any():
        raise InputError("It is not linear: multiply an input only by a number.")
    return first * second[-1] if first[:-1].any() else second * first[-1]
