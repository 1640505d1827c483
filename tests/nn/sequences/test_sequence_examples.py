import runpy
from pathlib import Path

import pytest

pytest.importorskip("torch")

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "nn"


@pytest.mark.parametrize(
    ("name", "line", "low", "high"),
    [
        # The logbook has 4 * 3 * 90 entries, of 28.25 characters on average.
        ("language_model", 0, 1080 ** (1 / 28.25) - 0.01, 1.34),
        ("sequence_classifier", 0, 0.85, 1),
        ("tagger", 1, 0.9, 1),
        ("translator", 0, 0.85, 1),
        ("captioner", 0, 0.85, 1),
    ],
)
def test_example_learns_and_draws(name, line, low, high, tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](str(tmp_path / "picture.png"))
    assert low <= float(capsys.readouterr().out.splitlines()[line].split()[-1]) <= high
    assert (tmp_path / "picture.png").is_file()
