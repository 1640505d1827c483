import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "rl"
pytestmark = pytest.mark.filterwarnings("ignore:LSPI cycles")


@pytest.fixture
def figures(tmp_path, capsys):
    def run(name, **options):
        runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](tmp_path / "picture.png", **options)
        assert (tmp_path / "picture.png").is_file()
        return [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[:-1]]

    return run


def test_gaussians_fit_the_long_chain_and_a_quartic_does_not(figures):
    quartic, gaussians = figures("chain_walk")
    assert gaussians <= 1 < quartic


def test_learned_routing_beats_the_shorter_queue(figures):
    shorter, learned, optimal = figures("load_balancing")
    assert shorter < learned <= optimal


def test_both_agents_balance_the_pendulum(figures):
    assert figures("pendulum", max_steps=200) == [200, 200]


def test_the_bicycle_turns_towards_the_goal(figures):
    # It sets off at a right angle, so falling or riding straight on leaves 1,000 m or more.
    assert max(figures("bicycle", max_steps=1500)) < 998
