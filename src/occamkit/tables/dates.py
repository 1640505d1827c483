"""Text to dates and times, in any of the local orders."""

import datetime
from collections.abc import Iterable

import polars as pl

from occamkit.tables.categories import as_labels
from occamkit.tables.notation import date_order_shown
from occamkit.tables.numbers import stray_error
from occamkit.tables.raw import RawTable
from occamkit.tables.text import MISSING_SPELLINGS, first_true, quoted, unnamed, without

_ORDERS = ("dmy", "mdy", "ymd")

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "jan january januar janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar févr février febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_MONTHS = {
    name: str(number)
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
}
_MONTH = "(?:" + "|".join(sorted(_MONTHS, key=len, reverse=True)) + ")"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? )(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone_hours>[-+][0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?)?"
)
# `first` and `middle` are the two fields whose meaning depends on the date order.
_FORMS = tuple(
    f"^{_WEEKDAY}{form}{_TIME}$"
    for form in (
        "(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2})[-/.](?P<day>[0-9]{1,2})",
        "(?P<year>[0-9]{4})[年년] ?(?P<month>[0-9]{1,2})[月월] ?(?P<day>[0-9]{1,2})[日일]",
        f"(?P<first>[0-9]{{1,2}})[-/](?P<middle>[0-9]{{1,2}})[-/]{_YEAR}",
        r"(?P<first>[0-9]{1,2})\. ?(?P<middle>[0-9]{1,2})\. ?(?P<year>[0-9]{4})",
        # Stricter than the others, to leave out version numbers such as 1.2.10.
        r"(?P<first>[0-9]{2})\.(?P<middle>[0-9]{2})\.(?P<year>[0-9]{2})",
        rf"{_DAY}\.?[-/ ]?(?P<month>{_MONTH})\.?,?[-/ ]?{_YEAR}",
        rf"(?P<month>{_MONTH})\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"(?P<year>[0-9]{{4}})[-/ ](?P<month>{_MONTH})[-/ ]{_DAY}",
        "(?P<year>(?:18|19|20)[0-9]{2})-(?P<month>0[1-9]|1[0-2])",
        rf"(?P<month>{_MONTH})\.?[- ](?P<year>[0-9]{{4}})",
    )
)
# The part of a cell whose meaning depends on the date order.
_NUMERIC_DAY = rf"(?i)^{_WEEKDAY}([0-9]{{1,2}}[-/.] ?[0-9]{{1,2}}[-/.] ?(?:[0-9]{{4}}|[0-9]{{2}}))"
# A sheet counts days from the end of 1899. Five digits are 1927 to 2091; fewer may be a year.
_SERIAL, _SERIAL_ORIGIN = r"^[1-6][0-9]{4}(?:[.,][0-9]+)?$", datetime.datetime(1899, 12, 30)
_COMPACT = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$"
_FIELDS = (
    *("year", "month", "day", "first", "middle"),
    *("hour", "minute", "second", "half", "zone_hours", "zone_minutes"),
)
_ANY_FORM = "(?i)" + "|".join(form.replace("?P<", f"?P<f{i}") for i, form in enumerate(_FORMS))


def is_date_column(cells: pl.Series) -> bool:
    """Tell whether tidy cells are dates, perhaps with a few stray cells among them."""
    is_date = cells.str.contains(_ANY_FORM)
    if 2 * is_date.sum() <= cells.count():
        return False
    others = cells.filter(~is_date)
    if others.n_unique() > 10 and 10 * len(others) > cells.count():
        return False
    # Codes such as 40-47-84 have the form of a date, but few of them are dates in any order.
    fields = _split_fields(cells.filter(is_date).head(200))
    return any(2 * _assemble(fields, order).count() >= len(fields) for order in _ORDERS)


def to_dates(
    raw: RawTable, name: str, missing: tuple[str, ...], usual_order: str | None = None
) -> tuple[pl.Series, str | None]:
    """Return a column of text or numbers as times, and the date order that was needed.

    usual_order : the order in training, used when this table does not show its own.
    """

    def text(part: RawTable) -> pl.Series:
        return without(as_labels(unnamed(part.cells[name])), MISSING_SPELLINGS + missing)

    cells = text(raw)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return cells.cast(pl.Datetime("us"), strict=False), None
    fields = _split_fields(distinct.str.replace(_COMPACT, "$1-$2-$3"))
    order = raw.options.date_order if fields["first"].count() else None
    if fields["first"].count() and not order:
        parts = map(text, raw.parts(name)) if raw.whole else [distinct]
        orders = raw.settle(
            ("order", name, missing, usual_order), lambda: _date_orders(raw, parts, usual_order)
        )
        order = orders[0] if len(orders) == 1 else _any_order(raw, name, cells, fields, orders)
    times = _assemble(fields, order or "dmy").fill_null(_from_serials(distinct))
    times = cells.replace_strict(distinct, times, default=None)
    if (row := first_true(cells.is_not_null() & times.is_null())) is not None:
        raise stray_error(raw, name, row, f"a date in {order} order" if order else "a date")
    if distinct.str.contains(_SERIAL).any():
        raw.note(f"Read the numbers in column {quoted(name)} as a spreadsheet's count of days.")
    return times, order


