import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls

from occamkit.basis import Polynomial
from occamkit.linear import LeastSquares

# Each set's polynomial degree, and the digits that centred and scaled QR gets.
# On Wampler2 that is luck of rounding: exact arithmetic on its doubles gives 13.2.
NIST = {
    "Filip": (10, 7.1),
    "Longley": (1, 14.3),
    "Norris": (1, 12.8),
    "Pontius": (2, 12.1),
    "Wampler1": (5, 9.5),
    "Wampler2": (5, 14.1),
    "Wampler3": (5, 9.4),
    "Wampler4": (5, 7.9),
    "NoInt1": (1, 14.7),
    "NoInt2": (1, 14.7),
}


def make_data(n=40, d=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) * rng.uniform(0.5, 3, d) + 2
    return X, X @ rng.normal(size=d) + 3 + rng.normal(size=n)


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("features", ["powers", "products", "basis"])
def test_nist(shared_data, name, features):
    certified = json.loads((shared_data / "nist" / "certified.json").read_text())[name]
    estimate, sd = (np.array(certified[key], dtype=float) for key in ("estimate", "sd"))
    table = np.loadtxt(shared_data / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    (degree, digits), X, y = NIST[name], table[:, :-1], table[:, -1]
    if features == "basis":
        X = Polynomial(degree).fit_transform(X)
    elif degree > 1:
        powers = X ** np.arange(1, degree + 1)
        X = powers if features == "powers" else np.vander(X[:, 0], degree + 1, True)[:, 1:]
    model = LeastSquares(fit_intercept=not name.startswith("NoInt")).fit(X, y)

    found = np.append(model.intercept_, model.coef_)[-len(sd) :]
    errors = np.append(model.intercept_std_, model.coef_std_)[-len(sd) :]
    assert_allclose(found, estimate, rtol=10 ** (1 - digits))
    assert_allclose(errors, sd, rtol=1e-6, atol=0 if sd.any() else 1e-8)
    noise = float(certified["residual_sd"])
    assert_allclose(np.sqrt(model.noise_variance_), noise, rtol=1e-6, atol=0 if noise else 1e-8)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_inference_matches_statsmodels(fit_intercept):
    from statsmodels.regression.linear_model import OLS

    X, y = make_data()
    design = np.column_stack([X, np.ones((40, int(fit_intercept)))])
    model, peer = LeastSquares(fit_intercept=fit_intercept).fit(X, y), OLS(y, design).fit()
    assert_allclose(model.coef_, peer.params[:4])
    assert_allclose(model.coef_cov_, peer.cov_params()[:4, :4])
    assert_allclose([*model.coef_std_, model.intercept_std_], [*peer.bse, 0][:5])
    assert_allclose([model.noise_variance_, model.log_likelihood_], [peer.scale, peer.llf])
    assert (model.n_parameters_, model.n_samples_seen_) == (design.shape[1] + 1, 40)
    expected = peer.get_prediction(design)
    assert_allclose(model.predict_dist(X).interval(0.9), expected.conf_int(True, 0.1).T)
    assert_allclose(model.predict_latent(X).interval(0.9), expected.conf_int(False, 0.1).T)


def test_each_output_has_its_own_noise():
    X, y = make_data()
    Y = np.column_stack([y, 100 * np.sin(y)])
    model, singles = LeastSquares().fit(X, Y), [LeastSquares().fit(X, t) for t in Y.T]
    assert_allclose(model.coef_cov_, [single.coef_cov_ for single in singles])
    assert_allclose(model.log_likelihood_, sum(single.log_likelihood_ for single in singles))
    assert_allclose(model.predict_dist(X)[1].std(), singles[1].predict_dist(X).std())


@pytest.mark.parametrize("shape", [(40, 4), (6, 15)])
def test_rank_deficient_inputs_give_the_pseudo_inverse(shape):
    X, y = make_data(*shape)
    X = np.column_stack([X, 3 * X[:, 0] - X[:, 1], np.eye(3)[np.arange(len(y)) % 3]])
    model, inverse = LeastSquares().fit(X, y), np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10)
    assert model.rank_ == min(shape[1] + 2, shape[0] - 1)
    assert_allclose(model.coef_, inverse @ y, atol=1e-12)
    assert_allclose(model.coef_std_, np.sqrt(model.noise_variance_ * (inverse**2).sum(axis=1)))


@pytest.mark.parametrize("copied", range(4))
def test_a_copy_shares_its_weight_in_any_units(copied):
    X, y = make_data()
    units = np.array([1e-9, 1, 1e9, 1e4])
    expected = LeastSquares().fit(X, y).coef_ / units
    expected[copied] /= 2
    model = LeastSquares().fit((X * units)[:, [0, 1, 2, 3, copied]], y)
    assert_allclose(model.coef_, [*expected, expected[copied]], rtol=1e-10)


def test_a_sum_rounded_at_a_large_offset_is_collinear():
    X, y = make_data()
    assert LeastSquares().fit(np.column_stack([X, X[:, 0] + X[:, 1] + 1.7e9]), y).rank_ == 4


def test_positive_weights_match_nnls():
    X, y = make_data(40, 10)
    model = LeastSquares(positive=True, fit_intercept=False).fit(X, y)
    assert_allclose(model.coef_, nnls(X, y)[0], atol=1e-10)
