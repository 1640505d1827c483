import pytest

from occamkit.errors import DataWarning
from occamkit.tables import infer_column, open_table, read_table


def test_measurements_outnumbered_by_a_word_get_a_note(tmp_path):
    cells = ["ND"] * 35 + [f"{i}.5" for i in range(25)]
    (path := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    infer_column(raw := open_table(path), "x")
    assert raw.notes == ["Read column 'x' as labels, not numbers, because of 'ND' at line 2."]


def test_dropping_a_unit_warns(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n5 kg,1\n6 kg,2\n")
    with pytest.warns(DataWarning, match="'x' is in 'kg'"):
        assert read_table(path)["x"].to_list() == [5, 6]
