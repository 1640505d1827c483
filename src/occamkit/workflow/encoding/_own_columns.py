"""The columns of `predict` and `suggest`, pasted back into a table with the results."""

import re
from collections.abc import Collection

import polars as pl

from occamkit.tables import RawTable
from occamkit.tables._text import MISSING_SPELLINGS, first_true, listed, without
from occamkit.tables.columns._categories import as_labels
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._imputed import plain_numbers

# A name that was taken gains occam_, and one that a sheet holds twice gains a number.
_NAME = re.compile(r"(?:occam_)*(.*?)(?: \(\d+\))?", re.DOTALL)
_OF_A_TARGET = re.compile(r"std|lower|upper|median|decision|p_above|p_below")
_OF_ALL_TARGETS = ("warning", "p_limits", "p_failed")
_PREDICTED, _UNNAMED = re.compile("(.+_)?predicted"), re.compile(r"column_\d+")
# Our columns are blank in the rows from before the first batch, and a fit needs this many.
_FIRST_ROWS = 5


def find_own_columns(raw: RawTable, keep: Collection[str]) -> tuple[list[str], list[Note]]:
    """Return the columns that we wrote. They go with a `predicted`, and fill no row that it lacks.

    keep : columns to take as they are, the target among them.
    """
    _refuse_predictions_as_results(raw, keep)
    roles = {name: _role(name) for name in raw.cells.columns if name not in keep}
    found = []
    # From the right, since ours follow any column of the user's that has the same name.
    for anchor in [x for x in reversed(roles) if _PREDICTED.fullmatch(roles[x])]:
        prefix, filled = roles[anchor].removesuffix("predicted"), _is_filled(raw.cells[anchor])
        companions: dict[str, str] = {}
        for name, role in reversed(roles.items()):
            own = role.removeprefix(prefix) if role.startswith(prefix) else ""
            is_class = bool(prefix) and own.startswith("p_")
            if role in _OF_ALL_TARGETS or (
                name not in found and (is_class or _OF_A_TARGET.fullmatch(own))
            ):
                cells = raw.cells[name]
                if not (_is_filled(cells) & ~filled).any() and _fits(own, cells, raw.cells[anchor]):
                    companions.setdefault(role, name)
        # Another program's estimate and its two limits may be real inputs, but then of every row.
        if len(companions) >= 2 + filled.all() or _begins_blank(raw.cells[anchor]):
            found += [anchor, *companions.values()]
    # Rows are often pasted without their headings.
    unnamed = [x for x in roles if _UNNAMED.fullmatch(x) and _begins_blank(raw.cells[x])]
    triples = (raw.cells[unnamed[i : i + 3]] for i in range(len(unnamed) - 2))
    if found or any(_is_interval(*map(plain_numbers, triple)).any() for triple in triples):
        found += unnamed
    found = [name for name in roles if name in found]
    if not found:
        return [], []
    text = (
        f"Columns that suggest or predict wrote are not used as inputs: {listed(found, 5)}. "
        "If one is your own input, use"
    )
    return found, [Note("own-columns", text, option=("keep", found[0]))]


def _refuse_predictions_as_results(raw: RawTable, targets: Collection[str]) -> None:
    """A batch has no column for results, so pasting it as it is puts `predicted` in theirs."""
    names = raw.cells.columns
    for place, name in enumerate(names[:-3]):
        following = names[place + 1 : place + 4]
        if name not in targets or not _begins_blank(raw.cells[following[-1]]):
            continue
        is_ours = (_UNNAMED.fullmatch(x) or _PREDICTED.fullmatch(_role(x)) for x in following)
        if _PREDICTED.fullmatch(_role(name)) or not any(is_ours):
            continue
        y, std, lower, upper = (plain_numbers(raw.cells[x]) for x in (name, *following))
        is_unrounded = as_labels(raw.cells[name]).str.contains(r"[.,]\d{6}")
        is_pasted = is_unrounded & _is_interval(std, lower, upper) & (lower <= y) & (y <= upper)
        if (row := first_true(is_pasted)) is not None:
            raise raw.cell_error(
                name,
                row,
                "which is a prediction pasted from suggest, not a result. Type the result over "
                "it, or clear it if the run is not finished.",
            )


def _role(name: str) -> str:
    return _NAME.sub(r"\1", name.casefold(), count=1)


def _begins_blank(cells: pl.Series) -> bool:
    # One cell settles it for most of the thousands of columns that a table may have.
    if not len(cells) or str(cells[0]) not in ("None", "nan", ""):
        return False
    return not _is_filled(cells[:_FIRST_ROWS]).any() and _is_filled(cells).any()


def _is_interval(std: pl.Series, lower: pl.Series, upper: pl.Series) -> pl.Series:
    """Mark the rows whose interval is a few standard deviations wide."""
    return ((std > 0) & ((upper - lower) / std).is_between(2, 8)).fill_null(False)


def _is_filled(cells: pl.Series) -> pl.Series:
    return without(as_labels(cells), MISSING_SPELLINGS).is_not_null()


def _fits(role: str, cells: pl.Series, predicted: pl.Series) -> bool:
    """Say whether an interval's end lies on its side of most predictions. A mean can be outside."""
    if role not in ("lower", "upper"):
        return True
    gaps = (plain_numbers(cells) - plain_numbers(predicted)).drop_nulls().to_numpy()
    return 2 * (gaps * (1 if role == "lower" else -1) > 0).sum() <= len(gaps)
