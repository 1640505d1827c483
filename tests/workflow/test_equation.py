import io
import math
import re
import zipfile
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import signal, special
from scipy.special import logit, ndtr

import occamkit as ok
from occamkit.errors import NumericalError
from occamkit.linear import BayesianLinearRegression, BayesianLogisticRegression
from occamkit.tables import as_raw_table
from occamkit.workflow import _training_data
from occamkit.workflow._training_data import read_training_data
from occamkit.workflow.encoding._encoder import Encoder
from occamkit.workflow.equation import (
    equation_notes,
    equation_tables,
    formula,
    read_equation,
    with_fixed_fills,
)


def patients(n=240, seed=0, *, gaps=True):
    rng = np.random.default_rng(seed)
    dose, noise, other = rng.normal(size=(3, n))
    mass, days = 70_000 + 9000 * (0.8 * dose + 0.6 * other), rng.integers(1200, size=n)
    site, smokes = rng.choice(["east", "north", "west"], n, p=[0.5, 0.3, 0.2]), rng.random(n) < 0.6
    score = dose + (mass - 70_000) / 20_000 + (site == "west") - smokes + np.sin(days / 58.13)
    table = pl.DataFrame(
        {
            "dose": 5 + dose,
            "mass": mass,
            "site": site,
            "smokes": smokes,
            "seen": [date(2019, 3, 5) + timedelta(int(day)) for day in days],
            "amount": np.maximum(20 + 10 * (score + noise), 0),
            "ill": np.where(score + rng.logistic(size=n) > 0, "yes", "no"),
            "stage": np.array(["i", "ii", "iii"])[np.digitize(score + 1.5 * noise, [-1, 1])],
        }
    )
    shares = {"dose": 0.15, "mass": 0.01, "site": 0.1, "smokes": 0.02, "seen": 0.01} if gaps else {}
    return table.with_columns(
        pl.when(pl.Series(rng.random(n) > share)).then(pl.col(name)).alias(name)
        for name, share in shares.items()
    )


def fit(table, target, models, **options):
    ignore = [name for name in ("amount", "ill", "stage") if name != target and name in table]
    return ok.TableModel(models=models).fit(table, target, ignore=ignore, **options)


def by_hand(equation, row):
    """Follow the printed lines and notes, and return what each line defines."""
    lines, notes = formula(equation), " ".join(equation_notes(equation))
    fills = dict(re.findall(r"(\w+) = ([\d.-]*\d)", notes))
    start = date.fromisoformat(re.search(r"seen from ([\d-]+)", notes)[1])
    names = {
        name: float(fills[name]) if row[name] is None else row[name] for name in ("dose", "mass")
    }
    names["seen"] = row["seen"] or date.fromisoformat(fills["seen"])
    names |= {"days": lambda day: (day - start).days, **vars(math)}
    known = re.findall(r"site is (?!anything|missing)(\w+)", " ".join([*lines, notes]))

    def holds(match):
        cell, claim = row[match[1]], match[2]
        if claim == "anything else":
            return str(cell is not None and cell not in known)
        return str(claim.lower() == ("missing" if cell is None else str(cell).lower()))

    text = re.sub(r"\[(\w+) is ([^]]+)\]", holds, "\n".join(lines).replace("\n    ", " "))
    for line in text.replace("×", "*").replace("2π", "tau").splitlines():
        left, right = line.split(" = ")
        names[left] = eval(right, names)
    return names


@pytest.mark.parametrize(
    ("target", "models", "options"),
    [
        ("amount", "linear", {}),
        ("ill", "logistic", {"positive": "no"}),
        ("stage", "logistic", {}),
    ],
)
def test_the_printed_equation_gives_the_predictions(target, models, options, tmp_path):
    table = patients()
    ok.save(fit(table, target, models, **options), tmp_path / "m.occam")
    model, new = ok.load(tmp_path / "m.occam"), patients(60, seed=1)
    for row, name in enumerate(("dose", "mass", "site", "smokes", "seen")):
        new[row, name] = new[5, name] = None
    new[6, "site"] = "south"
    equation, predicted = model.describe()["equation"], model.predict_table(new)
    found = [by_hand(equation, row) for row in new.iter_rows(named=True)]
    if target == "amount":
        tolerance = 1e-3 * table["amount"].std()
        assert_allclose([one["amount"] for one in found], predicted["predicted"], 0, tolerance)
    for name in {"ill": ["no"], "stage": ["i", "ii", "iii"]}.get(target, []):
        ours = [one[f"probability of “{name}”"] for one in found]
        assert_allclose(ours, predicted[f"p_{name}"], rtol=0, atol=5e-4)


