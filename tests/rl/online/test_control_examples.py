import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "rl"


# Random play runs to the limits of 200 and 500 steps, and drops the pendulum within about 10.
@pytest.mark.parametrize(
    ("name", "size", "low", "high"),
    [("mountain_car", 60, 85, 170), ("acrobot", 20, 60, 250), ("rollouts", 100, 100, 100)],
)
def test_the_example_learns_and_draws(name, size, low, high, tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](str(tmp_path / "picture.png"), size)
    steps = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[:-1]]
    assert low <= min(steps) <= max(steps) <= high
    assert (tmp_path / "picture.png").is_file()
