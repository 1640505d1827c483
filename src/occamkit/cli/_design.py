"""occamkit design"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit import _numerals
from occamkit.cli._options import (
    Constraints,
    Factors,
    OutTable,
    check_output,
    reads_tables,
    split_names,
)
from occamkit.cli._output import tell
from occamkit.errors import InputError, OccamError

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def design(
    factors: Factors = None,
    constraints: Constraints = None,
    count: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="The number of runs. By default, enough for the factors."
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Add empty columns for the results, as in yield,purity."),
    ] = None,
    after: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Earlier runs. The new ones fill the gaps between them."
        ),
    ] = None,
    out: OutTable = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="The random seed. Another gives other runs.")
    ] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Plan the first experiments from the ranges of the inputs, before there is any data."""
    from occamkit.tables import open_table, write_table
    from occamkit.workflow import design as plan

    check_output(out, **({"earlier runs": after} if after else {}))
    targets, earlier = split_names(target), after and open_table(after, reading)
    runs = plan(factors or [], constraints, count, target=targets, after=earlier, random_state=seed)
    if out is not None and out.is_file() and out.stat().st_size:
        if not _is_unused_plan(out, [name for name in runs.columns if name not in targets]):
            raise InputError(
                f"{out} exists, and may hold results. Choose another name, or delete it first."
            )
        tell(f"Note: {out} held an earlier design without results, which this one replaces.")
    write_table(runs, out)
    if out is not None:
        tell(f"Wrote {_numerals.count(runs.height, 'run')} to {out}. Run them in this order.")


def _is_unused_plan(path: Path, factors: list[str]) -> bool:
    """Say whether a file has values of these factors, and nothing else."""
    from occamkit.tables import open_table

    try:
        raw = open_table(path)
    except OccamError:
        return False
    # The reader notes whatever it leaves out, such as remarks and other sheets.
    return not raw.notes and {cells.name for cells in raw.cells if cells.count()} == set(factors)
