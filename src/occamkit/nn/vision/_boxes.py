"""Boxes as rows of left, top, right and bottom: their overlap, and the scoring of detections."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit._arrays import as_array, is_missing
from occamkit._checks import check_fraction
from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError, InputTypeError

_FORMAT = "A box is (left, top, right, bottom) in pixels"


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects found in one image: boxes (k, 4), labels (k,) and scores (k,)."""

    boxes: Array
    labels: NDArray[Any]
    scores: Array

    def __len__(self) -> int:
        return len(self.boxes)


def box_iou(first: ArrayLike, second: ArrayLike) -> Array:
    """Return the area of intersection over that of union (n, m), for boxes (n, 4) and (m, 4)."""
    return overlap(check_boxes(first, "first")[:, None], check_boxes(second, "second"))


def non_max_suppression(
    boxes: ArrayLike, scores: ArrayLike, max_iou: float = 0.5, labels: ArrayLike | None = None
) -> Indices:
    """Return the boxes to keep, best first: those with no IoU above `max_iou` with a better one.

    Only a kept box suppresses others, and with `labels`, only those of its own label.
    """
    check_fraction(max_iou=max_iou)
    boxes = check_boxes(boxes, "boxes")
    labels = _one_a_box(np.zeros(len(boxes)) if labels is None else labels, boxes, "labels")
    waiting, kept = np.argsort(-_check_scores(scores, boxes, "scores"), kind="stable"), []
    while len(waiting):
        best, rest = waiting[0], waiting[1:]
        kept.append(best)
        waiting = rest[
            (overlap(boxes[best], boxes[rest]) <= max_iou) | (labels[rest] != labels[best])
        ]
    return np.array(kept, np.intp)


def average_precision(
    detections: Sequence[Detections], boxes: Any, labels: Any = None, min_iou: float = 0.5
) -> float:
    """Return the area under the precision-recall curve, averaged over the true objects' classes.

    detections, boxes, labels : an item for each image. Without `labels`, classes are ignored.
    The precision at a recall is the best at that recall or above, as in PASCAL VOC since 2010.
    Detections with equal scores enter the curve together.
    """
    check_fraction(min_iou=min_iou)
    found = [_check_detections(item, i, labels is None) for i, item in enumerate(detections)]
    boxes, labels = check_objects(boxes, labels, len(found))
    hits = [find_hits(*image, min_iou) for image in zip(found, boxes, labels, strict=True)]
    classes, counts = np.unique(join_labels(labels), return_counts=True)
    if not any(map(len, found)):
        return 0.0
    named = join_labels([item.labels for item in found])
    if (named.dtype.kind == "U") != (classes.dtype.kind == "U"):
        raise InputTypeError(
            "Of the detected and the true labels, only one kind is text. Convert them to the "
            "same type."
        )
    scores, is_hit = np.concatenate([item.scores for item in found]), np.concatenate(hits)
    areas = [_area(scores[named == label], is_hit[named == label]) for label in classes]
    return float(np.mean(areas / counts))


def _area(scores: Array, hits: Mask) -> float:
    """Return the area under the curve of precision against the number of objects found."""
    _, ranks = np.unique(-scores, return_inverse=True)
    gains = np.bincount(ranks, hits)
    precision = gains.cumsum() / np.bincount(ranks).cumsum()
    return float(gains @ np.maximum.accumulate(precision[::-1])[::-1])


def find_hits(found: Detections, boxes: Array, labels: NDArray[Any], min_iou: float) -> Mask:
    """Flag the right detections. Best first, each claims the closest free object of its class."""
    hits = np.zeros(len(found), bool)
    if len(found) and len(boxes):
        same = found.labels.astype(object)[:, None] == labels.astype(object)
        ious = np.where(same, overlap(found.boxes[:, None], boxes), -1)
        for i in np.argsort(-found.scores, kind="stable"):
            if ious[i].max() >= min_iou:
                hits[i], ious[:, ious[i].argmax()] = True, -1
    return hits


def overlap(a: Any, b: Any) -> Any:
    """Return the IoU of boxes (..., 4) that broadcast together, as arrays or as tensors."""
    width, height = (
        (_lesser(a[..., i + 2], b[..., i + 2]) + _lesser(-a[..., i], -b[..., i])).clip(min=0)
        for i in (0, 1)
    )
    areas = [(box[..., 2] - box[..., 0]) * (box[..., 3] - box[..., 1]) for box in (a, b)]
    return width * height / (areas[0] + areas[1] - width * height)


