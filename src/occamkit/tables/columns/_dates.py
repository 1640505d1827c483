"""Text to dates and times, in any of the local orders."""

import datetime
from collections.abc import Iterable
from functools import reduce

import numpy as np
import polars as pl

from occamkit.tables._raw import RawTable
from occamkit.tables._text import MISSING_SPELLINGS, blank_out, first_true, quoted, without
from occamkit.tables.columns._categories import as_labels
from occamkit.tables.columns._clocks import clock_values
from occamkit.tables.columns._notation import date_order_shown
from occamkit.tables.columns._numbers import stray_error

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
_MONTHS = {name: names[:3] for names in _MONTH_NAMES for name in names.split()}
# A day, then perhaps a time and a zone.
_PARTS = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>[^:]*?[0-9日일])"
    r"(?:(?:t|,? )(?P<time>[0-9]{1,2}:[0-9:.,]+(?: ?[ap]m)?)"
    r" ?(?:z|utc|gmt|(?P<zone>[-+][0-9]{2}(?::?[0-9]{2})?))?)?$"
)
# The shapes of a day once its fields are joined by "-", and polars' format for each.
_FORMATS = {
    r"^\d{4}-\d+-\d+$": "%Y-%m-%d",
    r"^\d{4}-[a-z]+-\d+$": "%Y-%b-%d",
    r"^\d\d?-[a-z]+-(\d\d){1,2}$": "%d-%b-%Y",
    r"^[a-z]+-\d+-(\d\d){1,2}$": "%b-%d-%Y",
    r"^(18|19|20)\d\d-\d\d$": "%Y-%m",
    r"^[a-z]+-\d{4}$": "%b-%Y",
}
_FIRST_MONTHS = ["-01", "-04", "-07", "-10", "-"]
_ORDERED = r"^\d\d?-\d\d?-(\d\d){1,2}$"
_ORDERS = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y", "ymd": "%Y-%m-%d"}
# Version numbers such as 1.2.10, decimals such as 2024.05, and lists such as 1 2 10.
_NOT_A_DAY = r"^(\d\.\d+|\d+\.\d)\.\d\d$|^\d+[.,/ ]\d+$|^\d+[, ]+\d+[, ]+\d+$|^[-+.]"
# A sheet counts days from the end of 1899. Five digits are 1927 to 2091; fewer may be a year.
_SERIAL, _SERIAL_ORIGIN = r"^[1-6][0-9]{4}(?:[.,][0-9]+)?$", datetime.datetime(1899, 12, 30)
_COMPACT = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$"


