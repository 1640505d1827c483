import csv
import io
from contextlib import suppress
from datetime import datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from occamkit.errors import TableError
from occamkit.tables import Column, ReadOptions, open_table, parse_column, read_column, read_table


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table.csv"


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["Zürich", "a, b", 'the "x"', "x;y"]),
            st.none() | st.integers(-(10**10), 10**10).map(lambda cents: cents / 100),
            st.dates().filter(lambda day: day.year > 999),
        ),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    order=st.sampled_from(["dmy", "mdy", "ymd"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Report\r\n\r\n"]),
)
def test_any_local_style_gives_the_same_values(
    path, rows, separator, marks, order, encoding, title
):
    date_format = "/".join(f"%{field}" for field in order).replace("y", "Y")
    local = str.maketrans(",.", marks)
    cells = [
        (label, "" if x is None else f"{x:,.2f}".translate(local), day.strftime(date_format))
        for label, x, day in rows
    ]
    text = as_csv([("label", "x", "day"), *cells], delimiter=separator)
    path.write_bytes((title + text).encode(encoding))
    assert read_table(path, date_order=order).rows() == rows


@given(
    st.lists(
        st.lists(st.text('ab,"\n', min_size=1).map("c{}".format), min_size=2, max_size=2),
        min_size=1,
    ),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_survive_any_quoting(path, rows, quoting):
    path.write_bytes(as_csv([("x", "y"), *rows], quoting=quoting).encode())
    assert [list(row) for row in open_table(path, ReadOptions(separator=",")).cells.rows()] == rows


@given(
    st.lists(st.datetimes(datetime(1930, 1, 1), datetime(2090, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%H:%M:%S", "%I:%M:%S %p"]),
    st.booleans(),
)
def test_times_and_day_counts_give_the_moment(path, moments, clock, full_width):
    rows = [((m - datetime(1899, 12, 30)).days, m.strftime(clock)) for m in moments]
    widen = {code: code + 0xFEE0 for code in b"0123456789:"} if full_width else {}
    path.write_bytes(as_csv([("day", "time"), *rows]).translate(widen).encode())
    raw = open_table(path)
    read = zip(parse_column(raw, Column("day", "date")), read_column(raw, "time")[1], strict=True)
    assert [datetime.combine(day, time()) + timedelta(seconds=s) for day, s in read] == [
        moment.replace(microsecond=0) for moment in moments
    ]


PIECES = [
    *',,,;\t"\n\n\n -.%#é\0',
    "1",
    "2.5",
    "3,504",
    "a",
    "NA",
    "Total",
    "1/2/2024",
    "kg",
    "13:45",
    "４",
    "true",
]


@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode))
def test_any_content_is_read_or_refused(path, content):
    path.write_bytes(content)
    with suppress(TableError):
        assert read_table(path).height > 0
