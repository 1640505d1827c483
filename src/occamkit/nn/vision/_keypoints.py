"""Keypoints as x and y in pixels, with NaN for a missing one: checking and scoring them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import as_float_array
from occamkit._checks import check_positive
from occamkit._types import Array
from occamkit.errors import InputError


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Where each of k keypoints is in each of n images, and how sure that is.

    points : (n, k, 2) x and y.
    radius : (n, k) of the circle that holds the true point, at the level asked for.
    presence : (n, k) the probability that the keypoint would not be marked as missing.
    """

    points: Array
    radius: Array
    presence: Array


def keypoint_accuracy(predicted: ArrayLike, keypoints: ArrayLike, distance: float) -> float:
    """Return the share of the true keypoints (n, k, 2) that are predicted within `distance`.

    A missing true keypoint does not count, and a missing prediction is a miss.
    """
    check_positive(distance=distance)
    guess, truth = check_keypoints(predicted, "predicted"), check_keypoints(keypoints, "keypoints")
    if guess.shape != truth.shape:
        raise InputError(f"predicted has shape {guess.shape}, but keypoints has {truth.shape}.")
    known = ~np.isnan(truth[..., 0])
    if not known.any():
        raise InputError("Every true keypoint is missing, so there is nothing to score.")
    return float(np.mean(np.linalg.norm(guess - truth, axis=-1)[known] <= distance))


def check_keypoints(keypoints: ArrayLike, name: str) -> Array:
    """Return keypoints (n, k, 2), of which each is finite or wholly NaN."""
    wanted = "(images, keypoints, 2): x and y in pixels, with NaN for a missing keypoint"
    try:
        points = as_float_array(keypoints)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array {wanted}.") from error
    if points.ndim != 3 or points.shape[-1] != 2 or not points.size:
        raise InputError(f"{name} has shape {points.shape}, but needs {wanted}.")
    usable = np.isfinite(points).all(axis=-1) | np.isnan(points).all(axis=-1)
    _require(usable, points, name, "is neither finite nor missing. Give two numbers, or two NaN")
    return points


def check_training_keypoints(keypoints: ArrayLike, sizes: list[tuple[int, ...]]) -> Array:
    """Return keypoints that lie in their images, and of which each kind is marked somewhere."""
    points = check_keypoints(keypoints, "keypoints")
    if len(points) != len(sizes):
        raise InputError(f"X has {len(sizes)} images but keypoints has {len(points)}.")
    outside = np.asarray(((points < -0.5) | (points > np.flip(sizes, 1)[:, None])).any(axis=-1))
    size = sizes[outside.any(axis=1).argmax()]
    _require(
        ~outside,
        points,
        "keypoints",
        f"is outside the image, {size[1]} wide and {size[0]} high. Give x and then y, in pixels, "
        "or NaN if it is missing",
    )
    if (never := np.isnan(points[..., 0]).all(axis=0)).any():
        raise InputError(f"Keypoint {never.argmax()} is missing in every image. Leave it out.")
    if np.nanmax(points) <= 1:
        raise InputError(
            "No keypoint is beyond the first pixel, so they seem to be fractions of the image's "
            "size. Multiply them by its width and height."
        )
    return points


def _require(valid: ArrayLike, points: Array, name: str, fault: str) -> None:
    if not np.all(valid):
        image, point = np.argwhere(np.logical_not(valid))[0]
        place = points[image, point].tolist()
        raise InputError(f"Keypoint {point} of image {image} in {name}, {place}, {fault}.")
