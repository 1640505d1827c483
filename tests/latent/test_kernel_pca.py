import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn import decomposition as peer
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit import _memory, errors, kernels
from occamkit.latent.kernel_pca import _preimages
from occamkit.latent.kernel_pca._kernel_pca import KernelPCA

R = np.random.default_rng(0).normal(size=(100, 3))
NEW = np.random.default_rng(1).normal(size=(9, 3))


def noisy_circle(n, seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, n)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + 0.1 * rng.normal(size=(n, 2))


def laplace_pair(x, y, width):
    return np.exp(-np.linalg.norm(x - y) / width)


@parametrize_with_checks([KernelPCA(2, kernel="rbf", n_landmarks=8)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("solver", ["dense", "arpack"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "rbf"},
        {"kernel": "rbf", "gamma": 2.0},
        {"kernel": "poly", "degree": 2, "coef0": 0.5},
        {"kernel": "sigmoid", "gamma": 0.05},
        {"kernel": "cosine"},
        {"kernel": laplace_pair, "kernel_params": {"width": 2}},
    ],
)
def test_matches_scikit_learn(options, solver):
    X = R[:40] + 0.5
    options = {"fit_inverse_transform": True, "alpha": 2.0, **options}
    ours, theirs = KernelPCA(3, eigen_solver=solver, **options), peer.KernelPCA(3, **options)
    assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-8)
    for name in ("eigenvalues_", "eigenvectors_", "X_fit_", "gamma_", "dual_coef_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)
    scores = theirs.transform(NEW)
    assert_allclose(ours.transform(NEW), scores, atol=1e-8)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8)


def test_many_rows_match_scikit_learn():
    X = np.random.default_rng(0).normal(size=(800, 3))
    ours, theirs = KernelPCA(4, kernel="rbf"), peer.KernelPCA(4, kernel="rbf", random_state=0)
    assert_allclose(ours.fit(X).transform(X), theirs.fit_transform(X), atol=1e-8)


@pytest.mark.parametrize(
    ("kernel", "X"),
    [
        (kernels.Matern([1, 2, 3], 1.5) + 0.1 * kernels.Polynomial(2), R[:30]),
        (kernels.Linear(), R[:30] + 5),
        (kernels.SpectrumKernel(2), ["abab", "abc", "cabbage", "bag", "baggage", "cab", "gab"]),
    ],
)
def test_our_kernels_give_the_fit_of_their_matrices(kernel, X):
    train, new = X[:-2], X[-2:]
    expected = peer.KernelPCA(2, kernel="precomputed").fit(kernel(train))
    expected = expected.transform(kernel(new, train))
    assert_allclose(KernelPCA(2, kernel=kernel).fit(train).transform(new), expected, atol=1e-8)
    from_matrix = KernelPCA(2, kernel="precomputed").fit(kernel(train))
    assert_allclose(from_matrix.transform(kernel(new, train)), expected, atol=1e-8)


def test_open_length_scale_is_common_to_the_columns():
    X = R * [1, 10, 100]
    expected = peer.KernelPCA(2, kernel="rbf", gamma=0.5 / X.var(axis=0).sum()).fit_transform(X)
    assert_allclose(KernelPCA(2, kernel=kernels.RBF()).fit_transform(X), expected, atol=1e-8)


@pytest.mark.parametrize("solver", ["dense", "arpack"])
def test_tied_eigenvalues_are_all_found(solver):
    angles = np.arange(200) * 2 * np.pi / 200
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    # A circulant matrix's eigenvalues are the Fourier transform of its first row.
    expected = np.fft.fft(rbf_kernel(X[:1], X, gamma=3)[0]).real[[1, 1, 2, 2, 3, 3]]
    model = KernelPCA(6, kernel="rbf", gamma=3, eigen_solver=solver)
    assert_allclose(model.fit(X).eigenvalues_, expected)
    assert_allclose(model.fit(1e4 * X).eigenvalues_, np.ones(6))


def test_nystrom_is_pca_of_the_landmarks_features():
    model = KernelPCA(4, kernel="rbf", gamma=0.2, n_landmarks=30).fit(R)
    features = Nystroem(gamma=0.2, n_components=30).fit(R[model.landmark_indices_])
    expected = peer.PCA(4).fit(features.transform(R))
    assert_allclose(model.eigenvalues_, expected.singular_values_**2, rtol=1e-8)
    scores = model.transform(NEW)
    assert_allclose(abs(scores), abs(expected.transform(features.transform(NEW))), atol=1e-8)
    exact = peer.KernelPCA(4, kernel="rbf", gamma=0.2).fit(R)
    assert_allclose(model.eigenvalues_, exact.eigenvalues_, rtol=0.05)
    from_matrix = KernelPCA(4, kernel="precomputed", n_landmarks=30).fit(rbf_kernel(R, gamma=0.2))
    assert_allclose(from_matrix.transform(rbf_kernel(NEW, R, gamma=0.2)), scores, atol=1e-8)


@pytest.mark.parametrize("n_landmarks", [None, 10])
def test_linear_preimages_are_pca_reconstructions(n_landmarks):
    X = R * [30, 2, 0.1] + 100
    model, pca = KernelPCA(2, n_landmarks=n_landmarks).fit(X), peer.PCA(2, svd_solver="full").fit(X)
    expected = pca.inverse_transform(pca.transform(NEW))
    assert_allclose(model.inverse_transform(model.transform(NEW)), expected, atol=1e-6)


