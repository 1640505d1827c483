"""A few coordinates for each row of a table."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from occamkit._numerals import count, percent
from occamkit._quiet import quiet
from occamkit._types import Array, Mask
from occamkit.errors import DataWarning, InputError
from occamkit.kernels import RBF
from occamkit.latent import GPLVM, PCA, BayesianPCA, KernelPCA, ProbabilisticPCA
from occamkit.tables import RawTable, as_raw_table, find_column
from occamkit.tables._text import listed, quoted
from occamkit.workflow._notes import Note, gather
from occamkit.workflow._training_data import Names, find_columns, find_kept
from occamkit.workflow.embed._inputs import ColumnUse, read_colors, standardised_inputs

_TITLES = {
    "pca": "PCA",
    "ppca": "Probabilistic PCA",
    "bayesian-pca": "Bayesian PCA",
    "kernel-pca": "Kernel PCA",
    "gplvm": "The GP-LVM",
}
_SPELLINGS = {name.replace("-", ""): name for name in _TITLES} | {
    "probabilisticpca": "ppca",
    "bpca": "bayesian-pca",
    "kpca": "kernel-pca",
}
_NONLINEAR = ("kernel-pca", "gplvm")
# Both hold an n by n matrix, and the GP-LVM factorises it at every step.
_MOST_ROWS = {"kernel-pca": 10_000, "gplvm": 2_000}
_ON_MISSING = {
    name: f"{_TITLES[name]} used the known cells alone. A row with few of them is drawn towards "
    "the centre."
    for name in ("ppca", "bayesian-pca")
}
_FILLED_FIRST = "Bayesian PCA estimated the missing cells first. They stay empty in the output."
_LEAST_ROWS, _FILLING_DIMENSIONS = 3, 10
# A coordinate whose spread is this share of the widest one's holds only rounding.
_FLAT = 1e-6


@dataclass(frozen=True, eq=False)
class Embedding:
    """The result of `embed_table`, for n rows, d encoded inputs and k dimensions.

    coordinates : (n, k); NaN for a row in which every input is missing.
    features : the d inputs. A category has one for each level.
    loadings : (d, k) orthonormal axes, or None for a nonlinear method.
    explained_variance_ratio : (k,), or None for a nonlinear method.
    correlations : (d, k) of each input's observed cells with the coordinates.
    color : (n,) the numbers or labels that colour the plot, from the column `color_name`.
    """

    method: str
    names: tuple[str, ...]
    coordinates: Array
    features: tuple[str, ...]
    loadings: Array | None
    explained_variance_ratio: Array | None
    correlations: Array
    color: pl.Series | None
    color_name: str | None
    columns: tuple[ColumnUse, ...]
    notes: tuple[str, ...]

    def to_frame(self) -> pl.DataFrame:
        """Return the coordinates as named columns, with null for a row that has none."""
        return pl.DataFrame(self.coordinates, schema=list(self.names), orient="row").fill_nan(None)

    def summary(self) -> str:
        """Say in one sentence what was made."""
        rows = count(np.sum(~np.isnan(self.coordinates[:, 0])), "row")
        made = f"{_TITLES[self.method]} placed {rows} in {count(len(self.names), 'dimension')}"
        if self.explained_variance_ratio is None:
            return f"{made}."
        share = round(float(self.explained_variance_ratio.sum()), 9)
        return f"{made}, keeping {percent(share)} of the variance."


def embed_table(
    table: Any,
    *,
    method: str = "pca",
    dimensions: int = 2,
    color: str | None = None,
    ignore: Names = None,
    keep: Names = None,
    random_state: int | None = 0,
) -> Embedding:
    """Standardise a dataframe's columns, and give each row `dimensions` coordinates.

    method : pca, ppca, bayesian-pca, kernel-pca or gplvm.
    dimensions : how many coordinates each row gets.
    color : a column that colours the plot, and is not an input.
    ignore : other columns that are not inputs.
    keep : columns that are inputs, although they look like identifiers.
    random_state : seeds any random start.

    >>> from occamkit.workflow import embed_table
    >>> table = {"length": [1.2, 3.1, 2.4, 5.3], "mass": [2.4, 6.2, 4.8, 10.6]}
    >>> embed_table(table, dimensions=1).summary()
    'PCA placed 4 rows in 1 dimension, keeping 100% of the variance.'
    """
    method = _method_named(method)
    if (
        isinstance(dimensions, bool)
        or not isinstance(dimensions, int | np.integer)
        or dimensions < 1
    ):
        raise InputError(f"dimensions must be a whole number from 1, not {dimensions!r}.")
    raw = as_raw_table(table)
    _check_rows(method, raw.cells.height)
    uses = {name: ColumnUse(name, "Ignored, as asked", None) for name in find_columns(raw, ignore)}
    notes = [Note("ignored", f"Ignored, as asked: {listed(uses)}.")] if uses else []
    colors = None
    if color is not None:
        color = find_column(raw, color)
        colors = read_colors(raw, color)
        uses[color] = ColumnUse(color, "Colours the plot", colors.null_count())
        notes.append(Note("color", f"{color} colours the plot, and is not an input."))
    X, features, on_inputs = standardised_inputs(raw, uses, find_kept(raw, keep, uses))
    notes += on_inputs

    placed: Mask = np.count_nonzero(~np.isnan(X), axis=1) > 0
    X = X[placed]
    _check_size(method, dimensions, *X.shape)
    if not placed.all():
        text = (
            f"Every input is missing in {count(len(placed) - len(X), 'row')}, whose coordinates "
            f"are left empty (first at {raw.place(int(placed.argmin()))})."
        )
        notes.append(Note("no-inputs", text))
    has_missing = bool(np.isnan(X).any())
    # PCA takes missing cells as probabilistic PCA, which needs a direction left for the noise.
    leaves_noise = dimensions < min(len(X) - 1, X.shape[1])
    fitted = "ppca" if method == "pca" and has_missing and leaves_noise else method
    if has_missing:
        notes.append(Note("missing-cells", _ON_MISSING.get(fitted, _FILLED_FIRST)))
    loadings = shares = None
    # An exact fit spoils densities and error bars, and an embedding uses neither.
    with quiet(DataWarning, ".* noise variance is at its floor"):
        if method in _NONLINEAR:
            scores = _nonlinear_scores(X, method, dimensions, random_state)
        else:
            scores, loadings, shares = _linear_scores(X, method, fitted, dimensions, random_state)

    names = _free_names(raw, dimensions)
    spread = scores.std(axis=0)
    flat = spread <= _FLAT * spread.max()
    if flat.any():
        scores[:, flat] = 0
        if loadings is not None and shares is not None:
            loadings[:, flat], shares[flat] = 0, 0
        empty = ", ".join(names[i] for i in np.flatnonzero(flat))
        text = f"The data support fewer dimensions, so these are 0 in every row: {empty}."
        notes.append(Note("flat-dimensions", text))
    coordinates = np.full((len(placed), dimensions), np.nan)
    coordinates[placed] = scores
    return Embedding(
        method=method,
        names=names,
        coordinates=coordinates,
        features=features,
        loadings=loadings,
        explained_variance_ratio=shares,
        correlations=_correlations(X, scores),
        color=colors,
        color_name=color,
        columns=tuple(uses[name] for name in raw.cells.columns),
        notes=tuple(map(str, gather(raw.notes, notes))),
    )


def _method_named(spelling: str) -> str:
    if method := _SPELLINGS.get(re.sub(r"[-_\s]", "", str(spelling).lower())):
        return method
    raise InputError(f"There is no method {quoted(spelling)}. Choose from {', '.join(_TITLES)}.")


def _free_names(raw: RawTable, dimensions: int) -> tuple[str, ...]:
    prefix = "dim_"
    while any(f"{prefix}{i + 1}" in raw.cells for i in range(dimensions)):
        prefix = f"occam_{prefix}"
    return tuple(f"{prefix}{i + 1}" for i in range(dimensions))


def _check_rows(method: str, n_rows: int) -> None:
    if n_rows < _LEAST_ROWS:
        raise InputError(f"An embedding needs at least {_LEAST_ROWS} rows, not {n_rows}.")
    if n_rows > _MOST_ROWS.get(method, n_rows):
        raise InputError(
            f"{method} takes at most {_MOST_ROWS[method]:,} rows, and the table has {n_rows:,}. "
            "Use --method pca, or a sample of the rows."
        )


def _check_size(method: str, dimensions: int, n_rows: int, n_inputs: int) -> None:
    _check_rows(method, n_rows)
    if n_inputs < 2:
        raise InputError("Only one column varies, and an embedding needs at least two.")
    most = min(n_rows - 1, n_inputs)
    if method in ("ppca", "bayesian-pca"):
        # They need a direction left over in which to measure the noise.
        most -= 1
    if dimensions > most:
        raise InputError(
            f"{method} finds at most {count(most, 'dimension')} in {count(n_rows, 'row')} of "
            f"{count(n_inputs, 'input')}, not {dimensions}. Lower --dimensions."
        )


def _linear_scores(
    X: Array, method: str, fitted: str, dimensions: int, seed: int | None
) -> tuple[Array, Array, Array]:
    """Return the scores (n, k), the axes (d, k) and each axis's share of the variance."""
    if fitted == "pca":
        pca = PCA(dimensions, random_state=seed)
        scores = pca.fit_transform(_filled(X, seed))
        return scores, pca.components_.T.copy(), pca.explained_variance_ratio_.copy()

    kind = BayesianPCA if method == "bayesian-pca" else ProbabilisticPCA
    model = kind(dimensions, random_state=seed).fit(X)
    axes = model.components_.T
    scores = (model.impute(X) - model.mean_) @ axes if method == "pca" else model.transform(X)
    # The model's own shares: a filled table's would count each imputed value as a perfect fit.
    shares = model.explained_variance_ratio_
    pruned = (0, dimensions - len(shares))
    return np.pad(scores, ((0, 0), pruned)), np.pad(axes, ((0, 0), pruned)), np.pad(shares, pruned)


