"""Fill the page's template from a fitted model."""

import os
import re
import shlex
from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from occamkit._files import PathLike, atomic_write
from occamkit.errors import InputTypeError
from occamkit.plots import ModelPlots
from occamkit.report._campaign import best_section, trade_offs
from occamkit.report._figures import (
    classification_figures,
    distribution_figures,
    regression_figures,
)
from occamkit.report._findings import findings
from occamkit.report._sections import equation_section, rule_section
from occamkit.report._templates import fill_template
from occamkit.report._verdicts import quality_verdict
from occamkit.workflow import TableModel
from occamkit.workflow.text import check_sections, in_words, split_notes

# The user's text has been escaped, so `<` begins only the page's own tags.
_TAG = re.compile(r"<[^>]*>")
_ANCHOR = re.compile(r' id="|href="#(?!targets")|url\(#')


def render_report(
    model: TableModel, *, source: PathLike | None = None, model_file: PathLike | None = None
) -> str:
    """Return the report on a fitted or loaded model: one HTML page that fetches nothing.

    source : the name of the table's file, for the heading.
    model_file : where the model is saved, for the example command; by default after `source`.
    """
    if not isinstance(model, TableModel):
        raise InputTypeError(f"A report needs a fitted TableModel, not a {type(model).__name__}.")
    source = os.fspath(source) if source else None
    model_file = _shell_word(model_file or f"{PurePath(source or '').stem or 'model'}.occam")
    names, chapters = model.targets_, []
    can_fail = bool(model.unfinished_ and model.unfinished_.failure)
    for number, name in enumerate(names, start=1):
        about, several = model.for_target(name).describe(), len(names) > 1
        anchor, prefix = (f"target{number}-", f"{name}_") if several else ("", "")
        more = {"source": source, "model_file": model_file, "prefix": prefix, "can_fail": can_fail}
        html = _chapter(model.for_target(name), about, best=best_section(model, name), **more)
        chapters.append(
            {
                "target": name,
                "anchor": anchor,
                "html": Markup(_with_anchors(html, anchor)),
                "quality": quality_verdict(about),
                "warned": bool(about["warnings"]),
            }
        )
    facts = {"names": in_words(names), "chapters": chapters, "source": source}
    return fill_template("page.html", facts, trade_offs=list(trade_offs(model)))


def _chapter(model: TableModel, about: dict[str, Any], **more: Any) -> str:
    """Return all that the page says of one target."""
    plots, is_regression = ModelPlots(model), not about["classes"]
    figures = None
    if model.held_out_ is not None and is_regression:
        figures = regression_figures(model.held_out_, plots)
    elif model.held_out_ is not None:
        figures = classification_figures(model.held_out_, plots, about["classes"])
    insights = model.insights_
    curves = insights.curves if insights and figures else ()
    warnings, remarks = split_notes(about)
    return fill_template(
        "target.html",
        about,
        is_regression=is_regression,
        is_censored=about["importance_measure"] == "concordance",
        noun="grade" if about["task"] == "ordinal" else "class",
        nouns="grades" if about["task"] == "ordinal" else "classes",
        figures=figures,
        spread=curves and distribution_figures(curves, plots, about["task"]),
        quality=quality_verdict(about),
        other_checks=check_sections(about)[1:],
        found=insights and findings(insights, about, plots),
        ruled=rule_section(about),
        shared=equation_section(about),
        warnings=warnings,
        remarks=remarks,
        **more,
    )


def _with_anchors(html: str, prefix: str) -> str:
    """Keep a chapter's ids, and the links to them, apart from those of the others."""
    return _TAG.sub(lambda tag: _ANCHOR.sub(rf"\g<0>{prefix}", tag[0]), html)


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