def classical_design(table):
    site, angle = table["site"].to_numpy(), table["seen"] - date(2019, 1, 1)
    days = angle.dt.total_days().to_numpy()
    return {
        "constant": np.ones(len(table)),
        "dose": table["dose"],
        "mass": table["mass"],
        "[site is north]": site == "north",
        "[site is west]": site == "west",
        "[smokes is true]": table["smokes"],
        "days(seen)": days,
        "sin(2π × days(seen) / 365.2425)": np.sin(2 * np.pi * days / 365.2425),
        "cos(2π × days(seen) / 365.2425)": np.cos(2 * np.pi * days / 365.2425),
    }


def estimates(output, labels, keys=("coefficient", "lower", "upper")):
    terms = {term["label"]: term for term in output["terms"]}
    return np.array([[terms[label][key] for key in keys] for label in labels])


def test_a_flat_prior_agrees_with_statsmodels():
    table = patients(gaps=False)
    design = classical_design(table)
    X = np.column_stack(list(design.values()))

    (ours,) = fit(table, "ill", "logistic-flat").equation_["outputs"]
    theirs = sm.Logit((table["ill"] == "yes").to_numpy(), X).fit(disp=0)
    ratios = estimates(ours, design, ("odds_ratio", "odds_ratio_lower", "odds_ratio_upper"))
    assert_allclose(np.log(ratios), np.column_stack([theirs.params, theirs.conf_int()]), rtol=1e-6)

    (ours,) = fit(table, "amount", "linear-flat").equation_["outputs"]
    theirs = sm.OLS(table["amount"].to_numpy(), X).fit()
    assert_allclose(
        estimates(ours, design), np.column_stack([theirs.params, theirs.conf_int()]), 1e-6
    )

    outputs = fit(table, "stage", "logistic-flat").equation_["outputs"]
    theirs = sm.MNLogit(table["stage"].str.len_chars().to_numpy(), X).fit(disp=0)
    ours = [estimates(output, design, ("lower", "upper")) for output in outputs]
    assert_allclose(ours, theirs.conf_int(), rtol=1e-6)


@pytest.mark.parametrize(("target", "models"), [("amount", "linear"), ("stage", "logistic")])
def test_with_many_rows_the_prior_hardly_matters(target, models):
    table = patients(4000, gaps=False).drop("seen")
    labels = ["constant", "dose", "mass", "[site is west]", "[smokes is true]"]
    ours, flat = (
        estimates(fit(table, target, name).equation_["outputs"][-1], labels)
        for name in (models, f"{models}-flat")
    )
    widths = flat[:, 2] - flat[:, 1]
    assert_allclose(ours[:, 2] - ours[:, 1], widths, rtol=0.03)
    assert np.all(np.abs(ours[:, 0] - flat[:, 0]) < 0.15 * widths)


def slopes(X, y, model):
    """Return each input's coefficient and interval, without the held-out check's many fits."""
    table = as_raw_table({f"x{i}": x for i, x in enumerate(X.T)} | {"y": y})
    data = with_fixed_fills(read_training_data(table, "y", None, None, None, None))
    (output,) = read_equation(model.fit(data.design.plain, data.y), data, None)["outputs"]
    return estimates(output, table.cells.columns[:-1]).T


@pytest.fixture
def quick_reading(monkeypatch):
    """Skip the inputs' density and the notes on a table, which no interval depends on."""
    monkeypatch.setattr(Encoder, "with_input_density", lambda self, *_, **__: self)
    for name in ("notes_on_leaks", "notes_on_duplicates", "notes_on_event_flags"):
        monkeypatch.setattr(_training_data, name, lambda *_, **__: [])


@pytest.mark.parametrize(
    ("n", "truth"),
    [(30, [0.4, 0, 0, 0, 0]), (20, [3, 0.3, 0]), (150, [4, 0]), (10, [2, *[0] * 11])],
    ids=["weak", "mixed", "strong", "wide"],
)
@pytest.mark.parametrize("model", [BayesianLinearRegression, BayesianLogisticRegression])
def test_intervals_cover_the_true_coefficients(model, n, truth, quick_reading):
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        X = rng.normal(size=(n, len(truth)))
        y = X @ truth + rng.normal(size=n)
        if model is BayesianLogisticRegression:
            y = X @ truth + rng.logistic(size=n) > 0
        if np.sort(y)[1] < np.sort(y)[-2]:
            middle, lower, upper = slopes(X, y, model(normalize=False))
            assert np.all((lower <= middle) & (middle <= upper))
            covered.append((lower <= truth) & (truth <= upper))
    assert np.mean(covered) >= 0.9
    assert np.mean(covered, axis=0)[0] >= 0.85


