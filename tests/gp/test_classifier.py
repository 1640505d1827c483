"""GPClassifier as a user meets it: defaults, hard inputs, kernels and refusals."""

import pickle
from dataclasses import replace
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.gaussian_process import kernels as peer
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from occamkit import _memory
from occamkit.errors import ConvergenceWarning, InputError, NumericalError, TooLargeError
from occamkit.gp.classification import GPClassifier
from occamkit.kernels import RBF, Linear, Sigmoid, SpectrumKernel

METHODS = ["laplace", "ep", "variational", "sampling"]


def two_clouds():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    X[:, 0] += 2 * y
    return X, y


def three_bands(n=45):
    X = np.random.default_rng(0).normal(size=(n, 2))
    return X, np.array(["low", "middle", "top"])[np.digitize(X[:, 0], [-0.5, 0.5])]


def test_penguins_cross_validated_log_loss():
    table = pl.read_csv(str(files("occamkit.cli") / "data" / "penguins.csv"), null_values="NA")
    table = table.select("species", pl.col("^.*_(mm|g)$")).drop_nulls()
    X, y = table.drop("species").to_numpy(), table["species"].to_numpy()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    probs = cross_val_predict(GPClassifier(), X, y, cv=folds, method="predict_proba")

    assert log_loss(y, probs) <= 0.08


# Logistic regression scores 0.440 on Pima, and synth's best possible error is 8%.
@pytest.mark.parametrize(("name", "loss", "error"), [("pima", 0.45, 0.22), ("synth", 0.25, 0.105)])
def test_reference_data(shared_data, name, loss, error):
    train, test = (pl.read_csv(shared_data / f"{name}_{part}.csv") for part in ("train", "test"))
    model = GPClassifier().fit(train[:, :-1].to_numpy(), train[:, -1].to_numpy())
    X, y = test[:, :-1].to_numpy(), test[:, -1].to_numpy()

    assert -model.predict_dist(X).logpdf(y).mean() <= loss
    assert np.mean(model.predict(X) != y) <= error


@pytest.mark.parametrize("method", ["laplace", "ep", "variational"])
def test_tuning_finds_a_wavy_boundary_and_ignores_an_idle_input(method):
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, size=(450, 2))
    truth = expit(4 * np.sin(3 * X[:, 0]))
    y = rng.random(450) < truth

    model = GPClassifier(method=method).fit(X[:150], y[:150])

    wavy, idle = model.kernel_.right.length_scale
    assert idle > 10 * wavy
    assert np.abs(model.predict_proba(X[150:])[:, 1] - truth[150:]).mean() < 0.08


@pytest.mark.parametrize(
    "change",
    [lambda X: X * 1e9, lambda X: X * [1e-9, 1, 1e9], lambda X: X + 1.7e9],
    ids=["large", "mixed", "offset"],
)
@pytest.mark.parametrize("kernel", [None, Linear()], ids=["default", "linear"])
def test_gpc_units(change, kernel):
    X, y = two_clouds()
    plain, changed = (GPClassifier(kernel).fit(Z[:100], y[:100]) for Z in (X, change(X)))

    assert_allclose(changed.predict_proba(change(X)[100:]), plain.predict_proba(X[100:]), atol=1e-3)
    assert changed.log_evidence_ == pytest.approx(plain.log_evidence_, abs=1e-3)


def test_class_timestamp():
    X, y = two_clouds()
    X = np.column_stack([X, 1.7e9 + 86400 * np.arange(200)])
    assert GPClassifier().fit(X, y).score(X, y) >= 0.78


