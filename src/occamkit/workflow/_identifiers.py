"""Columns that name rows or specimens, rather than measure them."""

import re

import numpy as np
import polars as pl

from occamkit.tables import Column

_THINGS = "specimen|patient|subject|participant|batch|lot"
_COUNTED = f"{_THINGS}|sample|record|case|order|invoice|ticket|customer|account|part|run|test"
_IDENTIFIER = re.compile(
    r"[a-z]I[Dd]$|(?i:(^|[\W_])(id|uuid|guid|barcode|accession|serial)$|^id_"
    rf"|(^|[\W_])(serial|{_COUNTED})[\W_]*(id|no|nr|num|number|code|#)\.?$|^({_THINGS})$)"
)
_ROW_NUMBER = re.compile(
    r"^\W*(s|sl|sr|row|line|obs|item|entry|exp|experiment|trial|seq)?[\W_]*"
    r"(idx|index|row|rowid|rownames|no|nr|#)\.?$|(^|[\W_])id$|^\W*unnamed|^column.\d+$|^$"
    r"|^(sample|record|case|obs|observation|row.?num(ber)?)$",
    re.I,
)
# Above this share of different values, a column names single rows.
_NEARLY_ALL = 0.8
_ROWS_TO_JUDGE = 20
# An identifier with this many rows for each of this few values can be learned from, as labels.
_ROWS_A_LABEL, _MOST_LABELS = 5, 50


def is_row_number(column: Column, cells: pl.Series) -> bool:
    """Require both the name and the values: 1, 2, 3 may as well be doses or days."""
    if column.kind != "number" or not _ROW_NUMBER.search(column.name) or cells.null_count():
        return False
    steps = np.diff(np.sort(cells.to_numpy()))
    return bool(len(steps) and np.all((steps >= 1) & (steps % 1 == 0)) and np.median(steps) == 1)


def is_identifier(column: Column, cells: pl.Series) -> bool:
    """Tell a column that must not be an input as it is. `fit`, `embed` and `impute` all ask."""
    if column.kind == "category":
        many = cells.count() >= _ROWS_TO_JUDGE and _is_nearly_unique(cells)
        return many or (has_identifier_name(column) and not suits_labels(cells))
    if column.kind == "number" and has_identifier_name(column):
        return bool(cells.count() and np.all(cells.drop_nulls().to_numpy() % 1 == 0))
    return is_row_number(column, cells)


def has_identifier_name(column: Column) -> bool:
    return column.unit is None and bool(_IDENTIFIER.search(column.name))


def suits_labels(cells: pl.Series) -> bool:
    known = cells.drop_nulls()
    return known.n_unique() <= min(len(known) / _ROWS_A_LABEL, _MOST_LABELS)


def repeats(cells: pl.Series) -> bool:
    """Say whether an identifier names groups of rows."""
    return cells.drop_nulls().n_unique() > 1 and not _is_nearly_unique(cells)


def why_unused(column: Column, cells: pl.Series) -> str:
    if cells.count() == 0:
        return "it is empty"
    if cells.drop_nulls().n_unique() == 1:
        return "it is the same in every row"
    if is_row_number(column, cells):
        return "it only numbers the rows"
    if is_identifier(column, cells) and repeats(cells):
        return "it only identifies groups of rows"
    if column.kind == "category" or is_identifier(column, cells):
        return "nearly every row has its own value, as identifiers do"
    return "it is the same in every row"


def _is_nearly_unique(cells: pl.Series) -> bool:
    return cells.drop_nulls().n_unique() > _NEARLY_ALL * cells.count()
