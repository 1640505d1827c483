"""Anchor boxes: choosing their sizes, laying them out, and matching them to objects."""

import numpy as np
import torch
from torch import Tensor

from occamkit._types import Array
from occamkit.nn.vision._boxes import overlap

BACKGROUND, UNDECIDED = -1, -2
_OBJECT_IOU, _BACKGROUND_IOU = 0.5, 0.4
_CLUSTERING_STEPS = 30
# Keeps an untrained network's boxes finite.
_MOST_LOG_STRETCH = 5.0


def choose_anchors(sizes: Array, n_anchors: int) -> Array:
    """Return at most `n_anchors` widths and heights: medians of `sizes` (n, 2), grouped by IoU."""
    boxes = np.hstack([np.zeros_like(sizes), sizes])
    by_area = boxes[np.argsort(sizes.prod(axis=1), kind="stable")]
    # Start from the middle box, and add whichever is then fitted worst.
    centres = by_area[[len(boxes) // 2]]
    for _ in range(n_anchors - 1):
        worst = overlap(boxes[:, None], centres).max(axis=1).argmin()
        centres = np.vstack([centres, boxes[worst]])
    for _ in range(_CLUSTERING_STEPS):
        groups = overlap(boxes[:, None], centres).argmax(axis=1)
        centres = np.array([np.median(boxes[groups == g], axis=0) for g in np.unique(groups)])
    return centres[np.argsort(centres[:, 2] * centres[:, 3]), 2:]


def lay_anchors(sizes: Tensor, cells: tuple[int, ...], stride: int) -> Tensor:
    """Return a box of each size (a, 2) on each cell: (rows * columns * a, 4)."""
    y, x = ((torch.arange(count, device=sizes.device) + 0.5) * stride for count in cells)
    centres = torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)[:, :, None]
    return torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1).flatten(0, 2)


def match_anchors(anchors: Tensor, boxes: Tensor) -> Tensor:
    """Return for each anchor (m, 4) the index of its box (k, 4), BACKGROUND or UNDECIDED."""
    if not len(boxes):
        return torch.full((len(anchors),), BACKGROUND, device=anchors.device)
    ious = overlap(boxes[:, None], anchors)
    best, owners = ious.max(dim=0)
    owners[best < _OBJECT_IOU] = UNDECIDED
    owners[best < _BACKGROUND_IOU] = BACKGROUND
    # However badly it fits, each box gets the best anchor that another has not claimed.
    for box in ious.amax(dim=1).argsort(descending=True, stable=True).tolist():
        anchor = ious[box].argmax()
        owners[anchor], ious[:, anchor] = box, -1
    return owners


def to_offsets(boxes: Tensor, anchors: Tensor) -> Tensor:
    """Return each centre's shift, in units of the anchor's size, and the log of each stretch."""
    (centre, size), (origin, unit) = _centre_and_size(boxes), _centre_and_size(anchors)
    return torch.cat([(centre - origin) / unit, (size / unit).log()], dim=-1)


def from_offsets(offsets: Tensor, anchors: Tensor) -> Tensor:
    """Invert `to_offsets`."""
    origin, unit = _centre_and_size(anchors)
    centre = origin + unit * offsets[..., :2]
    half = unit * offsets[..., 2:].clamp(max=_MOST_LOG_STRETCH).exp() / 2
    return torch.cat([centre - half, centre + half], dim=-1)


def _centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
