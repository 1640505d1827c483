import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "rl"


@pytest.mark.parametrize(
    ("name", "sizes", "least", "most"),
    [
        ("tetris", {"height": 8, "games": 60}, 1.1, 5),
        ("othello", {"rounds": 1, "games": 60}, 1.3, 2.5),
        ("soccer", {"n_steps": 40_000, "columns": 3}, 1.3, 2.5),
        ("algorithm_selection", {}, 0.66, 0.7),
    ],
)
def test_an_example_learns_and_draws(name, sizes, least, most, tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](str(tmp_path / "picture.png"), **sizes)
    before, after = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[-2:])
    assert least < after / before < most
    assert (tmp_path / "picture.png").is_file()
