"""Uploaded tables and the tables that go back. Every path is of the server's own making."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import polars as pl

from occamkit.errors import OccamError, TableError
from occamkit.serve import _limits
from occamkit.tables import RawTable, ReadOptions, open_batches, open_table, write_table
from occamkit.tables._text import as_text, unnamed

UPLOAD = "upload"
_SHOWN_ROWS = 20


@dataclass(frozen=True)
class Upload:
    """The file `UPLOAD` in a folder of its own. `name` is what its owner calls it."""

    folder: Path
    name: str
    options: ReadOptions

    def open(self) -> RawTable:
        """Read the table, unless it is beyond the limits."""
        path, n_rows = self.folder / UPLOAD, 0
        with path.open("rb") as file:
            start = file.read(64)
        if start.startswith(b"\x1f\x8b"):
            raise _limits.Refusal(415, f"{self.name} is compressed with gzip. Unpack it first.")
        if start.startswith(b"PK") and b"model.json" in start:
            raise TableError(
                f"{self.name} is a model, not a table. To use it, run occamkit serve with it."
            )
        with self._by_its_name():
            for raw in open_batches(path, self.options):
                n_rows += raw.cells.height
                _limits.check_shape(n_rows, raw.cells.width, _limits.MOST_FILE_ROWS, self.name)
            raw = open_table(path, self.options) if raw.whole else raw
        return replace(raw, source=self.name, notes=list(map(self._renamed, raw.notes)))

    @contextmanager
    def _by_its_name(self) -> Iterator[None]:
        try:
            yield
        except OccamError as error:
            error.args = (self._renamed(str(error)),)
            raise

    def _renamed(self, text: str) -> str:
        return text.replace(str(self.folder / UPLOAD), self.name)


def download_name(source: str, ending: str) -> str:
    """Return a name that any system can save, after the last part of a file's own."""
    return re.sub(r"[^\w+ .-]+", "_", PureWindowsPath(source).stem).strip(" .-")[:100] + ending


def as_download(
    table: pl.DataFrame,
    n_added: int,
    like: RawTable | None,
    folder: Path,
    name: str,
    n_shown: int = _SHOWN_ROWS,
) -> dict[str, Any]:
    """Return the file that a command would write, and its first rows.

    n_added : the columns at the end that are the model's. The last holds the warnings.
    """
    path = folder / f"result{Path(name).suffix}"
    write_table(table, path, like)
    first = [unnamed(cells) for cells in table.head(n_shown)]
    shown = [(c if c.dtype.is_float() or c.dtype.is_integer() else as_text(c)) for c in first]
    return {
        "n_rows": table.height,
        "n_warned": table[:, -1].count(),
        "columns": table.columns,
        "n_added": n_added,
        "first_rows": list(zip(*(cells.to_list() for cells in shown), strict=True)),
        "file": {"name": name, "base64": base64.b64encode(path.read_bytes()).decode()},
    }


def problem_of(error: Exception) -> dict[str, Any]:
    """Return the message, and the readings to choose from if the reader was in doubt."""
    choices = error.choices if isinstance(error, TableError) else ()
    keys = ("option", "value", "label")
    return {"error": str(error), "choices": [dict(zip(keys, one, strict=True)) for one in choices]}
