"""Locating the joints of generated stick figures among clutter and noise.

Run: python examples/nn/pose.py [picture.png] (about 20 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from occamkit.nn.vision import PoseEstimator

QUICK = {"n_images": 100, "epochs": 3}
SIZE = 48
# Each joint after the neck: its parent, the bone's length, and the range of the bone's angle in
# degrees. The angle is from straight down for the neck's bones, and else from the parent's bone.
BONES = [
    (0, 5, 160, 200),  # head
    (0, 11, -10, 10),  # hip
    (0, 8, 25, 125),  # elbow
    (3, 7, -70, 70),  # hand
    (0, 8, -125, -25),
    (5, 7, -70, 70),
    (2, 8, 10, 65),  # knee
    (7, 8, -55, 25),  # foot
    (2, 8, -65, -10),
    (9, 8, -25, 55),
]
PIXELS = np.arange(SIZE) + 1j * np.arange(SIZE)[:, None]


def skeleton(rng: np.random.Generator) -> np.ndarray:
    """Return the joints as x + iy, at a random size, lean and place."""
    joints, angles = [0j], [rng.uniform(-25, 25)]
    for parent, length, least, most in BONES:
        angles.append(angles[parent] + rng.uniform(least, most))
        bone = length * rng.uniform(0.85, 1.15) * 1j * np.exp(1j * np.radians(angles[-1]))
        joints.append(joints[parent] + bone)
    points = np.array(joints)
    points *= min(rng.uniform(0.8, 1.15), (SIZE - 4) / abs(points - points[:, None]).max())
    x, y = (rng.uniform(1 - a.min(), SIZE - 2 - a.max()) for a in (points.real, points.imag))
    return points + x + 1j * y


def stroke(start: complex, end: complex, radius: float) -> np.ndarray:
    """Return the ink of a line with round ends, which is a disc if they coincide."""
    along = ((PIXELS - start) / (end - start or 1)).real.clip(0, 1)
    return (radius + 0.5 - abs(PIXELS - start - along * (end - start))).clip(0, 1)


def figures(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return images with six stray limbs and two stray heads, and the true joints (n, 11, 2)."""
    images = rng.normal(0, 0.2, (n, SIZE, SIZE))
    joints = np.array([skeleton(rng) for _ in range(n)])
    for image, points in zip(images, joints, strict=True):
        strays = rng.uniform(0, SIZE, (8, 2)) @ [1, 1j]
        ends = strays[:6] + rng.uniform(5, 12, 6) * np.exp(2j * np.pi * rng.random(6))
        lines = [*zip(points[[bone[0] for bone in BONES]], points[1:], strict=True)]
        lines += zip(strays[:6], ends, strict=True)
        inks = [stroke(*line, rng.uniform(0.6, 1.1)) for line in lines]
        inks += [stroke(head, head, rng.uniform(2, 3)) for head in (points[1], *strays[6:])]
        image += np.max(inks * rng.uniform(0.6, 1, (len(inks), 1, 1)), axis=0)
    return images, np.stack([joints.real, joints.imag], axis=-1)


def main(picture_path: str = "pose.png", n_images: int = 1200, epochs: int = 10) -> None:
    rng = np.random.default_rng(0)
    model = PoseEstimator(epochs=epochs, random_state=0).fit(*figures(n_images, rng))
    images, joints = figures(n_images // 4, rng)
    print(f"Share of new joints within 5% of the width: {model.score(images, joints):.3f}")

    figure = Figure(figsize=(11, 4.8), layout="constrained")
    figure.suptitle("New images, and the joints found, each in its 90% circle")
    found = model.locate(images[:5], level=0.9)
    for i, (top, bottom) in enumerate(figure.subplots(2, 5).T):
        for axes in (top, bottom):
            axes.imshow(images[i], cmap="gray")
            axes.set_axis_off()
        for joint, (parent, *_) in enumerate(BONES, 1):
            bottom.plot(*found.points[i, [parent, joint]].T, color="red", linewidth=1.2)
        for point, radius in zip(found.points[i], found.radius[i], strict=True):
            bottom.add_artist(Circle(point, radius, fill=False, color="cyan"))
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
