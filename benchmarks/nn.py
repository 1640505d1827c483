"""An epoch of the networks' training loop beside one of a plain torch loop."""

import time
from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.harness import goal, heading, row
from occamkit.nn import ImageClassifier
from occamkit.nn._loop import make_optimizer

_IMAGES = 6400
_ROUNDS = 3


def plain_epoch(model: ImageClassifier, images: np.ndarray, digits: np.ndarray) -> float:
    """Time the model's network, batch size and optimiser, on inputs that are already scaled."""
    network = model._build()
    optimizer = make_optimizer(network, model.learning_rate, model.weight_decay)
    inputs, targets = model.scaling_(torch.tensor(images)), torch.tensor(digits)
    start = time.perf_counter()
    for rows in torch.randperm(len(inputs)).split(model.batch_size):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs[rows]), targets[rows]).backward()
        optimizer.step()
    return time.perf_counter() - start


def whole_fit(model: ImageClassifier, images: np.ndarray, digits: np.ndarray) -> float:
    start = time.perf_counter()
    model.fit(images, digits)
    return time.perf_counter() - start


def run() -> Iterator[bool]:
    heading(f"One epoch of LeNet on {_IMAGES:,} random 28 × 28 images, on the CPU")
    rng = np.random.default_rng(0)
    data = rng.integers(256, size=(_IMAGES, 28, 28, 1), dtype=np.uint8), np.arange(_IMAGES) % 10
    bare, augmented = (
        ImageClassifier(augment=augment, epochs=1, validation_fraction=0, device="cpu")
        for augment in (False, True)
    )
    # Taking turns spreads any drift in the machine's speed over all three.
    rounds = [
        (whole_fit(bare, *data), whole_fit(augmented, *data), plain_epoch(bare, *data))
        for _ in range(1 + _ROUNDS)
    ]
    ours, with_augmentation, plain = np.min(rounds[1:], axis=0)
    row("plain torch loop", plain)
    row("fit, augment=False", ours, "with checks, scaling, set-up and clipping")
    row("fit, augment=True", with_augmentation, f"{with_augmentation / plain:.2f}× the plain loop")
    yield goal("time over the plain loop's", ours / plain, at_most=1.1)
