"""A convolutional network that gives real numbers for an image, with calibrated intervals."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, nn

from occamkit._files import PathLike
from occamkit._scoring import Regressor
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.nn._numbers import RegressionNetwork, as_students, check_numbers
from occamkit.nn.images._base import WholeImageNetwork
from occamkit.nn.images._reading import Size


class ImageRegressor(Regressor, WholeImageNetwork, RegressionNetwork):
    """Predicts a number, or a vector, from an image or a volume, with intervals.

    X is as for `ImageClassifier`, and y is (n,) or (n, k).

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

    >>> import numpy as np
    >>> from occamkit.nn import ImageRegressor
    >>> images = np.random.default_rng(0).random((40, 8, 8))
    >>> model = ImageRegressor(epochs=1, random_state=0)  # a brief run
    >>> model = model.fit(images, images.sum(axis=(1, 2)))
    >>> lower, upper = model.predict_dist(images[:3]).interval()
    >>> lower.shape
    (3,)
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
        augment: bool = False,
        flip: bool | str = False,
        recolor: float = 0.0,
        image_size: Size = None,
        volumes: bool | None = None,
        epochs: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        validation_fraction: float = 0.15,
        patience: int | None = 30,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self._keep_arguments(locals())

    def fit(self, X: Any, y: ArrayLike, *, checkpoint: PathLike | None = None) -> Self:
        """Train and calibrate. A folder's rows are those of `find_images`."""
        with self._fitting():
            images = self._learn_images(X)
            values = check_numbers(y, len(images))
            if values.ndim > 2:
                raise InputError(f"y has shape {values.shape}, but needs (n,) or (n, k).")
            self.output_shape_ = values.shape[1:]
            targets = self._learn_targets(values.reshape(len(values), -1))
            inputs = self._training_inputs(images)
            none = np.empty(0, np.intp) if self._too_few_to_hold_out(inputs, targets) else None
            held_out = self._train([inputs, targets], checkpoint, held_out=none)
            self._calibrate(inputs, targets, held_out)
        return self

    def predict(self, X: Any) -> Array:
        """Return the means, (n,) or (n, k)."""
        return self._shaped(X)[0]

    def predict_dist(self, X: Any) -> Any:
        """Return each row's distribution as a `StudentT`; for y (n, k), a tuple of k."""
        return as_students(*self._shaped(X))

    def _shaped(self, X: Any) -> list[Array]:
        parts = self._distributions(self._inputs(X))
        return [part.reshape(-1, *self.output_shape_) for part in parts]

    def _n_outputs(self) -> int:
        return 2 * len(self.target_mean_)

    def _loss(self, module: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        return self._regression_loss(self._forward(module, inputs), targets)
