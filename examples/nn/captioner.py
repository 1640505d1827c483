"""Naming the shapes in generated pictures from left to right, and where the captioner looks.

Run: python examples/nn/captioner.py [picture.png] (about 5 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit.nn import Captioner

DOWN, ACROSS = np.abs(np.mgrid[-3:4, -3:4])
SHAPES = {
    "ring": np.abs(np.hypot(DOWN, ACROSS) - 2.8) < 0.6,
    "plus": DOWN * ACROSS == 0,
    "cross": DOWN == ACROSS,
}


def scene(rng: np.random.Generator) -> tuple[np.ndarray, str]:
    image, names = rng.normal(0, 0.15, (14, 36)), []
    for slot in np.sort(rng.choice(3, rng.integers(1, 4), replace=False)):
        names.append(rng.choice(list(SHAPES)))
        top, left = rng.integers(8), 12 * slot + rng.integers(5)
        image[top : top + 7, left : left + 7] += SHAPES[names[-1]]
    return image, " then ".join(names)


def main(picture_path: str = "captioner.png") -> None:
    rng = np.random.default_rng(0)
    X, y = zip(*(scene(rng) for _ in range(1100)), strict=True)
    model = Captioner(hidden_size=48, epochs=7, learning_rate=0.015, random_state=0)
    model.fit(X[:1000], y[:1000])
    print(f"Share of new captions that are exactly right: {model.score(X[1000:], y[1000:]):.3f}")

    shown = [X[i] for i in range(1000, 1100) if y[i].count("then") == 2][:3]
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    for row, image, (tokens, maps) in zip(
        figure.subplots(3, 4), shown, model.attention_weights(shown), strict=True
    ):
        row[0].imshow(image, cmap="gray")
        row[0].set_title("".join(tokens), size=10)
        for axes, token, weights in zip(row[1:], tokens[::2], maps[::2], strict=False):
            axes.imshow(image, cmap="gray")
            axes.imshow(weights, cmap="inferno", alpha=0.65)
            axes.set_title(f"attention for{token}", size=10)
        for axes in row:
            axes.set_axis_off()
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
