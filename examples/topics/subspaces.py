"""Recover three hidden directions among ten, with each form of PCA.

Run: python examples/topics/subspaces.py (a few seconds)
"""

import numpy as np
from sklearn.datasets import make_circles

from occamkit import latent


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 10)) + rng.normal(0, 0.5, (200, 10))
    pca = latent.PCA(3, whiten=True).fit(X)
    print(f"Variances by PCA: {pca.explained_variance_.round(2)}")
    print(f"By the power method: {latent.power_eigenpairs(np.cov(X.T), 3)[0].round(2)}")
    scores = pca.transform(X)
    print(f"Of the whitened scores: {scores.var(axis=0, ddof=1).round(2)}")
    print(
        f"Error after compression to three numbers: {np.std(pca.inverse_transform(scores) - X):.2f}"
    )
    wide = latent.PCA(svd_solver="covariance_eigh").fit(rng.normal(size=(5, 2000)))
    print(
        f"Five rows of 2,000 columns span {np.count_nonzero(wide.explained_variance_)} directions"
    )

    counts = {
        "held-out likelihood": latent.ProbabilisticPCA("cv").fit(X).loadings_,
        "variational Bayes": latent.BayesianPCA().fit(X).loadings_,
        "EM with re-estimated precisions": latent.bayesian_pca_em(X).loadings,
    }
    for name, loadings in counts.items():
        print(f"Directions found by {name}: {loadings.shape[1]}")
    gaps = rng.random(X.shape) < 0.2
    gappy = np.where(gaps, np.nan, X)
    model = latent.ProbabilisticPCA(3, solver="em", random_state=0).fit(gappy)
    error = np.std((model.impute(gappy) - X)[gaps])
    print(f"Missing cells are filled to within {error:.2f}; their spread is {X.std():.2f}")
    print(f"New rows drawn from the model have the spread {model.sample(200).std():.2f}")

    both, sides = np.vstack([X, X[:, ::-1] + 2]), np.repeat([0, 1], 200)
    clusters = latent.MixturePPCA(3, n_clusters=2, random_state=0).fit_predict(both)
    agreement = max(np.mean(clusters == sides), np.mean(clusters != sides))
    accuracy = latent.PPCAClassifier(3).fit(both[::2], sides[::2]).score(both[1::2], sides[1::2])
    print(f"Two subspaces are told apart: {agreement:.0%} without labels, {accuracy:.0%} with")

    rings, inner = make_circles(200, noise=0.05, factor=0.3, random_state=0)
    for n_landmarks in (None, 50):
        model = latent.KernelPCA(3, kernel="rbf", gamma=2, n_landmarks=n_landmarks, random_state=0)
        link = np.abs(np.corrcoef(inner, model.fit_transform(rings).T)[0, 1:]).max()
        print(f"With {n_landmarks=}, a kernel component correlates {link:.2f} with the ring")


if __name__ == "__main__":
    main()
