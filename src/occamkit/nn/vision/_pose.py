"""Locating the keypoints of one figure an image, by heat maps."""

import math
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn import functional

from occamkit._checks import check_fitted, check_fraction
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.nn._pixels import ImageScaling, check_images
from occamkit.nn.vision._base import Move, VisionNetwork
from occamkit.nn.vision._heat_maps import STRIDE, read_points, spread_points
from occamkit.nn.vision._keypoints import Keypoints, check_training_keypoints, keypoint_accuracy
from occamkit.nn.vision._network import channels_last

# No map is trusted to less than this many pixels, so that an error has a finite ratio to it.
_LEAST_SPREAD = 0.1


class PoseEstimator(VisionNetwork):
    """Locates keypoints to a fraction of a pixel, with error circles. See docs/vision.md."""

    def __init__(
        self,
        *,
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
        self.width = width
        self.n_levels = n_levels
        self.max_shift = max_shift
        self._keep_training_arguments(locals())

    def fit(
        self, X: ArrayLike, keypoints: ArrayLike, *, checkpoint: PathLike | None = None
    ) -> Self:
        """Learn from images and keypoints (n, k, 2): x and y, or NaN where one is missing.

        The centre of the top left pixel is (0, 0).
        """
        with self._fitting():
            images = check_images(X)
            self._size_network(ImageScaling.from_images(images))
            points = check_training_keypoints(keypoints, len(images), self.scaling_.size)
            self.n_keypoints_ = points.shape[1]
            rows = self._train([images, points.astype(np.float32)], checkpoint)
            self.error_ratios_ = self._error_ratios(images[rows], points[rows])
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the likeliest place (n, k, 2) of every keypoint, even of one that is absent."""
        return self._read(self._check(X))[0]

    def locate(self, X: ArrayLike, level: float = 0.9) -> Keypoints:
        """Return the keypoints, circles that hold `level` of the true ones, and their presence.

        The circles are infinite if too few keypoints were held out in fit to vouch for `level`.
        """
        check_fraction(level=level)
        points, spread, presence = self._read(self._check(X))
        # The split conformal quantile.
        ratios = np.r_[0, self.error_ratios_, np.inf]
        return Keypoints(points, spread * ratios[math.ceil(level * (len(ratios) - 1))], presence)

    def heat_maps(self, X: ArrayLike) -> NDArray[np.float32]:
        """Return probabilities (n, k, rows, columns). Cell j of an axis is at pixel 2 j - 1/2."""
        maps = self._in_batches(
            lambda module, batch: self._outputs(module, self.scaling_(batch))[0].exp().cpu(),
            self._check(X),
        )
        return torch.cat(maps).numpy()

    def score(self, X: ArrayLike, keypoints: ArrayLike) -> float:
        """Return the share of the keypoints that are found within 5% of the image's width."""
        images = self._check(X)
        return keypoint_accuracy(self._read(images)[0], keypoints, 0.05 * images.shape[2])

    def _check(self, X: ArrayLike) -> NDArray[Any]:
        check_fitted(self)
        return self.scaling_.check(X)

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
            move = Move.draw(self.scaling_.size, self.max_shift)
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
