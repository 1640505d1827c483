"""What a fresh process loads, and how it stops."""

import os
import signal
import subprocess
import sys
from itertools import product

import numpy as np
import polars as pl
import pytest

from occamkit import save
from occamkit.workflow import TableModel

from .. import warm

LIST_MODULES = """
import sys
from occamkit.cli import main
for line in sys.argv[1:]:
    assert main(line.split()) == 0
    print("Loaded:", *sys.modules)
"""


@pytest.fixture(autouse=True)
def table(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 20))
    table = pl.DataFrame({"x": x, "y": x + 0.3 * noise, "kind": np.where(x > noise, "p", "q")})
    table.write_csv(tmp_path / "t.csv")
    return table


def python(folder, *arguments, program=sys.executable):
    command = [program, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)


def loaded_by(folder, *lines):
    """Run the command lines in one new process, and return the modules loaded after each."""
    printed = python(folder, "-c", LIST_MODULES, *lines).stdout.splitlines()
    return [set(line.split()) for line in printed if line.startswith("Loaded:")]


def test_help_loads_no_numerical_library(tmp_path):
    _, loaded = loaded_by(tmp_path, "--help", "fit --help")
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "rich", "sklearn"}


def test_a_prediction_loads_only_what_its_model_needs(table, tmp_path):
    # Each model by itself, since a blend drops those that add nothing.
    fits = [("y", "linear"), ("kind", "logistic"), *product(["y", "kind"], ["gp", "additive"])]
    for k, (target, model) in enumerate(fits):
        save(TableModel(models=model).fit(table, target), tmp_path / f"{k}.occam")
    lines = (f"predict {k}.occam t.csv --out p.csv" for k in range(len(fits)))
    for_equation, *_, loaded = loaded_by(tmp_path, *lines)
    assert "occamkit.gp._posterior" in loaded - for_equation
    assert not loaded & {"jinja2", "matplotlib", "torch", "xlsxwriter"}
    ours = ("latent.pca", "mlp", "report", "rl", "rvm", "selection", "svm", "workflow._fit")
    assert not loaded & {f"occamkit.{name}" for name in ours}
    assert "numba" not in for_equation


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_sigterm_leaves_no_half_written_file(tmp_path):
    script = """
import os, signal, sys
from occamkit.cli import main
os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)
sys.exit(main(["demo", "--out", "."]))
"""
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        python(tmp_path, "-c", script, program=warm.python())
    assert (stopped.value.returncode, stopped.value.stderr) == (128 + signal.SIGTERM, "")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_that_lands_in_a_finaliser_still_stops_the_command(stop, status):
    script = f"""
import signal, sys, time
from occamkit.cli import app, main
signal.signal(signal.SIGINT, signal.default_int_handler)

class Unlucky:
    def __del__(self):
        signal.raise_signal(signal.{stop})

@app.command()
def work():
    Unlucky()
    for _ in range(1000):
        time.sleep(0.01)

sys.exit(main(["work"]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (status, "")