def _nonlinear_scores(X: Array, method: str, dimensions: int, seed: int | None) -> Array:
    X = _filled(X, seed)
    if method == "gplvm":
        return GPLVM(dimensions).fit_transform(X)
    # Two rows at the root mean square distance then have a similarity of 1/e.
    kernel = RBF(length_scale=float(np.sqrt(X.var(axis=0).sum())))
    return KernelPCA(dimensions, kernel=kernel, random_state=seed).fit_transform(X)


def _filled(X: Array, seed: int | None) -> Array:
    """Return X with an estimate in each missing cell, for a method that accepts none."""
    if not np.isnan(X).any():
        return X
    most = min(_FILLING_DIMENSIONS, len(X) - 2, X.shape[1] - 1)
    return np.asarray(BayesianPCA(most, random_state=seed).fit(X).impute(X))


def _correlations(X: Array, scores: Array) -> Array:
    """Return each input's correlation with each coordinate, over its observed cells: (d, k)."""
    correlations = np.zeros((X.shape[1], scores.shape[1]))
    for row, values in zip(correlations, X.T, strict=True):
        seen = ~np.isnan(values)
        x, z = values[seen], scores[seen] - scores[seen].mean(axis=0)
        size = np.linalg.norm(x) * np.linalg.norm(z, axis=0)
        np.divide(x @ z, size, out=row, where=size > 0)
    return correlations.clip(-1, 1)
