"""Frames set aside on disk, so that a long table can be gone over again in little memory."""

import io
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from occamkit._types import Indices
from occamkit.errors import TableError


@dataclass(frozen=True)
class Spooled:
    """Columns in a spool. `offsets` has the start of each, then the end of the last."""

    file: io.BufferedRandom
    offsets: Indices

    def column(self, position: int) -> pl.Series:
        start, end = self.offsets[position : position + 2].tolist()
        self.file.seek(start)
        return pl.read_ipc_stream(self.file.read(end - start)).to_series()

    def __len__(self) -> int:
        return len(self.offsets) - 1


class Spool:
    """A temporary file without a name, which therefore goes however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, columns: Iterable[pl.Series]) -> Spooled:
        """Store columns, each so that it can be read alone for as long as the spool lives."""
        offsets = [self._file.seek(0, io.SEEK_END)]
        try:
            for cells in columns:
                data = cells.to_frame().write_ipc_stream(None).getbuffer()
                offsets.append(offsets[-1] + self._file.write(data))
            self._file.flush()
        except OSError as error:
            raise TableError(
                f"Cannot keep a working copy of the table in {tempfile.gettempdir()}: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from error
        return Spooled(self._file, np.array(offsets))
