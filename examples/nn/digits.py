"""LeNet on scikit-learn's 8 × 8 handwritten digits: what it learns, and where it is unsure.

Run: python examples/nn/digits.py [picture.png] (about 5 seconds)
"""

import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from occamkit import plots
from occamkit.calibration import expected_calibration_error
from occamkit.nn import ImageClassifier

QUICK = {"epochs": 3}


def show_losses(axes: Axes, model: ImageClassifier) -> None:
    epochs = np.arange(1, len(model.loss_curve_) + 1)
    axes.semilogy(epochs, model.loss_curve_, label="training, augmented")
    axes.semilogy(epochs, model.validation_loss_curve_, label="held out")
    axes.axvline(model.best_epoch_, color="0.5", linestyle=":", label="weights kept")
    axes.set(title="Training", xlabel="epoch", ylabel="log loss")
    axes.legend()


def show_doubts(
    panel: SubFigure, images: np.ndarray, digits: np.ndarray, probs: np.ndarray
) -> None:
    panel.suptitle("The new images that it is least sure of")
    for axes, row in zip(panel.subplots(1, 8), np.argsort(probs.max(axis=1)), strict=False):
        best = np.argsort(-probs[row])[:2]
        axes.imshow(images[row], cmap="gray_r")
        axes.set(xticks=[], yticks=[], xlabel=f"truly {digits[row]}")
        title = "\n".join(f"{digit}: {probs[row, digit]:.0%}" for digit in best)
        axes.set_title(title, size=10, color="black" if best[0] == digits[row] else "firebrick")


def main(picture_path: str = "digits.png", epochs: int | None = None) -> None:
    data = load_digits()
    X, X_new, y, y_new = train_test_split(data.images, data.target, test_size=0.4, random_state=0)
    model = ImageClassifier(epochs=epochs, random_state=0).fit(X, y)
    dist = model.predict_dist(X_new)
    print(f"Accuracy on new images: {model.score(X_new, y_new):.3f}")
    print(f"Calibration error: {expected_calibration_error(dist, y_new):.3f}")

    figure = Figure(figsize=(10, 6.4), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[2, 1.1])
    left, right = top.subplots(1, 2)
    show_losses(left, model)
    plots.reliability(y_new, dist.probs, ax=right)
    show_doubts(bottom, X_new, y_new, dist.probs)
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
