import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from occamkit.errors import InputError
from occamkit.latent.probabilistic._mixture_ppca import MixturePPCA
from occamkit.latent.probabilistic._ppca_classifier import PPCAClassifier
from occamkit.latent.probabilistic._probabilistic_pca import ProbabilisticPCA


def three_lines(missing, spread=4.0):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [150, 100, 50])
    centers, directions = spread * rng.normal(size=(3, 6)), rng.normal(size=(3, 6))
    X = centers[labels] + rng.normal(size=(300, 1)) * directions[labels]
    X += 0.3 * rng.normal(size=X.shape)
    return np.where(rng.random(X.shape) < missing, np.nan, X), labels


def condition(model, weights, x):
    """Return p(observed cells, cluster), and each cluster's conditional mean and variance."""
    seen, terms = ~np.isnan(x), []
    for c, weight in enumerate(weights):
        W, mean = model.loadings_[c], model.means_[c]
        cov = W @ W.T + model.noise_variance_[c] * np.eye(len(x))
        block, deviation = cov[np.ix_(seen, seen)], (x - mean)[seen]
        gain = np.linalg.solve(block, cov[seen]).T
        joint = weight * multivariate_normal(cov=block).pdf(deviation)
        terms.append((joint, mean + gain @ deviation, np.diag(cov - gain @ cov[seen])))
    return map(np.array, zip(*terms, strict=True))


@pytest.mark.parametrize("missing", [0, 0.2])
def test_recovers_the_clusters(missing):
    X, labels = three_lines(missing)
    model = MixturePPCA(1, n_clusters=3, n_init=2, random_state=0)
    assert adjusted_rand_score(labels, model.fit_predict(X)) > 0.97
    assert_allclose(model.weights_, [1 / 2, 1 / 3, 1 / 6], atol=0.01)
    assert_allclose(model.noise_variance_, 0.09, rtol=0.25)
    rows = model.sample(50_000)
    assert_allclose(rows.mean(axis=0), model.weights_ @ model.means_, atol=0.06)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_em_never_lowers_the_bound(missing):
    model = MixturePPCA(2, n_clusters=5, random_state=0).fit(three_lines(missing, 0.5)[0])
    assert model.n_iter_ > 10
    assert np.diff(model.lower_bound_path_).min() > -1e-6


def test_density_probabilities_and_imputation_match_gaussian_conditioning():
    X, _ = three_lines(0.3, spread=0.5)
    model = MixturePPCA(1, n_clusters=3, random_state=0).fit(X)
    for x in X[::15]:
        joint, means, _ = condition(model, model.weights_, x)
        assert_allclose(model.score_samples([x]), np.log(joint.sum()))
        assert_allclose(model.predict_proba([x])[0], joint / joint.sum())
        assert_allclose(model.impute([x])[0], joint @ means / joint.sum())
        c, seen = joint.argmax(), ~np.isnan(x)
        w = model.loadings_[c, seen, 0]
        z = w @ (x - model.means_[c])[seen] / (w @ w + model.noise_variance_[c])
        assert_allclose(model.transform([x]), z)


def test_no_cluster_collapses_onto_an_outlier_or_repeated_rows():
    X, _ = three_lines(0)
    X = np.vstack([X, np.full((1, 6), 50.0), np.full((5, 6), -50.0)])
    model = MixturePPCA(1, n_clusters=5, random_state=0).fit(X)
    assert model.noise_variance_.min() > 1e-3


def test_more_clusters_than_distinct_rows():
    distinct = np.random.default_rng(0).normal(size=(3, 4))
    X = np.repeat(distinct, 10, axis=0)
    model = MixturePPCA(n_clusters=6, random_state=0).fit(X)
    assert_allclose(model.impute(distinct * [1, 1, 1, np.nan]), distinct, atol=1e-2)
    with pytest.raises(InputError, match="n_clusters=31"):
        MixturePPCA(n_clusters=31).fit(X)


@pytest.mark.filterwarnings("ignore:.IterativeImputer. Early stopping")
def test_imputes_oil_flow_better_than_iterative_imputer(shared_data):
    path = shared_data / "oilflow_train.csv"
    truth = scale(np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(12)))
    hidden = np.random.default_rng(0).random(truth.shape) < 0.3
    X = np.where(hidden, np.nan, truth)
    filled, std = MixturePPCA(4, n_clusters=10, random_state=0).fit(X).impute(X, return_std=True)
    peer = IterativeImputer(random_state=0).fit_transform(X)
    assert np.linalg.norm(filled - truth) < np.linalg.norm(peer - truth)
    assert 0.90 <= np.mean((np.abs(filled - truth) < 1.96 * std)[hidden]) <= 0.98


def test_classifier_is_bayes_rule_over_one_model_a_class():
    X, codes = three_lines(0.3, spread=0.5)
    names = np.array(["a", "b", "c"])
    model = PPCAClassifier(1).fit(X, names[codes])
    for c in range(3):
        alone = ProbabilisticPCA(1).fit(X[codes == c])
        assert_allclose(model.loadings_[c], alone.loadings_)
        assert_allclose(model._cell_errors_[[c]], alone._cell_errors_)
    del model._cell_errors_  # the parameters now count as exact
    for x in X[::15]:
        joint, means, variances = condition(model, [1 / 2, 1 / 3, 1 / 6], x)
        shares = joint / joint.sum()
        assert_allclose(model.predict_dist([x]).probs[0], shares)
        assert_array_equal(model.predict([x]), names[shares.argmax()])
        variance = shares @ (variances + means**2) - (shares @ means) ** 2
    assert_allclose(model.impute([x], return_std=True)[1][0] ** 2, variance, atol=1e-10)


def test_classifier_names_a_class_that_it_cannot_model():
    X, codes = three_lines(0)
    X[codes == 2, 4] = np.nan
    with pytest.raises(InputError, match="Column 4 of class 2"):
        PPCAClassifier().fit(X, codes)
