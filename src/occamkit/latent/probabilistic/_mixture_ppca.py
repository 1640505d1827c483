"""A mixture of probabilistic PCAs."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_count, warn_iteration_cap
from occamkit._estimator._fitting import threads_by_size
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError
from occamkit.latent.probabilistic._base import SubspaceTransformer, usable_dimension
from occamkit.latent.probabilistic._cells import check_incomplete_inputs, standardize
from occamkit.latent.probabilistic._mixture_em import fit_mixture, normalize
from occamkit.latent.probabilistic._subspace import Subspace


class MixturePPCA(SubspaceTransformer):
    """Clusters, each a Gaussian near its own subspace. NaN marks a missing cell.

    Each cluster is a `BayesianPCA`, so a small one uses fewer of its dimensions, and a weak prior
    on its noise keeps it from collapsing onto a few rows.

    Parameters
    ----------
    n_components : the latent dimension q of each cluster.
    n_clusters : the number k of clusters.
    n_init : the number of k-means starts. The fit with the highest bound is kept.
    max_iter, tol : a fit stops when an iteration gains at most `tol` nats a row.
    random_state : seeds the starts and `sample`.

    Attributes
    ----------
    weights_ : (k,), largest first. means_ : (k, d). loadings_ : (k, d, q). noise_variance_ : (k,).
    parameter_cov_ : (k, d, q + 1, q + 1), for each cluster as in `BayesianPCA`.
    lower_bound_ : the variational objective. lower_bound_path_ : after each iteration.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.latent import MixturePPCA
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> X[40:] += 10
    >>> model = MixturePPCA(1, n_clusters=2, random_state=0).fit(X)
    >>> model.predict([[0.0, 0.0, 0.0], [10.0, np.nan, 10.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_clusters: int = 2,
        n_init: int = 1,
        max_iter: int = 500,
        tol: float = 1e-3,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rng = self._check_settings()
        check_count(n_clusters=self.n_clusters, n_init=self.n_init)
        cells, center, scale = standardize(check_incomplete_inputs(self, X, reset=True))
        (n, d), k = cells.values.shape, self.n_clusters
        q = usable_dimension(self.n_components, d)
        if k > n:
            raise InputError(f"n_clusters={k} is more than the {n} sample(s) of X. Lower it.")
        check_memory(
            2 * k * (n + d) * (q + 1) ** (1 if cells.observed is None else 2),
            f"A mixture of {k} clusters on {n:,} rows",
            "Lower n_clusters or n_components, or use ProbabilisticPCA.",
        )
        fits = (fit_mixture(cells, k, q, self.max_iter, self.tol, rng) for _ in range(self.n_init))
        fit = max(fits, key=lambda fit: fit.path[-1])
        if not fit.converged:
            warn_iteration_cap("MixturePPCA's EM", self.max_iter)

        order = np.argsort(-fit.weights, kind="stable")
        parts = [fit.clusters[c].in_units(center, scale).padded(self.n_components) for c in order]
        self.weights_ = fit.weights[order]
        self.means_ = np.array([part.mean for part in parts])
        self.loadings_ = np.array([part.loadings for part in parts])
        self.noise_variance_ = np.array([part.noise for part in parts])
        self.parameter_cov_ = np.array([part.uncertainty for part in parts])
        self.n_components_ = int(self.n_components)
        self.lower_bound_path_ = fit.path - cells.n_observed * np.log(scale)
        self.lower_bound_ = float(self.lower_bound_path_[-1])
        self.n_iter_ = len(fit.path)
        return self

    def _parts(self) -> tuple[Sequence[Subspace], Array]:
        fields = (self.means_, self.loadings_, self.noise_variance_, self.parameter_cov_)
        return [Subspace(*cluster) for cluster in zip(*fields, strict=True)], self.weights_

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability (n, k) of each cluster, given each row's observed cells."""
        return normalize(self._log_joint(X))[0]

    def predict(self, X: ArrayLike) -> Indices:
        """Return the likeliest cluster (n,) of each row."""
        return self.predict_proba(X).argmax(axis=1)

    def fit_predict(self, X: ArrayLike, y: object = None) -> Indices:
        return self.fit(X).predict(X)

    def transform(self, X: ArrayLike) -> Array:
        """Return the posterior mean (n, q) of z, within each row's likeliest cluster."""
        blocks = [
            np.stack([z.mean for z in posteriors])[joint.argmax(axis=1), np.arange(len(joint))]
            for _, posteriors, joint in self._infer_blocks(self._check_new(X))
        ]
        return np.vstack(blocks)
