"""MNIST's digits: the 10,000 of its test set to train on, and 5,000 others to test on."""

import gzip

import numpy as np

from benchmarks.harness import DATA

_FOLDER = DATA / "mnist"


def _read_idx(name: str, header_bytes: int) -> np.ndarray:
    content = gzip.decompress((_FOLDER / name).read_bytes())
    return np.frombuffer(content, np.uint8, offset=header_bytes).copy()


def load_mnist() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return training images (n, 28, 28) as bytes and their digits (n,), then the test set's."""
    images = _read_idx("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    digits = _read_idx("t10k-labels-idx1-ubyte.gz", 8).astype(int)
    test = np.loadtxt(_FOLDER / "mnist_5k.csv.gz", delimiter=",", skiprows=1, dtype=np.uint8)
    return images, digits, test[:, :-1].reshape(-1, 28, 28), test[:, -1].astype(int)
