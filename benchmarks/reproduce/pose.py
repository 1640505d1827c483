"""The default PoseEstimator on generated stick figures among clutter and noise."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from examples.nn.pose import SIZE, figures
from occamkit.nn.vision import PoseEstimator, keypoint_accuracy


def run() -> Iterator[bool]:
    heading("Pose: eleven joints, 4,000 generated figures to train and 1,000 to test")
    rng = np.random.default_rng(0)
    training, (images, joints) = figures(4000, rng), figures(1000, rng)
    model = PoseEstimator(random_state=0).fit(*training)
    found = model.locate(images, level=0.9)
    errors = np.linalg.norm(found.points - joints, axis=-1)
    mean_pose = np.broadcast_to(training[1].mean(axis=0), joints.shape)
    print(f"  share for the mean pose: {keypoint_accuracy(mean_pose, joints, 0.05 * SIZE):.3f}")
    print(f"  median error: {np.median(errors):.2f} pixels")
    print(f"  share inside their 90% circles: {np.mean(errors <= found.radius):.3f}")
    yield goal("share within 5% of the width", model.score(images, joints), at_least=0.9)
