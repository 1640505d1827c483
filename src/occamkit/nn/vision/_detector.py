"""Finding objects with anchor boxes."""

import math
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn import functional

from occamkit._checks import check_count, check_fitted, check_fraction
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.calibration import PlattScaling
from occamkit.errors import InputError
from occamkit.nn._pixels import ImageScaling, check_images
from occamkit.nn._rows import Column
from occamkit.nn.vision._anchors import (
    UNDECIDED,
    choose_anchors,
    from_offsets,
    lay_anchors,
    match_anchors,
    to_offsets,
)
from occamkit.nn.vision._base import Move, VisionNetwork
from occamkit.nn.vision._boxes import (
    Detections,
    average_precision,
    check_objects,
    find_hits,
    join_labels,
    non_max_suppression,
)
from occamkit.nn.vision._network import channels_last

# An anchor's outputs are the log odds of an object, four offsets, and each class's logit.
_OFFSETS, _CLASSES = slice(1, 5), slice(5, None)
_START_LOG_ODDS = -4.0
_LEAST_RAW_SCORE = 0.02
# Suppression takes quadratic time, and a poor network doubts every anchor of a large image.
_MOST_UNLIKELY = 3000
_RIGHT_IOU = 0.5


class Detector(VisionNetwork):
    """Finds a box, a class and a probability for each object. docs/vision.md has the arguments."""

    def __init__(
        self,
        *,
        n_anchors: int = 4,
        max_iou: float = 0.4,
        width: int = 16,
        n_levels: int | None = None,
        max_shift: float = 0.05,
        flip: bool = False,
        epochs: int | None = None,
        batch_size: int = 16,
        learning_rate: float = 6e-3,
        weight_decay: float = 0.05,
        validation_fraction: float = 0.1,
        patience: int | None = 40,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_anchors = n_anchors
        self.max_iou = max_iou
        self.width = width
        self.n_levels = n_levels
        self.max_shift = max_shift
        self.flip = flip
        self._keep_training_arguments(locals())

    def fit(
        self, X: ArrayLike, boxes: Any, labels: Any = None, *, checkpoint: PathLike | None = None
    ) -> Self:
        """Learn from images and, for each, its boxes (k, 4) and their labels (k,); k may be 0."""
        with self._fitting():
            check_count(n_anchors=self.n_anchors)
            check_fraction(max_iou=self.max_iou)
            images = check_images(X)
            self._size_network(ImageScaling.from_images(images))
            boxes, labels = check_objects(boxes, labels, len(images), self.scaling_.size)
            self.classes_ = np.unique(join_labels(labels))
            self._place_anchors(np.vstack(boxes))
            codes = [np.searchsorted(self.classes_, item) for item in labels]
            columns: list[Column] = [images, [item.astype(np.float32) for item in boxes], codes]
            strata = np.array([item[0] if len(item) else -1 for item in codes])
            rows = self._train(columns, checkpoint, strata=strata)
            self.calibration_ = self._calibrate(
                images[rows], [boxes[row] for row in rows], [labels[row] for row in rows]
            )
        return self

    def predict(self, X: ArrayLike, min_score: float = 0.5) -> list[Detections]:
        """Return each image's objects, best first. The images may be of another size than in fit.

        A score is the probability that the class is right and the box has an IoU of 0.5 or more.
        """
        check_fitted(self)
        check_fraction(min_score=min_score)
        results = []
        for found in self._detect(self.scaling_.check(X, any_size=True)):
            scores = self._probabilities(found.scores)
            sure = scores >= min_score
            results.append(Detections(found.boxes[sure], found.labels[sure], scores[sure]))
        return results

    def score(self, X: ArrayLike, boxes: Any, labels: Any = None) -> float:
        """Return the mean average precision at an IoU of 0.5."""
        return average_precision(self.predict(X, min_score=0), boxes, labels)

    def _place_anchors(self, boxes: Array) -> None:
        if boxes.max() <= 1:
            raise InputError(
                "No box reaches beyond the first pixel, so they seem to be shares of the image. "
                "Multiply them by its width and height."
            )
        sizes = boxes[:, 2:] - boxes[:, :2]
        self.anchors_ = choose_anchors(sizes, self.n_anchors)
        # A small object should span about two cells, or no anchor would overlap it well.
        small = np.quantile(np.sqrt(sizes.prod(axis=1)), 0.1)
        self.stride_ = 2 ** min(max(math.floor(math.log2(small / 2)), 1), self.n_levels_)

    def _build(self) -> nn.Module:
        body, n_outputs = self._body(int(math.log2(self.stride_))), 5 + len(self.classes_)
        head = nn.Conv2d(body.n_features, len(self.anchors_) * n_outputs, 3, padding=1)
        head.get_parameter("bias").data[::n_outputs] = _START_LOG_ODDS
        return channels_last(nn.Sequential(body, head), 2)

    def _outputs(self, module: nn.Module, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs (n, m, 5 + classes) and their anchors (m, 4)."""
        maps = module(pixels)
        anchors = lay_anchors(maps.new_tensor(self.anchors_), maps.shape[2:], self.stride_)
        return maps.movedim(1, -1).reshape(len(maps), len(anchors), -1), anchors

    def _loss(
        self, module: nn.Module, images: Tensor, boxes: list[Tensor], codes: list[Tensor]
    ) -> Tensor:
        pixels, counts = self.scaling_(images), [len(item) for item in boxes]
        truth, classes = torch.cat(boxes), torch.cat(codes)
        if module.training:
            move = Move.draw(self.scaling_.size, self.max_shift, self.flip)
            pixels, corners = move.grid(pixels), move.points(truth.view(-1, 2, 2))
            truth = corners.sort(dim=1).values.flatten(1)
        outputs, anchors = self._outputs(module, pixels)
        # An object whose centre has been shifted out of the image is no longer to be found.
        centres = (truth[:, :2] + truth[:, 2:]) / 2
        in_view = ((centres >= 0) & (centres <= truth.new_tensor(pixels.shape[:1:-1]))).all(dim=1)
        rows = []
        for objects in torch.arange(len(truth), device=truth.device).split(counts):
            objects = objects[in_view[objects]]
            owner = match_anchors(anchors, truth[objects])
            owner[owner >= 0] = objects[owner[owner >= 0]]
            rows.append(owner)
        owners = torch.stack(rows)
        image, anchor = (owners >= 0).nonzero(as_tuple=True)
        own, matched = owners[image, anchor], outputs[image, anchor]
        presence = functional.binary_cross_entropy_with_logits(
            outputs[..., 0], (owners >= 0).float(), (owners != UNDECIDED).float(), reduction="sum"
        )
        naming = functional.cross_entropy(matched[:, _CLASSES], classes[own], reduction="sum")
        placing = (matched[:, _OFFSETS] - to_offsets(truth[own], anchors[anchor])).abs().sum()
        return (presence / 2 + naming + placing) / len(images)

    def _detect(self, images: NDArray[Any]) -> list[Detections]:
        """Return the detections with raw scores: P(object) P(class | object)."""
        limits = np.tile(images.shape[2:0:-1], 2)

        def detect(module: nn.Module, batch: Tensor) -> list[Detections]:
            outputs, anchors = self._outputs(module, self.scaling_(batch))
            boxes = from_offsets(outputs[..., _OFFSETS], anchors).cpu().double().numpy()
            outputs = outputs.cpu().double()
            shares, codes = outputs[..., _CLASSES].softmax(dim=-1).max(dim=-1)
            scores = (outputs[..., 0].sigmoid() * shares).numpy()
            return list(map(self._suppress, boxes.clip(0, limits), codes.numpy(), scores))

        return self._for_each_row(detect, images)

    def _suppress(self, boxes: Array, codes: NDArray[Any], scores: Array) -> Detections:
        has_area = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        rows = np.flatnonzero((scores >= _LEAST_RAW_SCORE) & has_area)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        rows = rows[: np.count_nonzero(scores[rows] >= 0.5) + _MOST_UNLIKELY]
        rows = rows[non_max_suppression(boxes[rows], scores[rows], self.max_iou, codes[rows])]
        return Detections(boxes[rows], self.classes_[codes[rows]], scores[rows])

    def _calibrate(
        self, images: NDArray[Any], boxes: list[Array], labels: list[NDArray[Any]]
    ) -> PlattScaling | None:
        """Fit the chance of being right to the raw score, if both outcomes are seen."""
        if not len(images):
            return None
        found = self._detect(images)
        hits = np.concatenate(
            [find_hits(*image, _RIGHT_IOU) for image in zip(found, boxes, labels, strict=True)]
        )
        scores = np.concatenate([item.scores for item in found])
        if hits.all() or not hits.any():
            return None
        scaling = PlattScaling.from_data(_log_odds(scores), hits)
        # A handful of detections can suggest, by chance, that the ranking is upside down.
        return scaling if scaling.slope > 0 else None

    def _probabilities(self, scores: Array) -> Array:
        if self.calibration_ is None or not len(scores):
            return scores
        return self.calibration_.probabilities(_log_odds(scores))[:, 1]


def _log_odds(scores: Array) -> Array:
    return np.log(scores) - np.log1p(1e-12 - scores)