def with_gaps(n):
    """Return two correlated inputs, and which cells of the first are missing."""
    rng = np.random.default_rng(0)
    a, other, noise = rng.normal(size=(3, n))
    b = 0.8 * a + 0.6 * other
    return a, b, noise, rng.random(n) < 0.6 * (b > 0)


@pytest.mark.parametrize("models", ["linear-flat", "logistic"])
def test_missing_cells_do_not_pass_an_effect_to_a_correlated_input(models, quick_reading):
    a, b, noise, gaps = with_gaps(1500)
    y = 2 * a + noise if models == "linear-flat" else 2 * a + logit(ndtr(noise)) > 0
    equation = fit({"a": np.where(gaps, np.nan, a), "b": b, "y": y}, "y", models).equation_
    keys = ("coefficient", "estimate", "lower", "upper")
    filled, middle, lower, upper = estimates(equation["outputs"][0], "ab", keys).T
    assert np.all((lower < [2, 0]) & (upper > [2, 0]))
    assert_allclose(middle, (lower + upper) / 2)
    assert filled[1] > upper[1]
    assert "multiple imputation" in " ".join(equation_notes(equation))
    # The incomplete rows add to what the others say, and say less than complete ones.
    peer, X = sm.OLS if models == "linear-flat" else sm.Logit, np.column_stack([a, b, a**0])
    least, most = (peer(y[rows], X[rows]).fit(disp=0).bse[:2] for rows in (gaps | True, ~gaps))
    assert np.all((least < (upper - lower) / 3.92) & ((upper - lower) / 3.92 < 1.15 * most))


def test_imputation_does_not_diverge_if_a_level_never_has_an_input(quick_reading):
    a, noise = np.random.default_rng(0).normal(size=(2, 60))
    levels = ["rare"] * 2 + ["p", "q"] * 28 + ["p", None]
    table = {"a": np.append([np.nan] * 18, a[18:]), "c": levels, "y": a + noise / 2}
    terms = fit(table, "y", "linear").equation_["outputs"][0]["terms"]
    rare = next(term for term in terms if term["level"] == "rare")
    assert -50 < rare["lower"] < 0 < rare["upper"] < 50


def test_a_note_says_if_only_the_complete_rows_are_separated(quick_reading):
    x = np.append([np.nan] * 6, np.linspace(-1, 2, 34))
    y = np.append([True, False] * 3, x[6:] > 0)
    model = fit({"x": x, "w": 1 + np.arange(40) % 2, "y": y}, "y", "logistic-flat", weights="w")
    assert "separate the classes" in " ".join(model.notes_)


@pytest.mark.parametrize("options", [{"groups": "g"}, {"exposure": "g"}, {"weights": "g"}])
def test_other_tables_with_missing_cells_give_their_complete_rows_estimates(options, quick_reading):
    a, b, noise, gaps = with_gaps(90)
    g = 1 + np.arange(90) % 9
    table = pl.DataFrame({"a": a, "b": b, "g": g, "y": np.round(g * np.exp(a / 2 + noise / 3))})
    holed = table.with_columns(a=pl.when(pl.Series(~gaps)).then("a"))
    ours, complete = (
        estimates(
            fit(one, "y", "linear-flat", **options).equation_["outputs"][0],
            "ab",
            ("lower", "upper"),
        )
        for one in (holed, table.filter(~gaps))
    )
    assert_allclose(ours, complete, atol=2e-3)


def test_a_slope_that_the_evidence_removes_keeps_students_interval():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(30, 5)), rng.normal(size=30)
    y = sm.OLS(noise, sm.add_constant(X)).fit().resid + 0.2 * X[:, 0]
    middle, *ends = slopes(X, y, BayesianLinearRegression(normalize=False))
    assert np.abs(middle).max() < 1e-6
    assert_allclose(np.transpose(ends), sm.OLS(y, sm.add_constant(X)).fit().conf_int()[1:])


