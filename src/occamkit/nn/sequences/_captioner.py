"""From a vector or an image to a sequence."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from occamkit._arrays import as_input_errors
from occamkit._checks import check_choice, check_count
from occamkit._files import PathLike
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.nn._pixels import ImageScaling
from occamkit.nn.images._annotations import read_captions
from occamkit.nn.images._folders import files_in, is_path
from occamkit.nn.images._one_size import new_images, training_images
from occamkit.nn.images._reading import Size
from occamkit.nn.pretrained._estimator import ImageNetwork
from occamkit.nn.sequences._coding import Coding, as_list
from occamkit.nn.sequences._encoders import ImageEncoder, VectorEncoder
from occamkit.nn.sequences._layers import check_layers
from occamkit.nn.sequences._writer import Writer
from occamkit.nn.sequences._writing import BaseWriter


class Captioner(BaseWriter, ImageNetwork):
    """Writes a string or a list of tokens for each vector (n, d) or image (n, h, w[, c]).

    Images may also be files or a folder, which can hold the captions too.

    Parameters
    ----------
    backbone : a pretrained network to start from, as a name on Hugging Face or a folder.
    fine_tune : whether to train the backbone too. By default it is frozen.
    image_size : the (height, width) to stretch image files to. None chooses it from their sizes.
    attention : whether each output looks at places in the image, or only at their mean.
    cell : the recurrent cell: "lstm", "gru", "gru_reset_first" or "plain".
    hidden_size, n_layers : the width of each layer, and the number of layers.
    dropout : the share of units dropped in training.
    unit : how strings are cut: "character", "subword", or "auto" for subwords if there are spaces.
    vocabulary_size : the largest number of subwords.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> import numpy as np
    >>> from occamkit.nn import Captioner
    >>> images = np.random.default_rng(0).random((40, 8, 8))
    >>> model = Captioner(hidden_size=16, epochs=1, random_state=0)  # a brief run
    >>> model = model.fit(images, [["grey", "noise"]] * 40)
    >>> model.log_probability(images[:1], [["grey", "noise"]]).shape
    (1,)
    """

    def __init__(
        self,
        *,
        backbone: PathLike | None = None,
        fine_tune: bool = False,
        image_size: Size = None,
        attention: bool = True,
        cell: str = "lstm",
        hidden_size: int = 128,
        n_layers: int = 1,
        dropout: float = 0.1,
        unit: str = "auto",
        vocabulary_size: int = 2000,
        epochs: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 5e-3,
        weight_decay: float = 0.05,
        validation_fraction: float = 0.05,
        patience: int | None = 10,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.backbone, self.fine_tune, self.image_size = backbone, fine_tune, image_size
        self.attention, self.cell = attention, cell
        self.hidden_size, self.n_layers, self.dropout = hidden_size, n_layers, dropout
        self.unit, self.vocabulary_size = unit, vocabulary_size
        self._keep_training_arguments(locals())

    def fit(self, X: Any, y: Any = None, *, checkpoint: PathLike | None = None) -> Self:
        """For a folder, y may be the path of its captions, or None if they are in it."""
        with self._fitting():
            check_count(n_layers=self.n_layers)
            check_layers(self.cell, self.hidden_size, self.n_layers, self.dropout)
            check_choice("attention", self.attention, (True, False))
            X, y = _with_captions(X, y)
            self.input_coding_: dict[str, Any] = {}
            self.scaling_: ImageScaling | None = None
            if _are_images(X):
                side = self.backbone_.side if self.backbone_ else None
                inputs = training_images(X, self.image_size, side, volumes=False)
                if inputs.ndim > 4:
                    raise InputError("X holds volumes, but a Captioner takes images or vectors.")
                self.scaling_ = ImageScaling.from_images(inputs)
            elif self.backbone_:
                raise InputError("A backbone needs images, and X holds vectors.")
            else:
                self.input_coding_ = vars(Coding.for_vectors(_single_steps(X)))
                inputs = self._inputs(X)
            self._fit_targets(inputs, y, checkpoint)
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """Return the share of the captions that are predicted exactly."""
        return super().score(*_with_captions(X, y))

    def attention_weights(self, X: Any, y: Any = None) -> list[tuple[list[Any], Array]]:
        """Return the tokens of each caption, and where each one looks: (tokens, h, w).

        y : the captions to follow, by default the model's own. A token's weights sum to 1.
        """
        attended = self._attend(X, y)
        encoder, results = self.module_.encoder, []
        for tokens, weights in attended:
            grids = torch.from_numpy(weights).reshape(len(tokens), 1, *encoder.grid)
            maps = _enlarge(grids, encoder.stride, encoder.scaling.size)[:, 0]
            results.append((tokens, (maps / maps.sum((1, 2), keepdim=True)).numpy()))
        return results

    def _inputs(self, X: Any) -> Any:
        if self.scaling_ is not None:
            return new_images(X, self.scaling_)
        coding, rows = Coding(**self.input_coding_), _single_steps(X)
        if (width := len(rows[0][0])) != coding.size:
            raise InputError(
                f"X has {width} columns, but fit saw vectors of {coding.size}. Give the same ones."
            )
        return coding.encode(rows, "X")

    def _build(self) -> nn.Module:
        width = self.hidden_size
        encoder: nn.Module
        if self.scaling_ is None:
            encoder = VectorEncoder(Coding(**self.input_coding_).size, width)
        else:
            guide = self._pretrained(self.scaling_, shrink=True) if self.backbone_ else None
            encoder = ImageEncoder(self.scaling_, width, guide)
        attends = self.attention and self.scaling_ is not None
        n_codes = Coding(**self.output_coding_).size
        sizes = (n_codes, self.cell, width, self.n_layers, self.dropout)
        return Writer(encoder, *sizes, attention=attends, feed_back=attends)


def _with_captions(X: Any, y: Any) -> tuple[Any, Any]:
    return read_captions(X, y) if y is None or (is_path(X) and is_path(y)) else (X, y)


def _are_images(X: Any) -> bool:
    if files_in(X) is not None:
        return True
    items = as_list(X, "X")
    with as_input_errors():
        return bool(items) and np.ndim(items[0]) > 1


def _single_steps(X: Any) -> list[Any]:
    """Return each vector as a sequence of one step."""
    items = as_list(X, "X")
    if not items or not np.iterable(items[0]):
        raise InputError(
            "X must hold vectors (n, d) or images (n, height, width). Put a single one in a list."
        )
    return [[item] for item in items]


def _enlarge(grids: Tensor, stride: int, size: tuple[int, ...]) -> Tensor:
    """Interpolate grids (n, 1, rows, columns), whose place i is centred on pixel i * stride."""
    grids = functional.pad(grids, (0, 1, 0, 1), mode="replicate")
    span = [(n - 1) * stride + 1 for n in grids.shape[2:]]
    maps = functional.interpolate(grids, span, mode="bilinear", align_corners=True)
    return maps[..., : size[0], : size[1]]
