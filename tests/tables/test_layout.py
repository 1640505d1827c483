import gzip
import re

import pytest

from occamkit.errors import InputError
from occamkit.tables import ReadOptions, as_raw_table, find_column, open_table, read_table

HEADER = "site,depth,mass\n"
ROWS = "north,1.5,10\nsouth,2.5,20\neast,3.5,60\n"
CLEAN = {"site": ["north", "south", "east"], "depth": [1.5, 2.5, 3.5], "mass": [10, 20, 60]}

SAME_TABLE = {
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "pipes": (HEADER + ROWS).replace(",", " | "),
    "spaces": (HEADER + ROWS).replace(",", "   "),
    "decimal commas": (HEADER + ROWS).replace(",", ";").replace(".", ","),
    "windows line ends": (HEADER + ROWS).replace("\n", "\r\n"),
    "old mac line ends": (HEADER + ROWS).replace("\n", "\r"),
    "no last line end": HEADER + ROWS.rstrip(),
    "spaces around quotes": HEADER + ROWS.replace("north,1.5", '"north" , "1.5"'),
    "trailing commas": (HEADER + ROWS).replace("\n", ",,\n"),
    "some trailing commas": HEADER + ROWS.replace("20", "20,"),
    "empty first column": "".join(f",{line}\n" for line in (HEADER + ROWS).splitlines()),
    "leading blank lines": "\n\n" + HEADER + ROWS,
    "names after a hash": ("# " + HEADER + ROWS).replace(",", " "),
    "double spaced": (HEADER + ROWS).replace("\n", "\r\r\n"),
    "space before quotes": HEADER + ROWS.replace(",1.5", ', "1.5"'),
    "gzip": gzip.compress((HEADER + ROWS).encode()),
}
WITH_A_NOTE = {
    "separator hint": "sep=;\n" + (HEADER + ROWS).replace(",", ";"),
    "title": "Survey\n" + HEADER + ROWS,
    "title with a comma": "Survey, spring\n\n" + HEADER + ROWS,
    "padded title": "Survey,,\n,,\n" + HEADER + ROWS,
    "settings": "Exported,2024-01-05\nOperator,Kim\n\n" + HEADER + ROWS,
    "comments": "# by hand, in a, b, c\n" + HEADER + ROWS.replace("south", "# new day\nsouth"),
    "units": HEADER + ",m,kg\n" + ROWS,
    "blank rows": HEADER + ROWS.replace("south", "\n,,\nsouth"),
    "repeated names": HEADER + ROWS.replace("south", HEADER + "south"),
    "total": HEADER + ROWS + "Total,7.5,90\n",
    "stale total": HEADER + ROWS + "TOTAL:,9.5,130\n",
    "total and mean": HEADER + ROWS + "\nSum,,90\nMean,2.5,30\n",
    "subtotals": HEADER
    + ROWS.replace("east", "Subtotal,4,30\neast")
    + "Subtotal,3.5,60\nGrand total,7.5,90\n",
    "many comments": "# a remark, on the data\n" * 300 + (HEADER + ROWS).replace(",", "\t"),
    "prose over spaces": "Probe 2 was reset by hand\n" * 9
    + "\n"
    + (HEADER + ROWS).replace(",", "  "),
    "many settings": "".join(f"Gain {i},{i},\n" for i in range(40)) + HEADER + ROWS,
    "rare units": HEADER + ",fathoms,grains\n" + ROWS,
    "units and methods": "TOA5,logger\n" + HEADER + "TS,m,kg\n,Avg,Smp\n" + ROWS,
    "field types": HEADER + "5s,8n,8n\n" + ROWS,
    "dashes": HEADER + "-,-,-\n" + ROWS,
    "markdown": "".join(
        f"| {x.replace(',', ' | ')} |\n" for x in (HEADER + ":--,---,--:\n" + ROWS).split()
    ),
    "joined files": HEADER + ",m,kg\n" + ROWS.replace("east", HEADER + ",m,kg\neast"),
    "legend": HEADER + ROWS + "Legend:,,\ns:,Suppressed,\n",
    "scattered notes": "kept by,the lab,\n" + HEADER + ROWS + "checked,,\n,twice over,\n",
    "count of rows": HEADER + ROWS + "\nRows,3\n",
    "note at the side": HEADER.replace("\n", ",,\n")
    + ROWS.replace("\n", ",,\n").replace("20,,", "20,,redo"),
    "footnote": HEADER + ROWS + "Total,7.5,90\n\nSource: the survey, 2024\n",
}


