import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn import decomposition as peer

from occamkit import errors
from occamkit.latent.pca._pca import PCA

ATTRIBUTES = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
    "n_samples_",
)


def data(n, d, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n, 4)) * [8, 5, 3, 2] @ rng.normal(size=(4, d))
    return signal + rng.normal(size=(n, d)) + rng.normal(size=d)


def assert_same_fit(ours, theirs):
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-8, 1e-10, err_msg=name)


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "arpack", "randomized"])
@pytest.mark.parametrize("shape", [(200, 12), (15, 60), (20, 1100)])
@pytest.mark.parametrize("whiten", [False, True])
def test_every_route_matches_scikit_learn(solver, shape, whiten):
    X, new = data(*shape), data(7, shape[1], seed=1)
    ours = PCA(3, svd_solver=solver, whiten=whiten).fit(X)
    theirs = peer.PCA(3, svd_solver="full", whiten=whiten).fit(X)
    assert_same_fit(ours, theirs)
    scores = theirs.transform(new)
    assert_allclose(ours.transform(new), scores, atol=1e-8)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8)


@pytest.mark.parametrize("wanted", [None, 0, 0.5, 0.9, 0.999, "mle"])
def test_n_components_means_what_it_does_in_scikit_learn(wanted):
    X = data(300, 12)
    ours, theirs = PCA(wanted).fit(X), peer.PCA(wanted, svd_solver="full").fit(X)
    assert_same_fit(ours, theirs)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), rtol=1e-8)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-8)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-8)


def test_evidence_picks_scikit_learns_count_where_it_is_a_close_call():
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(40, 8)) * np.geomspace(3, 1, 8)
        assert PCA("mle").fit(X).n_components_ == peer.PCA("mle").fit(X).n_components_


def test_few_components_of_a_large_matrix_leave_no_summary_to_add_to():
    X = data(510, 1010)
    model = PCA(2).fit(X)
    assert_same_fit(model, peer.PCA(2, svd_solver="arpack", random_state=0).fit(X))
    with pytest.raises(errors.InputError, match="partial_fit from the first batch"):
        model.partial_fit(X)


def test_lanczos_finds_every_copy_of_a_repeated_variance():
    lengths = np.r_[np.full(6, 3.0), np.linspace(2.9, 1, 94)]
    X = np.vstack([np.diag(lengths), -np.diag(lengths)])
    model = PCA(7, svd_solver="arpack", tol=1e-10).fit(X)
    assert_allclose(model.singular_values_, np.sqrt(2) * lengths[:7], rtol=1e-8)
    assert_allclose(model.components_ @ model.components_.T, np.eye(7), atol=1e-8)


@pytest.mark.parametrize("shape", [(300, 20), (40, 1200)])
@pytest.mark.parametrize("solver", ["auto", "arpack"])
def test_sparse_rows_give_the_fit_of_dense_ones(shape, solver):
    X = sparse.random_array(shape, density=0.2, random_state=0)
    ours = PCA(3, svd_solver=solver).fit(X)
    theirs = peer.PCA(3, svd_solver="full").fit(X.toarray())
    assert_same_fit(ours, theirs)
    assert_allclose(ours.transform(X), theirs.transform(X.toarray()), atol=1e-8)


def test_reconstruction_error_is_the_variance_left_out():
    X = data(100, 8)
    model = PCA(3, whiten=True).fit(X)
    error = np.sum((X - model.inverse_transform(model.transform(X))) ** 2) / 99
    assert_allclose(error, np.linalg.eigvalsh(np.cov(X.T))[:5].sum())


@pytest.mark.parametrize("width", [30, 1100])
def test_whitening_wide_data_scores_zero_where_there_is_no_variance(width):
    model = PCA(whiten=True)
    scores = model.fit_transform(data(6, width))
    assert_allclose(np.cov(scores.T), np.diag([1, 1, 1, 1, 1, 0]), atol=1e-10)
    assert_allclose(model.components_ @ model.components_.T, np.eye(6), atol=1e-12)
    with pytest.raises(errors.NumericalError, match="zero variance"):
        model.score(data(6, width))


