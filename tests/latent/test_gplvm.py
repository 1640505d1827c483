import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist
from scipy.stats import norm, spearmanr
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer

from occamkit import _memory
from occamkit.errors import (
    ConvergenceWarning,
    DataWarning,
    InputError,
    NotFittedError,
    TooLargeError,
)
from occamkit.kernels import RBF, Linear, Matern, SpectrumKernel
from occamkit.latent.gplvm._fit import LatentObjective
from occamkit.latent.gplvm._gplvm import GPLVM
from occamkit.latent.gplvm._map import LatentMap

NOISE = 0.05


def curve(n, seed=0):
    """Return positions along a bent curve in six dimensions, its points, and noisy copies."""
    rng = np.random.default_rng(seed)
    t = rng.uniform(-1, 1, n)
    clean = np.column_stack([2 * t, t**2, t**3, np.sin(3 * t), np.cos(3 * t), np.cos(5 * t) / 2])
    return t, clean, clean + NOISE * rng.normal(size=clean.shape)


def central_differences(function, at):
    return (approx_fprime(at, function, 1e-5) + approx_fprime(at, function, -1e-5)) / 2


@pytest.fixture(scope="module")
def model():
    return GPLVM(1).fit(curve(80)[2])


@pytest.fixture(scope="module")
def peer_map(model):
    """scikit-learn's Gaussian process from the fitted points to the centred rows."""
    amplitude, length = np.exp(model.kernel_.theta)
    kernel = amplitude * model.scale_**2 * peer.RBF(length)
    kernel += peer.WhiteKernel(model.noise_variance_)
    X = curve(80)[2]
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(
        model.embedding_, X - X.mean(axis=0)
    )


def test_objective_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    kernel = 0.8 * Matern([1.0, 2.0]) + Linear()
    objective = LatentObjective(rng.normal(size=(12, 4)), kernel)
    vector = objective.pack(1 + 2 * rng.normal(size=(12, 2)), kernel.theta, 0.2)
    numeric = central_differences(lambda v: objective(v)[0], vector)
    assert_allclose(objective(vector)[1], numeric, rtol=1e-6, atol=1e-8)


def test_placement_slope_matches_finite_differences():
    rng = np.random.default_rng(0)
    mapping = LatentMap(RBF(0.7) + Linear(), 0.1, rng.normal(size=(9, 2)), rng.normal(size=(9, 4)))
    points, rows = rng.normal(size=(3, 2)), rng.normal(size=(3, 4))
    numeric = central_differences(
        lambda z: mapping.placement_loss(z.reshape(3, 2), rows)[0].sum(), points.ravel()
    )
    assert_allclose(mapping.placement_loss(points, rows)[1].ravel(), numeric, rtol=1e-6)


def test_unrolls_a_curve_and_finds_its_noise(model):
    t, clean, X = curve(80)
    assert abs(spearmanr(model.embedding_[:, 0], t)[0]) > 0.998
    assert_allclose(np.sqrt(model.noise_variance_), NOISE, rtol=0.2)
    assert np.std(model.inverse_transform(model.embedding_) - clean) < 0.7 * NOISE
    assert_array_equal(model.transform(X), model.embedding_)


def test_a_linear_kernel_gives_dual_probabilistic_pca():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15, 30)) * np.r_[6, 4, np.ones(28)]
    fitted = GPLVM(kernel=Linear(), tol=0).fit(X)
    values = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / 30
    noise = values[2:].mean()
    scores = PCA(2, whiten=True).fit_transform(X) * np.sqrt(values[:2] - noise)
    assert_allclose(fitted.noise_variance_, noise, rtol=1e-2)
    ratios = pdist(fitted.embedding_) / pdist(scores)
    assert_allclose(ratios, ratios.mean(), rtol=1e-2)


def test_likelihood_and_error_bars_match_scikit_learn(model, peer_map):
    assert_allclose(model.log_likelihood_, peer_map.log_marginal_likelihood_value_, rtol=1e-8)
    points = np.linspace(-4, 4, 150)[:, None]
    mean, std = peer_map.predict(points, return_std=True)
    found = model.inverse_transform(points, return_std=True)
    std = np.sqrt(std**2 + model.scale_**2 * model._extra_noise_)
    assert_allclose(found, (mean + curve(80)[2].mean(axis=0), std), rtol=1e-6, atol=1e-8)


