"""Times of day and durations, such as 13:45 and 1:02:10, as numbers."""

import polars as pl

from occamkit.tables._raw import RawTable
from occamkit.tables._text import first_true
from occamkit.tables.columns._numbers import stray_error

_CLOCK = (
    r"(?i)^(?P<sign>-)?(?P<first>[0-9]{1,9}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?"
    r"(?P<fraction>[.,][0-9]+)?(?: ?(?P<half>[ap])\.?m\.?)?$"
)
_TWO_FIELDS, _SECONDS = "^-?([0-9]+):[0-9]{2}$", r"^(-?[0-9]+(?:[.,][0-9]+)?) ?s$"
# Three fields, AM or PM, or a count of seconds.
_SHOWS_UNIT = r"(?i):.*:|[ms]\.?$"


def is_clock_column(cells: pl.Series) -> bool:
    """Tell whether tidy cells are times, perhaps with a few stray cells among them."""
    times = cells.filter(cells.str.contains(_CLOCK))
    if (
        times.is_empty()
        or 10 * (len(times) + cells.str.contains(_SECONDS).sum()) < 9 * cells.count()
    ):
        return False
    # A few values such as 1:10 and 1:20 are dilutions or scales.
    return not (times.str.contains("^1:[0-9]{2}$").all() and times.n_unique() <= 6)


def read_clock(raw: RawTable, name: str, cells: pl.Series) -> tuple[pl.Series, str | None]:
    """Return seconds and "s" if the column shows its unit. Otherwise 1:10 is 70, of no unit."""

    def shows_unit() -> bool:
        columns = (part.cells[name].alias("").cast(pl.String) for part in raw.parts(name))
        return any(
            text.str.contains(_SHOWS_UNIT).any() for text in (columns if raw.whole else [cells])
        )

    if in_seconds := raw.settle(("clock", name), shows_unit):
        is_late = cells.str.extract(_TWO_FIELDS).cast(pl.Float64) > 24
        if (row := first_true(is_late)) is not None:
            problem = "which could be hours or minutes. Write every cell as hours:minutes:seconds."
            raise raw.cell_error(name, row, problem)
    values = clock_values(cells.str.replace(_TWO_FIELDS, "$0:00") if in_seconds else cells)
    values = values.fill_null(cells.str.extract(_SECONDS).str.replace(",", ".").cast(pl.Float64))
    if (row := first_true(cells.is_not_null() & values.is_null())) is not None:
        raise stray_error(raw, name, row, "a time such as 13:45 or 1:02:10")
    return values, "s" if in_seconds else None


def clock_values(cells: pl.Series) -> pl.Series:
    """Count in the last field of each time, or in seconds if it has AM or PM."""
    first, second, third = (
        pl.col(field).cast(pl.Float64) for field in ("first", "second", "third")
    )
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(first).otherwise(first % 12 + 12 * (half == "p"))
    whole = (
        pl.when(third.is_null() & half.is_null())
        .then(60 * first + second)
        .otherwise(3600 * hours + 60 * second + third.fill_null(0))
    )
    fraction = pl.col("fraction").str.replace("[.,]", "0.").cast(pl.Float64).fill_null(0)
    sign = pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    return (
        cells.str.extract_groups(_CLOCK)
        .struct.unnest()
        .select(sign * (whole + fraction))
        .to_series()
    )


def clock_text(value: float, *, in_seconds: bool = True) -> str:
    """Write what `read_clock` reads back as this value."""
    first, last = divmod(round(abs(value), 3), 60)
    start = f"{first // 60:02.0f}:{first % 60:02.0f}" if in_seconds else f"{first:.0f}"
    return f"{'-' if value < 0 else ''}{start}:{last:06.3f}".rstrip("0").rstrip(".")
