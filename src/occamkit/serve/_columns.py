"""How each column of a table is read, before anything is fitted."""

from typing import Any

from occamkit.errors import OccamError
from occamkit.serve._files import problem_of
from occamkit.tables import RawTable
from occamkit.tables._text import as_text, unnamed
from occamkit.workflow.encoding import is_identifier, learn_feature, note_on_unused, read_inputs
from occamkit.workflow.space import failure_words, without_failures
from occamkit.workflow.targets import read_limits

_EXAMPLES, _LONGEST_EXAMPLE = 3, 40


def describe_table(raw: RawTable) -> dict[str, Any]:
    columns = [_describe_column(raw, name) for name in raw.cells.columns]
    return {"n_rows": raw.cells.height, "columns": columns, "notes": raw.notes}


def _describe_column(raw: RawTable, name: str) -> dict[str, Any]:
    """A problem stops no fit that leaves the column out."""
    first = as_text(unnamed(raw.cells[name]).drop_nulls().head(_EXAMPLES))
    about: dict[str, Any] = {"name": name, "examples": [x[:_LONGEST_EXAMPLE] for x in first]}
    about |= dict.fromkeys(("kind", "values", "missing", "unused", "problem"))
    try:
        return about | _reading(raw, name)
    except OccamError:
        measured = without_failures(raw, [name], failure_words(raw, {name: None}, None))[0]
    # Only a target may have limits and failed runs among its numbers.
    try:
        return about | _reading(read_limits(measured, name).bare, name) | {"kind": "result"}
    except OccamError as error:
        return about | {"problem": problem_of(error)}


def _reading(raw: RawTable, name: str) -> dict[str, Any]:
    [(column, cells)], _ = read_inputs(raw, [name], ())
    about = {"kind": column.kind, "missing": cells.null_count()}
    if not is_identifier(column, cells) and (feature := learn_feature(column, cells)):
        return about | {"values": feature.reading()}
    return about | {"unused": note_on_unused(column, cells).code}
