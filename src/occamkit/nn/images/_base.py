"""What the classifier and the regressor share: from whole images to a few outputs."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from occamkit._checks import check_choice, check_fitted, check_non_negative, check_positive
from occamkit.errors import InputError
from occamkit.nn._devices import choose_device
from occamkit.nn._held_out import CalibratedNetwork
from occamkit.nn._pixels import ImageScaling
from occamkit.nn._rows import number_copies
from occamkit.nn.images._architectures import (
    ARCHITECTURES,
    FULL_SIZES,
    named_network,
    users_network,
)
from occamkit.nn.images._augment import jitter, mirror, mirrorings, recolor
from occamkit.nn.images._layers import NORMALIZATIONS, POOLINGS, Stack
from occamkit.nn.images._one_size import new_images, training_images
from occamkit.nn.images._reading import Size
from occamkit.nn.pretrained._embedding import embed
from occamkit.nn.pretrained._estimator import ImageNetwork
from occamkit.nn.pretrained._module import Pretrained

_ARGUMENTS = (
    *("architecture", "backbone", "fine_tune", "full_size", "width", "normalization", "pooling"),
    *("augment", "flip", "recolor", "image_size", "volumes"),
)
# The length of a typical vector of features, which sets how fast the linear layer learns.
_FEATURE_LENGTH = 3.0
_FINE_TUNING_LENGTH = (200, 3, 20)


class LinearHead(nn.Module):
    """A linear layer on a backbone's vectors. Without `body`, it is given the vectors."""

    def __init__(self, body: Pretrained | None, mean: NDArray[Any], unit: float, k: int) -> None:
        super().__init__()
        self.body, self.mean, self.unit = body, mean, unit
        self.linear = nn.Linear(len(mean), k)
        # Random weights would linger in directions that few images do not span.
        nn.init.zeros_(self.linear.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        vectors = self.body.pooled(inputs) if self.body else inputs
        return self.linear((vectors - vectors.new_tensor(self.mean)) / self.unit)


class WholeImageNetwork(ImageNetwork, CalibratedNetwork):
    """Its column of inputs holds images, or a frozen backbone's vectors (n, mirrorings, f)."""

    architecture: str | nn.Module
    full_size: bool
    width: float
    normalization: str | None
    pooling: str
    augment: bool
    flip: bool | str
    recolor: float
    image_size: Size
    volumes: bool | None

    def _n_outputs(self) -> int:
        raise NotImplementedError

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: arguments[name] for name in _ARGUMENTS})
        self._keep_training_arguments(arguments)

    def _learn_images(self, X: Any) -> NDArray[Any]:
        """Check the arguments, set `scaling_`, and return the images."""
        if not isinstance(self.architecture, nn.Module):
            check_choice(
                "architecture, unless a torch module,", self.architecture, tuple(ARCHITECTURES)
            )
        if self.backbone_ and (self.architecture != "lenet" or self.full_size):
            raise InputError("A backbone takes the place of the architecture. Give only one.")
        check_positive(width=self.width)
        check_non_negative(recolor=self.recolor)
        check_choice("normalization", self.normalization, tuple(NORMALIZATIONS))
        check_choice("pooling", self.pooling, tuple(POOLINGS))
        check_choice("flip", self.flip, (False, "horizontal", True))
        check_choice("volumes", self.volumes, (None, True, False))
        for name in ("augment", "full_size"):
            check_choice(name, getattr(self, name), (True, False))
        if self.recolor and self._is_frozen:
            raise InputError(
                "recolor needs fine_tune=True, since a frozen backbone sees each image only once."
            )
        side = self.backbone_.side if self.backbone_ else None
        if self.full_size and isinstance(self.architecture, str):
            side = FULL_SIZES[self.architecture][1]
        images = training_images(X, self.image_size, side, self.volumes)
        self.scaling_ = ImageScaling.from_images(images)
        return images

    def _training_inputs(self, images: NDArray[Any]) -> NDArray[Any]:
        if not self.backbone_:
            return images
        views = mirrorings(self._is_frozen and self.flip, images.ndim - 2)
        vectors = self._vectors(images, views, choose_device(self.device))
        # Batches of different sizes round differently, which would hide that images are copies.
        vectors = vectors[number_copies(images)]
        self.feature_mean_ = vectors.mean(axis=(0, 1))
        length = math.sqrt(vectors.var(axis=(0, 1)).sum())
        self.feature_unit_ = (length or 1.0) / _FEATURE_LENGTH
        return vectors if self._is_frozen else images

    def _inputs(self, X: Any) -> NDArray[Any]:
        check_fitted(self)
        images = new_images(X, self.scaling_)
        return self._vectors(images, [()], self._placed()[1]) if self._is_frozen else images

    def _vectors(self, images: NDArray[Any], views: list[Any], device: torch.device) -> Any:
        body = self._pretrained(self.scaling_, shrink=self.image_size is None)
        mirrored = (np.flip(images, tuple(axis - 1 for axis in axes)) for axes in views)
        return np.stack([embed(body, view, device) for view in mirrored], axis=1)

    def _training_length(self) -> tuple[float, int, int]:
        return _FINE_TUNING_LENGTH if self.fine_tune else self._default_length

    def _build(self) -> nn.Module:
        channels, size, k = self.scaling_.n_channels, self.scaling_.size, self._n_outputs()
        if self.backbone_:
            shrink = self.image_size is None
            body = self._pretrained(self.scaling_, shrink=shrink) if self.fine_tune else None
            return LinearHead(body, self.feature_mean_, self.feature_unit_, k)
        if isinstance(self.architecture, nn.Module):
            return users_network(self.architecture, (channels, *size), k)
        # One pixel alone has no spread to normalise by.
        normalization = None if max(size) == 1 else self.normalization
        stack = Stack(channels, size, self.width, normalization, self.pooling)
        return named_network(self.architecture, stack, k, full_size=self.full_size)

    def _forward(self, module: nn.Module, batch: Tensor) -> Tensor:
        if self._is_frozen:
            if not module.training:
                return module(batch[:, 0])
            views = torch.randint(batch.shape[1], (len(batch),))
            return module(batch[torch.arange(len(batch)), views])
        pixels = self.scaling_(batch)
        if module.training:
            pixels = mirror(jitter(pixels) if self.augment else pixels, self.flip)
            pixels = recolor(pixels, self.recolor) if self.recolor else pixels
        return module(pixels)
