"""occamkit explain"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from occamkit._numerals import count
from occamkit.cli._options import (
    ModelPath,
    OutTable,
    TableOrFolder,
    check_output,
    load_table_model,
    reads_tables,
)
from occamkit.cli._output import progress_bar, tell

if TYPE_CHECKING:
    import polars as pl

    from occamkit.tables import RawTable, ReadOptions


@reads_tables
def explain(
    model: ModelPath, table: TableOrFolder, out: OutTable = None, *, reading: "ReadOptions"
) -> None:
    """Show how much each input contributes to each row's prediction."""
    from occamkit.tables import append_columns, batches_with_images, write_batches

    fitted = load_table_model(model)
    check_output(out, model=model, table=table)
    n_rows, notes = 0, []

    def results() -> Iterator[tuple["pl.DataFrame", "RawTable"]]:
        nonlocal n_rows, notes
        for raw in batches_with_images(table, reading):
            # The bar must be gone before rows are printed.
            with progress_bar() as progress:
                added = fitted.explain(raw, progress=progress)
            n_rows, notes = n_rows + added.height, raw.notes
            yield append_columns(raw, added), raw

    write_batches(results(), out)
    for note in notes:
        tell(f"Note: {note}")
    if out is not None:
        tell(f"Wrote {count(n_rows, 'row')} to {out}.")