def is_date_column(cells: pl.Series) -> bool:
    """Tell whether tidy cells are dates, perhaps with a few stray cells among them."""
    cells = cells.drop_nulls()
    cells = cells.gather_every(len(cells) // 500 + 1)
    if 2 * cells.str.contains(r"\d.*[-/. 年년\pL].*\d|\pL.*\d{4}").sum() <= len(cells):
        return False
    fields = _split_fields(cells)
    orders = list(_ORDERS)[: 3 if fields["day"].str.contains(_ORDERED).any() else 1]
    others = min((cells.filter(_assemble(fields, order).is_null()) for order in orders), key=len)
    return 2 * len(others) <= len(cells) and (
        others.n_unique() <= 10 or 10 * len(others) <= len(cells)
    )


def to_dates(
    raw: RawTable,
    name: str,
    missing: tuple[str, ...],
    usual_order: str | None,
    first_year: int | None,
) -> tuple[pl.Series, str | None]:
    """Return a column of text or numbers as times, and the date order that was needed.

    usual_order : the order in training, used when this table does not show its own.
    first_year : the earliest year that two digits can mean. By default, the column shows it.
    """

    def text(part: RawTable) -> pl.Series:
        return without(as_labels(part.cells[name]), MISSING_SPELLINGS + missing)

    cells = text(raw)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return cells.cast(pl.Datetime("us"), strict=False), None
    fields = _split_fields(distinct.str.replace(_COMPACT, "$1-$2-$3"))
    needs_order = fields["day"].str.contains(_ORDERED).any()
    order = raw.options.date_order if needs_order else None
    if needs_order and not order:
        parts = map(text, raw.parts(name)) if raw.whole else [distinct]
        orders = raw.settle(
            ("order", name, missing, usual_order), lambda: _date_orders(raw, parts, usual_order)
        )
        order = orders[0] if len(orders) == 1 else _any_order(raw, name, cells, fields, orders)
    years = _days(fields["day"], order or "dmy").dt.year()
    if first_year is None and (short := years.filter(years < 100).unique().to_numpy()).size:
        first_year = _first_year(short)
        last_year = first_year + ((short - first_year) % 100).max()
        raw.note(f"Read the two-digit years in {quoted(name)} as {first_year} to {last_year}.")
    times = _assemble(fields, order or "dmy", first_year or 1969).fill_null(_from_serials(distinct))
    times = cells.replace_strict(distinct, times, default=None, return_dtype=pl.Datetime("us"))
    if (row := first_true(cells.is_not_null() & times.is_null())) is not None:
        raise stray_error(raw, name, row, f"a date in {order} order" if order else "a date")
    if distinct.str.contains(_SERIAL).any():
        raw.note(f"Read the numbers in column {quoted(name)} as a spreadsheet's count of days.")
    return times, order


def plainest_dates(times: pl.Series) -> pl.Series:
    """Return Date when no value has a time of day, and else Datetime without a zone, in UTC."""
    if times.dtype == pl.Date:
        return times
    if getattr(times.dtype, "time_zone", None):
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    times = times.dt.cast_time_unit("us")
    return times.dt.date() if (times == times.dt.truncate("1d")).all() else times


def _first_year(short: np.ndarray) -> int:
    """Choose the centuries that keep the years together, recent, and seldom in the future."""
    firsts = np.concatenate([1900 + short, 2000 + short])
    spans = ((short - firsts[:, None]) % 100).max(axis=1)
    ahead = firsts + spans - datetime.date.today().year
    return int(firsts[np.argmin(spans + np.maximum(3 * ahead, -ahead / 2))])


def _from_serials(cells: pl.Series) -> pl.Series:
    days = cells.str.extract(_SERIAL, 0).str.replace(",", ".").cast(pl.Float64)
    seconds = (86_400 * days).round().cast(pl.Int64)
    return pl.select(pl.lit(_SERIAL_ORIGIN) + pl.duration(seconds=pl.lit(seconds))).to_series()


def _as_months(cells: pl.Series) -> pl.Series:
    """Write an agency's periods, such as 2010 q2 and 2010m04, as their first month: 2010-04."""
    if not cells.str.contains("q[1-4]|[0-9]m[01]").any():
        return cells
    cells = cells.str.replace(r"^(q[1-4])[-/ ]?(\d{4})$", "$2$1")
    cells = cells.str.replace(r"^(\d{4})[-: ]?(q[1-4]|m[01]\d)$", "$1~$2")
    return cells.str.replace_many(["~q1", "~q2", "~q3", "~q4", "~m"], _FIRST_MONTHS)


def _split_fields(cells: pl.Series) -> pl.DataFrame:
    """Return each cell's day, with "-" between its fields, and its time in UTC in microseconds."""
    parts = _as_months(cells.str.to_lowercase()).str.extract_groups(_PARTS).struct.unnest()
    days, times = parts["day"].unique(), parts["time"].unique()
    words = days.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.extract_all(
        r"\d+|[^-/.,\d 年月日년월일]+"
    )
    joined = words.list.eval(pl.element().replace(_MONTHS)).list.join("-")
    seconds = clock_values(times.str.replace(r"^(\d+:\d+)$", "$1:00"))
    seconds = blank_out(seconds, seconds > 86_400).fill_null(np.nan)
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Float64).fill_null(0)
    time = pl.when(pl.col("time").is_not_null()).then(pl.col("time").replace_strict(times, seconds))
    utc = time.fill_null(0) - 60 * zone.sign() * (60 * (zone.abs() // 100) + zone.abs() % 100)
    day = pl.col("day").replace_strict(days, blank_out(joined, days.str.contains(_NOT_A_DAY)))
    return parts.select(
        day=day.cast(pl.String), time=(1e6 * utc).round().cast(pl.Int64, strict=False)
    )


def _days(days: pl.Series, order: str) -> pl.Series:
    """A year of two digits comes back as it is, in the first century."""
    formats = {**_FORMATS, _ORDERED: _ORDERS[order]}
    present = ((days.str.contains(f"(?-u){shape}"), form) for shape, form in formats.items())
    readings = [
        blank_out(days, ~fits).str.to_date(form, strict=False)
        for fits, form in present
        if fits.any()
    ]
    return reduce(pl.Series.fill_null, readings, pl.Series(dtype=pl.Date).clear(len(days)))


def _assemble(fields: pl.DataFrame, order: str, first_year: int = 1969) -> pl.Series:
    day = pl.col("day")
    years = pl.when(day.dt.year() < 100).then(
        (day.dt.year() - first_year) % 100 + first_year - day.dt.year()
    )
    start = day.dt.offset_by(pl.format("{}y", years.fill_null(0))).cast(pl.Datetime("us"))
    fields = fields.with_columns(day=_days(fields["day"], order))
    return fields.select(start + pl.duration(microseconds="time")).to_series()


def _date_orders(raw: RawTable, parts: Iterable[pl.Series], usual_order: str | None) -> list[str]:
    """Return the orders in which most cells are dates, or the one of them that is known."""
    cells = pl.Series(dtype=pl.String)
    for part in parts:
        days = part.str.extract(r"^(?:\pL+,? )?(\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d))")
        cells = cells.append(days.drop_nulls()).unique()
    days = _split_fields(cells)["day"]
    # With slashes or points, a two-digit year comes last almost everywhere.
    year_may_lead = cells.str.contains(r"^[0-9]{2}-[0-9]{2}-[0-9]{2}\b").all()
    orders = list(_ORDERS)[: 3 if year_may_lead or usual_order == "ymd" else 2]
    counts = {order: _days(days, order).count() for order in orders}
    possible = [order for order in orders if counts[order] == max(counts.values())]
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
    both = zip(possible, (one, other), strict=False)
    readings = {order: f"It is {dates[doubtful]:%d %B %Y}" for order, dates in both}
    raise raw.cell_error(
        name,
        row,
        f"which could be {one[doubtful]:%d %B %Y} or {other[doubtful]:%d %B %Y}. Give "
        f"--date-order {possible[0]} for the first, or --date-order {possible[1]} for the second.",
    ).offering("date_order", readings)
