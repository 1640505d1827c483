"""The columns of `predict` and `suggest`, pasted back into a table with the results."""

import re
from collections.abc import Collection

import polars as pl

from occamkit.tables import RawTable
from occamkit.tables._text import MISSING_SPELLINGS, listed, without
from occamkit.tables.columns._categories import as_labels
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._imputed import plain_numbers

# A name that was taken gains occam_, and one that a sheet holds twice gains a number.
_NAME = re.compile(r"(?:occam_)*(.*?)(?: \(\d+\))?", re.DOTALL)
_OF_A_TARGET = re.compile(r"std|lower|upper|median|decision|p_above|p_below")
_OF_ALL_TARGETS = ("warning", "p_limits", "p_failed")


def find_own_columns(raw: RawTable, keep: Collection[str]) -> tuple[list[str], list[Note]]:
    """Return the columns that we wrote. They go with a `predicted`, and fill no row that it lacks.

    keep : columns to take as they are.
    """
    roles = {
        name: _NAME.sub(r"\1", name, count=1) for name in raw.cells.columns if name not in keep
    }
    found = []
    # From the right, since ours follow any column of the user's that has the same name.
    for anchor in [x for x in reversed(roles) if re.fullmatch("(.+_)?predicted", roles[x])]:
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
        if len(companions) >= 2 + filled.all():
            found += [anchor, *companions.values()]
    found = [name for name in roles if name in found]
    if not found:
        return [], []
    text = f"{listed(found, 5)} came from suggest or predict, and were left out. To keep one, use"
    return found, [Note("own-columns", text, option=("keep", found[0]))]


def _is_filled(cells: pl.Series) -> pl.Series:
    return without(as_labels(cells), MISSING_SPELLINGS).is_not_null()


def _fits(role: str, cells: pl.Series, predicted: pl.Series) -> bool:
    """Say whether an interval's end lies on its side of most predictions. A mean can be outside."""
    if role not in ("lower", "upper"):
        return True
    gaps = (plain_numbers(cells) - plain_numbers(predicted)).drop_nulls().to_numpy()
    return 2 * (gaps * (1 if role == "lower" else -1) > 0).sum() <= len(gaps)
