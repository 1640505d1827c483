"""A class for every pixel of an image, or every voxel of a volume."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from occamkit._checks import check_fitted
from occamkit._files import PathLike
from occamkit._types import Indices, Seed
from occamkit.calibration import TemperatureScaling
from occamkit.nn._devices import predicting
from occamkit.nn._pixels import ImageScaling, channels_last
from occamkit.nn._rows import select
from occamkit.nn.images._folders import files_in
from occamkit.nn.vision._base import VisionNetwork
from occamkit.nn.vision._mask_files import pair_files, read_masks, spelled_like
from occamkit.nn.vision._masks import mean_iou
from occamkit.nn.vision._network import EncoderDecoder, convolution, double
from occamkit.nn.vision._pairs import UNKNOWN, check_pairs, encode_masks
from occamkit.nn.vision._patches import choose_patch, cut, taper, windows
from occamkit.nn.vision._sources import Images

_CALIBRATION_PIXELS = 500_000


class PixelClassifier(nn.Module):
    """Logits at half resolution, corrected by a narrow branch that sees every pixel."""

    def __init__(self, body: EncoderDecoder, n_axes: int, n_in: int, n_classes: int) -> None:
        super().__init__()
        narrow = body.n_features // 2
        self.body, self.detail = body, convolution(n_axes, n_in, narrow, 3)
        self.context = convolution(n_axes, body.n_features, narrow, 1)
        self.coarse = convolution(n_axes, body.n_features, n_classes, 1)
        self.fine = convolution(n_axes, narrow, n_classes, 3)

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.body(pixels)
        detail = (double(self.context(features), pixels) + self.detail(pixels)).relu_()
        return double(self.coarse(features), pixels) + self.fine(detail)


class Segmenter(VisionNetwork):
    """Gives each pixel or voxel calibrated class probabilities.

    `fit` takes images or volumes, and for each a mask of class numbers, as arrays or as folders.

    Parameters
    ----------
    backbone : a pretrained network to start from, as a name on Hugging Face or a folder.
    fine_tune : whether to train the backbone too. By default it is frozen.
    unlabelled : the value in a mask that marks a pixel whose class is unknown.
    patch_size : the side of the patches that images are cut into. None is 128 pixels or 48 voxels.
    width : the channels of the first level. They double at each further level.
    n_levels : how many times the network halves the image. None chooses by the images' size.
    max_shift : training images are shifted at random by up to this fraction of each side.
    flip : whether to mirror training images at random along each axis.
    epochs, batch_size : the passes over the data (None chooses by its size), and a batch's rows.
    learning_rate, weight_decay : AdamW's peak rate, and its decay of the weights.
    validation_fraction : the share of the data held out to choose the epoch and to calibrate.
    patience : stop after this many epochs with no better validation loss. None never stops early.
    device : "auto" for CUDA or else the CPU, or a name such as "cuda:1".
    verbose, random_state : whether to print each epoch's losses, and a seed for a repeatable fit.

    >>> import numpy as np
    >>> from occamkit.nn import Segmenter
    >>> images = np.zeros((8, 16, 16))
    >>> images[:, 4:10, 4:10] = 1
    >>> model = Segmenter(width=4, epochs=1, random_state=0)  # a brief run
    >>> model.fit(images, images > 0).predict_proba(images[:2]).shape
    (2, 16, 16, 2)
    """

    def __init__(
        self,
        *,
        backbone: PathLike | None = None,
        fine_tune: bool = False,
        unlabelled: int = -1,
        patch_size: int | tuple[int, ...] | None = None,
        width: int = 16,
        n_levels: int | None = None,
        max_shift: float = 0.05,
        flip: bool = False,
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
        self.unlabelled = unlabelled
        self.patch_size = patch_size
        self.width = width
        self.n_levels = n_levels
        self.max_shift = max_shift
        self.flip = flip
        self._keep_training_arguments(locals())

    def fit(self, X: Any, masks: Any, *, checkpoint: PathLike | None = None) -> Self:
        """Learn from images and their masks of class numbers, of any sizes.

        Each is an array, a list of arrays or of files, or a folder. Two folders' files are paired
        by name.
        Masks (height, width) mean images, and (depth, height, width) volumes. An image has its
        mask's shape, with or without a last axis of channels.
        """
        with self._fitting():
            images, masks = check_pairs(X, masks)
            self.classes_, codes, counts = encode_masks(masks, self.unlabelled)
            patch = choose_patch(self.patch_size, [mask.shape for mask in masks])
            self._size_network(ImageScaling.from_list(images, patch))
            totals = counts.sum(axis=0)
            self.class_weights_ = np.sqrt(totals) / np.sqrt(totals).sum() * totals.sum() / totals
            held_out = self._choose_held_out(images, counts)
            places = [
                (i, window)
                for i, mask in enumerate(codes)
                for window in windows(mask.shape, patch)
                if (mask[window] != UNKNOWN).any()
            ]
            columns = [
                [cut(images[i], window) for i, window in places],
                [cut(codes[i], window, UNKNOWN) for i, window in places],
            ]
            rows = np.flatnonzero(np.isin([i for i, _ in places], held_out))
            self._train(columns, checkpoint, held_out=rows)
            self.temperature_ = self._calibrate(
                [images[i] for i in held_out], [codes[i] for i in held_out]
            )
        return self

    def predict(self, X: Any) -> Any:
        """Return each pixel's likeliest class (n, *size); a list if the images differ in size."""
        return _joined([self.classes_[logits.argmax(axis=-1)] for logits in self._new_logits(X)])

    def predict_proba(self, X: Any) -> Any:
        """Return float32 probabilities (n, *size, classes); a list if the images differ in size."""
        return _joined([softmax(one / self.temperature_, axis=-1) for one in self._new_logits(X)])

    def score(self, X: Any, masks: Any) -> float:
        """Return the mean IoU over the classes."""
        X, masks = pair_files(X, masks)
        check_fitted(self)
        if files_in(masks) is not None:
            masks = [spelled_like(mask, self.classes_) for mask in read_masks(masks)]
        return mean_iou(self.predict(X), masks, unlabelled=self.unlabelled)

    def _new_logits(self, X: Any) -> Iterator[NDArray[np.float32]]:
        check_fitted(self)
        images = Images.like(X, self.scaling_)
        return self._logits(images.read_all(images.sizes))

    def _choose_held_out(self, images: Any, counts: Indices) -> Indices:
        """Return whole images, as patches of one overlap, and leave each class in training."""
        usable = np.flatnonzero(counts.any(axis=1))
        rarest = np.where(counts[usable] > 0, counts.sum(axis=0), np.inf).argmin(axis=1)
        # A fixed draw, so that every process and a resumed run agree.
        chosen = usable[self._hold_out(rarest, 0, select(images, usable))]
        lost = counts[chosen].sum(axis=0) == counts.sum(axis=0)
        return chosen[~counts[chosen][:, lost].any(axis=1)]

    def _build(self) -> nn.Module:
        n_axes, n_channels = len(self.scaling_.size), self.scaling_.n_channels
        module = PixelClassifier(self._body(), n_axes, n_channels, len(self.classes_))
        # Start at the weighted classes' shares, which are as 1 / weight.
        module.coarse.get_parameter("bias").data[:] = torch.tensor(-np.log(self.class_weights_))
        return channels_last(module, n_axes)

    def _loss(
        self, module: nn.Module, patches: list[Tensor], masks: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        pixels, codes = self.scaling_(torch.stack(patches)), torch.stack(masks).long()
        if module.training:
            move = self._move(self.flip)
            pixels, codes = move.grid(pixels), move.grid(codes, UNKNOWN)
        weights, count = pixels.new_tensor(self.class_weights_), (codes != UNKNOWN).sum()
        total = functional.cross_entropy(
            module(pixels), codes, weights, ignore_index=UNKNOWN, reduction="sum"
        )
        return total / count, count

    def _logits(self, images: Any) -> Iterator[NDArray[np.float32]]:
        """Yield each image's logits (*size, classes), blended from those of its patches."""
        patch, (module, device) = self.scaling_.size, self._placed()
        weight = taper(patch)[..., None]
        # Weighting a class by w multiplies its odds by w.
        tilt = np.log(self.class_weights_).astype(np.float32)

        def each_patch() -> Iterator[NDArray[np.float32]]:
            parts = (cut(image, w) for image in images for w in windows(image.shape[:-1], patch))
            while batch := list(islice(parts, self._rows_a_batch)):
                with predicting():
                    logits = module(self.scaling_(torch.from_numpy(np.stack(batch)).to(device)))
                yield from logits.movedim(1, -1).cpu().numpy()

        results = each_patch()
        for image in images:
            size = image.shape[:-1]
            sums = np.zeros((*np.maximum(size, patch), len(tilt)), np.float32)
            cover = np.zeros_like(sums[..., :1])
            for window in windows(size, patch):
                sums[window] += weight * next(results)
                cover[window] += weight
            yield (sums / cover - tilt)[*map(slice, size)]

    def _calibrate(self, images: list[NDArray[Any]], codes: list[NDArray[Any]]) -> float:
        """Return the temperature that best fits a sample of these images' labelled pixels."""
        if not images:
            return 1.0
        rate = _CALIBRATION_PIXELS / sum(np.count_nonzero(mask != UNKNOWN) for mask in codes)
        rng, samples = np.random.default_rng(0), []
        for logits, mask in zip(self._logits(images), codes, strict=True):
            logits, truth = logits[mask != UNKNOWN], mask[mask != UNKNOWN]
            # The few doubtful pixels decide the temperature: favour them, and weight that away.
            doubt = 1 - softmax(logits, axis=1)[np.arange(len(truth)), truth]
            chance = np.minimum(rate * (doubt + 0.01), 1)
            kept = rng.random(len(truth)) < chance
            samples.append((logits[kept], truth[kept], 1 / chance[kept]))
        return TemperatureScaling.from_data(
            *map(np.concatenate, zip(*samples, strict=True))
        ).temperature


def _joined(results: list[NDArray[Any]]) -> Any:
    return np.stack(results) if len({one.shape for one in results}) == 1 else results
