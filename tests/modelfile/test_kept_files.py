"""Every registered class can be saved today, and files saved by earlier releases still work.

Run this file to add the models that `kept/` lacks. It never replaces a file.
"""

import json
import re
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline

import occamkit as ok
from occamkit import basis, decision, distributions, gp, kernels, linear, selection, svm
from occamkit.calibration import PlattScaling, TemperatureScaling
from occamkit.modelfile import FORMAT_VERSION
from occamkit.modelfile._tags import TAGS
from occamkit.workflow.policy import TablePolicy

KEPT = Path(__file__).parent / "kept"
# The other folders belong to test_kept_policies.py and test_kept_networks.py.
KEPT_HERE = sorted(KEPT.glob("v*/*.occam"))
FAMILIES = (basis, gp, ok.latent, linear, ok.rvm, ok.smoothing, svm)

# Formulas rather than a random generator, whose stream a later numpy may change.
STEPS = np.arange(36)
X = np.column_stack([np.sin(STEPS), np.cos(2.3 * STEPS)])
Y = 3 + X[:, 0] ** 2 + X[:, 1] + 0.2 * np.sin(7.7 * STEPS)
LABELS = np.array(["low", "mid", "high"])[np.digitize(Y + 0.5 * np.sin(5.1 * STEPS), [3, 4])]
LONG = np.arange(120) / 120
INPUTS = {
    "numbers": X,
    "sparse": sparse.csr_array(X * (X > 0)),
    "codes": np.round(X),
    "gram": np.exp(X @ X.T),
    "strings": [f"{37 * step:011b}" for step in STEPS],
    "sets": [{int(step) % 3, 3 + int(step) % 5} for step in STEPS],
    "log": {
        "machine": STEPS // 6,
        "wear": STEPS % 3,
        "site": ["north", "south"] * 18,
        "do": ["mend" if step % 5 < 2 else "run" for step in STEPS],
        "pay": Y - STEPS % 3,
    },
    # Noise that grows, a floor at 0, and one slip.
    "amounts": {
        "x": LONG,
        "z": np.cos(170 * LONG),
        "y": np.maximum(4 * LONG - 0.5 + 2 * LONG**2 * np.sin(977 * LONG), 0)
        + 9 * (LONG[30] == LONG),
    },
    # Each row twice, a column that says nothing, and errors that are now and then gross.
    "repeats": {
        "lab": ["main"] * 120,
        "x": np.tile(LONG[::2], 2),
        "site": ["NA", "DE", "FR"] * 40,
        "y": np.tile(LONG[::2], 2)
        - 0.5
        + 0.02 * np.sin(977 * LONG)
        + 3 * (np.cos(431 * LONG) > 0.97),
    },
    # Six years of months, with a trend and a season.
    "series": {
        "month": [f"{2000 + step // 12}-{1 + step % 12:02}-01" for step in range(72)],
        "heat": np.cos(170 * LONG[:72]),
        "y": np.exp(2 * LONG[:72] + 0.3 * np.sin(20 * np.pi * LONG[:72]))
        + 0.05 * np.sin(977 * LONG[:72]),
    },
    "kinds": {
        "x": X[:, 1],
        "size": 5 + STEPS % 4,
        "batch": [f"b{step % 9}" for step in STEPS],
    },
    "table": {
        "a": [None, *np.exp(3 * X[1:, 0])],
        "b": [f"{value:.3f} kg" for value in X[:, 1]],
        "site": ["NA", "DE", "FR"] * 12,
        "dry": (STEPS % 2 == 0).tolist(),
        "day": [f"{2000 + step}-03-{1 + step % 28:02}" for step in STEPS],
    },
}


