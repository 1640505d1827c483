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
            metavar="COL",
            help=(
                "The column to predict. Repeat it for several targets. A folder of images needs "
                "none."
            ),
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="Where to save the model. By default, the table's name with .occam.",
        ),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="HTML",
            help="Where to write the report. By default, the model's name with .html.",
        ),
    ] = None,
    task: Annotated[
        list[str] | None,
        target_option(
            "KIND",
            "regression, classification, count, proportion or ordinal. By default, it is "
            "inferred from the target's values.",
        ),
    ] = None,
    event: Annotated[
        list[str] | None,
        target_option(
            "COL",
            "For lifetimes: the column that is 1 where the event was seen, and 0 where the unit "
            "was still running.",
        ),
    ] = None,
    detection_limit: Annotated[
        list[str] | None,
        target_option("X", "The detection limit. A target cell such as ND means a value below it."),
    ] = None,
    exposure: Annotated[
        list[str] | None,
        target_option(
            "COL", "For counts: the column of the time or amount in which each count arose."
        ),
    ] = None,
    trials: Annotated[
        list[str] | None,
        target_option("COL", "For counts of successes: the column with the number of trials."),
    ] = None,
    order: Annotated[
        list[str] | None, target_option("A,B,C", "The target's grades, from lowest to highest.")
    ] = None,
    weights: Annotated[
        list[str] | None,
        target_option("COL", "The column that says how many observations each row stands for."),
    ] = None,
    errors: Annotated[
        list[str] | None,
        target_option("COL", "The column with each measurement's known standard deviation."),
    ] = None,
    bounds: Annotated[
        list[str] | None,
        target_option(
            "LOW:HIGH",
            "The target's least and greatest possible values, such as 0:100. Either may be left "
            "out.",
        ),
    ] = None,
    failed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD",
            help="The word that stands in the target's cell if a run failed. Repeatable.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Columns not to use as inputs, separated by commas."),
    ] = None,
    keep: Keep = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLS",
            help=(
                "Columns that identify related rows, such as a subject or batch. The model is also "
                "tested on new groups."
            ),
        ),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help=(
                "The column of dates or times to forecast along. The model is also tested on later "
                "rows."
            ),
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help=(
                "Try only these candidate models, such as linear,gp. Alone, linear or logistic "
                "gives an equation."
            ),
        ),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The pretrained network for images: its name on Hugging Face, or a folder.",
        ),
    ] = None,
    effort: Annotated[
        str,
        typer.Option(
            metavar="quick|normal|thorough",
            help="Trades speed against accuracy, mainly on large tables.",
        ),
    ] = "normal",
    costs: Costs = None,
    refer_cost: ReferCost = None,
    positive: Positive = None,
    compare: Annotated[
        bool,
        typer.Option(help="For an equation, also fit the full model and compare their accuracy."),
    ] = True,
    seed: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, help="The random seed, which decides the folds of cross-validation."
        ),
    ] = 0,
    jobs: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="The number of processes. By default, it depends on the size of the job.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    as_json: Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Fit a model that predicts a column, and write it with a report."""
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
            # Not **rule: the call would then hold the table, and its text, until the fit ends.
            costs=rule.get("costs"),
            refer_cost=rule.get("refer_cost"),
            positive=rule.get("positive"),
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
