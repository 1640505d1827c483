"""occamkit impute"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._options import TablePath, check_apart, reads_tables, split_names
from occamkit.cli._output import progress_bar, tell

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def impute(
    table: TablePath,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV, TSV, Parquet or xlsx. By default, print CSV."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Columns to neither use nor fill: a,b.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Decides the hidden cells.")] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Fill the missing numbers, and give each a standard deviation."""
    from occamkit.tables import check_table_path, open_table, write_table
    from occamkit.workflow import impute_table

    if out is not None:
        check_apart(out, "output", table=table)
        check_table_path(out)
    raw = open_table(table, reading)
    with progress_bar() as progress:
        names = split_names(ignore, raw.cells.columns)
        result = impute_table(raw, ignore=names, random_state=seed, progress=progress)
    write_table(result.table, out, like=raw)
    for note in result.notes:
        tell(f"Note: {note}")
