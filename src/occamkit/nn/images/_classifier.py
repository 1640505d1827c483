"""A convolutional network that gives each class of image a calibrated probability."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from occamkit._checks import check_choice, check_fitted, check_positive
from occamkit._classifier import ProbabilityClassifier
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.nn._classes import LabellingNetwork
from occamkit.nn._pixels import ImageScaling, check_images
from occamkit.nn.images._architectures import ARCHITECTURES, backbone_network, named_network
from occamkit.nn.images._augment import jitter
from occamkit.nn.images._folders import find_classes, find_images
from occamkit.nn.images._layers import NORMALIZATIONS, POOLINGS, Stack
from occamkit.nn.images._reading import Size, check_size, read_images


class ImageClassifier(ProbabilityClassifier, LabellingNetwork):
    """Classifies images. docs/images.md describes the arguments.

    X is an array (n, h, w) or (n, h, w, c), a list of files, or a folder. Without y, the names
    of the folder's subfolders are the classes.

    temperature_ : the divisor of the logits, fitted to held-out images; 1 if there are none.
    """

    def __init__(
        self,
        architecture: str | nn.Module = "lenet",
        *,
        width: float = 1.0,
        normalization: str | None = "batch",
        pooling: str = "max",
        augment: bool = True,
        image_size: Size = None,
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        validation_fraction: float = 0.1,
        patience: int | None = 30,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.architecture = architecture
        self.width = width
        self.normalization = normalization
        self.pooling = pooling
        self.augment = augment
        self.image_size = image_size
        self._keep_training_arguments(locals())

    def fit(
        self, X: Any, y: ArrayLike | None = None, *, checkpoint: PathLike | None = None
    ) -> Self:
        """Train and calibrate. A `checkpoint` file is resumed if it exists, and kept current."""
        with self._fitting():
            self._check_arguments()
            images, labels = self._training_data(X, y)
            codes = self._learn_classes(labels, len(images))
            self.scaling_ = ImageScaling.from_images(images)
            none = np.empty(0, np.intp) if self._too_few_to_hold_out(len(codes)) else None
            held_out = self._train([images, codes], checkpoint, strata=codes, held_out=none)
            self._calibrate(images, codes, held_out)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability (n, k). A folder's rows are those of `find_images`."""
        check_fitted(self)
        if (files := _files_in(X)) is not None:
            X = read_images(files, self.scaling_.size, 1 if self.scaling_.n_channels == 1 else 3)
        return self._probabilities(self.scaling_.check(X))

    def score(
        self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy."""
        return super().score(*_with_labels(X, y), sample_weight)

    def _check_arguments(self) -> None:
        if not isinstance(self.architecture, nn.Module):
            check_choice(
                "architecture, unless a torch module,", self.architecture, tuple(ARCHITECTURES)
            )
        check_positive(width=self.width)
        check_choice("normalization", self.normalization, tuple(NORMALIZATIONS))
        check_choice("pooling", self.pooling, tuple(POOLINGS))
        check_choice("augment", self.augment, (True, False))

    def _training_data(self, X: Any, y: Any) -> tuple[NDArray[Any], Any]:
        X, y = _with_labels(X, y)
        files = _files_in(X)
        images = check_images(X if files is None else read_images(files, self.image_size))
        if self.image_size is not None and check_size(self.image_size) != images.shape[1:3]:
            raise InputError(
                f"image_size={self.image_size!r} resizes files only, and X is an array of images "
                f"of size {images.shape[1:3]}. Resize them, or leave image_size out."
            )
        return images, y

    def _build(self) -> nn.Module:
        channels, size = self.scaling_.n_channels, self.scaling_.size
        if isinstance(self.architecture, nn.Module):
            return backbone_network(self.architecture, (channels, *size), len(self.classes_))
        # One pixel alone has no spread to normalise by.
        normalization = None if size == (1, 1) else self.normalization
        stack = Stack(channels, size, self.width, normalization, self.pooling)
        return named_network(self.architecture, stack, len(self.classes_))

    def _loss(self, module: nn.Module, images: Tensor, codes: Tensor) -> Tensor:
        inputs = self.scaling_(images)
        if self.augment and module.training:
            inputs = jitter(inputs)
        return nn.functional.cross_entropy(module(inputs), codes)

    def _forward(self, module: nn.Module, batch: Tensor) -> Tensor:
        return module(self.scaling_(batch))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _with_labels(X: Any, y: Any) -> tuple[Any, Any]:
    return find_classes(X) if y is None and _is_path(X) else (X, y)


def _files_in(X: Any) -> list[Any] | None:
    """Return the files that X names, or None if it holds pixels."""
    if _is_path(X):
        return list(find_images(X)) if os.path.isdir(X) else [X]
    is_list = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return list(X) if is_list and len(X) and all(map(_is_path, X)) else None