def estimators():
    """Return unfitted models. Each name ends with its key in INPUTS."""
    many_kernels = (
        kernels.Exp(kernels.RBF()) * kernels.Periodic() + kernels.Exponential() ** 2
        + kernels.OnColumns(kernels.RationalQuadratic(), [1]) + kernels.Linear()
        + kernels.Polynomial() + kernels.InnerProduct() + kernels.QuadraticForm(np.eye(2))
        + kernels.BasisKernel(basis.Gaussian(3).fit(X))
    )  # fmt: skip
    regressors = [linear.BayesianLinearRegression(), linear.LeastSquares()]
    classifiers = [linear.BayesianLogisticRegression(), linear.GaussianDiscriminant()]
    plain = {
        f"{family.__name__.removeprefix('occamkit.')}.{name}": getattr(family, name)()
        for family in FAMILIES
        for name in family.__all__
        if hasattr(getattr(family, name), "fit")
    }
    plain |= {
        "many-kernels": gp.GPRegressor(many_kernels, 0.1, optimize=False),
        "table-kernels": gp.GPRegressor(
            kernels.MixedMatern() + kernels.TreeLike() + kernels.Interactions(), 0.1, optimize=False
        ),
        "table-regressor": ok.TableRegressor(models=linear.Ridge()),
        "table-classifier": ok.TableClassifier(models="gp-tree"),
        "averaged-gp": gp.GPRegressor(hyperparameter_draws=3),
        "student-gp": gp.GPRegressor(),
        "student-line": linear.BayesianLinearRegression(),
        "student-ard": linear.ARDRegression(),
        "student-rvm": ok.rvm.RVMRegressor(),
        "sampled-gp": gp.GPClassifier(optimize=False, method="sampling", n_draws=20),
        "binary-logistic": linear.BayesianLogisticRegression(),
        "diagonal-discriminant": linear.GaussianDiscriminant("diagonal"),
        "sigmoid-svc": svm.SVC(kernel=kernels.Sigmoid(0.1), probability=True),
        "laplacian-ridge": ok.smoothing.KernelRidge(0.1, kernel="laplacian"),
        "cosine-pca": ok.latent.KernelPCA(2, kernel="cosine"),
        "count-glm": linear.GeneralizedLinearModel("negative_binomial"),
        "binary-glm": linear.GeneralizedLinearModel("binomial"),
        "pipeline": make_pipeline(basis.Polynomial(), linear.LeastSquares()),
        "averaging-regressor": selection.AveragingRegressor(regressors),
        "averaging-classifier": selection.AveragingClassifier(classifiers),
        "decisions": decision.DecisionClassifier(
            costs=decision.LossMatrix.zero_one(np.unique(LABELS))
        ),
    }
    # With a component for each column, these would have no noise left to model.
    for name in ("ProbabilisticPCA", "MixturePPCA", "PPCAClassifier", "GPLVM"):
        plain[f"latent.{name}"].set_params(n_components=1)
    return {f"{name}-numbers": model for name, model in plain.items()} | {
        "svr-sparse": svm.SVR(),
        "naive-bayes-codes": linear.NaiveBayes(),
        "svr-gram": svm.SVR(kernel="precomputed"),
        "gp-strings": gp.GPRegressor(kernels.SpectrumKernel()),
        "gp-sets": gp.GPRegressor(kernels.SetKernel()),
        "regression-table": ok.TableModel(),
        "warped-table": ok.TableModel(models="gp-sqrt"),
        "classification-table": ok.TableModel(task="classification"),
        "trees-table": ok.TableModel(task="classification", models=["boosting", "forest"]),
        "stacked-table": ok.TableModel(models=["linear-log", "gp-steps", "gp-rotated", "boosting"]),
        "number-repeats": ok.TableModel(models="gp-robust"),
        "class-repeats": ok.TableModel(task="classification", models="gp"),
        "shaped-table": ok.TableModel(models=["additive", "gp-few"]),
        "runs-table": ok.TableModel(models="ard"),
        "robust-table": ok.TableModel(models="gp-robust"),
        "additive-table": ok.TableModel(task="classification", models="additive"),
        "equation-table": ok.TableModel(task="classification", models="logistic"),
    }


