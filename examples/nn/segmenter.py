"""Finding lumps among vessels that are just as bright, in generated, noisy volumes.

Run: python examples/nn/segmenter.py [picture.png] (about 10 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from occamkit.nn.vision import Segmenter, dice

QUICK = {"n_volumes": 16, "epochs": 8}


def volumes(n: int, rng: np.random.Generator, size: int = 24) -> tuple[np.ndarray, np.ndarray]:
    """Return volumes of ellipsoids, tubes, uneven shading and noise, and the ellipsoids' masks."""
    grid = np.stack(np.indices((size,) * 3), axis=-1)

    def random_frame() -> np.ndarray:
        return (grid - rng.uniform(3, size - 4, 3)) @ Rotation.random(None, rng).as_matrix()

    scans, masks = np.zeros((n, size, size, size)), np.zeros((n, size, size, size), bool)
    for scan, mask in zip(scans, masks, strict=True):
        for _ in range(rng.integers(3, 7)):
            vessel = np.linalg.norm(random_frame()[..., :2], axis=-1) < rng.uniform(1.2, 2.2)
            scan[vessel] = rng.uniform(0.7, 1.3)
        for _ in range(rng.integers(1, 4)):
            lump = np.linalg.norm(random_frame() / rng.uniform(2.5, 5.5, 3), axis=-1) < 1
            scan[lump], mask[lump] = rng.uniform(0.7, 1.3), True
        scan += 0.5 * random_frame()[..., 0] / size + rng.normal(0, 0.4, scan.shape)
    return scans, masks


def best_threshold_dice(scans: np.ndarray, masks: np.ndarray) -> float:
    """Return the best Dice score of `scans > t` over every t, chosen knowing the answers."""
    found = masks.ravel()[np.argsort(-scans, axis=None)].cumsum()
    return float(np.max(2 * found / (np.arange(1, masks.size + 1) + found[-1])))


def main(picture_path: str = "segmenter.png", n_volumes: int = 80, epochs: int = 20) -> None:
    rng = np.random.default_rng(0)
    model = Segmenter(flip=True, width=8, epochs=epochs, batch_size=4, random_state=0)
    model.fit(*volumes(n_volumes, rng))
    scans, masks = volumes(max(n_volumes // 4, 5), rng)
    print(f"Dice score of the best threshold: {best_threshold_dice(scans, masks):.3f}")
    print(f"Dice score of the network: {dice(model.predict(scans), masks):.3f}")

    figure = Figure(figsize=(11, 4.6), layout="constrained")
    figure.suptitle("A slice of each of five new volumes, with the true lumps outlined")
    panels = figure.subplots(2, 5, subplot_kw={"xticks": [], "yticks": []})
    probs = model.predict_proba(scans[:5])[..., 1]
    for (top, bottom), scan, mask, prob in zip(panels.T, scans, masks, probs, strict=False):
        depth = mask.sum(axis=(1, 2)).argmax()
        greys = top.imshow(scan[depth], cmap="gray", vmin=-1, vmax=2)
        shades = bottom.imshow(prob[depth], vmin=0, vmax=1)
        bottom.contour(mask[depth], [0.5], colors="red", linewidths=1)
    figure.colorbar(greys, ax=panels[0], label="intensity")
    figure.colorbar(shades, ax=panels[1], label="probability of a lump")
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
