"""occamkit embed"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit._files import written_together
from occamkit._numerals import count
from occamkit.cli._options import Keep, OutTable, TablePath, check_output, reads_tables, split_names
from occamkit.cli._output import progress_bar, tell
from occamkit.cli._paths import beside, check_report, embedding_report_path, tell_if_kept

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def embed(
    table: TablePath,
    method: Annotated[
        str,
        typer.Option(
            metavar="M",
            help="pca, ppca, bayesian-pca, kernel-pca (up to 10,000 rows) or gplvm (2,000).",
        ),
    ] = "pca",
    dimensions: Annotated[
        int, typer.Option(metavar="K", min=1, help="How many coordinates each row gets.")
    ] = 2,
    color: Annotated[
        str | None,
        typer.Option(
            "--color", "--colour", metavar="COL", help="Colours the plot, and is not an input."
        ),
    ] = None,
    out: OutTable = None,
    report: Annotated[
        Path | None, typer.Option(metavar="HTML", help="By default TABLE, ending in .embed.html.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Columns that are not inputs: a,b.")
    ] = None,
    keep: Keep = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds any random start.")] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Give each row a few coordinates, and plot them in a report."""
    from occamkit.tables import append_columns, open_table, write_table

    raw = open_table(table, reading)
    usual = report or beside(table, ".embed.html")
    report = report or embedding_report_path(usual)
    check_report(report, table=table, coordinates=out or table)
    check_output(out, table=table)

    with progress_bar() as progress:
        from occamkit.report import write_embedding_report
        from occamkit.workflow import embed_table

        progress(0, 1, "fitting")
        embedding = embed_table(
            raw,
            method=method,
            dimensions=dimensions,
            color=color,
            ignore=split_names(ignore, raw.cells.columns),
            keep=split_names(keep, raw.cells.columns),
            random_state=seed,
        )
    rows = append_columns(raw, embedding.to_frame())
    with written_together():
        if out is not None:
            write_table(rows, out, like=raw)
        write_embedding_report(embedding, report, source=table.name)

    tell_if_kept(usual, report, "report of embed", "--report")
    for note in embedding.notes:
        tell(f"Note: {note}")
    tell(embedding.summary())
    if out is not None:
        tell(f"Wrote {count(rows.height, 'row')} to {out}.")
    tell(f"Report: {report}")
    # Last, since a reader such as `head` ends the command.
    if out is None:
        write_table(rows, None, like=raw)
