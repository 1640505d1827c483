"""The group of each row, for models that give every group an effect of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from occamkit._types import Array
from occamkit.errors import TableError
from occamkit.tables import Column, RawTable, find_column, parse_column
from occamkit.tables._text import unnamed
from occamkit.workflow.encoding._features import NEW_LEVEL

# The name of the groups' labels among the cells of the inputs. No column can have it.
GROUP_CELLS = "\0group"
# The label of every row of a table that lacks the groups' column. No cell is read as it.
UNNAMED_GROUP = ""


@dataclass(frozen=True)
class Groups:
    """columns : rows that agree in these are one group.
    labels : those of the training rows. None if the groups are the levels of an input.
    n_codes : the labels, and one for each training row that had none.
    """

    columns: tuple[Column, ...]
    labels: tuple[str, ...] | None = None
    n_codes: int = 0

    @property
    def name(self) -> str:
        return " and ".join(column.name for column in self.columns)

    def is_absent(self, raw: RawTable) -> bool:
        """Say whether the table lacks the one column that names the groups."""
        try:
            find_column(raw, self.columns[0].name)
        except TableError:
            return len(self.columns) == 1
        return False

    def parse(self, raw: RawTable) -> pl.Series:
        if self.is_absent(raw):
            return pl.repeat(UNNAMED_GROUP, raw.cells.height, eager=True)
        return joined_labels([parse_column(raw, column) for column in self.columns])

    def codes(self, cells: Mapping[str, pl.Series]) -> Array | float:
        """Return each row's place in `labels`, or `NEW_LEVEL`."""
        if GROUP_CELLS not in cells:
            return NEW_LEVEL
        places = cells[GROUP_CELLS].cast(self._known, strict=False).to_physical()
        return np.nan_to_num(places.to_numpy().astype(np.float64), nan=NEW_LEVEL)

    @cached_property
    def _known(self) -> pl.Enum:
        return pl.Enum(self.labels or ())


def joined_labels(columns: Sequence[pl.Series]) -> pl.Series:
    """Return one label for each combination; null for a row that has no label at all."""
    frame = pl.DataFrame({str(i): unnamed(own).cast(pl.String) for i, own in enumerate(columns)})
    joined = pl.concat_str(pl.all().fill_null(""), separator="\0")
    return frame.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(joined)).to_series()
