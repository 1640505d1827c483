"""Finding objects with anchor boxes."""

import math
from itertools import groupby
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from occamkit._checks import check_count, check_fitted, check_fraction
from occamkit._files import PathLike
from occamkit._types import Array, Indices, Seed
from occamkit.calibration import PlattScaling
from occamkit.errors import InputError
from occamkit.nn._held_out import FEWEST_TO_CHOOSE
from occamkit.nn._pixels import ImageScaling, channels_last
from occamkit.nn._rows import split_evenly
from occamkit.nn.images._folders import is_path
from occamkit.nn.vision._anchors import (
    UNDECIDED,
    choose_anchors,
    from_offsets,
    lay_anchors,
    match_anchors,
    to_offsets,
)
from occamkit.nn.vision._base import VisionNetwork
from occamkit.nn.vision._boxes import (
    Detections,
    average_precision,
    check_objects,
    find_hits,
    join_labels,
    non_max_suppression,
)
from occamkit.nn.vision._label_files import read_boxes
from occamkit.nn.vision._patches import choose_patch, windows
from occamkit.nn.vision._sources import Images, Size

# An anchor's outputs are the log odds of an object, four offsets, and each class's logit.
_OFFSETS, _CLASSES = slice(1, 5), slice(5, None)
_START_LOG_ODDS = -4.0
_LEAST_RAW_SCORE = 0.02
# Suppression takes quadratic time, and a poor network doubts every anchor of a large image.
_MOST_UNLIKELY = 3000
_RIGHT_IOU = 0.5
# In pixels. Images are shrunk until either their longest side or their small objects reach these.
_LEAST_SIDE, _LEAST_OBJECT = 320, 16
_PATCH_SIDE = 384
# The share of the batches that `flip=None` may mirror.
_MIRRORED = 0.7


