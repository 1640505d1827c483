import runpy
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "mlp.py"


def test_example_covers_the_curve_and_separates_the_spirals(tmp_path, capsys):
    runpy.run_path(str(EXAMPLE))["main"](str(tmp_path / "picture.png"))
    lines = capsys.readouterr().out.splitlines()
    coverage, accuracy = (float(line.split()[-1]) for line in lines[:2])
    assert 0.9 < coverage < 0.99
    assert accuracy > 0.9
    assert (tmp_path / "picture.png").is_file()
