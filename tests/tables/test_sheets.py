from datetime import date

import pytest
import xlsxwriter

from occamkit.tables import open_table, read_table


@pytest.fixture
def workbook(tmp_path):
    """Save sheets, given as lists of rows, with each table's corner at cell B3."""

    def save(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows, start=2):
                    sheet.write_row(number, 1, row)
        return path

    return save


def test_cells_keep_their_exact_values(workbook):
    rows = [
        ["01234", "NA", 1.23456789012e-12, 1.234, True, date(2024, 2, 1), "1,5"],
        ["1234", "DE", 1 / 3, "NA", False, None, "2,5"],
    ]
    table = read_table(workbook(data=[list("abcdefg"), *rows]))
    assert table.rows() == [
        ("01234", "NA", 1.23456789012e-12, 1.234, True, date(2024, 2, 1), 1.5),
        ("1234", "DE", 1 / 3, None, False, None, 2.5),
    ]


def test_title_and_total_are_skipped_and_rows_keep_their_numbers(workbook):
    rows = [["Survey"], [], ["site", "mass"], ["a", 1.5], ["b", 2], ["Total", 3.5]]
    raw = open_table(workbook(data=rows))
    assert raw.cells.rows() == [("a", 1.5), ("b", 2)]
    assert raw.place(1) == "row 7"


def test_choosing_a_sheet(workbook, refused):
    first, second = [["a", "b"], [1, 2]], [["a", "b"], [3, 4]]
    assert read_table(workbook(about=[["Read me"]], empty=[], data=first)).row(0) == (1, 2)
    path = workbook(first=first, second=second)
    assert "'first', 'second'. Choose one with --sheet" in refused(read_table, path)
    assert "no sheet 'third'" in refused(read_table, path, sheet="third")
    for sheet in ("Second", 2, "2"):
        assert read_table(path, sheet=sheet).row(0) == (3, 4)


def test_empty_sheet(workbook, refused):
    assert "is empty" in refused(read_table, workbook(data=[]))
