"""The default Segmenter on scenes of held-out digits, and on generated volumes."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter

from benchmarks.harness import goal, heading
from benchmarks.reproduce._scenes import digit_scenes
from examples.nn.segmenter import best_threshold_dice, volumes
from occamkit.nn.vision import Segmenter, dice, mask_iou


def print_calibration(model: Segmenter, images: np.ndarray, masks: np.ndarray) -> None:
    """Leave out the pixels taken for background, which are so many that they would hide a fault."""
    probs = model.predict_proba(images)
    codes = probs.argmax(axis=-1)
    claimed, right = probs.max(axis=-1)[codes > 0], (model.classes_[codes] == masks)[codes > 0]
    print(f"  found as object: mean probability {claimed.mean():.3f}, right {right.mean():.3f}")


def scenes() -> Iterator[bool]:
    heading("Segmentation: ten digits and the background, 4,000 scenes to train and 1,000 to test")
    train, test = digit_scenes(4000), digit_scenes(1000, held_out=True)
    model = Segmenter(random_state=0).fit(train.images, train.masks)
    ious = list(mask_iou(model.predict(test.images), test.masks).values())
    print_calibration(model, test.images, test.masks)
    print(f"  mean IoU without the background: {np.mean(ious[1:]):.3f}")
    yield goal("mean IoU", np.mean(ious), at_least=0.7)


def lumps() -> Iterator[bool]:
    heading("Segmentation in 3-D: lumps among vessels, 300 generated volumes to train, 100 to test")
    rng = np.random.default_rng(0)
    model = Segmenter(random_state=0).fit(*volumes(300, rng))
    scans, masks = volumes(100, rng)
    print_calibration(model, scans, masks)
    blurs = [gaussian_filter(scans, sigma, axes=(1, 2, 3)) for sigma in (0.5, 1, 1.5, 2, 3)]
    smoothed = max(best_threshold_dice(blurred, masks) for blurred in blurs)
    print(f"  Dice of the best threshold after the best blur: {smoothed:.3f}")
    yield goal("Dice of the best threshold", best_threshold_dice(scans, masks), at_most=0.6)
    yield goal("Dice", dice(model.predict(scans), masks), at_least=0.85)


def run() -> Iterator[bool]:
    yield from scenes()
    yield from lumps()