def values():
    """Return registered classes that are no estimators."""
    normal = distributions.Normal([1.0, 2.0], 0.5)
    warps = (distributions.IdentityWarp(), distributions.LogWarp(0.5))
    parts = [distributions.Transformed(normal, warp, (0, 50)) for warp in warps]
    return {
        "mixture-value": distributions.Mixture(
            [*parts, distributions.StudentT([0.0, 1.0], 2, 5)], [0.2, 0.3, 0.5]
        ),
        "categorical-value": distributions.Categorical([[0.2, 0.8]], ["a", "b"]),
        "ordinal-value": distributions.Ordinal([[0.2, 0.8]], ["low", "high"]),
        "log-normal-value": distributions.LogNormal([1.0, 2.0], 0.5),
        "counts-value": distributions.NegativeBinomial([[1, 2], [3, 4]], 0.5, [0.4, 0.6]),
        "successes-value": distributions.BetaBinomial([4, 9], 0.3, 0.1),
        "beta-value": distributions.Beta([0.4, 0.9], 0.1),
        "joint-value": distributions.MultivariateNormal([1, 2], [[2, 1], [1, 3]]),
        "platt-value": PlattScaling.from_data(X[:, 1], Y > 3.5),
        "temperature-value": TemperatureScaling(2.5),
        "options-value": ok.tables.ReadOptions(missing=("?",)),
    }


# The target, the models, and the arguments of `fit`.
KINDS = {
    "lifetime-kinds": (np.where(Y > 4, ">4", Y.round(3).astype(str)), ["linear", "gp"], {}),
    "count-kinds": (np.round(Y**2), "boosting", {"exposure": "size"}),
    "proportion-kinds": (np.round(Y), "linear", {"trials": "size"}),
    "grade-kinds": (LABELS, "gp", {"order": ["low", "mid", "high"]}),
    "grouped-kinds": (Y + np.sin(STEPS % 9), "gp", {"groups": "batch"}),
}
NAMES = [
    *estimators(),
    *values(),
    *KINDS,
    "forecast-series",
    "policy-log",
    "shaped-amounts",
    "measured-amounts",
    "several-table",
    "unfinished-kinds",
    "campaign-amounts",
    "clipped-amounts",
]


def inputs_of(name):
    return INPUTS[name.rpartition("-")[2]]


def build(name):
    if name.endswith("-value"):
        return values()[name]
    if name == "policy-log":
        roles = {"state": ["wear", "site"], "action": "do", "reward": "pay", "episode": "machine"}
        return TablePolicy(0.9).fit(INPUTS["log"], **roles)
    if name == "shaped-amounts":
        return ok.TableModel(models="ard").fit(INPUTS["amounts"], "y")
    if name == "clipped-amounts":
        y = np.maximum(LONG - 0.7 + 0.5 * np.sin(977 * LONG), 0)
        return ok.TableModel(models="ard").fit(INPUTS["amounts"] | {"y": y}, "y")
    if name == "measured-amounts":
        columns = INPUTS["amounts"] | {"sd": 0.1 + LONG, "n": np.arange(120) % 3}
        model = ok.TableModel(models=["linear", "gp"])
        return model.fit(columns, "y", weights="n", errors="sd", bounds=(0, 20))
    if name == "several-table":
        return ok.TableModel(models="gp").fit(INPUTS["table"] | {"y": Y, "z": LABELS}, ["y", "z"])
    if name == "campaign-amounts":
        return ok.TableModel(models="ard").fit(pl.DataFrame(INPUTS["amounts"])[::7], "y")
    if name == "unfinished-kinds":
        y = np.where(STEPS % 9 == 4, "burnt", np.where(STEPS != 7, Y.round(3).astype(str), ""))
        return ok.TableModel(models="gp").fit(INPUTS["kinds"] | {"y": y}, "y", failed="burnt")
    if name in KINDS:
        y, models, options = KINDS[name]
        return ok.TableModel(models=models).fit(INPUTS["kinds"] | {"y": y}, "y", **options)
    if name == "forecast-series":
        return ok.TableModel(effort="quick").fit(INPUTS["series"], "y")
    model = estimators()[name]
    with warnings.catch_warnings(action="ignore", category=ok.errors.ConvergenceWarning):
        if name.endswith("-table"):
            return model.fit(INPUTS["table"] | {"y": LABELS if model.task else Y}, "y")
        if name.endswith("-repeats"):
            y = INPUTS["repeats"]["y"]
            return model.fit(INPUTS["repeats"] | {"y": y > 0 if model.task else y}, "y")
        labels = Y > 3.5 if name.startswith("binary") else LABELS
        return model.fit(
            inputs_of(name), labels if is_classifier(model) or name.startswith("binary") else Y
        )


