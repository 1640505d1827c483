"""The default Detector on scenes of digits, tested on scenes of digits that it never saw."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from benchmarks.reproduce._scenes import digit_scenes
from occamkit.nn.vision import Detector, average_precision
from occamkit.nn.vision._boxes import find_hits


def run() -> Iterator[bool]:
    heading("Detection: ten classes of digits, 4,000 scenes to train and 1,000 to test")
    train, test = digit_scenes(4000), digit_scenes(1000, held_out=True)
    model = Detector(random_state=0).fit(train.images, train.boxes, train.labels)
    found = model.predict(test.images, min_score=0)
    truth = test.boxes, test.labels
    hits = np.concatenate([find_hits(*image, 0.5) for image in zip(found, *truth, strict=True)])
    scores = np.concatenate([item.scores for item in found])
    for low, high in [(0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)]:
        group = (low < scores) & (scores <= high)
        print(
            f"  {group.sum()} scores from {low} to {high}: "
            f"mean {scores[group].mean():.3f}, share right {hits[group].mean():.3f}"
        )
    print(f"  average precision at IoU 0.75: {average_precision(found, *truth, 0.75):.3f}")
    yield goal("average precision at IoU 0.5", average_precision(found, *truth), at_least=0.8)
