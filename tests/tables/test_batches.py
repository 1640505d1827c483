"""A file read in batches must give what it gives read whole, wherever the batches end."""

import csv
import gzip
import io
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from occamkit.errors import TableError
from occamkit.tables import (
    Column,
    open_batches,
    open_table,
    parse_column,
    write_batches,
    write_table,
)
from occamkit.tables import _reading as reading
from occamkit.tables.formats import _decoding as decoding

NUMBER, DATE = Column("x", "number"), Column("x", "date")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("batches")


def in_batches(path, block_bytes=1, rows=1):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_CHARACTERS", block_bytes)
        patch.setattr(reading, "BATCH_ROWS", rows)
        return list(open_batches(path))


def parsed(batches, column):
    return [value for batch in batches for value in parse_column(batch, column)]


def outcome(function):
    try:
        return function()
    except TableError as error:
        return str(error)


def layout(batches):
    rows = [row for batch in batches for row in batch.cells.rows(named=True)]
    places = [batch.place(row) for batch in batches for row in range(batch.cells.height)]
    return rows, places, batches[0].notes, {batch.decimal for batch in batches}


@settings(max_examples=30)
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["Zürich", "a, b", 'the "x"', "two\nlines", "three\r\n\r\nlines"]),
            st.integers(1, 99),
            st.sampled_from(["", "", "blank", "names", "comment", "subtotal"]),
        ),
        min_size=3,
        max_size=7,
    ),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.booleans(),
    last=st.sampled_from(["", "Total", "Mean", "Median", "note", "short", "long"]),
    block_bytes=st.integers(1, 4),
)
def test_layout_is_that_of_the_whole_file(
    folder, rows, separator, encoding, line_end, title, last, block_bytes
):
    names, since = ["site", "x", "y"], 0
    lines = [["Field report"], []] * title + [names]
    for site, x, after in rows:
        since += x
        extra = {"blank": [], "names": names, "comment": ["# checked by hand"]}
        extra["subtotal"] = ["Subtotal", since, since]
        lines += [[site, x, x], *([extra[after]] if after else [])]
        since *= after != "subtotal"
    xs = pl.Series([x for _, x, _ in rows])
    summaries = {"Total": xs.sum(), "Mean": xs.mean(), "Median": xs.median()}
    endings = {word: [word, value, value] for word, value in summaries.items()}
    endings |= {"note": ["Source: the lab"], "short": ["a", 1], "long": ["a", 1, 2, 3], "": []}
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(
        [*lines, endings[last]]
    )
    path = folder / "table.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    whole = outcome(lambda: layout([open_table(path)]))
    assert outcome(lambda: layout(in_batches(path, block_bytes, rows=2))) == whole


@given(
    st.sampled_from(
        [
            (NUMBER, ["3,504", "1.250", "2,5", "2.5", "7", "", "NA"]),
            (replace(NUMBER, span=(1, 9)), ["3,504", "30,504", "7"]),
            (replace(NUMBER, unit="%", span=(5, 90)), ["0.5", "50", "0", "7%"]),
            (replace(NUMBER, unit="kg"), ["5 kg", "5", "5 KG", "5 g"]),
            (DATE, ["01/02/2024", "13/02/2024", "02/13/2024", "2024-03-04", "03/03/2024"]),
            (replace(DATE, date_order="mdy"), ["01/02/2024", "13/02/2024", "45306"]),
            (Column("x", "category", ("1.5", "1500")), ["1,500", "1,5", "2.25", "b"]),
        ]
    ).flatmap(lambda c: st.tuples(st.just(c[0]), st.lists(st.sampled_from(c[1]), max_size=3))),
    st.sampled_from(["a", "1,5", "1.5", "25/12/2024"]),
)
def test_values_are_those_of_the_whole_file(folder, case, neighbour):
    column, cells = case
    path = folder / "table.csv"
    path.write_text("x;other\n" + "".join(f"{cell};0\n" for cell in cells) + f";{neighbour}\n")
    whole = outcome(lambda: parsed([open_table(path)], column))
    batched = outcome(lambda: parsed(in_batches(path), column))
    # Of several faults, either may be named first.
    assert batched == whole or (isinstance(whole, str) and isinstance(batched, str))


@pytest.mark.parametrize(
    ("column", "first", "last", "expected"),
    [
        (NUMBER, "3,504", "2,5", "3.504"),
        (NUMBER, "3,504", "2.5", "3504.0"),
        (replace(DATE, date_order="mdy"), "01/02/2024", "13/02/2024", "2024-02-01"),
        (replace(NUMBER, unit="%", span=(5, 90)), "0.5", "50", "0.5"),
    ],
)
def test_the_last_row_settles_the_first(saved, column, first, last, expected):
    batches = in_batches(saved("x;y\n" + f"{first};1\n" * 9 + f"{last};1\n"))
    assert len(batches) == 10
    assert str(parse_column(batches[0], column)[0]) == expected


def test_errors_name_the_line_of_the_file(tmp_path, refused):
    text = 'Report\n\nx,note\n1,"two\nlines"\n\n' + "2,a\n" * 20 + "oops,b\n3,c\n"
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(text.encode("utf-16")))
    assert "'oops' at line 27" in refused(parsed, in_batches(path), NUMBER)


def test_parquet_batches_keep_their_rows_and_places(tmp_path, refused):
    frame = pl.DataFrame({"x": ["1,250"] * 11 + ["2,5"], "*": [1.0] * 10 + [float("inf"), 2.0]})
    frame.write_parquet(path := tmp_path / "table.parquet", row_group_size=5)
    batches = in_batches(path, rows=2)
    assert_frame_equal(pl.concat(batch.cells for batch in batches), frame)
    assert parsed(batches, NUMBER) == [1.25] * 11 + [2.5]
    assert "at row 11" in refused(parsed, batches, Column("*", "number"))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx"])
def test_written_batches_equal_the_table_written_whole(saved, tmp_path, suffix):
    rows = "1;1;1;1;\n" * 5 + "2;2,5;007;word;4\n"
    path, whole, batched = saved("a;b;c;d;e\n" + rows), tmp_path / "1", tmp_path / "2"
    raw = open_table(path)
    write_table(raw.cells, whole := whole.with_suffix(suffix), like=raw)
    write_batches(((b.cells, b) for b in in_batches(path)), batched := batched.with_suffix(suffix))
    assert_frame_equal(open_table(batched).cells, open_table(whole).cells)
    if suffix == ".parquet":
        assert pl.read_parquet(batched).row(-1) == (2, 2.5, "007", "word", 4)


def test_a_table_without_its_cells_still_places_rows(saved):
    light = open_table(saved("Report\n\nx,y\n1,2\n3,4\n")).without_cells()
    assert (light.cells.height, light.place(1)) == (0, "line 5")