@pytest.mark.parametrize("case", ["overlapping", "outlier", "one level", "one class of three"])
def test_separation_is_told_from_a_strong_effect(case):
    rng = np.random.default_rng(0)
    x, site = rng.normal(size=120), np.tile(["a", "b", "c"], 40)
    y = np.where(4 * x + rng.logistic(size=120) > 0, "yes", "no").astype("U5")
    if case == "outlier":
        x[0], y[0] = 500, "yes"
    y[site == "c"] = "no" if case == "one level" else y[site == "c"]
    y[x > 1] = "third" if case == "one class of three" else y[x > 1]
    notes = fit({"x": x, "site": site, "y": y}, "y", "logistic-flat").notes_
    assert any("separate the classes" in note for note in notes) == case.startswith("one")


def test_what_a_flat_prior_cannot_estimate_is_said():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 40))
    model = fit({"a": a, "twice": 2 * a, "b": b, "y": a + b + noise}, "y", "linear-flat")
    ((_, rows),) = equation_tables(model.equation_)
    assert [interval == "none" for _, _, interval in rows] == [False, True, True, False]
    parted = fit({"a": a, "b": b, "y": a > 0}, "y", "logistic-flat")
    assert any(note.startswith("Warning: some inputs separate") for note in parted.notes_)
    with pytest.raises(NumericalError, match='Use models="linear"'):
        fit({"a": a[:6], "b": b[:6], "y": noise[:6]}, "y", "linear-flat")


def traces(path, table):
    """Return the table's cells that the file holds, as they are or standardised, and its text."""
    with zipfile.ZipFile(path) as archive:
        text = archive.read("model.json").decode()
        arrays = [np.load(io.BytesIO(archive.read(n))) for n in archive.namelist() if "npy" in n]
    written = [float(number) for number in re.findall(r"-?\d+\.\d+(?:e-?\d+)?", text)]
    stored = np.concatenate([written, *(array.ravel() for array in arrays)])
    cells = table.select(pl.col(pl.Float64)).to_numpy()
    both = np.append(cells, (cells - np.nanmean(cells, axis=0)) / np.nanstd(cells, axis=0))
    return np.isclose(both[:, None], stored, rtol=1e-9, atol=0).any(axis=1).sum(), text, arrays


@pytest.mark.parametrize("models", ["linear", "linear-flat", "logistic", "gp-shared"])
def test_no_cell_can_be_found_in_the_file(models, tmp_path):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 101))
    y = a + noise > 0 if models == "logistic" else a + 0.1 * noise + 9 * (np.arange(101) == 3)
    site = ["Dunmore", *["x", "y"] * 50]
    table = pl.DataFrame({"a": a, "b": np.exp(b), "site": site, "y": y})
    table[7, "b"], table[8, "a"] = 98765.4321, None
    model = fit(table, "y", models)
    assert all(any(cell in note for note in model.notes_) for cell in ("Dunmore", "98765"))
    ok.save(model, tmp_path / "m.occam")
    n_found, text, arrays = traces(tmp_path / "m.occam", table)
    holds_rows = models == "gp-shared"
    has_a_value_a_row = max(array.size for array in arrays) >= 100
    assert [n_found > 0, "Dunmore" in text, "98765" in text, has_a_value_a_row] == [holds_rows] * 4


def saved(table, tmp_path, models="linear"):
    ok.save(fit(table, "y", models), tmp_path / "m.occam")
    return ok.load(tmp_path / "m.occam")


@pytest.mark.parametrize("case", ["ordinary", "mixture", "wide", "repeats", "outlier", "sparse"])
def test_the_file_claims_no_rows_only_if_its_covariance_hides_them(case, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6 if case in ("wide", "repeats") else 90, 12))
    if case == "mixture":
        X[:, 0] = 100 - X[:, 1:].sum(axis=1)
    elif case == "repeats":
        X = np.tile(X, (15, 1))
    elif case == "outlier":
        X[0, 0] = 1e4
    elif case == "sparse":
        X[1:, 0] = 0
    y = X[:, 0] + rng.normal(size=len(X))
    model = saved({f"x{i}": x for i, x in enumerate(X.T)} | {"y": y}, tmp_path)

    # Regress the first row's last four cells on its first eight, by the table's covariance.
    centred = X - X.mean(axis=0)
    missed = centred[0, 8:] - centred[0, :8] @ np.linalg.lstsq(centred[:, :8], centred[:, 8:])[0]
    given_back = np.abs(missed).max() < 0.01
    assert given_back == (case not in ("ordinary", "mixture"))
    assert model.describe()["contains_training_rows"] == given_back
    assert ("holds no training rows" in " ".join(model.summary().split())) != given_back


