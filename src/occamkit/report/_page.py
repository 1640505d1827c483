"""Fill the page's template from a fitted model."""

import os
import shlex
from functools import cache
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from occamkit import __version__
from occamkit._files import PathLike, atomic_write
from occamkit.errors import InputTypeError
from occamkit.report import _numbers
from occamkit.report._figures import classification_figures, regression_figures
from occamkit.workflow import TableModel, evaluation_sentences


def render_report(model: TableModel, *, source: PathLike | None = None) -> str:
    """Return the report on a fitted or loaded model: one HTML page that fetches nothing.

    source : the name of the table's file, for the heading.
    """
    if not isinstance(model, TableModel):
        raise InputTypeError(f"A report needs a fitted TableModel, not a {type(model).__name__}.")
    about = model.describe()
    target, unit = about["target"], about["unit"]
    is_regression = about["task"] == "regression"
    if is_regression:
        figures = regression_figures(model.held_out_, f"{target} ({unit})" if unit else target)
    else:
        figures = classification_figures(model.held_out_, about["classes"])
    sentences = evaluation_sentences(about["evaluation"], target, unit)
    source = os.fspath(source) if source else None
    page = _template().render(
        about,
        is_regression=is_regression,
        figures=figures,
        sentences=sentences,
        # Read from the sentences, so that the page and the terminal cannot disagree.
        no_better=sentences[-1].endswith("no better than guessing."),
        source=source,
        model_file=_model_file(source),
        version=__version__,
    )
    # A file name that is not valid UTF-8 arrives with lone surrogates.
    return page.encode(errors="replace").decode()


def write_report(model: TableModel, path: PathLike, *, source: PathLike | None = None) -> None:
    """Write `render_report` to `path` in UTF-8. A failure leaves any existing file as it was."""
    page = render_report(model, source=source)
    with atomic_write(path) as file:
        file.write(page.encode())


def _model_file(source: str | None) -> str:
    """Return the name that `occamkit fit` gives the model, as a shell argument."""
    stem = PurePath(source or "").stem or "model"
    return shlex.quote(f"{'./' if stem.startswith('-') else ''}{stem}.occam")


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("occamkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        amount=_numbers.amount,
        counted=_numbers.count,
        percent=_numbers.percent,
        score=_numbers.score,
    )
    return environment.get_template("page.html")
