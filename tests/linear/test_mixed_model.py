import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import linalg, stats

from occamkit.linear.mixed._model import MixedModel
from occamkit.linear.mixed._nested_covariance import NestedCovariance, Nesting


def marks(labels):
    return 1.0 * (labels[:, None] == np.unique(labels))


@pytest.fixture(scope="module")
def nested():
    """Unbalanced plots within blocks, whose labels 0, 1 and 2 recur in every block."""
    rng = np.random.default_rng(0)
    cell = np.repeat(np.arange(36), rng.integers(1, 5, 36))
    block, plot, x = cell // 3, cell % 3, rng.normal(size=len(cell))
    y = x + 2 * rng.normal(size=12)[block] + rng.normal(size=36)[cell] + rng.normal(size=len(x))
    design = np.column_stack([np.ones(len(x)), plot == 1, x])
    kernels = [np.eye(len(x)), *(marks(g) @ marks(g).T for g in (cell, block))]
    return design, y, block, plot, np.array(kernels)


def test_the_covariance_is_that_of_the_dense_matrix(nested):
    _, y, block, plot, (_, cells, blocks) = nested
    # The plots have one stratum each, so they and the rows have a variance for each.
    own = [np.diag(1.0 * (plot == k)) for k in range(3)]
    kernels = np.array([*own, *(one @ cells for one in own), blocks])
    variances = np.array([1, 2, 0.5, -0.1, 0.7, 3, 4])
    V, nesting = np.tensordot(variances, kernels, 1), Nesting([block, plot], plot)
    covariance = NestedCovariance(nesting, variances)

    W = covariance.whiten(np.eye(len(y)))
    assert_allclose(W.T @ W, np.linalg.inv(V), atol=1e-12)
    assert_allclose(covariance.whiten_transposed(np.eye(len(y))), W.T, atol=1e-12)
    assert_allclose(covariance.log_determinant, np.linalg.slogdet(V)[1])
    assert_allclose(covariance.traces(), np.einsum("jk,ijk->i", np.linalg.inv(V), kernels))
    assert_allclose(nesting.times(y), (kernels @ y).T, atol=1e-12)


def test_the_fit_is_that_of_statsmodels(nested):
    design, y, block, plot, _ = nested
    table = pd.DataFrame({"y": y, "a": design[:, 1], "x": design[:, 2], "b": block, "p": plot})
    peer = smf.mixedlm("y ~ a + x", table, groups="b", re_formula="1", vc_formula={"p": "0 + C(p)"})
    peer = peer.fit(reml=True, gtol=1e-9)
    model = MixedModel(design, y, [block, plot])
    found = model.contrasts(np.eye(3))

    assert_allclose(model.variances, [peer.scale, peer.vcomp[0], peer.cov_re.iloc[0, 0]], rtol=1e-3)
    assert_allclose(model.log_evidence, peer.llf, atol=1e-6)
    assert_allclose(found.estimates, peer.fe_params, atol=1e-4)
    # Kenward and Roger add a little for the doubt in the variances.
    assert_allclose(found.standard_errors, peer.bse_fe, rtol=0.02)


def test_the_evidence_is_the_density_of_the_errors_contrasts(nested):
    design, y, block, plot, kernels = nested
    model = MixedModel(design, y, [block, plot])
    A, V = linalg.null_space(design.T), np.tensordot(model.variances, kernels, 1)
    density = stats.multivariate_normal(cov=A.T @ V @ A).logpdf(A.T @ y)
    assert_allclose(model.log_evidence, density - np.linalg.slogdet(design.T @ design)[1] / 2)


def test_errors_and_df_follow_kenward_and_rogers_matrices(nested):
    X, y, block, plot, kernels = nested
    model = MixedModel(X, y, [block, plot])
    precision = np.linalg.inv(np.tensordot(model.variances, kernels, 1))
    phi = np.linalg.inv(X.T @ precision @ X)
    P = precision - precision @ X @ phi @ X.T @ precision
    W = np.linalg.inv([[y @ P @ a @ P @ b @ P @ y / 2 for a in kernels] for b in kernels])
    sides = X.T @ precision @ kernels
    first = sides @ precision @ X
    inner = sum(
        W[i, j] * (sides[i] @ precision @ sides[j].T - first[i] @ phi @ first[j])
        for i, j in np.ndindex(3, 3)
    )
    slopes = np.diagonal(phi @ first @ phi, axis1=1, axis2=2)

    found = model.contrasts(np.eye(3))
    assert_allclose(found.standard_errors**2, np.diag(phi + 2 * phi @ inner @ phi))
    assert_allclose(found.df, 2 * np.diag(phi) ** 2 / np.diag(slopes.T @ W @ slopes))


@pytest.mark.parametrize("spread", [1e-4, 1, 1e5])
def test_pairs_give_the_paired_interval_however_much_they_differ(spread):
    rng, pair, arm = np.random.default_rng(1), np.repeat(np.arange(8), 2), np.tile([0, 1], 8)
    y = spread * rng.normal(size=8)[pair] + rng.normal(size=16)
    found = MixedModel(marks(arm), y, [pair]).contrasts(np.array([[-1.0, 1]]))
    paired = stats.ttest_rel(y[1::2], y[::2])
    assert_allclose(np.ravel(found.interval(0.95)), paired.confidence_interval(), rtol=1e-4)
    assert_allclose(found.p_values(), paired.pvalue, rtol=1e-4)


def test_a_negative_variance_stops_at_zero_if_the_groups_differ_much_in_size():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(6), [2, 3, 20, 2, 4, 15])
    y = rng.normal(size=len(group))
    y -= 0.95 * (np.bincount(group, y) / np.bincount(group))[group]
    model = MixedModel(marks(group // 3), y, [group])
    found = model.contrasts(np.array([[-1.0, 1]]))

    assert model.variances[1] == 0
    pooled = stats.ttest_ind(y[group > 2], y[group <= 2]).confidence_interval()
    assert_allclose(np.ravel(found.interval(0.95)), pooled, rtol=1e-4)


def test_groups_with_one_mean_give_no_interval_without_width():
    group, y = np.repeat(np.arange(6), 2), np.array([1.0, -1, 2, -2, 3, -3, 5, 3, 6, 2, 7, 1])
    found = MixedModel(marks(group // 3), y, [group]).contrasts(np.array([[-1.0, 1]]))
    pooled = stats.ttest_ind(y[6:], y[:6]).confidence_interval()
    assert_allclose(np.ravel(found.interval(0.95)), pooled, rtol=1e-4)


def test_only_what_depends_on_a_hidden_variance_has_no_error():
    rng, group = np.random.default_rng(0), np.repeat([0, 1], 9)
    design = np.column_stack([marks(group), rng.normal(size=18)])
    model = MixedModel(design, rng.normal(size=18), [group])
    between, within = model.contrasts(np.array([[-1.0, 1, 0], [0, 0, 1]])).standard_errors
    assert np.isnan(between)
    assert within > 0
    assert model.by_layer()[1] is None