def test_the_file_keeps_no_small_cluster_and_no_estimate_at_a_row(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    line = saved({"x": x, "y": x + rng.normal(size=200)}, tmp_path)
    assert line.region_.extremes is None
    a, b = rng.normal(size=(2, 200)) + 12 * rng.integers(2, size=(2, 200))
    clustered = saved({"a": a, "b": b, "y": a + x}, tmp_path)
    assert len(clustered.encoder_.input_density.weights) == 1


@pytest.mark.parametrize("levels", ["ab", "abc"])
def test_a_label_seen_once_does_not_single_out_its_row(levels, tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 61))
    site = ["typo", *levels * (60 // len(levels))]
    model = saved({"x": x, "site": site, "y": x + noise}, tmp_path)
    assert not model.describe()["contains_training_rows"]
    each = model.predict({"x": [0.0] * (1 + len(levels)), "site": ["typo", *levels]})
    assert each[0] == pytest.approx(each[1:].mean(), abs=np.ptp(each) / 10)


def test_the_equation_names_a_code_that_predict_takes_for_missing():
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    model = fit({"x": np.append(x[:-3], [-9999] * 3), "y": x + noise}, "y", "linear")
    assert np.ptp(model.predict({"x": [-9999, None]})) == 0
    assert "These count as missing: x = -9999." in equation_notes(model.equation_)


def test_only_an_equation_claims_to_hold_no_rows(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 40))
    model = saved({"x": x, "y": x + noise}, tmp_path, ["linear", "linear-flat"])
    assert model.describe()["contains_training_rows"]


def test_the_comparison_is_with_the_model_that_a_plain_fit_gives():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 60)
    table, plans = {"x": x, "y": rng.random(60) < special.expit(6 * (x**2 - 1.3))}, []
    model = fit(table, "y", "logistic", compare=True, announce=plans.append)
    alone, full = fit(table, "y", "logistic"), fit(table, "y", None).evaluation_
    assert (model.evaluation_, alone.comparison_) == (alone.evaluation_, None)
    assert model.comparison_["evaluation"] == full
    loss = full["log_score"] - model.evaluation_["log_score"]
    assert_allclose(model.comparison_["log_score_loss"], loss, rtol=1e-6)
    assert "The full model is clearly better." in model.summary()
    assert "gp" in plans[0]


@pytest.mark.parametrize("models", ["linear", "linear-flat", "logistic", "logistic-flat"])
def test_intervals_allow_for_groups(models):
    rng, batch = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    x, shift = rng.normal(size=(2, 30))[:, batch]
    y = 2 * x + 2 * shift + 0.5 * rng.normal(size=240)
    y, family = (y, None) if "linear" in models else (1 * (y > 0), sm.families.Binomial())
    model = ok.TableModel(models=models).fit({"x": x, "lot": batch, "y": y}, "y", groups="lot")
    slope = model.equation_["outputs"][0]["terms"][1]

    peer = sm.GLM(y, sm.add_constant(x), family)
    clustered = peer.fit(cov_type="cluster", cov_kwds={"groups": batch}).bse[1]
    assert clustered > 1.8 * peer.fit().bse[1]
    # Ours are the more cautious, and Student's t has about 29 degrees of freedom.
    assert 1 < (slope["upper"] - slope["lower"]) / (2 * 1.96 * clustered) < 1.4
    assert equation_notes(model.equation_)[-1].endswith("allow for the groups.")


def test_intervals_allow_for_errors_that_go_together_in_time():
    n, rho = 400, 0.9
    x, noise = signal.lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(2, n)))
    table = {"t": np.arange(n) / 7, "x": x, "y": x + noise}
    model = ok.TableModel(models="linear-flat").fit(table, "y", time="t")
    term = next(t for t in model.equation_["outputs"][0]["terms"] if t["label"] == "x")
    # The slope's standard error, for two independent AR(1) series of equal variance.
    error = np.sqrt((1 + rho**2) / (1 - rho**2) / n)
    assert 0.6 < (term["upper"] - term["lower"]) / (2 * 1.96 * error) < 1.8
    assert "close in time" in equation_notes(model.equation_)[-1]
