"""How numbers and dates are written, and what a column's cells reveal of their convention."""

from collections.abc import Iterable

import polars as pl

SIGN = "[-+−–]"
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY)"
_EXPONENT = r"(?:[eE][-+−]?[0-9]+)"
_DIGITS = rf"[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?\.?{_EXPONENT}?"
UNIT = r"(?:[^\W\d_]|[%‰°$€£¥₹₩₽₺\x22'])(?:[^\W\d_]|[/°²³·^.$€£ ]|-?[123]\b)*"

# Anything that may be a number in some convention: -1.5, (1,200), $3, 1 234,5 kg, 12-.
BEFORE_DIGITS = rf"^\(?{SIGN}? ?(?:{CURRENCY} ?)?\(?{SIGN}?"
QUANTITY = rf"{BEFORE_DIGITS}{_DIGITS}-? ?(?:{UNIT})?\)?$"
QUANTITY_PARTS = (
    rf"(?P<before>{BEFORE_DIGITS})(?P<digits>{_DIGITS})(?P<minus>-)? ?(?P<unit>{UNIT})?\)?$"
)
# 3,504 and 3.504 are each a whole number in one convention and a fraction in the other.
TWO_READINGS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

# What people and programs put where a number should be, and a measurement beyond a limit.
PLACEHOLDER = r"^(?:\?+|[-+−]?(?i:inf|infinity|∞)|#.+[!?]|#+)$"
_THRESHOLD = r"(?:l\.?o\.?[dq]|[mr]?d\.?l|lloq|rl|limit|detection limit)\.?"
UNDETECTED = (
    r"^(?i:n\.?d\.?|b\.?(?:d\.?l|l\.?[dq]|l\.?o\.?[dq]|q\.?l)\.?"
    rf"|(?:<=?|≤|below)\s*{_THRESHOLD}|(?:not |non-?|un)detect(?:ed|able)?|below detection)$"
)
# A lifetime that was not seen to end, as R and textbooks print it: 8064+.
OPEN_ENDED = r"^([0-9][0-9.,]*) ?\+$"
LIMIT = rf"^[<>≤≥]=? ?[-+]?[.,]?[0-9]|^(?i:[<>] ?[lu]?[lmd][odq][dql]?)$|{UNDETECTED}|{OPEN_ENDED}"

_TELLING_CELLS = 5_000

NUMERIC_DATE = r"^\s*([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?(?:[0-9]{4}|[0-9]{2})\b"


def digits_pattern(mark: str) -> str:
    """Return the regular expression of a number's digits, given its decimal mark."""
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    # One kind of separator a number, so that 1 234,567 has only one reading.
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:{g}[0-9]{{3}})+" for g in (group, "['’ ]"))
    # Groups of two are the Indian convention: 12,34,567.
    grouped += rf"|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return rf"(?:(?:[0-9]+|{grouped})(?:{point}[0-9]*)?|{point}[0-9]+){_EXPONENT}?"


# A bare number, a date or a time.
VALUE = (
    rf"{BEFORE_DIGITS}(?:{digits_pattern('.')}|{digits_pattern(',')}) ?%?\)?$|^-?[0-9]+:[0-9:.,]+$"
    r"|^[0-9]+[-/.][0-9]+[-/.][0-9]+(?:[T ][0-9]+:[0-9][-+:.0-9Z]*(?: [A-Z]+)?)?$"
)
CODE = rf"{BEFORE_DIGITS}[.,]?[0-9]"


def with_one_reading(numbers: pl.Series) -> pl.Series:
    """Add a fourth decimal to a fraction such as 3,504, so that it is not read as thousands."""
    return (numbers + "0").zip_with(numbers.str.contains(TWO_READINGS).fill_null(False), numbers)


def decimal_mark_shown(parts: Iterable[pl.Series]) -> str | None:
    """Return the decimal mark that a column of mostly numbers proves, if it proves just one."""
    marked = pl.Series(dtype=pl.String)
    for cells in (p.slice(i, 50_000) for p in parts for i in range(0, len(p), 50_000)):
        marked = marked.append(cells.filter(cells.str.contains("[.,]"))).head(_TELLING_CELLS)
        if len(marked) == _TELLING_CELLS:
            break
    if marked.is_empty():
        return None
    marked = marked.str.replace_all(r"\s+", " ").str.strip_chars()
    point, comma = (
        marked.str.contains(rf"{BEFORE_DIGITS}{digits_pattern(mark)}-? ?(?:{UNIT})?\)?$")
        for mark in ".,"
    )
    if 2 * (point | comma).sum() <= len(marked):
        return None
    return _only({".": (point & ~comma).any(), ",": (comma & ~point).any()})


def date_order_shown(parts: Iterable[pl.Series]) -> str | None:
    """Return the order that a column's dates prove by a day above 12, if they prove just one."""
    proven, excess_dates = {"dmy": False, "mdy": False}, 0
    for cells in parts:
        dates = cells.filter(cells.str.contains(NUMERIC_DATE))
        excess_dates += 2 * len(dates) - cells.count()
        for group, order in enumerate(proven if len(dates) else (), start=1):
            proven[order] |= (dates.str.extract(NUMERIC_DATE, group).cast(pl.Int32) > 12).any()
    return _only(proven) if excess_dates > 0 else None


def _only(proven: dict[str, bool]) -> str | None:
    choices = [choice for choice, is_proven in proven.items() if is_proven]
    return choices[0] if len(choices) == 1 else None
