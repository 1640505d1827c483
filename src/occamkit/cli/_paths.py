"""Where models and reports go. A path that the user did not name replaces only our own file."""

import html
import itertools
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from occamkit._files import atomic_write, check_writable, written_together
from occamkit.cli._options import check_apart, load_model
from occamkit.cli._output import tell
from occamkit.errors import InputError, OccamError

if TYPE_CHECKING:
    from occamkit.workflow import TableModel
    from occamkit.workflow.policy import TablePolicy

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".xls", ".ods")
_LONGEST_LABEL, _LARGEST_PAGE = 40, 2**26
# Users' text is escaped in a page, so only our own tags can match these.
_HEADING = re.compile(r"<h1>Predicting <bdi>([^<]*)</bdi></h1>")
_FOOTER = "<footer>Made by occamkit "


def ours_or_free(usual: Path, label: str, is_ours: Callable[[Path], bool]) -> Path:
    """Return the first of NAME.ext, NAME.label.ext, NAME.label-2.ext, ... that may be written."""
    label = re.sub(r"[^\w+-]+", "_", label)[:_LONGEST_LABEL]
    first = [usual.stem, f"{usual.stem}.{label}"] if label else [usual.stem]
    stems = itertools.chain(first, (f"{first[-1]}-{k}" for k in itertools.count(2)))
    paths = (usual.with_stem(stem) for stem in stems)
    return next(p for p in paths if not os.path.lexists(p) or (p.is_file() and is_ours(p)))


def tell_if_kept(usual: Path, chosen: Path, what: str, option: str) -> None:
    """Say why a file did not get its usual name."""
    if chosen != usual:
        tell(
            f"Note: {usual} exists and is not an earlier {what}, so it was kept and the new file "
            f"is {chosen}. To choose the name, use {option}."
        )


def beside(table: Path, suffix: str) -> Path:
    """Return the table's name with this ending: in its folder if that is writable, or else here."""
    if table.is_dir():
        table = table if table.name not in ("", "..") else table.resolve()
        path = table.parent / f"{table.name}{suffix}"
    else:
        path = table.with_suffix(suffix)
    return (
        path
        if (table.is_file() or table.is_dir()) and os.access(table.parent, os.W_OK)
        else Path(path.name)
    )


def check_model(path: Path, **others: Path) -> None:
    """Fail now, before any long work, if a model could not or should not be saved there."""
    check_writable(path)
    check_apart(path, "model", **others)
    if path.suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"{path} is named like a table. A model's name ends in .occam.")


def check_report(path: Path, **others: Path) -> None:
    """Fail now, before any long work, if a page could not or should not be written there."""
    check_writable(path)
    check_apart(path, "report", **others)
    if path.suffix.lower() in (*_TABLE_SUFFIXES, ".occam"):
        raise InputError(f"{path} is named like a table or a model. End its name in .html.")


def model_path(usual: Path, targets: Sequence[str]) -> Path:
    """Return where a model of these targets may go unasked."""

    def is_ours(path: Path) -> bool:
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return _targets_in(path.absolute(), version) == set(targets)

    return ours_or_free(usual, "+".join(targets), is_ours)


def policy_path(usual: Path, action: str, reward: str | None) -> Path:
    """Return where a policy may go unasked. Its target is these two columns."""

    def is_ours(path: Path) -> bool:
        roles = getattr(_saved(path), "roles_", None)
        return roles is not None and (roles["action"].name, roles["reward"].name) == (
            action,
            reward,
        )

    return ours_or_free(usual, "policy", is_ours)


def embedding_report_path(usual: Path) -> Path:
    """Return where a report of `embed` may go unasked."""
    return ours_or_free(usual, "", lambda path: 'content="occamkit embed"' in _page(path))


@dataclass(frozen=True)
class FitFiles:
    """The model and the report of a fit.

    out, report : the paths that the user named.
    inputs : the files that the command reads beside the table, by their roles.
    """

    table: Path
    out: Path | None = None
    report: Path | None = None
    inputs: Mapping[str, Path] = field(default_factory=dict)

    def choose(self, targets: Sequence[str]) -> tuple[Path, Path]:
        """Return the two paths, or fail if they could not or should not be written."""
        out = self.out or model_path(beside(self.table, ".occam"), targets)
        check_model(out, table=self.table, **self.inputs)
        report = self.report or ours_or_free(
            out.with_suffix(".html"), "+".join(targets), lambda path: _reports_on(path, targets)
        )
        check_report(report, table=self.table, model=out, **self.inputs)
        return out, report

    def write(self, model: "TableModel") -> tuple[Path, Path]:
        """Write both files or neither, and return their paths."""
        from occamkit.modelfile import save
        from occamkit.report import render_report
        from occamkit.tables._text import listed

        paths = None
        # A fit of another target, run beside this one, may take a name while the page is drawn.
        while paths != (chosen := self.choose(model.targets_)):
            paths, page = chosen, render_report(model, source=self.table.name, model_file=chosen[0])
        out, report = chosen
        with written_together():
            save(model, out)
            with atomic_write(report) as file:
                file.write(page.encode())
        names = listed(model.targets_)
        tell_if_kept(self.out or beside(self.table, ".occam"), out, f"model of {names}", "--out")
        tell_if_kept(
            self.report or out.with_suffix(".html"), report, f"report on {names}", "--report"
        )
        return out, report


def _saved(path: Path) -> "TableModel | TablePolicy | None":
    try:
        return load_model(path)
    except (OccamError, ImportError):
        return None


@lru_cache(maxsize=16)
def _targets_in(path: Path, version: tuple[int, ...]) -> frozenset[str]:
    """A fit asks three times whose file this is. It is loaded again only if it has changed."""
    return frozenset(getattr(_saved(path), "targets_", ()))


def _reports_on(path: Path, targets: Collection[str]) -> bool:
    page = _page(path)
    headings = [html.unescape(name) for name in _HEADING.findall(page)]
    # A page on several targets has a heading for them all, and then one for each.
    return _FOOTER in page and set(headings[1:] or headings) == set(targets)


def _page(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(_LARGEST_PAGE).decode(errors="replace")
    except OSError:
        return ""