def _lesser(a: Any, b: Any) -> Any:
    return a.minimum(b) if hasattr(a, "minimum") else np.minimum(a, b)


def check_boxes(boxes: Any, name: str, size: tuple[int, ...] | None = None) -> Array:
    """Return boxes (k, 4) that have an area and, given its height and width, lie in the image."""
    try:
        array = as_array([] if boxes is None else boxes, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be rows of four numbers. {_FORMAT}.") from error
    if array.shape == (0,):
        return np.empty((0, 4))
    if array.ndim != 2 or array.shape[1] != 4:
        raise InputError(
            f"{name} has shape {array.shape}, but needs (k, 4). {_FORMAT}; put a single one in a "
            "list."
        )
    faults = {
        "is not finite. Remove it": ~np.isfinite(array),
        f"has no area. {_FORMAT}; convert any widths and heights": array[:, 2:] <= array[:, :2],
    }
    if size is not None:
        # Annotation tools overshoot the edge by a pixel.
        faults[f"leaves the image, {size[1]} wide and {size[0]} high. {_FORMAT}; clip it"] = (
            array < -1
        ) | (array > np.tile(size[::-1], 2) + 1)
    for fault, flags in faults.items():
        if flags.any():
            row = flags.any(axis=1).argmax()
            raise InputError(f"Box {row} of {name}, {array[row].tolist()}, {fault}.")
    return array


def check_objects(
    boxes: Any, labels: Any, n_images: int, sizes: Sequence[tuple[int, ...]] = ()
) -> tuple[list[Array], list[NDArray[Any]]]:
    """Return each image's boxes (k, 4) and labels (k,). Without labels, every object's is 0."""
    for name, items in {"boxes": boxes, "labels": boxes if labels is None else labels}.items():
        if not hasattr(items, "__len__") or len(items) != n_images:
            raise InputError(
                f"{name} needs an item for each of the {n_images} images. Give an empty list for "
                "an image with no object."
            )
    boxes = [
        check_boxes(item, f"image {i}'s boxes", sizes[i] if sizes else None)
        for i, item in enumerate(boxes)
    ]
    if not any(map(len, boxes)):
        raise InputError("No image has a box. At least one image must have one.")
    if labels is None:
        return boxes, [np.zeros(len(item), int) for item in boxes]
    pairs = enumerate(zip(labels, boxes, strict=True))
    return boxes, [_one_a_box(*pair, f"image {i}'s labels") for i, pair in pairs]


def join_labels(labels: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Return all images' labels in one array, whose type the empty images do not affect."""
    filled = [item for item in labels if len(item)]
    if len({item.dtype.kind == "U" for item in filled}) > 1:
        raise InputTypeError("Some images' labels are text and some are numbers. Use one kind.")
    return np.concatenate(filled)


def _one_a_box(values: Any, boxes: Array, name: str) -> NDArray[Any]:
    array = as_array([] if values is None else values)
    if array.shape != (len(boxes),):
        raise InputError(
            f"There are {len(boxes)} boxes, but {name} has shape {array.shape}. Give one per box."
        )
    if any(map(is_missing, array.tolist())):
        raise InputError(f"A value is missing in {name}. Fill it, or remove its box.")
    return np.array(array.tolist()) if array.dtype == object else array


def _check_scores(scores: Any, boxes: Array, name: str) -> Array:
    array = _one_a_box(scores, boxes, name)
    if array.dtype.kind not in "buif":
        raise InputTypeError(f"{name} must be numbers, not {array.dtype}.")
    return array.astype(np.float64)


def _check_detections(found: Detections, image: int, ignore_labels: bool) -> Detections:
    if not isinstance(found, Detections):
        raise InputTypeError(f"Image {image} needs Detections, not a {type(found).__name__}.")
    name = f"image {image}'s detected"
    boxes = check_boxes(found.boxes, f"{name} boxes")
    labels = np.zeros(len(boxes), int) if ignore_labels else found.labels
    scores = _check_scores(found.scores, boxes, f"{name} scores")
    return Detections(boxes, _one_a_box(labels, boxes, f"{name} labels"), scores)
