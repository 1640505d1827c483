"""Lay twelve measurements of a pipe's flow out in a plane, by PCA, Bayesian PCA and the GP-LVM.

Run: python -m examples gallery/oil_flow (about 5 seconds)

The data is by Bishop and James (1993). Without the reference data, curved sheets stand in for it.
"""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from examples.gallery._shared import REFERENCE_DATA, new_figure, save
from occamkit import plots
from occamkit.latent import GPLVM, PCA, BayesianPCA

QUICK = {"n_rows": 150}
TABLE = REFERENCE_DATA / "oilflow_train.csv"


def flows(table: Path, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the rows, their classes, and where they come from."""
    if table.is_file():
        cells = np.loadtxt(table, delimiter=",", skiprows=1, max_rows=n, dtype=str)
        return cells[:, :-1].astype(float), cells[:, -1], "Oil flow data: Bishop and James, 1993"
    sheet, place = rng.integers(3, size=n), rng.uniform(-1, 1, (n, 2, 1))
    slopes, phases = rng.normal(size=(3, 2, 12)), rng.normal(size=(3, 12))
    X = rng.normal(np.sin((place * slopes[sheet]).sum(axis=1) + phases[sheet]), 0.05)
    return X, np.array(list("ABC"))[sheet], "Generated data: the oil flow table was not found"


def main(picture_path: str = "oil_flow.png", n_rows: int = 1000, table: Path = TABLE) -> None:
    rng = np.random.default_rng(0)
    X, labels, source = flows(table, n_rows, rng)
    print(source)
    incomplete = np.where(rng.random(X.shape) < 0.3, np.nan, X)
    layouts = {
        "PCA": PCA(2).fit_transform(X),
        "Bayesian PCA, 30% of cells hidden": BayesianPCA(2).fit_transform(incomplete),
        "GP-LVM": GPLVM(2).fit_transform(X),
    }

    figure = new_figure(4.3)
    for axes, (name, points) in zip(figure.subplots(1, 3), layouts.items(), strict=True):
        neighbours = KDTree(points).query(points, k=2)[1][:, 1]
        errors = np.sum(labels[neighbours] != labels)
        print(f"{name}, points nearest to another class: {errors}")
        plots.embedding_scatter(points, labels, same_scale=False, ax=axes)
        axes.set_title(f"{name}\n{errors} lie nearest to another class")
        key = axes.get_legend()
        key.remove()
    names = [text.get_text() for text in key.get_texts()]
    figure.legend(key.legend_handles, names, loc="outside upper center", ncols=3, frameon=False)
    save(figure, picture_path, source)