class Detector(VisionNetwork):
    """Finds the objects in an image, and gives each a box, a class and a probability.

    A box is (left, top, right, bottom) in pixels. `fit` takes images with a list of boxes for each,
    or a folder with Pascal VOC, COCO or YOLO label files.

    Parameters
    ----------
    backbone : a pretrained network to start from, as a name on Hugging Face or a folder.
    fine_tune : whether to train the backbone too. By default it is frozen.
    image_size : scale each image to this longest side. None shrinks all images by one factor.
    n_anchors : the number of anchor sizes, which are found by clustering the training boxes.
    max_iou : of two boxes of one class that overlap by more than this, only the better is kept.
    width : the channels of the first level. They double at each further level.
    n_levels : how many times the network halves the image. None chooses by the images' size.
    max_shift : training images are shifted at random by up to this fraction of each side.
    flip : whether to mirror training images. None uses mirrored images to learn where objects are,
        but not their classes.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch and to calibrate.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> import numpy as np
    >>> from occamkit.nn import Detector
    >>> images = np.zeros((8, 16, 16))
    >>> images[:, 4:10, 4:10] = 1
    >>> model = Detector(width=4, epochs=1, random_state=0)  # a brief run
    >>> model = model.fit(images, [[[4, 4, 10, 10]]] * 8)
    >>> len(model.predict(images[:2]))  # a Detections for each image
    2
    """

    zoom_ = 1.0

    def __init__(
        self,
        *,
        backbone: PathLike | None = None,
        fine_tune: bool = False,
        image_size: int | None = None,
        n_anchors: int = 4,
        max_iou: float = 0.4,
        width: int = 16,
        n_levels: int | None = None,
        max_shift: float = 0.05,
        flip: bool | None = None,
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
        self.backbone = backbone
        self.fine_tune = fine_tune
        self.image_size = image_size
        self.n_anchors = n_anchors
        self.max_iou = max_iou
        self.width = width
        self.n_levels = n_levels
        self.max_shift = max_shift
        self.flip = flip
        self._keep_training_arguments(locals())

    def fit(
        self, X: Any, boxes: Any = None, labels: Any = None, *, checkpoint: PathLike | None = None
    ) -> Self:
        """Learn from images and, for each, its boxes (k, 4) and their labels (k,); k may be 0.

        Or X is a folder, with Pascal VOC, COCO or YOLO labels in it or at the path `boxes`.
        """
        with self._fitting():
            check_count(n_anchors=self.n_anchors)
            check_fraction(max_iou=self.max_iou)
            X, boxes, labels = _with_boxes(X, boxes, labels)
            source = Images.for_training(X)
            boxes, labels = check_objects(boxes, labels, len(source), source.sizes)
            self.classes_ = np.unique(join_labels(labels))
            codes = [np.searchsorted(self.classes_, item) for item in labels]
            self.zoom_ = self._choose_zoom(source.sizes, np.vstack(boxes), np.concatenate(codes))
            sizes = list(map(self._working_size, source.sizes))
            images = source.read_all(sizes)
            zoomed = list(map(_rescaled, boxes, source.sizes, sizes))
            largest = max(np.max(own[:, 2:] - own[:, :2], initial=0) for own in zoomed)
            patch = choose_patch(max(_PATCH_SIDE, math.ceil(2 * largest)), sizes)
            self._size_network(ImageScaling.from_list(images, patch))
            self._place_anchors(np.vstack(zoomed), np.concatenate(codes))

            strata = np.array([item[0] if len(item) else -1 for item in codes])
            # A fixed draw, so that every process and a resumed run agree.
            rows = self._hold_out(strata, 0, images, boxes)
            self._train_on_patches(images, zoomed, codes, rows, checkpoint)
            truth = [boxes[row] for row in rows], [labels[row] for row in rows]
            self.calibration_ = self._calibrate(self._detect(source, rows.tolist()), *truth)
        return self

    def predict(self, X: Any, min_score: float = 0.5) -> list[Detections]:
        """Return each image's objects, best first. The images may be of any sizes, or files.

        A score is the probability that the class is right and the box has an IoU of 0.5 or more.
        """
        check_fitted(self)
        check_fraction(min_score=min_score)
        results, source = [], Images.like(X, self.scaling_)
        for found in self._detect(source, list(range(len(source)))):
            scores = self._probabilities(found.scores)
            sure = scores >= min_score
            results.append(Detections(found.boxes[sure], found.labels[sure], scores[sure]))
        return results

    def score(self, X: Any, boxes: Any = None, labels: Any = None) -> float:
        """Return the mean average precision at an IoU of 0.5. The arguments are those of `fit`."""
        check_fitted(self)
        X, boxes, labels = _with_boxes(X, boxes, labels)
        return average_precision(self.predict(X, min_score=0), boxes, labels)

    def _train_on_patches(
        self,
        images: list[NDArray[Any]],
        boxes: list[Array],
        codes: list[NDArray[Any]],
        held_out: Indices,
        checkpoint: PathLike | None,
    ) -> None:
        """A patch has the objects that are centred in it."""
        rows, patch = [], self.scaling_.size
        # So few would choose the epoch by chance, so they only calibrate.
        unused = held_out if len(held_out) < FEWEST_TO_CHOOSE else ()
        for i in np.setdiff1d(np.arange(len(images)), unused).astype(int):
            for down, across in windows(images[i].shape[:2], patch):
                moved = (boxes[i] - [across.start, down.start] * 2).astype(np.float32)
                centres = (moved[:, :2] + moved[:, 2:]) / 2
                inside = ((centres >= 0) & (centres <= patch[::-1])).all(axis=1)
                rows.append((i, images[i][down, across], moved[inside], codes[i][inside]))
        owners, *columns = map(list, zip(*rows, strict=True))
        self._train(columns, checkpoint, held_out=np.flatnonzero(np.isin(owners, held_out)))

    def _choose_zoom(self, sizes: list[Size], boxes: Array, codes: NDArray[Any]) -> float:
        if boxes.max() <= 1:
            raise InputError(
                "No box reaches beyond the first pixel, so they seem to be fractions of the "
                "image's size. Multiply them by its width and height."
            )
        if self.image_size is not None:
            check_count(image_size=self.image_size)
            return 1.0
        small, side = _small_extent(boxes, codes), np.median(np.max(sizes, axis=1))
        return float(min(1, max(_LEAST_OBJECT / small, _LEAST_SIDE / side)))

    def _working_size(self, size: Size) -> Size:
        zoom = self.image_size / max(size) if self.image_size else self.zoom_
        return tuple(max(round(zoom * side), 1) for side in size)

    def _place_anchors(self, boxes: Array, codes: NDArray[Any]) -> None:
        self.anchors_ = choose_anchors(boxes[:, 2:] - boxes[:, :2], self.n_anchors)
        # A small object should span about two cells, or no anchor would overlap it well.
        small = _small_extent(boxes, codes)
        self.stride_ = 2 ** min(max(math.floor(math.log2(small / 1.9)), 1), self.n_levels_)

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
        self, module: nn.Module, images: list[Tensor], boxes: list[Tensor], codes: list[Tensor]
    ) -> Tensor:
        pixels, counts = self._on_one_canvas(images), [len(item) for item in boxes]
        truth, classes, knows_classes = torch.cat(boxes), torch.cat(codes), True
        if module.training:
            # A mirrored object is still one, and has a box, though a 2 may have become a 5.
            move = self._move(bool(torch.rand(()) < _MIRRORED) if self.flip is None else self.flip)
            knows_classes = bool(self.flip) or not any(move.mirrored)
            pixels, corners = move.grid(pixels), move.points(truth.view(-1, 2, 2))
            truth = corners.sort(dim=1).values.flatten(1)
        outputs, anchors = self._outputs(module, pixels)
        # Matching takes many small steps, for each of which a GPU would have to be waited for.
        owners = _owners(anchors.cpu(), truth.cpu(), counts, self.scaling_.size).to(truth.device)
        image, anchor = (owners >= 0).nonzero(as_tuple=True)
        own, matched = owners[image, anchor], outputs[image, anchor]
        presence = functional.binary_cross_entropy_with_logits(
            outputs[..., 0], (owners >= 0).float(), (owners != UNDECIDED).float(), reduction="sum"
        )
        naming = functional.cross_entropy(matched[:, _CLASSES], classes[own], reduction="sum")
        placing = (matched[:, _OFFSETS] - to_offsets(truth[own], anchors[anchor])).abs().sum()
        return (presence / 2 + knows_classes * naming + placing) / len(images)

    def _on_one_canvas(self, images: list[Tensor]) -> Tensor:
        """Standardise images, and pad any that are smaller than a patch with the mean colour."""
        height, width = self.scaling_.size
        if all(image.shape[:2] == (height, width) for image in images):
            return self.scaling_(torch.stack(images))
        each = (self.scaling_(image[None]) for image in images)
        return torch.cat(
            [
                functional.pad(one, [0, width - one.shape[3], 0, height - one.shape[2]])
                for one in each
            ]
        )

    def _detect(self, source: Images, rows: list[int]) -> list[Detections]:
        """Return these images' detections, with raw scores: P(object) P(class | object)."""

        def detect(module: nn.Module, batch: Tensor) -> list[Detections]:
            outputs, anchors = self._outputs(module, self.scaling_(batch))
            boxes = from_offsets(outputs[..., _OFFSETS], anchors).cpu().double().numpy()
            boxes = _rescaled(boxes, batch.shape[1:3], size).clip(0, np.tile(size[::-1], 2))
            outputs = outputs.cpu().double()
            shares, codes = outputs[..., _CLASSES].softmax(dim=-1).max(dim=-1)
            scores = (outputs[..., 0].sigmoid() * shares).numpy()
            return list(map(self._suppress, boxes, codes.numpy(), scores))

        found = []
        for size, alike in groupby(rows, source.sizes.__getitem__):
            for batch in split_evenly(np.array(list(alike)), self._rows_a_batch):
                images = np.stack([source.read(row, self._working_size(size)) for row in batch])
                found += self._for_each_row(detect, images)
        return found

    def _suppress(self, boxes: Array, codes: NDArray[Any], scores: Array) -> Detections:
        has_area = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        rows = np.flatnonzero((scores >= _LEAST_RAW_SCORE) & has_area)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        rows = rows[: np.count_nonzero(scores[rows] >= 0.5) + _MOST_UNLIKELY]
        rows = rows[non_max_suppression(boxes[rows], scores[rows], self.max_iou, codes[rows])]
        return Detections(boxes[rows], self.classes_[codes[rows]], scores[rows])

    def _calibrate(
        self, found: list[Detections], boxes: list[Array], labels: list[NDArray[Any]]
    ) -> PlattScaling | None:
        """Fit the chance of being right to the raw score, if both outcomes are seen."""
        if not found:
            return None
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