def test_density_of_wide_data_keeps_the_total_variance():
    X = data(10, 30)
    model = PCA(3, whiten=True).fit(X)
    covariance = model.get_covariance()
    assert_allclose(np.trace(covariance), X.var(axis=0, ddof=1).sum())
    assert_allclose(model.score_samples(X), multivariate_normal(X.mean(0), covariance).logpdf(X))


@pytest.mark.parametrize("solver", ["auto", "arpack"])
@pytest.mark.parametrize("count", [1, 3])
def test_small_variances_beside_large_ones_keep_their_digits(solver, count):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(50, 4))
    lengths = np.array([1, 1e-5, 1e-7, 1e-8])
    X = np.linalg.qr(rows - rows.mean(0))[0] * lengths @ np.linalg.qr(rows[:4])[0]
    model = PCA(count, svd_solver=solver).fit(X)
    assert_allclose(model.singular_values_, lengths[:count], rtol=1e-6)
    assert_allclose(model.noise_variance_, np.mean(lengths[count:] ** 2) / 49, rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-200, 1e150])
def test_whitened_scores_do_not_depend_on_the_unit(unit):
    X = data(50, 5)
    expected = peer.PCA(3, whiten=True).fit_transform(X)
    assert_allclose(PCA(3, whiten=True).fit_transform(X * unit), expected, atol=1e-9)


def test_tied_loadings_get_one_sign_whatever_the_order_of_the_rows():
    X = data(50, 2)
    X = (X - X.mean(0)) / X.std(0)
    for seed in range(10):
        model = PCA().fit(np.random.default_rng(seed).permutation(X))
        assert_allclose(model.components_[:, 0], np.sqrt(0.5))


@pytest.mark.parametrize("wanted", [3, 0.9, None])
def test_partial_fit_is_exact_from_a_single_row_on(wanted):
    X, model = data(120, 6), PCA(wanted)
    for batch in np.split(X, [1, 2, 50]):
        model.partial_fit(batch)
    with pytest.raises(errors.InputError, match="NaN"):
        model.partial_fit(np.full((2, 6), np.nan))
    theirs = peer.PCA(wanted, svd_solver="full").fit(X)
    assert_same_fit(model, theirs)
    assert_same_fit(PCA(wanted).fit(X[:60]).partial_fit(X[60:]), theirs)


def test_dask_rows_are_fitted_exactly_and_transformed_lazily():
    da = pytest.importorskip("dask.array")
    X = data(120, 6)
    ours, theirs = PCA(3), peer.PCA(3).fit(X)
    scores = ours.fit_transform(da.from_array(X, chunks=(50, 4)))
    assert_same_fit(ours, theirs)
    assert isinstance(scores, da.Array)
    assert_allclose(scores.compute(), theirs.transform(X), atol=1e-8)


@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1.7e9, np.float64)])
def test_pca_offset(offset, dtype):
    X = (np.random.default_rng(0).normal(size=(2000, 3)) * [3, 2, 1] + offset).astype(dtype)
    expected = np.linalg.eigvalsh(np.cov((X.astype(float) - offset).T))[::-1]
    model = PCA().fit(X)
    assert_allclose(model.explained_variance_, expected, rtol=1e-8)
    assert_allclose(model.transform(X).var(axis=0, ddof=1), expected, rtol=1e-8)


@pytest.mark.parametrize("options", [{}, {"whiten": True}, {"svd_solver": "arpack"}])
def test_pca_constant(options):
    model = PCA(2, **options)
    assert_array_equal(model.fit_transform(np.ones((20, 3))), np.zeros((20, 2)))
    assert_array_equal(model.explained_variance_ratio_, [0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 6}, "at most 5 components"),
        ({"n_components": 1.0}, "strictly between"),
        ({"n_components": True}, "whole number"),
        ({"n_components": "mle"}, "at least as many rows"),
        ({"svd_solver": "eig"}, "svd_solver must be"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(errors.InputError, match=message):
        PCA(**options).fit(data(5, 8))


def test_inverse_transform_refuses_rows_in_place_of_scores():
    X = data(20, 5)
    with pytest.raises(errors.InputError, match="what transform returns"):
        PCA(2).fit(X).inverse_transform(X)