@pytest.mark.parametrize("variant", [*SAME_TABLE, *WITH_A_NOTE])
def test_variant_gives_the_clean_table(saved, variant):
    path = saved((SAME_TABLE | WITH_A_NOTE)[variant])
    assert read_table(path).to_dict(as_series=False) == CLEAN
    assert bool(open_table(path).notes) == (variant in WITH_A_NOTE)


@pytest.mark.parametrize(
    "row", ["Total,2.5,30", "mean,9.5,70", "max,1.5,60", "west,,", "New York,,"]
)
def test_last_row_that_may_be_data_is_kept(saved, row):
    assert (
        read_table(saved(HEADER + ROWS + row.replace("30", "31")))["site"][3] == row.split(",")[0]
    )


def test_unlabelled_sums_are_skipped(saved):
    raw = open_table(saved("a,b\n" + "".join(f"{i},{2 * i}\n" for i in range(1, 7)) + "21,42\n"))
    assert raw.cells.height == 6
    assert "line 8" in raw.notes[0]


def test_cells_are_kept_as_typed_and_placed_by_their_line(saved):
    raw = open_table(saved('Title\n\n a ,b\n1.50,"two\nlines"\n\n007,5" pipe\n'))
    assert raw.cells.to_dict(as_series=False) == {
        "a": ["1.50", "007"],
        "b": ["two\nlines", '5" pipe'],
    }
    assert [raw.place(0), raw.place(1)] == ["line 4", "line 7"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("x\n1.5\n", {"x": [1.5]}),
        ('x\n1\n""\n3\n', {"x": [1, None, 3]}),
        ("city\nNew York\nSan Jose\n", {"city": ["New York", "San Jose"]}),
        (",y\n0,5\n1,6\n", {"column_1": [0, 1], "y": [5, 6]}),
        ("0,1\n5,6\n", {"0": [5], "1": [6]}),
        ("400,410,y\n1,2,3\n", {"400": [1], "410": [2], "y": [3]}),
        ("# id,y\n1,2\n", {"# id": [1], "y": [2]}),
        ("a, kg;b, m\n1,5;2,5\n", {"a, kg": [1.5], "b, m": [2.5]}),
        ("a,b\nx;y,u\nx;z,v\n", {"a": ["x;y", "x;z"], "b": ["u", "v"]}),
        ("a,,c\nx,y,z\nu,v,w\n", {"a": ["x", "u"], "column_2": ["y", "v"], "c": ["z", "w"]}),
        ('"a","b"\n"p",1,2\n"q",3,4\n', {"column_1": ["p", "q"], "a": [1, 3], "b": [2, 4]}),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"column_1": [1, 2], "a": [5, 7], "b": [6, 8]}),
        ("a\tb\np\t1\t2\nq\t3\t4\n", {"column_1": ["p", "q"], "a": [1, 3], "b": [2, 4]}),
        ("Town name   Dry mass\nNew York    1.5\n", {"Town name": ["New York"], "Dry mass": [1.5]}),
        (
            "Site,May,,June\n,n,p,n\nx,1,2,3\n",
            {"Site": ["x"], "May n": [1], "May p": [2], "June n": [3]},
        ),
        (
            ",,low\nSex,Age,\nM,old,1\nF,old,2\n",
            {"Sex": ["M", "F"], "Age": ["old"] * 2, "low": [1, 2]},
        ),
        ("a,u,b,u\n1,g,2,l\n", {"a": [1], "u (1)": ["g"], "b": [2], "u (2)": ["l"]}),
        (
            'n,y,at\n1,2.5,"High St\nUtica, NY, 13501"\n',
            {"n": [1], "y": [2.5], "at": ["High St Utica, NY, 13501"]},
        ),
        ("Gain,5\nRuns,2\n\nsite,y\np,1\nq,2\n", {"site": ["p", "q"], "y": [1, 2]}),
        ("nm,1,2\n(nm),(V),(V)\n400,5,6\n410,7,8\n", {"nm": [400, 410], "1": [5, 7], "2": [6, 8]}),
        ("^a.*$,*\n1,2\n", {"^a.*$": [1], "*": [2]}),
    ],
)
def test_unusual_shapes(saved, text, expected):
    assert read_table(saved(text)).to_dict(as_series=False) == expected