def test_constant_column():
    X, y = two_clouds()
    padded = np.column_stack([X, np.full(200, 0.1)])
    expected = GPClassifier().fit(X, y).predict_proba(X)
    assert_allclose(GPClassifier().fit(padded, y).predict_proba(padded), expected, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_no_signal(method):
    X, y = np.ones((40, 3)), np.arange(40) % 2
    probs = GPClassifier(method=method).fit(X, y).predict_proba(X)
    assert_allclose(probs, 0.5, atol=0.01 if method == "sampling" else 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_separable(method):
    X = np.linspace(-1, 1, 40)[:, None]
    model = GPClassifier(method=method).fit(X, X[:, 0] > 0)

    assert model.score(X, X[:, 0] > 0) == 1
    assert model.predict_proba([[0.7]])[0, 1] > 0.95


def test_quasi_separable():
    X, y = np.repeat([[0.0], [1.0]], [30, 10], axis=0), np.r_[np.arange(30) % 2, np.ones(10)]
    mixed, pure = GPClassifier().fit(X, y).predict_proba([[0.0], [1.0]])[:, 1]
    assert mixed == pytest.approx(0.5, abs=0.05)
    assert 0.8 < pure < 0.999


@pytest.mark.parametrize("method", METHODS)
def test_argmax(method):
    X, y = two_clouds()
    model = GPClassifier(method=method).fit(X[:10], y[:10])
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("optimize", [True, False])
def test_iteration_cap(method, optimize):
    X, y = two_clouds()
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        GPClassifier(optimize=optimize, method=method, max_iter=1).fit(X[:50], y[:50])


def test_copied_rows_do_not_change_the_kernel():
    X, y = (part[:50] for part in two_clouds())
    tripled = GPClassifier().fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert_allclose(tripled.kernel_.theta, GPClassifier().fit(X, y).kernel_.theta, atol=1e-4)


def test_fitted_kernel_is_a_warm_start():
    X, y = three_bands()
    cold = GPClassifier().fit(X, y)
    warm = GPClassifier(cold.kernel_).fit(X, y)
    fixed = GPClassifier(cold.kernel_, optimize=False).fit(X, y)

    assert warm.n_iter_ <= cold.n_iter_ / 2
    assert warm.log_evidence_ == pytest.approx(cold.log_evidence_, abs=0.1)
    assert_allclose(fixed.predict_proba(X + 0.1), cold.predict_proba(X + 0.1), atol=1e-9)


def test_tuning_on_a_subset_still_conditions_on_every_row():
    X, y = three_bands(90)
    y[0] = "rare"
    model = GPClassifier(max_tuning_rows=30).fit(X, y)
    whole = GPClassifier(model.kernel_, optimize=False).fit(X, y)
    assert model.log_evidence_ == pytest.approx(whole.log_evidence_)


@pytest.mark.parametrize("method", METHODS[:3])
def test_renaming_the_classes_only_reorders_them(method):
    X, y = three_bands()
    model = GPClassifier(9.0 * RBF(1.0), optimize=False, method=method)
    plain = latent_means(model.fit(X, y), X)
    renamed = latent_means(model.fit(X, np.where(y == "low", "zero", y)), X)
    assert_allclose(np.roll(renamed, 1, axis=0), plain, atol=1e-6)


def latent_means(model, X):
    return np.array([normal.mean() for normal in model.predict_latent(X)])


def test_far_from_the_data_the_latent_is_the_prior():
    X, y = two_clouds()
    kept = (y == 1) | (np.arange(200) < 50)
    latent = (
        GPClassifier(9.0 * RBF(1.0), optimize=False).fit(X[kept], y[kept]).predict_latent(X + 99)
    )
    assert_allclose(latent.mean(), np.log(100 / 25))
    assert_allclose(latent.std(), 3)


@pytest.mark.parametrize("method", METHODS)
def test_the_fields_alone_rebuild_the_posterior(method):
    X, y = three_bands()
    model = GPClassifier(optimize=False, method=method, n_draws=20).fit(X, y)
    expected, new = model.predict_proba(X + 0.1), X + 0.1
    X[:] = 0
    model.posterior_ = replace(model.posterior_)

    assert len(pickle.dumps(model)) < 8 * 2 * 45**2
    assert_array_equal(model.predict_proba(new), expected)


def test_precomputed_matrix_gives_the_probabilities_of_the_mean():
    X, y = three_bands()
    kernel, new = RBF(1.5), X[:7] + 0.2
    model = GPClassifier("precomputed").fit(kernel(X), y)
    direct = GPClassifier(model.kernel_.left * kernel, optimize=False, variance_scale=0).fit(X, y)

    assert_allclose(model.predict_proba(kernel(new, X)), direct.predict_proba(new), atol=1e-8)
    with pytest.raises(InputError, match="precomputed"):
        model.predict_latent(kernel(new, X))
    with pytest.raises(InputError, match="precomputed"):
        GPClassifier("precomputed", method="ep").fit(kernel(X), y)


def test_strings():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    texts = ["".join(rng.choice(list("ACGT"), 12)) + ("GATTACA" if k else "CCGGTCC") for k in y]
    model = GPClassifier(SpectrumKernel(3)).fit(texts[:50], y[:50])
    assert model.score(texts[50:], y[50:]) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"method": "mcmc"},
        {"kernel": "matern"},
        {"variance_scale": -1},
        {"variance_scale": "loo", "method": "ep"},
        {"max_tuning_rows": "all"},
        {"max_tuning_rows": 1},
        {"n_draws": 0},
    ],
    ids=str,
)
def test_bad_arguments_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        GPClassifier(**options).fit(*three_bands())


def test_one_class_is_refused():
    with pytest.raises(InputError, match="only one class, 'a'"):
        GPClassifier().fit([[0.0], [1.0]], ["a", "a"])


@pytest.mark.parametrize("optimize", [True, False])
def test_an_indefinite_kernel_is_refused(optimize):
    with pytest.raises(NumericalError, match="not positive semi-definite"):
        GPClassifier(Sigmoid(), optimize=optimize).fit(*three_bands())


def test_a_prior_too_wide_for_double_precision_is_refused():
    X, y = two_clouds()
    with pytest.raises(NumericalError, match="rescale the inputs"):
        GPClassifier(Linear(), normalize=False, optimize=False).fit(X * 1e9, y)


def test_a_job_beyond_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**8)
    X = np.arange(3000.0)[:, None]
    with pytest.raises(TooLargeError, match=r"3,000 rows and 3 classes.*TableModel"):
        GPClassifier().fit(X, np.arange(3000) % 3)


@pytest.mark.parametrize("precomputed", [False, True])
def test_copied_strings_and_precomputed_rows_count_once(precomputed):
    rng = np.random.default_rng(0)
    strings = ["".join(rng.choice(list("ACGT"), 30)) for _ in range(360)]
    labels, spectrum = rng.integers(2, size=360), SpectrumKernel(3)
    kernel, X, new = spectrum, strings[:60] * 5, strings[60:]
    if precomputed:
        kernel, X, new = "precomputed", spectrum(X), spectrum(new, X)
    model = GPClassifier(kernel).fit(X, np.tile(labels[:60], 5))
    # The labels are coin flips, so the best loss is log 2. Tuning on the copies gave 2.9.
    assert -model.predict_dist(new).logpdf(labels[60:]).mean() < 0.8


def test_a_scikit_learn_kernel_is_refused_rather_than_left_untuned():
    X = np.arange(10.0)[:, None]
    with pytest.raises(InputError, match="to be tuned"):
        GPClassifier(peer.RBF()).fit(X, X[:, 0] > 4)
