"""occamkit describe"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from occamkit._terminal import escape_controls
from occamkit.cli._options import Json, ModelPath, load_model
from occamkit.cli._output import print_json

if TYPE_CHECKING:
    from occamkit.workflow import TableModel


def describe(model: ModelPath, as_json: Json = False) -> None:
    """Print a model's scores, its inputs and its candidate models."""
    from occamkit.workflow import TableModel

    fitted = load_model(model)
    description = fitted.describe()
    if as_json:
        print_json(description)
        return
    print(fitted.summary())
    if not isinstance(fitted, TableModel):
        return
    for name in fitted.targets_:
        if fitted.by_target_:
            print(f"\n{name}\n{'-' * len(name)}")
        _print_parts(fitted.for_target(name))


def _print_parts(fitted: "TableModel") -> None:
    description = fitted.describe()
    if description["equation"]:
        _print_equation(description["equation"])
    _print_columns(
        ("Input", "Kind", "Missing", "Values"),
        [(i["name"], i["kind"], f"{i['missing']:,}", i["values"]) for i in description["inputs"]],
    )
    _print_columns(
        ("Model", "Weight", "Log score", "Log evidence", "Description"),
        [
            (
                result.name,
                f"{result.weight:.0%}",
                f"{result.log_score:.3f}",
                "-" if result.log_evidence is None else f"{result.log_evidence:.1f}",
                result.description,
            )
            for result in fitted.candidates_
        ],
    )


def _print_equation(equation: Mapping[str, Any]) -> None:
    from occamkit.workflow.equation import equation_notes, equation_tables, formula
    from occamkit.workflow.text import section_text

    print("\nThe equation:", *formula(equation), sep="\n  ")
    print(f"\n{section_text('To apply it:', equation_notes(equation))}")
    for header, rows in equation_tables(equation):
        _print_columns(header, rows)


def _print_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    shown = [[escape_controls(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    print()
    for row in shown:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