def test_options_settle_the_layout(saved):
    path = saved("Ort:Łódź\n2020:2021\n1:2\n", "cp1250")
    table = read_table(path, separator=":", header_line=2, encoding="cp1250")
    assert table.rows(named=True) == [{"2020": 1, "2021": 2}]


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1251", ["Москва", "Новосибирск", "Казань"]),
        ("cp1252", ["São Paulo", "Genève", "España"]),
    ],
)
def test_windows_code_pages(saved, encoding, cities):
    text = "city,y\n" + "".join(f"{city},1\n" for city in cities)
    assert read_table(saved(text, encoding))["city"].to_list() == cities


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\ufeff\n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        ('""\n""\n', "no rows"),
        ("1e999;1e999\n1;2\n", "no column names"),
        ("1.5,2\n3.5,4\n", "--header-line 1"),
        ("north,1.5\nnorth,2.5\n", "--header-line 1"),
        ("s1,1.5\ns2,2.5\n", "--cells A1:B2"),
        ("a:b\n1.5:2\n3.5:4\n", "one column of text"),
        ("site,y\nnorth,1.5\n" + "x" * 1_000_001 + ",2\n", "bytes in one cell"),
        ('a,b\n1,"x\n2,y\n3,"z\n', "quotation mark at line 2"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 fields"),
        ("a,b\nx,y,z\nu,v,w\n", "line 2 has 3 fields"),
        ("a,b,c\n1,2,3\n4,5,\n1,5,2,\n", "line 4 has 4 fields"),
        ("a,b\nx,1\ny", "line 3 has 1 field."),
        ('a,b\n1,"x\n2,y\n3,z\n', "quotation mark at line 2"),
        ('a,b,c\n1,",2\n3,",4\n', "quotation mark at line 2"),
        ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a CSV"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1\0 cut short", "damaged"),
        (b"\x1f\x8b cut short", "damaged"),
        ("," * 50_000 + "a\n", "the limit is 50,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_unreadable_files(saved, refused, content, cause):
    assert cause in refused(read_table, saved(content))


def test_missing_file_and_folder(tmp_path, refused):
    assert "no file" in refused(read_table, tmp_path / "absent.csv")
    assert "is a folder" in refused(read_table, tmp_path)


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ";;"},
        {"decimal": ";"},
        {"encoding": "base64"},
        {"date_order": "dym"},
        {"header_line": 0},
        {"cells": "B2:A1"},
        {"cells": "A0:B5"},
    ],
)
def test_bad_options(option):
    with pytest.raises(InputError, match=next(iter(option))):
        ReadOptions(**option)


def test_find_column(refused):
    raw = as_raw_table({"Body Mass ": [1], "x": [1], "X": [2]})
    assert [find_column(raw, name) for name in ("body  mass", "X")] == ["Body Mass ", "X"]
    assert "Did you mean 'Body Mass '?" in refused(find_column, raw, "body_mas")
    assert "'x', 'X'" in refused(find_column, raw, " x")


@pytest.mark.parametrize("place", ["first", "middle", "last", "after a gap"])
@pytest.mark.parametrize("row", ["s9,failed", "s9,", "s9,ND", "s9,<2"])
def test_a_row_with_a_slip_or_a_gap_is_never_skipped(saved, row, place):
    rows = [f"s{i},{i}.5" for i in range(8)]
    rows.insert({"first": 0, "last": 8}.get(place, 4), "\n" * (place == "after a gap") + row)
    cells = open_table(saved("\n".join(["name,y", *rows]))).cells
    assert (cells.columns, cells.height) == (["name", "y"], 9)


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        (
            "* Gain = on\n\n[Setup]\nWell\tName\n1\tA\n2\tB\n\n"
            "[Results]\nWell\tName\tCT\n1\tA\t2.5\n2\tB\t3.5\n",
            [[(1, "A", 2.5), (2, "B", 3.5)], [(1, "A"), (2, "B")]],
        ),
        ("x,y\n1,2\n3,4\n5,6\n\nu,v\n7,8\n9,10\n", [[(1, 2), (3, 4), (5, 6)], [(7, 8), (9, 10)]]),
        (
            "# Monthly means\n#   mean\n 1990 1 3.5\n 1990 2 4.5\n",
            [[(1990, 1, 3.5), (1990, 2, 4.5)]],
        ),
    ],
)
def test_each_range_that_a_refusal_offers_gives_its_table(saved, refused, text, tables):
    ranges = re.findall(r"--cells (\w+:\w+)", refused(read_table, path := saved(text)))
    assert [read_table(path, cells=cells).rows() for cells in ranges] == tables


