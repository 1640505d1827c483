"""What the probabilistic PCAs share: density, imputation and sampling."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from occamkit._caller import warn
from occamkit._checks import (
    check_count,
    check_fitted,
    check_non_negative,
    check_random_state,
    forget_fit,
)
from occamkit._types import Array, Seed
from occamkit.errors import DataWarning, InputError, NumericalError
from occamkit.latent._scores import check_scores, project
from occamkit.latent._small_systems import product, solve_each
from occamkit.latent.probabilistic._cells import Cells, check_incomplete_inputs, is_complete
from occamkit.latent.probabilistic._mixture_em import normalize
from occamkit.latent.probabilistic._redundancy import Redundancy
from occamkit.latent.probabilistic._subspace import (
    NOISE_FLOOR,
    Posterior,
    Subspace,
    cell_means,
    cell_variances,
    infer,
)

_BLOCK_DOUBLES = 2**21


def usable_dimension(n_components: Any, n_features: int) -> int:
    """Return the dimension to fit. With d - 1 components the covariance is already general."""
    check_count(n_components=n_components)
    if n_components > n_features:
        raise InputError(
            f"n_components={n_components} is more than the {n_features} feature(s) of X. Lower it."
        )
    return min(int(n_components), n_features - 1)


def warn_if_noiseless(model: Subspace, name: str = "X") -> None:
    if model.noise <= 10 * NOISE_FLOOR:
        warn(
            f"{model.loadings.shape[1]} component(s) fit {name} exactly, so the noise variance is "
            "at its floor, and densities and standard deviations are overconfident. Lower "
            "n_components, add rows, standardise the columns, or remove those that are "
            "constant or computed from others.",
            DataWarning,
        )


class SubspaceDensity(BaseEstimator):
    """A density that is a weighted sum of one or more Gaussians N(mean, W W' + noise I)."""

    max_iter: int
    tol: float
    random_state: Seed
    # (k, d) each subspace's variance of a new cell's error, if its parameters are point estimates.
    _cell_errors_: Array | None = None
    # The fields of a `Redundancy`, if the fit left columns out. `_parts` describe separated rows.
    _redundant_: tuple[Any, ...] | None = None

    @property
    def _redundancy(self) -> Redundancy | None:
        return None if self._redundant_ is None else Redundancy(*self._redundant_)

    def _parts(self) -> tuple[Sequence[Subspace], Array]:
        """Return the fitted subspaces, in the user's units, and their weights."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_settings(self) -> np.random.Generator:
        """Check the shared arguments, and forget any earlier fit."""
        forget_fit(self)
        check_count(max_iter=self.max_iter)
        check_non_negative(tol=self.tol)
        return check_random_state(self.random_state)

    def _check_new(self, X: ArrayLike) -> Array:
        check_fitted(self)
        checked = check_incomplete_inputs(self, X, reset=False)
        return self._redundancy.separate(checked) if self._redundancy else checked

    def _infer_blocks(self, X: Array) -> Iterator[tuple[slice, list[Posterior], Array]]:
        """Yield rows of X, their posterior in each subspace, and log p(x, subspace), (rows, k)."""
        parts, weights = self._parts()
        q = max(part.loadings.shape[1] for part in parts)
        size = max(1, _BLOCK_DOUBLES // (X.shape[1] + len(parts) * (q + 1) ** 2))
        for start in range(0, len(X), size):
            rows = slice(start, start + size)
            cells = Cells.from_array(X[rows])
            with np.errstate(over="ignore", invalid="ignore"):
                posteriors = [infer(replace(part, uncertainty=None), cells) for part in parts]
            log_joint = np.column_stack([p.log_density for p in posteriors]) + np.log(weights)
            if (lost := np.flatnonzero(~np.isfinite(log_joint.max(axis=1)))).size:
                raise NumericalError(
                    f"Row {start + lost[0]} of X is too far from the training rows for its density "
                    "to be computed. Check its values and units."
                )
            yield rows, posteriors, log_joint

    def _log_joint(self, X: ArrayLike) -> Array:
        return np.vstack([log_joint for *_, log_joint in self._infer_blocks(self._check_new(X))])

    def score_samples(self, X: ArrayLike) -> Array:
        """Return the log density (n,) of each row's observed cells; 0 if it has none."""
        return normalize(self._log_joint(X))[1]

    @overload
    def impute(self, X: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def impute(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def impute(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return a copy of X with each NaN replaced by its mean given the row's observed cells.

        With `return_std`, also each cell's standard deviation, noise included; 0 where observed.
        """
        filled, std = self._impute(self._check_new(X), return_std)
        if redundancy := self._redundancy:
            filled, std = redundancy.restore(
                check_incomplete_inputs(self, X, reset=False), filled, std
            )
        return (filled, std) if return_std else filled

    def _impute(self, X: Array, return_std: bool) -> tuple[Array, Array]:
        filled, std = X.copy(), np.zeros(X.shape)
        parts, _ = self._parts()
        for rows, posteriors, log_joint in self._infer_blocks(filled):
            missing = np.isnan(filled[rows])
            terms = list(zip(parts, posteriors, normalize(log_joint)[0].T[..., None], strict=True))
            mean = sum(share * cell_means(part, z) for part, z, share in terms)
            if return_std:
                variance = sum(
                    share
                    * (self._variances(c, part, z, X[rows]) + (cell_means(part, z) - mean) ** 2)
                    for c, (part, z, share) in enumerate(terms)
                )
                np.copyto(std[rows], np.sqrt(variance), where=missing)
            np.copyto(filled[rows], mean, where=missing)
        return filled, std

    def _variances(self, index: int, part: Subspace, posterior: Posterior, X: Array) -> Array:
        if self._cell_errors_ is None:
            return cell_variances(part, posterior)
        errors = self._cell_errors_[index]
        part = replace(part, noise=float(np.median(errors)))
        return cell_variances(part, infer(part, Cells.from_array(X))) + (errors - part.noise)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Array:
        """Return new rows (n_samples, d). Without `random_state`, the estimator's is used."""
        check_fitted(self)
        check_count(n_samples=n_samples)
        rng = check_random_state(self.random_state if random_state is None else random_state)
        parts, weights = self._parts()
        chosen = rng.choice(len(parts), size=n_samples, p=weights)
        rows = np.empty((n_samples, len(parts[0].mean)))
        for c, part in enumerate(parts):
            rows[chosen == c] = part.sample(int(np.sum(chosen == c)), rng)
        return self._redundancy.complete(rows) if self._redundancy else rows


class SubspaceTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SubspaceDensity):
    """Such a density, fitted without labels."""

    n_components_: int

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean of `score_samples`."""
        return float(self.score_samples(X).mean())


class SingleSubspace(SubspaceTransformer):
    """One Gaussian N(mean, W W' + noise I)."""

    def _distinct_columns(self, X: Array) -> Array:
        """Return X without its constant and duplicated columns, and remember those."""
        if (found := Redundancy.find(X)) is None:
            return X
        self._redundant_ = tuple(found)
        return found.distinct(X)

    def _store(self, model: Subspace) -> Subspace:
        """Set the attributes, and return the model of all the columns."""
        if self._redundancy:
            model = self._redundancy.widen(model)
        lengths = np.linalg.norm(model.loadings, axis=0)
        self.mean_ = model.mean
        self.loadings_ = model.loadings
        self.noise_variance_ = float(model.noise)
        self.n_components_ = len(lengths)
        self.components_ = (model.loadings / np.where(lengths > 0, lengths, 1)).T
        self.explained_variance_ = lengths**2 + model.noise
        total = np.sum(lengths**2) + len(model.mean) * model.noise
        self.explained_variance_ratio_ = self.explained_variance_ / total
        return model

    def _parts(self) -> tuple[Sequence[Subspace], Array]:
        mean, loadings = self.mean_, self.loadings_
        if redundancy := self._redundancy:
            mean, loadings = mean.copy(), loadings.copy()
            mean[redundancy.columns], loadings[redundancy.columns] = redundancy.offsets, 0.0
        spread = getattr(self, "parameter_cov_", None)
        return [Subspace(mean, loadings, self.noise_variance_, spread)], np.ones(1)

    def transform(self, X: ArrayLike) -> Array:
        """Return the posterior mean (n, q) of z, given each row's observed cells."""
        X = self._check_new(X)
        if not is_complete(X):
            return np.vstack([z.mean for _, (z,), _ in self._infer_blocks(X)])
        (model,), _ = self._parts()
        W = model.loadings / model.noise
        precision = model.loadings.T @ W + np.eye(W.shape[1])
        return project(X, model.mean, solve_each(precision[None], W)[0], 1.0)

    def latent_posterior(self, X: ArrayLike) -> tuple[Array, Array]:
        """Return the mean (n, q) and covariance (n, q, q) of z given each row's observed cells."""
        blocks = [z for _, (z,), _ in self._infer_blocks(self._check_new(X))]
        covs = [np.broadcast_to(z.cov, (len(z.mean), *z.cov.shape[1:])) for z in blocks]
        return np.concatenate([z.mean for z in blocks]), np.concatenate(covs)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return mean + W z, shape (n, d), for latent coordinates (n, q)."""
        z = check_scores(self, X)
        return self.mean_ + product(z, self.loadings_.T)
