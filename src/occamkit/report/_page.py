"""Fill the page's template from a fitted model."""

import os
import shlex
from pathlib import PurePath

from occamkit._files import PathLike, atomic_write
from occamkit.errors import InputTypeError
from occamkit.plots import ModelPlots
from occamkit.report._figures import classification_figures, regression_figures
from occamkit.report._findings import findings
from occamkit.report._sections import equation_section, rule_section
from occamkit.report._templates import fill_template
from occamkit.report._verdicts import quality_verdict
from occamkit.workflow import TableModel
from occamkit.workflow.text._summary import split_notes


def render_report(
    model: TableModel, *, source: PathLike | None = None, model_file: PathLike | None = None
) -> str:
    """Return the report on a fitted or loaded model: one HTML page that fetches nothing.

    source : the name of the table's file, for the heading.
    model_file : where the model is saved, for the example command; by default after `source`.
    """
    if not isinstance(model, TableModel):
        raise InputTypeError(f"A report needs a fitted TableModel, not a {type(model).__name__}.")
    about = model.describe()
    plots, is_regression = ModelPlots(model), about["task"] == "regression"
    figures = None
    if model.held_out_ is not None and is_regression:
        figures = regression_figures(model.held_out_, plots)
    elif model.held_out_ is not None:
        figures = classification_figures(model.held_out_, plots, about["classes"])
    insights = model.insights_
    warnings, remarks = split_notes(about)
    source = os.fspath(source) if source else None
    return fill_template(
        "page.html",
        about,
        is_regression=is_regression,
        figures=figures,
        quality=quality_verdict(about),
        found=insights and findings(insights, about, plots),
        ruled=rule_section(about),
        shared=equation_section(about),
        warnings=warnings,
        remarks=remarks,
        source=source,
        model_file=_shell_word(model_file or f"{PurePath(source or '').stem or 'model'}.occam"),
    )


def write_report(
    model: TableModel,
    path: PathLike,
    *,
    source: PathLike | None = None,
    model_file: PathLike | None = None,
) -> None:
    """Write `render_report` to `path` in UTF-8. A failure leaves any existing file as it was."""
    page = render_report(model, source=source, model_file=model_file)
    with atomic_write(path) as file:
        file.write(page.encode())


def _shell_word(path: PathLike) -> str:
    """Return the file's name as one argument that cannot be taken for an option."""
    name = PurePath(path).name
    return shlex.quote(f"./{name}" if name.startswith("-") else name)
