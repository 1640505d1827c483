"""occamkit compare"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._options import Json, TablePath, check_apart, reads_tables, split_names
from occamkit.cli._output import print_json, tell
from occamkit.errors import InputError

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions
    from occamkit.workflow import TreatmentComparison

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_TALLEST_INCHES = 100


@reads_tables
def compare(
    table: TablePath,
    target: Annotated[
        str, typer.Option(metavar="COL", help="The column of measured values to compare.")
    ],
    by: Annotated[
        str, typer.Option(metavar="COL", help="The column that says which treatment each row got.")
    ],
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="LEVEL",
            help=(
                "The treatment to compare with. By default, one named like a control, or else "
                "the first."
            ),
        ),
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLS",
            help=(
                "Columns that identify pairs, blocks or clusters, outermost first, as in "
                "block,plot."
            ),
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Columns not to adjust for, separated by commas."),
    ] = None,
    level: Annotated[
        float, typer.Option(metavar="P", help="The confidence level of the intervals.")
    ] = 0.95,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a figure: PNG, SVG or PDF.")
    ] = None,
    as_json: Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Estimate the differences between treatments, with intervals."""
    from occamkit.tables import open_table
    from occamkit.workflow import compare_treatments

    if plot is not None:
        check_apart(plot, "plot", table=table)
        if plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise InputError(f"Cannot tell the format of {plot}. End it in .png, .svg or .pdf.")
    raw = open_table(table, reading)
    groups, ignore = (split_names(names, raw.cells.columns) for names in (groups, ignore))
    found = compare_treatments(
        raw, target, by, groups=groups, reference=reference, ignore=ignore, level=level
    )
    if plot is not None:
        _save_plot(found, plot)
        tell(f"Plot: {plot}")
    if as_json:
        print_json(found.describe())
    else:
        print(found.summary())


def _save_plot(found: "TreatmentComparison", path: Path) -> None:
    from matplotlib.figure import Figure

    from occamkit._files import atomic_write
    from occamkit.plots import treatment_differences, treatment_means

    height = min(
        max(1.6 + 0.45 * min(len(found.means), 6), 0.2 * len(found.means)), _TALLEST_INCHES
    )
    figure = Figure(figsize=(9, height), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
    treatment_means(found, ax=left)
    treatment_differences(found, ax=right).set_ylabel("")
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
