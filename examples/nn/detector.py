"""Finding discs, rings and crosses in generated, noisy images.

Run: python examples/nn/detector.py [picture.png] (about 10 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from occamkit.nn.vision import Detector, box_iou

QUICK = {"n_images": 200, "epochs": 4}
SIZE = 40
SHAPES = {
    "disc": lambda x, y: np.hypot(x, y) < 1,
    "ring": lambda x, y: abs(np.hypot(x, y) - 0.8) < 0.2,
    "cross": lambda x, y: (np.minimum(abs(x), abs(y)) < 0.25) & (np.maximum(abs(x), abs(y)) < 1),
}
COLOURS = {"disc": "orange", "ring": "cyan", "cross": "lime"}


def scenes(n: int, rng: np.random.Generator) -> tuple[np.ndarray, list, list]:
    """Return images of up to three shapes, and each image's boxes and labels."""
    y, x = np.mgrid[:SIZE, :SIZE] + 0.5
    images = rng.normal(0, 0.25, (n, SIZE, SIZE))
    boxes, labels = [[] for _ in images], [[] for _ in images]
    for image, placed, names in zip(images, boxes, labels, strict=True):
        for name in rng.choice(list(SHAPES), rng.integers(4)):
            half = rng.uniform(4.5, 8, 2)
            centre = rng.uniform(half, SIZE - half)
            box = np.r_[centre - half, centre + half]
            if not box_iou([box], placed).any():
                image += SHAPES[name]((x - centre[0]) / half[0], (y - centre[1]) / half[1])
                placed.append(box)
                names.append(name)
    return images, boxes, labels


def main(picture_path: str = "detector.png", n_images: int = 800, epochs: int = 10) -> None:
    rng = np.random.default_rng(0)
    model = Detector(epochs=epochs, random_state=0).fit(*scenes(n_images, rng))
    images, boxes, labels = scenes(n_images // 4, rng)
    print(f"Average precision on new images: {model.score(images, boxes, labels):.3f}")

    figure = Figure(figsize=(10, 5.4), layout="constrained")
    figure.suptitle("Detections in new images, with the probability that each is right")
    panels = figure.subplots(2, 4).flat
    for axes, image, found in zip(panels, images, model.predict(images[:8]), strict=False):
        axes.imshow(image, cmap="gray", vmin=-0.7, vmax=1.5, extent=(0, SIZE, SIZE, 0))
        axes.set_axis_off()
        for box, label, score in zip(found.boxes, found.labels, found.scores, strict=True):
            axes.add_patch(Rectangle(box[:2], *(box[2:] - box[:2]), fill=False, ec=COLOURS[label]))
            style = {"fc": COLOURS[label], "pad": 1, "lw": 0}
            axes.text(*box[:2], f"{label} {score:.2f}", size=8, va="bottom", bbox=style)
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
