"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occamkit.errors import InputError, ModelFileError

if TYPE_CHECKING:
    from occamkit.workflow import TableModel
    from occamkit.workflow.policy import TablePolicy

ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A .occam file made by fit or policy.")
]
TablePath = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Parquet or xlsx.")]
TableOrFolder = Annotated[
    Path, typer.Argument(metavar="TABLE", help="CSV, TSV, Parquet or xlsx; or a folder of images.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLS", help="Columns to use as inputs even though they look like identifiers."
    ),
]
OutTable = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The file to write: CSV, TSV, Parquet or xlsx. By default, CSV is printed.",
    ),
]
Factors = Annotated[
    list[str] | None,
    typer.Option(
        "--factor",
        metavar="NAME=VALUES",
        help="An input and its values: heat=20:180, heat=20:180:5, dose=0.01:10:log or "
        "cure=air,oven. Repeatable.",
    ),
]
Constraints = Annotated[
    list[str] | None,
    typer.Option(
        "--constraint", metavar="RULE", help='Such as "a + b + c = 100" or "a <= 2*b". Repeatable.'
    ),
]

_READING_OPTIONS = {
    "sheet": (str | None, "NAME", "The workbook's sheet, by name or by number from 1."),
    "separator": (str | None, "CHAR", "The character between cells, or the word tab."),
    "decimal": (str | None, "CHAR", "The decimal mark: a point or a comma."),
    "encoding": (str | None, "NAME", "The text encoding, such as cp1250."),
    "date_order": (str | None, "dmy|mdy|ymd", "The order of day, month and year."),
    "missing": (list[str] | None, "TEXT", "Another spelling of a missing cell. Repeatable."),
    "header_line": (int | None, "N", "The line that holds the column names."),
    "cells": (
        str | None,
        "A5:F40",
        "The range of cells that holds the table, including its header.",
    ),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the options for reading tables, and pass them to the command's `reading` argument."""

    @functools.wraps(command)
    def with_reading(**arguments: Any) -> None:
        from occamkit.tables import ReadOptions

        reading = ReadOptions(**{name: arguments.pop(name) or None for name in _READING_OPTIONS})
        command(**arguments, reading=reading)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind, typer.Option(metavar=metavar, help=text)],
        )
        for name, (kind, metavar, text) in _READING_OPTIONS.items()
    ]
    parameters = [*own, *added]
    with_reading.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_reading


def split_names(values: list[str] | None, whole: Collection[str] = ()) -> list[str]:
    """Split "a,b" at its commas, unless it is one of the `whole` names."""
    pieces = ([value] if value in whole else value.split(",") for value in values or ())
    return [name if name in whole else name.strip() for piece in pieces for name in piece if name]


def load_model(path: Path) -> "TableModel | TablePolicy":
    """Open what `fit` or `policy` saved."""
    from occamkit.modelfile import load
    from occamkit.workflow import TableModel

    model = load(path)
    if isinstance(model, TableModel):
        return model
    # Only now, so that an ordinary prediction does not load the code of policies.
    from occamkit.workflow.policy import TablePolicy

    if not isinstance(model, TablePolicy):
        raise ModelFileError(
            f"{path} holds a {type(model).__name__}, which knows no column names. "
            "Open it in Python with occamkit.load, or make a model with occamkit fit."
        )
    return model


def load_table_model(path: Path) -> "TableModel":
    from occamkit.workflow import TableModel

    model = load_model(path)
    if not isinstance(model, TableModel):
        raise ModelFileError(f"{path} holds a policy, but this needs a model made by occamkit fit.")
    return model


def check_output(out: Path | None, **others: Path) -> None:
    """Fail now, before any long work, if a table could not or should not be written to `out`."""
    from occamkit.tables._writing import check_table_path

    if out is not None:
        check_apart(out, "output", **others)
        check_table_path(out)


def check_apart(output: Path, role: str, **others: Path) -> None:
    """Refuse to write over another of the command's files."""
    for name, other in others.items():
        exist = output.exists() and other.exists()
        if output.samefile(other) if exist else output.resolve() == other.resolve():
            raise InputError(
                f"The {role} {output} would overwrite the {name}. Choose another name."
            )
