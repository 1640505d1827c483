"""Every script under examples/ runs in its quick form, and its results are checked."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from PIL import Image
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import f1_score

from occamkit import metrics
from occamkit.distributions import MultivariateNormal

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
NAMES = sorted(
    path.relative_to(EXAMPLES).with_suffix("").as_posix() for path in EXAMPLES.rglob("[!_]*.py")
)

# What an example shows, as a condition on the last number of each line that it prints.
CLAIMS = {
    "grey_to_colour": lambda grey, error, expected: (
        error < 0.9 * grey and abs(expected / error - 1) < 0.1
    ),
    "mauna_loa": lambda _kernel, rmse, percent_inside: rmse < 2 and percent_inside > 70,
    "mlp": lambda coverage, accuracy: 0.9 < coverage < 0.99 and accuracy > 0.9,
    "gallery/bias_variance": lambda best_log_penalty: -6 < best_log_penalty < 3,
    "gallery/gp_samples": lambda smooth, *others: smooth > max(others),
    "gallery/oil_flow": lambda *errors: errors[-1] < errors[-3] / 2,
    "gallery/pendulum_policy": lambda random, learned: random < 12 and learned == 300,
    "gallery/polynomial_evidence": lambda degree: 3 <= degree <= 5,
    "gallery/sequential_updates": lambda *weights: np.allclose(weights, [-0.3, 0.5], atol=0.15),
    "gallery/svm_against_rvm": lambda support, relevance, *percent_right: (
        relevance < support / 3 and min(percent_right) > 85
    ),
    "nn/captioner": lambda right: right >= 0.85,
    "nn/detector": lambda precision: precision > 0.7,
    "nn/forecast": lambda plain, error, inside: error < plain / 3 and 0.88 < inside < 0.99,
    "nn/digits": lambda accuracy, _calibration: accuracy > 0.9,
    # The logbook has 4 * 3 * 90 entries, of 28.25 characters on average.
    "nn/language_model": lambda perplexity, *_: 1080 ** (1 / 28.25) - 0.01 <= perplexity <= 1.34,
    # A guess would be right about once in a hundred.
    "nn/pose": lambda located: located > 0.2,
    "nn/segmenter": lambda threshold, network: network > threshold,
    "nn/sequence_classifier": lambda accuracy: accuracy >= 0.85,
    "nn/tagger": lambda threshold, tagger: threshold < 0.9 <= tagger,
    "nn/translator": lambda right: right >= 0.85,
    # Random play runs to the limits of 500 and 200 steps.
    "rl/acrobot": lambda steps: 60 <= steps <= 250,
    "rl/mountain_car": lambda steps: 85 <= steps <= 170,
    "rl/algorithm_selection": lambda _cost, quicksort, learned: 0.66 < learned / quicksort < 0.7,
    # It sets off at a right angle, so falling or riding straight on leaves 1,000 m or more.
    "rl/bicycle": lambda *metres: max(metres) < 998,
    "rl/chain_walk": lambda quartic, gaussians: gaussians <= 1 < quartic,
    "rl/grid_world": lambda *values: np.allclose(values, 0.705, atol=5e-4),
    "rl/load_balancing": lambda shorter, learned, optimal: shorter < learned <= optimal,
    "rl/othello": lambda before, after: 1.3 < after / before < 2.5,
    "rl/pendulum": lambda *steps: steps == (200, 200),
    "rl/recycling_robot": lambda high, *_: high == 42.373,
    "rl/rollouts": lambda *steps: steps == (100, 100),
    "rl/soccer": lambda before, after: 1.3 < after / before < 2.5,
    "rl/tetris": lambda before, after: 1.1 < after / before < 5,
}


@pytest.fixture
def command(monkeypatch):
    """Return a function that runs `python -m examples` in this process."""
    monkeypatch.syspath_prepend(ROOT)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["examples", *map(str, arguments)])
        try:
            runpy.run_module("examples", run_name="__main__")
        except ModuleNotFoundError as error:
            if error.name not in ("statsmodels", "torch"):
                raise
            pytest.skip(f"{error.name} is not installed")

    return run


@pytest.fixture
def figures(monkeypatch):
    """The figures that have been saved. Arranging their panels would take longer than drawing."""
    saved, savefig = [], Figure.savefig

    def record(figure, *arguments, **options):
        saved.append(figure)
        figure.set_layout_engine(None)
        savefig(figure, *arguments, **options | {"dpi": 50})

    monkeypatch.setattr(Figure, "savefig", record)
    return saved


def drawn_numbers(figure):
    """Return every coordinate and colour value, with NaN where matplotlib has masked one."""
    arrays = []
    for axes in figure.axes:
        arrays += [line.get_xydata() for line in axes.lines]
        arrays += [bar.datavalues for bar in axes.containers if hasattr(bar, "datavalues")]
        arrays += [dots.get_offsets() for dots in axes.collections]
        arrays += [shaded.get_array() for shaded in (*axes.images, *axes.collections)]
    filled = [np.ma.filled(np.ma.array(a, dtype=float), np.nan) for a in arrays if a is not None]
    return np.concatenate([array.ravel() for array in filled])


def last_numbers(lines):
    numbers = (re.findall(r"-?\d+(?:\.\d+)?", line.split("±")[0]) for line in lines)
    return [float(found[-1]) for found in numbers if found]


@pytest.mark.filterwarnings("ignore:LSPI cycles")
@pytest.mark.parametrize("name", NAMES)
def test_the_quick_form_gives_results(name, command, figures, tmp_path, capsys):
    command(name, "--quick", "--out", tmp_path)
    _, _name, *lines, _, _folder = capsys.readouterr().out.splitlines()
    results = [line for line in lines if not line.startswith("Wrote ")]
    assert results
    assert not re.search(r"\b(nan|inf)\b", " ".join(results), re.IGNORECASE)
    if name in CLAIMS:
        assert CLAIMS[name](*last_numbers(results)), results
    elif name != "gallery/attention":
        assert last_numbers(results)

    pictures = list(tmp_path.rglob("*.png"))
    assert len(pictures) == len(figures) == len(lines) - len(results)
    assert pictures or name.startswith("topics/")
    for figure, picture in zip(figures, pictures, strict=True):
        numbers = drawn_numbers(figure)
        # The grid world's wall has no value, in each of three panels.
        assert np.sum(~np.isfinite(numbers)) == (3 if name == "rl/grid_world" else 0)
        assert np.nanstd(numbers) > 0
        with Image.open(picture) as image:
            assert np.std(image.convert("L")) > 10


@pytest.mark.parametrize(
    ("name", "result"),
    [("oil_flow", r"GP-LVM.*: \d\n"), ("attention", "red book. → Nous voulons")],
)
def test_generated_data_stands_in_and_says_so(name, result, figures, monkeypatch, tmp_path, capsys):
    if name == "attention":
        pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT)
    script = runpy.run_path(str(EXAMPLES / "gallery" / f"{name}.py"))
    script["main"](tmp_path / "picture.png", table=tmp_path / "absent.csv", **script["QUICK"])
    printed = capsys.readouterr().out
    assert printed.startswith("Generated")
    assert figures[0].get_supxlabel().startswith("Generated")
    assert re.search(result, printed)


def test_a_folder_means_its_scripts_and_an_unknown_name_gets_the_list(command):
    with pytest.raises(SystemExit, match=r"no example 'rl/tet'\. Choose from: .*rl/tetris"):
        command("mlp", "rl/tet")
    find = sys.modules["examples._runner"].find
    assert sorted(find()) == NAMES
    assert find("nn") == [name for name in NAMES if name.startswith("nn/")]
    assert find("examples/rl/tetris.py") == ["rl/tetris"]


def test_mauna_loa_forecasts_ten_years():
    pytest.importorskip("statsmodels")
    example = runpy.run_path(str(EXAMPLES / "mauna_loa.py"))
    years, ppm = example["monthly_means"]()
    future = years[:, 0] >= example["FORECAST_FROM"]
    model = example["fit"](years, ppm, max_tuning_rows=200, tol=0.1)
    forecast = model.predict_dist(years[future])

    line = np.polynomial.Polynomial.fit(years[~future, 0], ppm[~future], 1)
    line_rmse = np.sqrt(np.mean((line(years[future, 0]) - ppm[future]) ** 2))
    assert future.sum() == 120
    assert metrics.rmse(forecast, ppm[future]) < min(2, line_rmse / 2)
    # The seasons swing by 6 ppm, and a forecast that missed them would be 1.2 ppm off each step.
    assert np.std(np.diff(forecast.mean() - ppm[future])) < 0.4


def test_grey_to_colour_posterior_matches_quadrature():
    example = runpy.run_path(str(EXAMPLES / "grey_to_colour.py"))
    parts = [
        (0.3, [130, 90, 80], 40 * np.eye(3) + 20),
        (0.7, [90, 110, 130], np.diag([30, 60, 50])),
    ]
    grid = np.stack(np.meshgrid(*[np.arange(30.0, 190, 3)] * 3), axis=-1).reshape(-1, 3)
    joint = sum(weight * multivariate_normal(mean, cov).pdf(grid) for weight, mean, cov in parts)
    joint *= norm.pdf(103, grid.mean(axis=1), np.sqrt(example["NOISE_VARIANCE"]))
    expected = np.average(grid, axis=0, weights=joint)
    std = np.sqrt(np.average((grid - expected) ** 2, axis=0, weights=joint))

    prior = [(weight, MultivariateNormal(mean, cov)) for weight, mean, cov in parts]
    assert_allclose(example["posterior"](prior, 103), (expected, std), rtol=1e-6)


def test_the_segmenter_is_compared_with_the_best_of_all_thresholds():
    pytest.importorskip("torch")
    example = runpy.run_path(str(EXAMPLES / "nn" / "segmenter.py"))
    rng = np.random.default_rng(0)
    masks = rng.random(60) < 0.3
    scans = rng.normal(masks)
    best = max(f1_score(masks, scans >= level) for level in scans)
    assert_allclose(example["best_threshold_dice"](scans, masks), best)
