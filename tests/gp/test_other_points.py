"""Both regressors on strings, sets and precomputed matrices, and in the model file."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from occamkit import errors
from occamkit.gp import GPRegressor, SparseGPRegressor
from occamkit.kernels import RBF, SetKernel, SpectrumKernel
from occamkit.modelfile import load, save

rng = np.random.default_rng(0)
DNA = ["".join(rng.choice(list("ACGT"), 30)) for _ in range(120)]
MOTIFS = np.array([s.count("AC") - 2 * s.count("GT") for s in DNA]) + 0.1 * rng.normal(size=120)
X = np.linspace(0, 10, 60)[:, None]
Y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=60)
MODELS = [GPRegressor, SparseGPRegressor]


@pytest.mark.parametrize("model", MODELS)
def test_a_spectrum_kernel_is_bayesian_regression_on_counts(model):
    counts = [Counter(s[i : i + 2] for i in range(29)) for s in DNA]
    design = np.array([[count[a + b] for a in "ACGT" for b in "ACGT"] for count in counts])
    cov = np.linalg.inv(np.eye(16) + design[:80].T @ design[:80] / 0.5)
    fitted = model(SpectrumKernel(2, normalize=False), 0.5, False, False).fit(DNA[:80], MOTIFS[:80])
    dist = fitted.predict_latent(DNA[80:])
    assert_allclose(dist.mean(), design[80:] @ cov @ design[:80].T @ MOTIFS[:80] / 0.5, atol=1e-5)
    assert_allclose(dist.variance(), np.diag(design[80:] @ cov @ design[80:].T), atol=1e-5)


@pytest.mark.parametrize("model", [GPRegressor(), SparseGPRegressor(n_inducing=20)], ids=repr)
def test_tuning_on_strings_finds_the_noise(model):
    model.set_params(kernel=SpectrumKernel(2, normalize=False)).fit(DNA[:80], MOTIFS[:80])
    assert model.score(DNA[80:], MOTIFS[80:]) > 0.99
    assert 0.07 < np.sqrt(model.noise_variance_) < 0.13


@pytest.mark.parametrize("model", MODELS)
def test_sets(model):
    draws = np.random.default_rng(1).random((150, 4)) < 0.5
    sets, y = [set(np.flatnonzero(row)) for row in draws], 3.0 * (draws[:, 0] & draws[:, 1])
    assert_allclose(model(SetKernel()).fit(sets, y).predict([{0, 1, 3}, {1}]), [3, 0], atol=0.01)


@pytest.mark.parametrize("unit", [1, 1e12])
@pytest.mark.parametrize("model", MODELS)
def test_a_precomputed_matrix_of_any_scale_equals_its_kernel(model, unit):
    kernel, new = RBF(1.5), X[::7] + 0.05
    fitted = model("precomputed").fit(unit * kernel(X), Y)
    amplitude = unit * fitted.kernel_.left.value
    direct = GPRegressor(amplitude * kernel, fitted.noise_variance_, optimize=False).fit(X, Y)
    assert 0.07 < np.sqrt(fitted.noise_variance_) < 0.13
    assert_allclose(fitted.predict(unit * kernel(new, X)), direct.predict(new), atol=1e-5)
    with pytest.raises(errors.InputError, match="precomputed matrix does not hold"):
        fitted.predict_dist(kernel(new, X))


@pytest.mark.parametrize("model", MODELS)
def test_cross_validation_cuts_a_precomputed_matrix_both_ways(model):
    order = np.random.default_rng(1).permutation(60)
    assert cross_val_score(model("precomputed"), RBF(1.5)(X[order]), Y[order], cv=3).min() > 0.9


@pytest.mark.parametrize(
    ("model", "inputs", "y"),
    [
        (SparseGPRegressor(n_inducing=8), X, Y),
        (SparseGPRegressor(SpectrumKernel(2)), DNA, MOTIFS),
        (GPRegressor(hyperparameter_draws=3), X[::4], Y[::4]),
    ],
    ids=["sparse", "strings", "averaged"],
)
def test_a_saved_model_predicts_the_same(model, inputs, y, tmp_path):
    save(model.fit(inputs, y), tmp_path / "model.occam")
    found = load(tmp_path / "model.occam").predict(inputs, return_std=True)
    assert_array_equal(found, model.predict(inputs, return_std=True))