def _with_boxes(X: Any, boxes: Any, labels: Any) -> tuple[Any, Any, Any]:
    if boxes is not None and not is_path(boxes):
        return X, boxes, labels
    if labels is not None:
        raise InputError(
            "labels can be given only with a list of boxes. Label files hold their own labels."
        )
    return read_boxes(X, boxes)


def _owners(anchors: Tensor, boxes: Tensor, counts: list[int], size: Size) -> Tensor:
    """Return `match_anchors` for each image, as indices into the whole batch's boxes."""
    # An object whose centre has been shifted out of the image is no longer to be found.
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    in_view = ((centres >= 0) & (centres <= boxes.new_tensor(size[::-1]))).all(dim=1)
    rows = []
    for objects in torch.arange(len(boxes)).split(counts):
        objects = objects[in_view[objects]]
        owner = match_anchors(anchors, boxes[objects])
        owner[owner >= 0] = objects[owner[owner >= 0]]
        rows.append(owner)
    return torch.stack(rows)


def _small_extent(boxes: Array, codes: NDArray[Any]) -> float:
    """Return the side of a small object of the smallest class, however rare that class is."""
    extents = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    return min(np.quantile(extents[codes == code], 0.1) for code in np.unique(codes))


def _rescaled(boxes: Array, size: Size, wanted: Size) -> Array:
    return boxes * np.tile(np.divide(wanted, size)[::-1], 2)


def _log_odds(scores: Array) -> Array:
    return np.log(scores) - np.log1p(1e-12 - scores)
