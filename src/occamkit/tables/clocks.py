"""Times of day and durations, such as 13:45 and 1:02:10, as seconds."""

import polars as pl

from occamkit.tables.numbers import stray_error
from occamkit.tables.raw import RawTable
from occamkit.tables.text import first_true

_CLOCK = (
    r"(?i)^(?P<sign>-)?(?P<first>[0-9]{1,5}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?"
    r"(?P<fraction>[.,][0-9]+)?(?: ?(?P<half>[ap])\.?m\.?)?$"
)
_TWO_FIELDS, _SECONDS = "^-?([0-9]+):[0-9]{2}$", r"^(-?[0-9]+(?:[.,][0-9]+)?) ?s$"


def is_clock_column(cells: pl.Series) -> bool:
    """Tell whether tidy cells are times, perhaps with a few stray cells among them."""
    times = cells.filter(cells.str.contains(_CLOCK))
    if (
        times.is_empty()
        or 10 * (len(times) + cells.str.contains(_SECONDS).sum()) < 9 * cells.count()
    ):
        return False
    # 1:10 and 1:20 are dilutions or scales.
    return not times.str.contains("^1:[0-9]{2}$").all()


def check_one_form(raw: RawTable, name: str, cells: pl.Series) -> None:
    """Refuse 59:30 beside 1:02:10, where the shorter form is unlikely to be hours and minutes."""
    row = first_true(cells.str.extract(_TWO_FIELDS).cast(pl.Float64) > 24)
    if row is not None and cells.str.contains(":.*:").any():
        raise raw.cell_error(
            name, row, "which could be hours or minutes. Write every cell as hours:minutes:seconds."
        )


def to_seconds(raw: RawTable, name: str, cells: pl.Series) -> pl.Series:
    """Read tidy cells as a spreadsheet does: 1:30 is hours and minutes, but 1:30.5 is minutes."""
    fields = cells.str.extract_groups(_CLOCK).struct.unnest()
    first, second, third = (
        pl.col(field).cast(pl.Float64) for field in ("first", "second", "third")
    )
    fraction = pl.col("fraction").str.replace("[.,]", "0.").cast(pl.Float64)
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(first).otherwise(first % 12 + 12 * (half == "p"))
    whole = (
        pl.when(third.is_null() & fraction.is_not_null())
        .then(60 * first + second)
        .otherwise(3600 * hours + 60 * second + third.fill_null(0))
    )
    sign = pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    values = fields.select(sign * (whole + fraction.fill_null(0))).to_series()
    values = values.fill_null(cells.str.extract(_SECONDS).str.replace(",", ".").cast(pl.Float64))
    if (row := first_true(cells.is_not_null() & values.is_null())) is not None:
        raise stray_error(raw, name, row, "a time such as 13:45 or 1:02:10")
    return values