def answers(name, model):
    """Return what the model says of the first rows, as lists."""
    if name.endswith("-value"):
        return {"repr": re.sub(r"(\.\d{6})\d+", r"\1", repr(model))}
    rows, said = inputs_of(name), {}
    if name == "forecast-series":
        rows = {"month": ["2003-05-01", "2006-01-01", "2006-09-01"], "heat": [0.0, 0.5, -0.5]}
    if name.startswith("several"):
        return {key: own[:3].tolist() for key, own in model.predict(rows).items()}
    if name.startswith("unfinished"):
        said["p_failed"] = model.predict_table(rows)["p_failed"]
    for method in ("predict", "predict_proba", "decision_function", "transform", "score_samples"):
        if hasattr(model, method) and not (
            isinstance(model, ok.TableModel) and method != "predict"
        ):
            said[method] = getattr(model, method)(rows)
    if hasattr(model, "predict_dist") and not name.endswith("-gram"):
        dist = model.predict_dist(rows)
        said["spread"] = dist.probs if hasattr(dist, "probs") else dist.std()
    return {method: np.asarray(result)[:3].tolist() for method, result in said.items()}


@pytest.mark.parametrize("name", NAMES)
def test_a_model_saved_today_gives_the_same_answers(name, tmp_path):
    ok.save(model := build(name), tmp_path / "model.occam")
    assert answers(name, ok.load(tmp_path / "model.occam")) == answers(name, model) != {}


@pytest.mark.parametrize("path", KEPT_HERE, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_kept_file_gives_the_answers_that_it_gave_when_saved(path):
    found = answers(path.stem, ok.load(path))
    for method, then in json.loads((path.parent / "answers.json").read_text())[path.stem].items():
        if np.asarray(then).dtype.kind == "f":
            assert_allclose(found[method], then, rtol=1e-6, atol=1e-9)
        elif method == "repr":
            # A field that the file is too old to have must open as None.
            assert re.sub(r", \w+=None", "", found[method]) == re.sub(r", \w+=None", "", then)
        else:
            assert_array_equal(found[method], then)


def test_every_tag_is_in_a_kept_file():
    seen = set()
    for path in KEPT.glob("*/*.occam"):
        with zipfile.ZipFile(path) as archive:
            seen.update(re.findall(r'"tag": ?"(\w+)"', archive.read("model.json").decode()))
    assert seen == set(TAGS)


if __name__ == "__main__":
    folder = KEPT / f"v{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    index = folder / "answers.json"
    kept = json.loads(index.read_text()) if index.exists() else {}
    for name in NAMES:
        if name not in {path.stem for path in KEPT_HERE}:
            ok.save(model := build(name), folder / f"{name}.occam")
            kept[name] = answers(name, model)
    lines = (f"{json.dumps(name)}: {json.dumps(said)}" for name, said in sorted(kept.items()))
    index.write_text("{\n" + ",\n".join(lines) + "\n}\n")
