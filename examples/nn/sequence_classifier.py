"""Telling three faults apart in generated vibration records of different lengths.

Run: python examples/nn/sequence_classifier.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit.nn import SequenceClassifier

FAULTS = ("none", "knock", "rattle", "clipping")


def record(fault: str, rng: np.random.Generator) -> np.ndarray:
    steps = np.arange(rng.integers(25, 50))
    signal = np.sin(rng.uniform(0.4, 0.6) * steps + rng.uniform(0, 2 * np.pi))
    near = np.exp(-(((steps - rng.integers(3, len(steps) - 3)) / 3) ** 2))
    if fault == "knock":
        signal += 1.5 * near**8
    elif fault == "rattle":
        signal += 0.7 * near * (-1) ** steps
    elif fault == "clipping":
        signal = signal.clip(-0.7, 0.7)
    return signal + rng.normal(0, 0.15, len(steps))


def main(picture_path: str = "sequence_classifier.png") -> None:
    rng = np.random.default_rng(0)
    y = np.tile(FAULTS, 200)
    X = [record(fault, rng) for fault in y]
    model = SequenceClassifier(
        "convolution", hidden_size=16, n_layers=2, epochs=8, learning_rate=0.03, random_state=0
    ).fit(X[:600], y[:600])
    print(f"Accuracy on new records: {model.score(X[600:], y[600:]):.3f}")

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True).flat
    for axes, signal, fault, probs in zip(
        panels, X[600:608], y[600:608], model.predict_proba(X[600:608]), strict=True
    ):
        axes.plot(signal)
        said = model.classes_[probs.argmax()]
        axes.set_title(f"true: {fault}\npredicted: {said}, {probs.max():.1%}", size=10)
    figure.supxlabel("step")
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
