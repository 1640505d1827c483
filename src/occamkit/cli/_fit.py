"""occamkit fit"""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._cluster import on_cluster
from occamkit.cli._options import Json, Keep, TableOrFolder, reads_tables, split_names
from occamkit.cli._output import print_json, progress_bar, tell
from occamkit.cli._paths import FitFiles
from occamkit.cli._targets import (
    Costs,
    Positive,
    ReferCost,
    by_target,
    read_bounds,
    read_rule,
    target_option,
)
from occamkit.errors import InputError

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def fit(
    table: TableOrFolder,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL", help="The column to predict. Repeat it for several. A folder needs none."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="By default TABLE, ending in .occam.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="HTML", help="By default MODEL, ending in .html.")
    ] = None,
    task: Annotated[
        list[str] | None,
        target_option(
            "KIND",
            "regression, classification, count, proportion or ordinal. By default, as the target "
            "looks.",
        ),
    ] = None,
    event: Annotated[
        list[str] | None, target_option("COL", "1 where the event was seen, 0 if still running.")
    ] = None,
    detection_limit: Annotated[
        list[str] | None, target_option("X", "The limit that cells such as ND lie below.")
    ] = None,
    exposure: Annotated[
        list[str] | None, target_option("COL", "The time or amount in which each count arose.")
    ] = None,
    trials: Annotated[
        list[str] | None, target_option("COL", "Out of how many the target counts successes.")
    ] = None,
    order: Annotated[
        list[str] | None, target_option("A,B,C", "The target's grades, from lowest to highest.")
    ] = None,
    weights: Annotated[
        list[str] | None, target_option("COL", "Count each row as many times as this says.")
    ] = None,
    errors: Annotated[
        list[str] | None, target_option("COL", "Each measurement's known standard deviation.")
    ] = None,
    bounds: Annotated[
        list[str] | None, target_option("LOW:HIGH", "The target's limits, such as 0:100 or 0:")
    ] = None,
    failed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD", help="A target's cell holds this if the run failed. Repeatable."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Columns that are not inputs: a,b.")
    ] = None,
    keep: Keep = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Rows that agree in these are one subject or batch."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Forecast and check rows that are later in this."),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Try only these, such as linear,gp. Alone, linear or logistic gives an equation.",
        ),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The pretrained network for images: on Hugging Face, or a folder."
        ),
    ] = None,
    effort: Annotated[
        str, typer.Option(metavar="quick|normal|thorough", help="How much work to spend.")
    ] = "normal",
    costs: Costs = None,
    refer_cost: ReferCost = None,
    positive: Positive = None,
    compare: Annotated[
        bool, typer.Option(help="Beside an equation, fit the full model to show what it gives up.")
    ] = True,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Decides the held-out rows.")] = 0,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Processes to use. By default, as the job needs."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    as_json: Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Learn to predict a column; write a model and a report."""
    from occamkit.tables import open_with_images
    from occamkit.tables._images import CLASS_COLUMN

    if not (target or table.is_dir()):
        raise InputError("Missing option '--target'. Name the column to predict.")
    # In a list, so that fit can take the only reference and free the text once it is read.
    opened = [open_with_images(table, reading)]
    names = opened[0].cells.columns
    if opened[0].is_folder and CLASS_COLUMN not in names:
        raise InputError(
            f"{table} is a folder, and its images have no classes. Make a subfolder for each, "
            "or name a table that has a column of the images' paths."
        )
    targets = split_names(target, names) or [CLASS_COLUMN]
    rule, cost_files = read_rule(targets, reading, costs, refer_cost, positive)
    files = FitFiles(table, out, report, cost_files)
    # Now, so that a path that cannot be written is refused before the long work.
    files.choose(targets)

    with on_cluster(scheduler), progress_bar() as progress:
        from occamkit.workflow import TableModel

        model = TableModel(
            task=by_target("task", task, targets),
            models=split_names(models) or None,
            backbone=backbone,
            effort=effort,
            random_state=seed,
            n_jobs=jobs,
        )
        model.fit(
            opened.pop(),
            targets,
            split_names(groups, names),
            time=time,
            ignore=split_names(ignore, names),
            keep=split_names(keep, names),
            event=by_target("event", event, targets),
            detection_limit=by_target("detection-limit", detection_limit, targets, float),
            exposure=by_target("exposure", exposure, targets),
            trials=by_target("trials", trials, targets),
            order=by_target("order", order, targets, lambda text: next(csv.reader([text]), [])),
            weights=by_target("weights", weights, targets),
            errors=by_target("errors", errors, targets),
            bounds=by_target("bounds", bounds, targets, read_bounds),
            failed=failed or None,
            **rule,
            compare=compare,
            progress=progress,
            announce=lambda plan: tell(f"Plan: {plan}"),
        )
        out, report = files.write(model)
    if as_json:
        print_json({**model.describe(), "model": str(out), "report": str(report)})
    else:
        print(f"{model.summary()}\n\nModel:  {out}\nReport: {report}")
        if any(model.for_target(name).equation_ for name in model.targets_):
            print("The equation is in the report, and occamkit describe prints it.")
