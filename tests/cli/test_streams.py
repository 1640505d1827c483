"""What reaches a terminal, and what happens when an output is closed or full."""

import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from occamkit import TableModel, save

from .. import warm

CODES = "\x1b[2J\x1b]0;title\x07\x9b\u202e"
SHOWN = r"\x1b[2J\x1b]0;title\x07\x9b\u202e"


def assert_is_text(*texts):
    assert all(c.isprintable() or c == "\n" for c in "".join(texts))


@pytest.fixture
def coded_table(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 40))
    columns = {
        f"dose{CODES}": x,
        f"same{CODES}": 1.0,
        "kind": np.where(x > noise, f"p{CODES}", "q"),
        "y": 2 * x + 0.1 * noise,
        "unit": np.arange(40) // 8,
    }
    pl.DataFrame(columns).write_csv(tmp_path / f"t{CODES}.csv")
    return f"t{CODES}.csv"


@pytest.mark.parametrize(("target", "model"), [("y", "linear"), ("kind", "logistic")])
def test_codes_in_names_cells_and_files_are_shown_as_text(run, coded_table, target, model):
    saved = f"m{CODES}.occam"
    for line in (
        f"fit {coded_table} --target {target} --models {model} --no-compare --out {saved}",
        f"describe {saved}",
        f"evaluate {saved} {coded_table}",
        f"predict {saved} {coded_table} --out p{CODES}.csv",
    ):
        result = run(line)
        assert result.status == 0, result.err
        assert SHOWN in result.out + result.err
        assert_is_text(result.out, result.err)


@pytest.mark.parametrize(
    "line",
    [
        "fit TABLE --target absent",
        f"fit TABLE --target y --no{CODES}",
        f"describe absent{CODES}.occam",
        "embed TABLE --out e.csv",
        f"policy TABLE --state dose{CODES} --action kind --reward y --episode unit --discount 0.5",
    ],
)
def test_errors_and_other_commands_show_codes_as_text(run, coded_table, line):
    result = run(line.replace("TABLE", coded_table))
    assert r"\x1b[2J" in result.out + result.err
    assert_is_text(result.out, result.err)


@pytest.mark.usefixtures("blank_figures")
def test_piped_csv_and_json_keep_the_codes(run, coded_table):
    fitted = run(f"fit {coded_table} --target y --models linear --out m.occam --json")
    assert json.loads(fitted.out)["inputs"][0]["name"] == f"dose{CODES}"
    rows = csv.DictReader(io.StringIO(run(f"predict m.occam {coded_table}").out))
    assert {row["kind"] for row in rows} == {f"p{CODES}", "q"}


@pytest.fixture
def shell(tmp_path):
    """Run a command with a shell's redirection, or with a pipe whose reader has left."""
    if sys.platform != "linux":
        pytest.skip("needs /dev/full")
    x, noise = np.random.default_rng(0).normal(size=(2, 20))
    table = pl.DataFrame({"x": x, "y": x + 0.3 * noise})
    table.write_csv(tmp_path / "t.csv")
    save(TableModel(models="linear").fit(table, "y", compare=False), tmp_path / "m.occam")
    reader, writer = os.pipe()
    os.close(reader)

    def shell(line):
        # --help and --version load no large library, and so start quickly as they are.
        python = sys.executable if line.startswith("--") else warm.python()
        command = ["sh", "-c", f'exec "$0" -m occamkit {line}', python]
        # As standard input, the broken pipe has a number that every shell can redirect to.
        done = subprocess.run(command, cwd=tmp_path, stdin=writer, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    yield shell
    os.close(writer)


@pytest.mark.parametrize("command", ["--help", "predict m.occam t.csv"])
def test_a_reader_that_leaves_is_no_error(shell, command):
    assert shell(f"{command} >&0") == (0, "", "")


@pytest.mark.parametrize("command", ["--version", "predict m.occam t.csv"])
@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
def test_a_closed_or_full_output_gets_one_line(shell, command, redirection):
    status, _, err = shell(f"{command} {redirection}")
    assert (status, err.count("\n")) == (2, 1)
    assert err.startswith("Error: Cannot write to standard output")


@pytest.mark.parametrize("redirection", ["2>&-", "2>&0"])
def test_a_fit_goes_on_when_nobody_reads_its_messages(shell, redirection, tmp_path):
    status, out, _ = shell(
        f"fit t.csv --target y --models linear --no-compare --json {redirection}"
    )
    assert status == 0
    assert (tmp_path / json.loads(out)["model"]).exists()
