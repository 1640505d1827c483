"""The GP-LVM with its defaults: how well two dimensions keep the oil flow classes apart."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks.harness import finish, goal, heading, row
from occamkit.latent import GPLVM, PCA

TABLE = Path(__file__).resolve().parents[2] / "shared" / "data" / "oilflow_train.csv"


def run() -> Iterator[bool]:
    heading("Oil flow, 1,000 x 12, in two dimensions")
    if not TABLE.is_file():
        print(f"  skipped: {TABLE.parent} does not hold it")
        return
    cells = np.loadtxt(TABLE, delimiter=",", skiprows=1, dtype=str)
    raw, labels = cells[:, :-1].astype(float), cells[:, -1]
    for columns, X in (("raw", raw), ("standardised", (raw - raw.mean(axis=0)) / raw.std(axis=0))):
        measure(f"PCA, {columns}", PCA(2), X, labels)
        errors = measure(f"GPLVM, {columns}", GPLVM(), X, labels)
        yield goal(f"nearest-neighbour errors, {columns}", errors, at_most=20)


def measure(name: str, model: PCA | GPLVM, X: np.ndarray, labels: np.ndarray) -> int:
    """Print the time of a fit, and return how many rows lie nearest to one of another class."""
    start = time.perf_counter()
    points = model.fit_transform(X)
    seconds = time.perf_counter() - start
    first, second = KDTree(points).query(points, k=2)[1].T
    nearest = np.where(first == np.arange(len(X)), second, first)
    errors = int(np.sum(labels[nearest] != labels))
    row(name, seconds, f"{errors} nearest-neighbour errors")
    return errors


if __name__ == "__main__":
    finish(list(run()))
