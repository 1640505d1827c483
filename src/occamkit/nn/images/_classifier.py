"""A convolutional network that gives each class of image a calibrated probability."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, nn

from occamkit._classifier import ProbabilityClassifier
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.nn._classes import LabellingNetwork
from occamkit.nn.images._base import WholeImageNetwork
from occamkit.nn.images._folders import find_classes, is_path
from occamkit.nn.images._reading import Size


class ImageClassifier(ProbabilityClassifier, WholeImageNetwork, LabellingNetwork):
    """Classifies images or volumes by a convolutional network, with calibrated probabilities.

    X is an array (n, h, w) or (n, h, w, c), a list of files, or a folder. Without y, the names
    of the folder's subfolders are the classes.

    Parameters
    ----------
    architecture : "lenet", "alexnet", "inception", "densenet", or your own torch module.
    backbone : a pretrained network to start from, as a name on Hugging Face or a folder.
    fine_tune : whether to train the backbone too. By default it is frozen.
    full_size, width : build the architecture at its published size, and scale its channels.
    normalization : "batch", "layer", "instance", "group" or None.
    pooling : "max" or "average".
    augment : shift, zoom and rotate training images a little, at random.
    flip : mirror training images at random: "horizontal", or True for every axis.
    recolor : vary their brightness, contrast, saturation and tint by up to this fraction.
    image_size : the (height, width) to stretch image files to. None chooses it from their sizes.
    volumes : whether X holds volumes. None decides by its shape.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch and to calibrate.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    Attributes
    ----------
    temperature_ : the divisor of the logits, fitted to held-out images; 1 if there are none.

    >>> import numpy as np
    >>> from occamkit.nn import ImageClassifier
    >>> images = np.random.default_rng(0).random((40, 8, 8))
    >>> images[20:] += 1
    >>> model = ImageClassifier(epochs=1, validation_fraction=0, random_state=0)  # a brief run
    >>> model.fit(images, ["dark"] * 20 + ["light"] * 20).predict_proba(images[:3]).shape
    (3, 2)
    """

    def __init__(
        self,
        architecture: str | nn.Module = "lenet",
        *,
        backbone: PathLike | None = None,
        fine_tune: bool = False,
        full_size: bool = False,
        width: float = 1.0,
        normalization: str | None = "batch",
        pooling: str = "max",
        augment: bool = True,
        flip: bool | str = False,
        recolor: float = 0.0,
        image_size: Size = None,
        volumes: bool | None = None,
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
        self._keep_arguments(locals())

    def fit(
        self, X: Any, y: ArrayLike | None = None, *, checkpoint: PathLike | None = None
    ) -> Self:
        """Train and calibrate. A `checkpoint` file is resumed if it exists, and kept current."""
        with self._fitting():
            X, labels = _with_labels(X, y)
            images = self._learn_images(X)
            codes = self._learn_classes(labels, len(images))
            inputs = self._training_inputs(images)
            none = np.empty(0, np.intp) if self._too_few_to_hold_out(inputs, codes) else None
            held_out = self._train([inputs, codes], checkpoint, strata=codes, held_out=none)
            self._calibrate(inputs, codes, held_out)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability (n, k). A folder's rows are those of `find_images`."""
        inputs = self._inputs(X)
        return self._probabilities(inputs)

    def score(
        self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy."""
        return super().score(*_with_labels(X, y), sample_weight)

    def _n_outputs(self) -> int:
        return len(self.classes_)

    def _loss(self, module: nn.Module, inputs: Tensor, codes: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self._forward(module, inputs), codes)


def _with_labels(X: Any, y: Any) -> tuple[Any, Any]:
    return find_classes(X) if y is None and is_path(X) else (X, y)
