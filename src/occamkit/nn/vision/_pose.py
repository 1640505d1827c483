"""Locating the keypoints of one figure an image, by heat maps."""

import math
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from occamkit._checks import check_count, check_fitted, check_fraction
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.nn._pixels import ImageScaling, channels_last
from occamkit.nn.images._folders import is_path
from occamkit.nn.vision._base import VisionNetwork
from occamkit.nn.vision._heat_maps import STRIDE, read_points, spread_points
from occamkit.nn.vision._keypoints import (
    Keypoints,
    check_keypoints,
    check_training_keypoints,
    keypoint_accuracy,
)
from occamkit.nn.vision._label_files import read_keypoints
from occamkit.nn.vision._sources import Images, Size

# No map is trusted to less than this many pixels, so that an error has a finite ratio to it.
_LEAST_SPREAD = 0.1
_LONGEST_SIDE_OF_FILES = 192


class PoseEstimator(VisionNetwork):
    """Locates the keypoints of one figure in each image, with an error circle for each.

    `fit` takes images and keypoints (n, k, 2), as x and y in pixels with NaN where one is missing,
    or a folder with a COCO file.

    Parameters
    ----------
    backbone : a pretrained network to start from, as a name on Hugging Face or a folder.
    fine_tune : whether to train the backbone too. By default it is frozen.
    image_size : the longest side that images are scaled to. None uses the median size.
    width : the channels of the first level. They double at each further level.
    n_levels : how many times the network halves the image. None chooses by the images' size.
    max_shift : training images are shifted at random by up to this fraction of each side.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch and to calibrate.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> import numpy as np
    >>> from occamkit.nn import PoseEstimator
    >>> images = np.zeros((8, 16, 16))
    >>> images[:, 4:10, 4:10] = 1
    >>> corners = np.tile([[4, 4], [9, 9]], (8, 1, 1))
    >>> model = PoseEstimator(width=4, epochs=1, random_state=0)  # a brief run
    >>> model.fit(images, corners).predict(images[:3]).shape  # images, keypoints, x and y
    (3, 2, 2)
    """

    def __init__(
        self,
        *,
        backbone: PathLike | None = None,
        fine_tune: bool = False,
        image_size: int | None = None,
        width: int = 16,
        n_levels: int | None = None,
        max_shift: float = 0.05,
        epochs: int | None = None,
        batch_size: int = 16,
        learning_rate: float = 1e-2,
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
        self.width = width
        self.n_levels = n_levels
        self.max_shift = max_shift
        self._keep_training_arguments(locals())

    def fit(self, X: Any, keypoints: Any = None, *, checkpoint: PathLike | None = None) -> Self:
        """Learn from images and keypoints (n, k, 2): x and y, or NaN where one is missing.

        The centre of the top left pixel is (0, 0). Or X is a folder, with a COCO file of keypoints
        in it or at the path `keypoints`.
        """
        with self._fitting():
            X, keypoints = _with_keypoints(X, keypoints)
            source = Images.for_training(X)
            size = self._choose_size(source)
            fitted, zooms = _fit_into(size, source)
            self._size_network(ImageScaling.from_list(fitted, size))
            images = np.stack(fitted)
            points = (check_training_keypoints(keypoints, source.sizes) + 0.5) * zooms - 0.5
            self.n_keypoints_ = points.shape[1]
            rows = self._train([images, points.astype(np.float32)], checkpoint)
            self.error_ratios_ = self._error_ratios(images[rows], points[rows])
        return self

    def predict(self, X: Any) -> Array:
        """Return the likeliest place (n, k, 2) of every keypoint, even of one that is absent."""
        return self.locate(X).points

    def locate(self, X: Any, level: float = 0.9) -> Keypoints:
        """Return the keypoints, circles that hold `level` of the true ones, and their presence.

        The circles are infinite if too few keypoints were held out in fit to vouch for `level`.
        """
        check_fraction(level=level)
        images, zooms = self._check(X)
        points, spread, presence = self._read(images)
        # The split conformal quantile.
        ratios = np.r_[0, self.error_ratios_, np.inf]
        radius = spread * ratios[math.ceil(level * (len(ratios) - 1))]
        return Keypoints((points + 0.5) / zooms - 0.5, radius / zooms.min(axis=-1), presence)

    def heat_maps(self, X: Any) -> NDArray[np.float32]:
        """Return probabilities (n, k, rows, columns). Cell j of an axis is at pixel 2 j - 1/2.

        Those are pixels of the image once it is scaled to fit the training size.
        """
        maps = self._in_batches(
            lambda module, batch: self._outputs(module, self.scaling_(batch))[0].exp().cpu(),
            self._check(X)[0],
        )
        return torch.cat(maps).numpy()

    def score(self, X: Any, keypoints: Any = None) -> float:
        """Return the share of the keypoints that are found within 5% of the image's width."""
        check_fitted(self)
        X, keypoints = _with_keypoints(X, keypoints)
        found, truth = self.predict(X), check_keypoints(keypoints, "keypoints")
        if found.shape != truth.shape:
            raise InputError(f"keypoints has shape {truth.shape}, but X needs {found.shape}.")
        widths = np.array(Images.like(X, self.scaling_).sizes)[:, 1:, None]
        return keypoint_accuracy(found / widths, truth / widths, 0.05)

    def _choose_size(self, source: Images) -> Size:
        sides = np.median(source.sizes, axis=0)
        longest = min(sides.max(), _LONGEST_SIDE_OF_FILES) if source.files else sides.max()
        if self.image_size is not None:
            check_count(image_size=self.image_size)
            longest = self.image_size
        return tuple(max(round(side * longest / sides.max()), 1) for side in sides.tolist())

    def _check(self, X: Any) -> tuple[NDArray[Any], Array]:
        check_fitted(self)
        images, zooms = _fit_into(self.scaling_.size, Images.like(X, self.scaling_))
        return np.stack(images), zooms

    def _build(self) -> nn.Module:
        body = self._body()
        head = nn.Conv2d(body.n_features, 2 * self.n_keypoints_, 3, padding=1)
        return channels_last(nn.Sequential(body, head), 2)

    def _outputs(self, module: nn.Module, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log of the heat maps, and the log odds (n, k) of each keypoint's presence."""
        # The margin adds a cell, so that the cells reach the far edges.
        outputs = module(functional.pad(pixels, [0, STRIDE] * 2)).contiguous()
        heat, votes = outputs.flatten(2).chunk(2, dim=1)
        log_maps = heat.log_softmax(dim=-1)
        presence = (log_maps.detach().exp() * votes).sum(dim=-1)
        return log_maps.unflatten(-1, outputs.shape[2:]), presence

    def _loss(self, module: nn.Module, images: Tensor, points: Tensor) -> Tensor:
        pixels, marked = self.scaling_(images), ~points[..., 0].isnan()
        corners, limits = points + 0.5, points.new_tensor(self.scaling_.size[::-1])
        if module.training:
            move = self._move()
            pixels, corners = move.grid(pixels), move.points(corners.minimum(limits))
        # A keypoint that has been shifted out of the image teaches nothing.
        in_view = ((corners >= 0) & (corners <= limits)).all(dim=-1)
        log_maps, presence = self._outputs(module, pixels)
        targets = spread_points(corners.nan_to_num() - 0.5, log_maps.shape[2:])
        placing = -(targets * log_maps).sum(dim=(-2, -1)) * in_view
        seeing = functional.binary_cross_entropy_with_logits(
            presence, marked.float(), (in_view | ~marked).float()
        )
        return placing.mean() + seeing

    def _read(self, images: NDArray[Any]) -> tuple[Array, Array, Array]:
        """Return the points, their spreads and the probabilities of their presence."""

        def read(module: nn.Module, batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            log_maps, presence = self._outputs(module, self.scaling_(batch))
            points, spread = read_points(log_maps.exp())
            return points, spread.clamp(min=_LEAST_SPREAD), presence.sigmoid()

        parts = zip(*self._in_batches(read, images), strict=True)
        points, spread, presence = (torch.cat(part).cpu().double().numpy() for part in parts)
        return points, spread, presence

    def _error_ratios(self, images: NDArray[Any], points: Array) -> Array:
        """Return each marked keypoint's error over its spread, in rising order."""
        if not len(images):
            return np.empty(0)
        found, spread, _ = self._read(images)
        ratios = np.linalg.norm(found - points, axis=-1) / spread
        return np.sort(ratios[~np.isnan(ratios)])


def _with_keypoints(X: Any, keypoints: Any) -> tuple[Any, Any]:
    return (
        read_keypoints(X, keypoints) if keypoints is None or is_path(keypoints) else (X, keypoints)
    )


def _fit_into(frame: Size, source: Images) -> tuple[list[NDArray[Any]], Array]:
    """Scale each image to fit the frame, in its own shape, and fill the rest with its mean colour.

    Also return the factors (n, 1, 2) on x and y.
    """
    own = np.array(source.sizes)
    sizes = np.rint(own * np.min(frame / own, axis=1, keepdims=True)).clip(1).astype(int)
    images = []
    for image in source.read_all([*map(tuple, sizes.tolist())]):
        canvas = image
        if image.shape[:2] != frame:
            canvas = np.full((*frame, image.shape[2]), image.mean(axis=(0, 1))).astype(image.dtype)
            canvas[: len(image), : image.shape[1]] = image
        images.append(canvas)
    return images, (sizes / own)[:, None, ::-1]
