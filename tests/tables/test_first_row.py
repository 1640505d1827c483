"""A first row of data is not a row of units."""

import pytest

from occamkit import read_table


@pytest.mark.parametrize("first", [(23, 72), (12, 103), (102, 33)])
def test_whole_numbers_that_end_in_2_or_3_are_no_squared_or_cubed_units(first, tmp_path):
    rows = [first, (30, 80), (41, 65)]
    (path := tmp_path / "t.csv").write_text("age,weight\n" + "".join(f"{a},{b}\n" for a, b in rows))
    assert read_table(path).rows() == rows
