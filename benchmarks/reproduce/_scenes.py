"""Small noisy scenes composed of MNIST's digits, with their boxes, labels and masks."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from benchmarks._mnist import load_mnist

_load = cache(load_mnist)
_NOISE = 0.1


@dataclass(frozen=True)
class Scenes:
    """Each scene's digits are listed from left to right, by the centres of their boxes.

    images : (n, size, size) bytes.
    boxes : n arrays (k, 4) of left, top, right and bottom, in pixels.
    labels : n arrays (k,) of digits.
    masks : (n, size, size), 0 for the background and 1 + the digit on a digit's ink.
    """

    images: np.ndarray
    boxes: list[np.ndarray]
    labels: list[np.ndarray]
    masks: np.ndarray


def digit_scenes(n: int, *, held_out: bool = False, size: int = 48, seed: int = 0) -> Scenes:
    """Return scenes of one to three digits, 12 to 24 pixels long, whose boxes do not overlap.

    held_out : draw from the 5,000 test digits, not from the 10,000 training digits.
    """
    glyphs, digits = _load()[2:] if held_out else _load()[:2]
    rng = np.random.default_rng([seed, held_out])
    images, masks = np.empty((2, n, size, size), np.uint8)
    boxes, labels = [], []
    for i in range(n):
        chosen = rng.integers(len(glyphs), size=rng.integers(1, 4))
        inks, corners = _arrange(glyphs[chosen], size, rng)
        image, masks[i] = rng.normal(rng.uniform(0.1, 0.3), _NOISE, (size, size)), 0
        for ink, (left, top, right, bottom), digit in zip(
            inks, corners, digits[chosen], strict=True
        ):
            image[top:bottom, left:right] += rng.uniform(0.4, 0.7) * ink
            masks[i, top:bottom, left:right] = (1 + digit) * (ink > 0.5)
        images[i] = np.rint(255 * image.clip(0, 1))
        order = np.argsort(corners[:, 0] + corners[:, 2], kind="stable")
        boxes.append(corners[order].astype(float))
        labels.append(digits[chosen][order])
    return Scenes(images, boxes, labels, masks)


def _arrange(
    glyphs: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the glyphs at random sizes, and boxes (k, 4) for them that do not overlap."""
    while True:
        inks = [_resize(glyph, rng.uniform(12, 24)) for glyph in glyphs]
        extents = np.array([ink.shape[::-1] for ink in inks])
        for _ in range(20):
            starts = rng.integers(size - extents + 1)
            before = (starts + extents)[:, None] <= starts
            if (before | before.swapaxes(0, 1)).any(2).sum() == len(inks) * (len(inks) - 1):
                return inks, np.hstack([starts, starts + extents])


def _resize(glyph: np.ndarray, length: float) -> np.ndarray:
    """Return the glyph cropped to its ink, between 0 and 1, with its longer side of this length."""
    image = Image.fromarray(glyph)
    image = image.crop(image.getbbox())
    width, height = (max(2, round(side * length / max(image.size))) for side in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)) / 255
