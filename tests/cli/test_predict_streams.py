import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from occamkit import save
from occamkit.tables import _reading as reading
from occamkit.tables import open_table
from occamkit.tables.formats import _decoding as decoding
from occamkit.workflow import TableModel

NEW = "Batch 7\n\nkind;x\n" + "a;1,250\n" * 8 + '"c\nd";\nb;9,5\nTotal;19,5\n'


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 40)
    table = {"x": x, "kind": ["a", "b"] * 20, "y": x + 0.1 * rng.normal(size=40)}
    return TableModel(models="linear", effort="quick").fit(table, "y")


@pytest.fixture
def shrink_batches(model, tmp_path, monkeypatch):
    """Save the model and the new rows, and return a function that makes the batches tiny."""
    save(model, tmp_path / "m.occam")
    (tmp_path / "new.csv").write_text(NEW)

    def shrink():
        monkeypatch.setattr(decoding, "BLOCK_CHARACTERS", 2)
        monkeypatch.setattr(reading, "BATCH_ROWS", 3)

    return shrink


def test_batches_give_the_predictions_and_messages_of_the_whole(run, model, shrink_batches):
    whole = run("predict m.occam new.csv --out p.parquet")
    expected = pl.read_parquet("p.parquet")
    shrink_batches()
    assert run("predict m.occam new.csv --out p.parquet") == whole
    assert "2 of 10 rows" in whole.err
    # A matrix product may round a row differently among other rows.
    assert_frame_equal(pl.read_parquet("p.parquet"), expected, rel_tol=1e-9)
    assert expected["predicted"][0] == pytest.approx(1.25, abs=0.1)
    assert run("predict m.occam new.csv").out.count("kind;x;predicted") == 1


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_late_error_keeps_the_old_output(run, shrink_batches, tmp_path, name):
    shrink_batches()
    (tmp_path / "new.csv").write_text("kind,x\n" + "a,1\n" * 9 + "a,oops\n")
    (tmp_path / name).write_text("old")
    result = run(f"predict m.occam new.csv --out {name}")
    assert result.status == 2
    assert "'oops' at line 11" in result.err
    assert (tmp_path / name).read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"m.occam", "new.csv", name}


def test_an_interrupt_leaves_no_file(run, shrink_batches, tmp_path, monkeypatch):
    shrink_batches()
    last_line, predict = open_table("new.csv").lines[-1], TableModel.predict_table

    def interrupted(self, raw, *arguments, **options):
        if last_line in raw.lines:
            raise KeyboardInterrupt
        return predict(self, raw, *arguments, **options)

    monkeypatch.setattr(TableModel, "predict_table", interrupted)
    assert run("predict m.occam new.csv --out out.csv").status == 130
    assert {path.name for path in tmp_path.iterdir()} == {"m.occam", "new.csv"}
