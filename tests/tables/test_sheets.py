import zipfile
from datetime import date
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import pytest
import xlsxwriter

from occamkit.tables import ReadOptions, open_table, read_table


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


def test_a_name_is_not_taken_for_a_pattern(workbook):
    table = read_table(workbook(data=[["^a$", "*"], [1, "p"], [2, "q"]]))
    assert table.to_dict(as_series=False) == {"^a$": [1, 2], "*": ["p", "q"]}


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


def formatted(path, columns, **options):
    """Save columns given as {name: (number format, values)}."""
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for position, (name, (number_format, values)) in enumerate(columns.items()):
            sheet.write(0, position, name)
            sheet.write_column(1, position, values, book.add_format({"num_format": number_format}))
    return path


@pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")
@pytest.mark.parametrize("date_1904", [False, True])
def test_a_cell_means_what_it_shows(tmp_path, date_1904):
    hours = [-0.25, 1417, 1441]
    columns = {
        "share": ("0%", [0.12, 0.07, 0.00315]),
        "labelled": ('0"%"', [12, 7, 3]),
        "code": ("00000", [1234, 20095, 7]),
        "spent": ("[h]:mm:ss", [one / 24 for one in hours]),
        "start": ("hh:mm", [0, 0.5, 0.75]),
        "lap": ("mm:ss.0", [70.5 / 86_400, 1 / 86_400, 0]),
        "day": ("d mmm yyyy", [date(2024, 2, 1)] * 3),
    }
    table = read_table(formatted(tmp_path / "b.xlsx", columns, date_1904=date_1904))
    assert table.to_dict(as_series=False) == {
        "share": [12, 7, 0.315],
        "labelled": [12, 7, 3],
        "code": ["01234", "20095", "00007"],
        "spent": [3600 * one for one in hours],
        "start": [0, 43_200, 64_800],
        "lap": [70.5, 1, 0],
        "day": [date(2024, 2, 1)] * 3,
    }


