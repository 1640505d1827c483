"""Columns that name rows or specimens, rather than measure them."""

import math
import re
from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from occamkit._types import Indices
from occamkit.tables import Column, Kind, RawTable, read_column
from occamkit.tables._text import unnamed
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._features import learn_feature

_THINGS = "specimen|sample|patient|subject|participant|individual|donor|animal|mouse|rat|batch|lot"
_COUNTED = f"{_THINGS}|record|case|order|invoice|ticket|customer|account|part|run|test"
_NUMBER_OF_A_THING = rf"(?i:(^|[\W_])(serial|{_COUNTED})[\W_]*(id|no|nr|num|number|code|#)\.?$)"
_IDENTIFIER = re.compile(
    rf"[a-z]I[Dd]$|{_NUMBER_OF_A_THING}"
    rf"|(?i:(^|[\W_])(id|uuid|guid|barcode|accession|serial)$|^id_|^({_THINGS})$)"
)
_ROW_NUMBER = re.compile(
    r"^\W*(s|sl|sr|row|line|obs|item|entry|exp|experiment|trial|seq)?[\W_]*"
    r"(idx|index|row|rowid|rownames|no|nr|#)\.?$|(^|[\W_])id$|^\W*unnamed|^column.\d+$|^$"
    r"|^(sample|record|case|obs|observation|row.?num(ber)?)$"
    r"|^(run|(run|std).?order|exp|experiment|entry)$",
    re.I,
)
_REMARKS = re.compile(r"(note|comment|remark|observation)s?", re.I)
# Above this share of different values, a column names single rows.
_NEARLY_ALL = 0.8
_ROWS_TO_JUDGE = 20
# Numbers that stand for at most this many groups can be learned from, as labels.
_MOST_LABELS = 50
# So few consecutive numbers lose nothing by being labels; and the digits of a serial number.
_FEW_NUMBERS, _CODE_DIGITS = 10, 5


def read_cells(
    raw: RawTable, name: str, kind: Kind | None = None, rows: Indices | None = None
) -> tuple[Column, pl.Series]:
    column, cells = read_column(raw, name, kind)
    return column, unnamed(cells) if rows is None else unnamed(cells)[rows]


def read_inputs(
    raw: RawTable, names: Iterable[str], keep: Collection[str], rows: Indices | None = None
) -> tuple[list[tuple[Column, pl.Series]], list[Note]]:
    """Read columns, and the numbers of a few batches or the like as labels, unless kept."""
    inputs, notes = [], []
    for name in names:
        column, cells = read_cells(raw, name, rows=rows)
        numbered = column.kind == "number" and is_identifier(column, cells, keep)
        if numbered and _n_values(cells) <= min(cells.count() / 2, _MOST_LABELS):
            text = f"{name} was read as labels, not as an amount. If it is an amount, use"
            notes.append(Note("read-as-labels", text, option=("keep", name), columns=(name,)))
            column, cells = read_cells(raw, name, "category", rows)
        inputs.append((column, cells))
    return inputs, notes


def is_identifier(column: Column, cells: pl.Series, keep: Collection[str] = ()) -> bool:
    """Tell a column that must not be an input as it is. `fit`, `embed` and `impute` all ask.

    Numbers need both the values and the name: 1, 2, 3 may be doses, and a batch may be a size.
    """
    if column.name in keep:
        return False
    named = _has_identifier_name(column)
    if _holds_remarks(column, cells):
        return True
    if column.kind == "category":
        n = cells.count()
        return (named or n >= _ROWS_TO_JUDGE) and _n_values(cells) > _NEARLY_ALL * n
    if column.kind != "number" or not (named or _ROW_NUMBER.search(column.name)):
        return False
    values = cells.drop_nulls().to_numpy()
    distinct, firsts = np.unique(values, return_index=True)
    if len(distinct) < 2 or np.any(distinct % 1):
        return False
    consecutive, once = np.median(np.diff(distinct)) == 1, len(distinct) == len(values)
    if not named or (once and consecutive):
        return bool(once and consecutive)
    if distinct[0] < 0 or math.gcd(*map(int, distinct[:100])) > 1:
        return False  # Signed or round numbers are amounts.
    in_order = np.all(np.diff(firsts) > 0)
    if consecutive and (in_order or distinct[0] <= 1 or len(distinct) <= _FEW_NUMBERS):
        return True
    if once and (in_order or re.search(_NUMBER_OF_A_THING, column.name)):
        return True
    digits = {len(f"{end:.0f}") for end in distinct[[0, -1]]}
    return len(digits) == 1 and max(digits) >= _CODE_DIGITS


def names_groups(column: Column, cells: pl.Series, keep: Collection[str]) -> bool:
    """Say whether the column looks like the batch, the patient or the like of several rows."""
    if not (_has_identifier_name(column) and repeats(cells)):
        return False
    return column.kind == "category" or is_identifier(column, cells, keep)


def note_on_unused(column: Column, cells: pl.Series, fate: str = "left out") -> Note:
    """Give the reason, and the way to overrule it if the column could be used."""
    name, identifies = column.name, is_identifier(column, cells)
    code, reason = "unique", "nearly every row has its own value, as identifiers do"
    if cells.count() == 0:
        code, reason = "empty", "it is empty"
    elif _holds_remarks(column, cells):
        code, reason = "remarks", "it holds remarks on some rows"
    elif _n_values(cells) == 1 or not (identifies or column.kind == "category"):
        code, reason, identifies = "constant", "it is the same in every row", False
    elif column.kind == "number" and not repeats(cells):
        code, reason = "row-number", "it only numbers the rows"
    elif identifies and repeats(cells):
        code, reason = "group-label", "it only identifies groups of rows"
    text = f"{name} was {fate}: {reason}."
    usable = identifies and (column.kind == "number" or repeats(cells))
    if usable and learn_feature(column, cells.drop_nulls()):
        text += " If it is an input after all, use"
        return Note(code, text, option=("keep", name), columns=(name,))
    return Note(code, text, columns=(name,))


def _holds_remarks(column: Column, cells: pl.Series) -> bool:
    """Remarks are written after a run, so they can neither predict it nor be set."""
    return column.kind == "category" and cells.has_nulls() and bool(_REMARKS.fullmatch(column.name))


def _has_identifier_name(column: Column) -> bool:
    return column.unit is None and bool(_IDENTIFIER.search(column.name))


def _n_values(cells: pl.Series) -> int:
    return cells.n_unique() - cells.has_nulls()


def repeats(cells: pl.Series) -> bool:
    """Say whether the column has several values, and many rows share theirs."""
    return 1 < _n_values(cells) <= _NEARLY_ALL * cells.count()
