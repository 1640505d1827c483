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
            help='Such as yield=max, cost=min, "viscosity<65", ph=7 or ph=6.5:7.5. Repeatable.',
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The target of --maximize and its kin.")
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Seek the highest target.")] = False,
    minimize: Annotated[bool, typer.Option("--minimize", help="Seek the lowest target.")] = False,
    above: Annotated[
        float | None, typer.Option(metavar="X", help="Seek rows whose target is above X.")
    ] = None,
    below: Annotated[
        float | None, typer.Option(metavar="X", help="Seek rows whose target is below X.")
    ] = None,
    explore: Annotated[
        bool, typer.Option("--explore", help="Seek the runs that teach most.")
    ] = False,
    count: Annotated[int, typer.Option(metavar="N", min=1, help="How many experiments.")] = 5,
    candidates: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Rows to choose from. By default, the region the data covers."
        ),
    ] = None,
    factors: Factors = None,
    constraints: Constraints = None,
    fix: Annotated[
        list[str] | None,
        typer.Option(metavar="COL=VALUE", help="Pin an input to a value. Repeatable."),
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Give the whole batch one value of an input. Repeatable."),
    ] = None,
    repeats: Annotated[
        bool, typer.Option("--repeats", help="Allow rows that were already tested.")
    ] = False,
    out: OutTable = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Decides the search.")] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Choose the next experiments: to raise or lower targets, to meet limits, or to learn."""
    from occamkit.tables import open_table, write_table
    from occamkit.workflow.suggest import choose, read_request

    check_output(out, model=model, candidates=candidates or model)
    fitted = load_table_model(model)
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