def _from_serials(cells: pl.Series) -> pl.Series:
    days = cells.str.extract(_SERIAL, 0).str.replace(",", ".").cast(pl.Float64)
    seconds = (86_400 * days).round().cast(pl.Int64)
    return pl.select(pl.lit(_SERIAL_ORIGIN) + pl.duration(seconds=pl.lit(seconds))).to_series()


def plainest_dates(times: pl.Series) -> pl.Series:
    """Return Date when no value has a time of day, and else Datetime without a zone, in UTC."""
    if times.dtype == pl.Date:
        return times
    if getattr(times.dtype, "time_zone", None):
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    times = times.dt.cast_time_unit("us")
    return times.dt.date() if (times == times.dt.truncate("1d")).all() else times


def _split_fields(cells: pl.Series) -> pl.DataFrame:
    """Return the text of each field of each cell, with a row of nulls where it is no date."""
    remaining = cells.str.to_lowercase().to_frame("text").with_row_index("row")
    pieces = [pl.DataFrame(schema=dict.fromkeys(_FIELDS, pl.String))]
    for form in _FORMS:
        matches = remaining["text"].str.contains(form)
        if matches.any():
            fields = pl.col("text").str.extract_groups(form).struct.unnest()
            pieces.append(remaining.filter(matches).select("row", fields))
            remaining = remaining.filter(~matches)
    return pl.concat([*pieces, remaining.select("row")], how="diagonal").sort("row")


def _assemble(fields: pl.DataFrame, order: str) -> pl.Series:
    first, middle, last = pl.col("first"), pl.col("middle"), pl.col("year")
    year, day = last, first if order == "dmy" else middle
    if order == "ymd":
        year = pl.when(first.is_null()).then(last).otherwise(first)
        day = pl.when(first.is_not_null()).then(last)
    month = pl.col("month").replace(_MONTHS).fill_null(first if order == "mdy" else middle)
    day = pl.col("day").fill_null(day).fill_null("1")
    # Two-digit years run from 1969 to 2068, as in POSIX.
    number = year.cast(pl.Int32)
    year = pl.when(year.str.len_bytes() <= 2).then((number + 31) % 100 + 1969).otherwise(number)
    date = pl.concat_str(year, month, day, separator="-")

    hour, minute, zone_hours, zone_minutes = (
        pl.col(field).cast(pl.Int64).fill_null(0)
        for field in ("hour", "minute", "zone_hours", "zone_minutes")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    west = pl.col("zone_hours").str.starts_with("-")
    zone = 60 * zone_hours + pl.when(west).then(-zone_minutes).otherwise(zone_minutes)
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    since_midnight = ((60 * (60 * hour + minute - zone) + second) * 1e6).round().cast(pl.Int64)
    time = date.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us")) + pl.duration(
        microseconds=since_midnight
    )
    return fields.select(pl.when(hour <= 24).then(time)).to_series()


def _date_orders(raw: RawTable, parts: Iterable[pl.Series], usual_order: str | None) -> list[str]:
    """Return the orders in which most cells are dates, or the one of them that is known."""
    cells = pl.Series(dtype=pl.String)
    for part in parts:
        cells = cells.append(part.str.extract(_NUMERIC_DAY).drop_nulls()).unique()
    fields = _split_fields(cells)
    # With slashes or points, a two-digit year comes last almost everywhere.
    year_may_lead = cells.str.contains(r"^[0-9]{2}-[0-9]{2}-[0-9]{2}\b").all()
    orders = _ORDERS if year_may_lead or usual_order == "ymd" else _ORDERS[:2]
    readings = {order: _assemble(fields, order) for order in orders}
    most = max(times.count() for times in readings.values())
    possible = [order for order in orders if readings[order].count() == most]
    if len(possible) == 1:
        return possible
    # A column cannot vouch for itself: a leading 24 may be a year as well as a day.
    neighbours = None if date_order_shown([cells]) else raw.date_order
    # Nobody puts the month first between points.
    dotted = "dmy" if cells.str.contains(r"^[0-9]{1,2}\.").all() else None
    for known in (neighbours, dotted, usual_order):
        if known in possible:
            return [known]
    return possible


def _any_order(
    raw: RawTable, name: str, cells: pl.Series, fields: pl.DataFrame, possible: list[str]
) -> str | None:
    """Refuse the first cell whose date depends on the order. Without one, any order will do."""
    one, other = (_assemble(fields, order) for order in possible[:2])
    doubtful = first_true(one != other)
    if doubtful is None:
        return None if "dmy" in possible else possible[0]
    row = first_true(cells == cells.drop_nulls().unique(maintain_order=True)[doubtful])
    assert row is not None
    raise raw.cell_error(
        name,
        row,
        f"which could be {one[doubtful]:%d %B %Y} or {other[doubtful]:%d %B %Y}. Give "
        f"--date-order {possible[0]} for the first, or --date-order {possible[1]} for the second.",
    )