def test_new_rows_land_on_the_best_point_of_a_grid(model, peer_map):
    X = curve(140, seed=1)[2]
    grid = np.linspace(-3, 3, 3001)[:, None]
    mean, std = peer_map.predict(grid, return_std=True)
    density = norm.logpdf((X - model.mean_)[:, None], mean, std).sum(axis=2) + norm.logpdf(grid.T)
    assert_allclose(model.transform(X), grid[density.argmax(axis=1)], atol=2e-3)


def test_error_bars_hold_the_noise_that_the_points_absorb():
    rng = np.random.default_rng(0)
    t = rng.uniform(-1.5, 1.5, 30)
    fitted = GPLVM(1).fit(np.c_[t, np.sin(t)] + 0.1 * rng.normal(size=(30, 2)))
    std = fitted.inverse_transform(fitted.embedding_, return_std=True)[1]
    assert fitted.noise_variance_ < 0.08**2
    assert 0.08 < np.median(std) < 0.14


@pytest.mark.parametrize(("n", "d", "q"), [(2, 3, 1), (3, 4, 2), (8, 1, 1), (8, 2, 2)])
def test_a_map_that_passes_through_every_row_keeps_its_error_bars(n, d, q):
    fitted = GPLVM(q).fit(np.random.default_rng(0).normal(size=(n, d)))
    std = fitted.inverse_transform(fitted.embedding_, return_std=True)[1]
    assert std.min() > 0.2 * fitted.scale_


def test_error_bars_cover_new_rows(model):
    X = curve(200, seed=2)[2]
    mean, std = model.inverse_transform(model.transform(X), return_std=True)
    assert 0.92 < np.mean(np.abs(X - mean) < 1.96 * std) < 0.99


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_units_and_offsets_do_not_matter(model, factor, offset):
    X, new = curve(80)[2], curve(10, seed=1)[2]
    moved = GPLVM(1).fit(factor * X + offset)
    assert_allclose(moved.embedding_, model.embedding_, atol=1e-2)
    assert_allclose(moved.transform(factor * new + offset), model.transform(new), atol=1e-2)
    assert_allclose(moved.noise_variance_, factor**2 * model.noise_variance_, rtol=1e-2)


def test_copies_order_and_constant_columns_change_nothing(model):
    order = np.random.default_rng(0).permutation(np.arange(200) % 80)
    padded = GPLVM(1).fit(np.column_stack([curve(80)[2][order], np.full(200, 0.1)]))
    assert_allclose(padded.embedding_, model.embedding_[order], atol=1e-6)
    mean, std = padded.inverse_transform([[0.3]], return_std=True)
    assert (mean[0, -1], std[0, -1]) == (0.1, 0)


def test_noiseless_data_of_lower_rank_is_reproduced():
    X = np.outer(np.linspace(0, 1, 30), [1, 2, 3])
    fitted = GPLVM().fit(X)
    between = (X[1:] + X[:-1]) / 2
    assert_allclose(fitted.inverse_transform(fitted.transform(between)), between, atol=1e-2)


def test_iteration_cap():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        GPLVM(max_iter=1).fit(curve(30)[2])


def test_placement_cap_warns(model, monkeypatch):
    monkeypatch.setattr("occamkit.latent.gplvm._map._MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="placing"):
        model.transform(curve(3, seed=1)[2])


def test_a_job_beyond_memory_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**8)
    with pytest.raises(TooLargeError, match="sample of the rows"):
        GPLVM().fit(curve(5000)[2])


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, np.ones((20, 3)), "zero variance"),
        ({}, np.eye(3)[[0, 1, 0, 1]], "at most 1"),
        ({}, 1e200 * np.eye(4), "Rescale"),
        ({}, np.diag([1, 2, np.nan]), "NaN at row 2"),
        ({"n_components": 0.9}, np.eye(4), "whole number"),
        ({"kernel": "rbf"}, np.eye(4), "Kernel of vectors"),
        ({"kernel": SpectrumKernel()}, np.eye(4), "Kernel of vectors"),
        ({"kernel": RBF([1, 2, 3])}, np.eye(4), "3 values"),
    ],
)
def test_bad_training_input_is_named(settings, X, message):
    with pytest.raises(InputError, match=message):
        GPLVM(**settings).fit(X)


def test_bad_new_input_is_named(model):
    with pytest.raises(InputError, match="model has 1 component"):
        model.inverse_transform(np.zeros((2, 6)))
    with pytest.raises(InputError, match="Row 1 of X is too far"):
        model.transform([[0] * 6, [1e200] * 6])
    with pytest.warns(DataWarning, match="Row 0 of X is too far"):
        model.transform([[1e3] * 6])
    with pytest.raises(NotFittedError):
        GPLVM().inverse_transform([[0, 0]])