def open_document(path, **sheets):
    """Save sheets, each given as its rows' XML."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    tables = "".join(
        f'<table:table table:name="{name}">{"".join(rows)}</table:table>'
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>{tables}"
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def ods_row(*cells, repeated=1):
    start = f'<table:table-row table:number-rows-repeated="{repeated}">'
    return f"{start}{''.join(cells)}</table:table-row>"


def ods_cell(shown, kind="string", value=None, more=""):
    stored = "" if value is None else f'office:{"time-" * (kind == "time")}value="{value}"'
    return (
        f'<table:table-cell office:value-type="{kind}" {stored} {more}>'
        f"<text:p>{escape(shown)}</text:p></table:table-cell>"
    )


def test_times_in_an_open_document(tmp_path):
    cells = [ods_cell("t"), *(ods_cell("", "time", t) for t in ("PT11H45M00S", "PT30H00M00S"))]
    path = open_document(tmp_path / "b.ods", s=map(ods_row, cells))
    assert read_table(path)["t"].to_list() == [42_300, 108_000]


def test_an_open_document_is_read_as_it_is_shown(tmp_path):
    gap, covered = (
        '<table:table-cell table:number-columns-repeated="2"/>',
        "<table:covered-table-cell/>",
    )
    twice, tall = 'table:number-columns-repeated="2"', 'table:number-rows-spanned="3"'
    first = ods_cell("12%", "percentage", 0.1234, twice), ods_cell("01234", "float", 1234)
    rest = ods_cell("7 %", "float", 7, twice), ods_cell("00056", "float", 56)
    rows = [
        ods_row(gap, repeated=2),
        ods_row(gap, *map(ods_cell, ["site", "a", "b", "code", "lead"])),
        ods_row(gap, ods_cell("north", more=tall), *first, ods_cell("<0,5", "float", 0.5)),
        ods_row(gap, covered, *rest, ods_cell("0,7", "float", 0.7), repeated=2),
        ods_row(gap, repeated=1_000_000),
    ]
    other = [ods_row(ods_cell("5%", "percentage", 0.05, twice), repeated=9)]
    path = open_document(tmp_path / "b.ods", other=other, runs=rows)
    assert open_table(path, ReadOptions(sheet="runs")).cells.rows() == [
        ("north", "12.34%", "12.34%", "01234", "<0.5"),
        *[("north", "7%", "7%", "00056", "0.7")] * 2,
    ]


def test_an_xls_file_is_read_as_it_is_shown():
    # Written by xlwt, with a hidden sheet, a merged site, and an error in the last cell.
    raw = open_table(Path(__file__).with_name("formats.xls"))
    assert raw.cells.rows() == [
        ("north", "12.34%", "01234", "<0.5", date(2024, 2, 1), "11:45:00", True, 3.504),
        ("north", "7%", "00056", "0.7", date(2024, 2, 2), "30:00:00", False, None),
    ]
    assert "#DIV/0! in cell H3" in " ".join(raw.notes)


def test_formulas_need_a_saved_value_only_within_the_table(workbook, tmp_path, refused):
    rows = [["a", "ratio"], [1, "=1/2"], [2, "=2/3"]]
    assert "Cell C4 of" in refused(read_table, workbook(data=rows))
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path := tmp_path / "other.xlsx")
    assert "Cell B2 of" in refused(read_table, path)
    summed = workbook(data=[["site", "y"], ["a", 1], ["b", 2], ["Total", "=SUM(C4:C5)"]])
    assert read_table(summed).rows() == [("a", 1), ("b", 2)]


def test_merged_cells_and_a_far_stray_cell(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        merged = {"A1:E1": "Counts", "A2:A3": "Site", "B2:C2": "May", "D2:E2": "June"}
        for cells, text in (merged | {"A4:A6": "north"}).items():
            sheet.merge_range(cells, text)
        sheet.write_row("B3", ["n", "p", "n", "p"])
        for row in range(3):
            sheet.write_row(row + 3, 1, [row, 2, 3, 4])
        sheet.write("XFD1048576", "x")
    table = read_table(path)
    assert table.columns == ["Site", "May n", "May p", "June n", "June p"]
    assert table.rows() == [("north", row, 2, 3, 4) for row in range(3)]
    assert read_table(path, cells="B3:C5").rows(named=True) == [{"n": 0, "p": 2}, {"n": 1, "p": 2}]


def test_limits_of_a_workbook(tmp_path, refused):
    with xlsxwriter.Workbook(path := tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        for step in range(7_100):
            sheet.write(step, step, 1)
    assert "the limit is 50,000,000" in refused(read_table, path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", bytes(101_000_000))
    assert "200 times its compressed size" in refused(read_table, path)


def test_a_limit_typed_with_a_comma_joins_the_numbers_of_its_column(workbook):
    rows = [["x", "lead"], [1, 1.25], [2, "<0,5"], [3, "> 4,125"], [4, 2.375]]
    cells = open_table(workbook(data=rows)).cells["lead"]
    assert [(cell.strip("0123456789."), float(cell.strip("<>"))) for cell in cells] == [
        ("", 1.25),
        ("<", 0.5),
        (">", 4.125),
        ("", 2.375),
    ]
    rows[2][1], rows[3][1] = 0.5, ">8,064"
    assert open_table(workbook(data=rows)).cells["lead"][2] == ">8,064"


@pytest.mark.parametrize(
    ("shown", "cell"), [('"<"0.0', "<0.5"), ("\\>0.00", ">0.5"), ('"< "0%', "<50%")]
)
def test_a_sign_that_the_format_shows_makes_a_limit(tmp_path, shown, cell):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["lead", 1.5, 2.5])
        sheet.write(3, 0, 0.5, book.add_format({"num_format": shown}))
    assert open_table(path).cells["lead"].to_list() == ["1.5", "2.5", cell]