@pytest.mark.parametrize("kernel", [kernels.RBF([2, 3, 4]), kernels.Polynomial(2)])
def test_preimages_minimise_the_distance_in_feature_space(kernel):
    model = KernelPCA(6, kernel=kernel).fit(R)
    scores = model.transform(NEW[:3])
    theirs = peer.KernelPCA(6, kernel="precomputed").fit(kernel(R))
    for found, score in zip(model.inverse_transform(scores), scores, strict=True):
        weights = 1 / len(R) + theirs.eigenvectors_ @ (score / np.sqrt(theirs.eigenvalues_))

        def distance(x, weights=weights):
            return kernel.diag([x])[0] - 2 * kernel([x], R)[0] @ weights

        assert_allclose(found, minimize(distance, found + 0.05, tol=1e-7).x, atol=1e-4)


@pytest.mark.parametrize("n_landmarks", [None, 60])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1, 1.7e9)])
def test_preimages_denoise(n_landmarks, unit, offset):
    X, noisy = noisy_circle(300, 0), noisy_circle(150, 1)
    model = KernelPCA(8, kernel=kernels.RBF(0.5 * unit), n_landmarks=n_landmarks)
    model.fit(X * unit + offset)
    clean = (model.inverse_transform(model.transform(noisy * unit + offset)) - offset) / unit
    assert np.sqrt(np.mean((np.hypot(*clean.T) - 1) ** 2)) < 0.04
    assert np.abs(clean - noisy).max() < 0.4


def test_iteration_cap(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 100))
    with pytest.raises(errors.NumericalError, match="max_iter=1"):
        KernelPCA(5, eigen_solver="arpack", max_iter=1).fit(X)
    monkeypatch.setattr(_preimages, "_MAX_STEPS", 1)
    with pytest.warns(errors.ConvergenceWarning, match="still moving"):
        KernelPCA(3, kernel="rbf").fit(R).inverse_transform(0.1 * NEW)


@pytest.mark.parametrize("n_landmarks", [None, 30])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_kpca_offset(kernel, n_landmarks):
    model = KernelPCA(3, kernel=kernel, n_landmarks=n_landmarks)
    expected = model.fit(R).eigenvalues_
    assert_allclose(model.fit(R + 1.7e9).eigenvalues_, expected, rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"eigen_solver": "arpack"}, {"n_landmarks": 12}])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_kpca_rank(kernel, options):
    X = np.repeat(R[:3], 10, axis=0)
    model = KernelPCA(5, kernel=kernel, **options)
    scores = model.fit_transform(X)
    assert np.isfinite(scores).all()
    assert_allclose(model.transform(X), scores, atol=1e-6)
    assert_array_equal(model.eigenvalues_ > 0, [True, True, False, False, False])
    assert model.set_params(remove_zero_eig=True).fit_transform(X).shape == (30, 2)


def test_untrustworthy_kernels_warn():
    with pytest.warns(errors.DataWarning, match="nearly constant"):
        KernelPCA(2, kernel="poly").fit(R + 1.7e9)
    with pytest.warns(errors.DataWarning, match="nearly constant"):
        assert not KernelPCA(2, kernel="rbf").fit_transform(np.ones((20, 3))).any()
    with pytest.warns(errors.DataWarning, match="not positive semi-definite"):
        assert (KernelPCA(kernel="sigmoid", gamma=2).fit(R).eigenvalues_ > 0).all()


def test_too_many_rows_are_refused_and_the_remedy_works(monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**8)
    X = noisy_circle(10_000, 0)
    with pytest.raises(errors.TooLargeError, match="n_landmarks"):
        KernelPCA(2, kernel="rbf").fit(X)
    scores = KernelPCA(2, kernel="rbf", n_landmarks=20).fit_transform(X)
    assert_allclose(np.corrcoef(scores.T), np.eye(2), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "gauss"}, "kernel must be a kernel"),
        ({"kernel": kernels.RBF(), "gamma": 1}, "gamma=1 applies"),
        ({"n_components": 0.5}, "whole number"),
        ({"n_components": 5, "n_landmarks": 3}, "Raise n_landmarks"),
        ({"kernel": "precomputed", "fit_inverse_transform": True}, "precomputed"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(errors.InputError, match=message):
        KernelPCA(**options).fit(R @ R.T)


@pytest.mark.parametrize(("kernel", "cause"), [("cosine", "no gradient"), ("sigmoid", "definite")])
def test_kernels_without_nearest_preimages_point_to_the_learnt_inverse(kernel, cause):
    model = KernelPCA(3, kernel=kernel).fit(R)
    with pytest.raises(errors.OccamError, match=f"{cause}.*fit_inverse_transform=True"):
        model.inverse_transform(model.transform(NEW))


@pytest.mark.parametrize("case", ["generic", "low rank", "ties"])
def test_the_solver_for_large_tables_matches_the_dense_one(case, monkeypatch):
    monkeypatch.setattr("occamkit.latent.kernel_pca._kernel_axes._PACKED_ROWS", 0)
    monkeypatch.setattr("occamkit.latent.kernel_pca._packed_gram._PANEL_ROWS", 32)
    monkeypatch.setattr("occamkit.latent.kernel_pca._packed_gram._TILE_COLUMNS", 50)
    rows = np.random.default_rng(0).normal(size=(131, 3))
    if case == "ties":
        rows = np.array(np.meshgrid(*[[0.0, 1.0]] * 7)).reshape(7, -1).T
    kernel = "linear" if case == "low rank" else "rbf"
    fast, dense = (
        KernelPCA(7, kernel=kernel, eigen_solver=solver).fit_transform(rows)
        for solver in ("arpack", "dense")
    )
    assert_allclose(fast @ fast.T, dense @ dense.T, atol=1e-10)
