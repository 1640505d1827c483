"""occamkit impute"""

from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._options import Keep, OutTable, TablePath, check_output, reads_tables, split_names
from occamkit.cli._output import progress_bar, tell

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def impute(
    table: TablePath,
    out: OutTable = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Columns to neither use nor fill: a,b.")
    ] = None,
    keep: Keep = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the random draws.")] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Fill the missing numbers, and give each a standard deviation."""
    from occamkit.tables import open_table, write_table
    from occamkit.workflow import impute_table

    check_output(out, table=table)
    raw = open_table(table, reading)
    with progress_bar() as progress:
        ignore, keep = (split_names(names, raw.cells.columns) for names in (ignore, keep))
        result = impute_table(raw, ignore=ignore, keep=keep, random_state=seed, progress=progress)
    write_table(result.table, out, like=raw)
    for note in result.notes:
        tell(f"Note: {note}")
