"""occamkit suggest"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit import _numerals
from occamkit.cli._options import (
    Constraints,
    Factors,
    OutTable,
    check_output,
    load_table_model,
    reads_tables,
)
from occamkit.cli._output import tell
from occamkit.errors import InputError, OccamError

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def suggest(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A .occam file made by fit.")],
    goals: Annotated[
        list[str] | None,
        typer.Option(
            "--goal",
            metavar="GOAL",
            help='What you want of a target, such as yield=max, cost=min, "viscosity<65", ph=7 or '
            "ph=6.5:7.5. Repeatable.",
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="Of several targets, the one for --maximize, --minimize, --above or --below.",
        ),
    ] = None,
    maximize: Annotated[
        bool, typer.Option("--maximize", help="Seek the highest value of the target.")
    ] = False,
    minimize: Annotated[
        bool, typer.Option("--minimize", help="Seek the lowest value of the target.")
    ] = False,
    above: Annotated[
        float | None,
        typer.Option(metavar="X", help="Seek runs that are likely to give a result above X."),
    ] = None,
    below: Annotated[
        float | None,
        typer.Option(metavar="X", help="Seek runs that are likely to give a result below X."),
    ] = None,
    explore: Annotated[
        bool,
        typer.Option("--explore", help="Seek the runs that most reduce the model's uncertainty."),
    ] = False,
    count: Annotated[
        int, typer.Option(metavar="N", min=1, help="The number of runs to suggest.")
    ] = 5,
    candidates: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="Choose among these rows. By default, search the ranges of the training table.",
        ),
    ] = None,
    factors: Factors = None,
    constraints: Constraints = None,
    fix: Annotated[
        list[str] | None,
        typer.Option(metavar="COL=VALUE", help="Hold an input at this value. Repeatable."),
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL",
            help="Give all runs one value of this input, which suggest chooses. Repeatable.",
        ),
    ] = None,
    repeats: Annotated[
        bool, typer.Option("--repeats", help="Allow runs that were already made.")
    ] = False,
    out: OutTable = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="The random seed of the search.")
    ] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Choose the next experiments: to raise or lower targets, to meet limits, or to learn."""
    from occamkit.tables import open_table, write_table
    from occamkit.workflow.suggest import choose, read_request

    check_output(out, model=model, candidates=candidates or model)
    fitted = load_table_model(model)
    if out is not None and _is_table_of_results(out, fitted.targets_):
        raise InputError(
            f"{out} holds results, which the suggestions would overwrite. Write them to another "
            "file, and paste them under your table."
        )
    raw = None if candidates is None else open_table(candidates, reading)
    request = read_request(fitted, goals, target, maximize, minimize, above, below, explore)
    stated = {"factors": factors, "constraints": constraints, "fix": fix, "same": same}
    batch = choose(fitted, request, stated | {"reading": reading}, raw, count, repeats, seed)
    write_table(batch.table, out, like=raw)

    for note in [*(raw.notes if raw else ()), *batch.notes]:
        tell(f"Note: {note}")
    rows = _numerals.count(batch.table.height, "row")
    if doubtful := batch.table[:, -1].count():
        tell(f"Warning: see the warning column in {doubtful:,} of {rows}.")
    if out is not None:
        tell(f"Wrote {rows} to {out}.")


def _is_table_of_results(path: Path, targets: tuple[str, ...]) -> bool:
    """Say whether a file has results in rows that have no prediction, as no earlier batch does."""
    from occamkit.tables import open_table

    try:
        columns = open_table(path).cells.get_columns() if path.is_file() else []
    except OccamError:
        return False
    is_batch = any(cells.name.endswith("predicted") and not cells.has_nulls() for cells in columns)
    return not is_batch and any(cells.name in targets and cells.count() for cells in columns)
