"""occamkit predict"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._options import ModelPath, TablePath, check_apart, load_table_model, reads_tables
from occamkit.cli._output import tell

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def predict(
    model: ModelPath,
    table: TablePath,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV, TSV, Parquet or xlsx. By default, print CSV."),
    ] = None,
    level: Annotated[
        float, typer.Option(metavar="P", help="How often an interval should hold the truth.")
    ] = 0.95,
    *,
    reading: "ReadOptions",
) -> None:
    """Add predictions, with intervals or probabilities, to a table."""
    from occamkit.tables import append_columns, check_table_path, open_table, write_table

    if out is not None:
        check_apart(out, "output", model=model, table=table)
        check_table_path(out)
    fitted = load_table_model(model)
    raw = open_table(table, reading)
    added = fitted.predict_table(raw, level)
    write_table(append_columns(raw, added), out, like=raw)

    for note in raw.notes:
        tell(f"Note: {note}")
    if doubtful := added["warning"].count():
        tell(f"Warning: see the warning column in {doubtful:,} of {added.height:,} rows.")
    if out is not None:
        tell(f"Wrote {added.height:,} row{'s' * (added.height != 1)} to {out}.")