def test_cells_choose_among_tables_side_by_side(saved, refused):
    path = saved("Two trials,,,,\nx,y,,x,y\n1,2,,5,6\n3,4,,7,8\n,,,9,10\n")
    assert read_table(path, cells="a2:b4").rows(named=True) == [{"x": 1, "y": 2}, {"x": 3, "y": 4}]
    assert read_table(path, cells="$D$2:$E").rows() == [(5, 6), (7, 8), (9, 10)]
    assert "is empty" in refused(read_table, path, cells="G1:H9")


def test_the_table_is_found_between_a_long_preamble_and_a_footer(saved):
    rows = "".join(",".join(map(str, range(i, i + 400))) + "\n" for i in range(200))
    names = ",".join(f"x{i}" for i in range(400))
    raw = open_table(saved("!setting,on\n" * 120 + f"{names}\n{rows}!end of the table\n"))
    assert (raw.cells.shape, raw.place(0)) == ((200, 400), "line 122")


def test_letters_far_into_a_file_settle_its_encoding(saved):
    towns = ["Łódź", "Poznań", "Gdańsk", "Kraków"]
    text = "town,y\n" + "Opole,1.5\n" * 30_000 + "".join(f"{town},2\n" for town in towns)
    assert read_table(saved(text, "cp1250"))["town"][-4:].to_list() == towns


def test_a_file_that_unpacks_beyond_the_limit_is_refused(saved, refused):
    assert "200 times its compressed size" in refused(
        read_table, saved(gzip.compress(b"0" * 10**7) * 2_000)
    )


def test_row_names_within_a_range_that_starts_at_another_column(saved):
    table = read_table(saved("x;rain;crop\nx;p1;4.5;7\nx;p2;2.5;8\n"), cells="B1:D3")
    assert table.columns == ["column_2", "rain", "crop"]
    assert table.rows() == [("p1", 4.5, 7), ("p2", 2.5, 8)]


SITES = "a,1.5,12\nb,2.5,20\nc,4.5,61\nd,3.5,33\ne,7.5,18\nf,4.5,36\n"


@pytest.mark.parametrize(
    "body",
    [
        SITES + "Average,4,30\nStd. Dev.,2.07,17.74\n%RSD,51.8,59.1\nSEM,0.85,7.24\nn,6,6\n",
        SITES + "Mittelwert,4,30\nStabw,2.07,17.74\n",
        SITES + "All regions,24,180\n",
        "England,24,180\n" + SITES,
    ],
)
def test_a_summary_is_known_by_its_numbers_whatever_its_label(saved, body):
    assert read_table(saved(HEADER + body))["site"].to_list() == [*"abcdef"]


@pytest.mark.parametrize(
    ("body", "n_rows"),
    [
        (SITES + "Total,24,180\nNorway,1.5,44\n", 7),
        (SITES + "mean,4,51\ng,7.5,61\n", 8),
        (SITES + "max,7.5,61\ng,1.5,12\n", 8),
        (SITES + "g,24,179\n", 7),
    ],
)
def test_data_beside_a_summary_stays(saved, body, n_rows):
    assert read_table(saved(HEADER + body)).height == n_rows


def test_a_row_with_some_units_under_whole_names_is_not_the_names(saved):
    logger = "TIMESTAMP,RECORD,AirT,RH\nTS,RN,Deg C,%\n,,Avg,Smp\n" + "2024-01-13,0,6.3,27\n" * 3
    assert read_table(saved(logger)).columns == ["TIMESTAMP", "RECORD", "AirT", "RH"]
    assert read_table(saved("Operator,JS\ntime,%\n1,2\n3,4\n5,6\n")).columns == ["time", "%"]


@pytest.mark.parametrize("word", ["BLQ", "non-detect", "below LOD", "80+"])
def test_no_limit_is_skipped_or_called_missing(saved, refused, word):
    message = refused(read_table, saved(f"{HEADER}z,{word},{word}\n{SITES}"))
    assert "is a limit" in message
    assert "--missing" not in message
