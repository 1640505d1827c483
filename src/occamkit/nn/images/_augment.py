"""Small random movements of training images."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_SHIFT = 0.08
_ZOOM = 0.1
_TURN = math.radians(10)
# Interpolation blurs, so the network must also see some images as they are.
_UNTOUCHED = 0.25


def jitter(images: Tensor) -> Tensor:
    """Shift, zoom and turn each of the images (n, c, h, w) a little. Nothing is mirrored."""
    n, _, height, width = images.shape
    draws = torch.rand(5, n, device=images.device)
    across, down, zoom, turn = (2 * draws[:4] - 1) * (draws[4] >= _UNTOUCHED)
    # A full turn would swing the ends of a long, thin image out of its frame.
    turn = turn * (_TURN * min(height / width, width / height))
    cos, sin = turn.cos() * (1 + _ZOOM * zoom), turn.sin() * (1 + _ZOOM * zoom)
    # The grid runs from -1 to 1 along both axes, whatever their lengths.
    top = cos, -sin * (height / width), 2 * _SHIFT * across
    bottom = sin * (width / height), cos, 2 * _SHIFT * down
    maps = torch.stack([*top, *bottom], dim=1).view(n, 2, 3)
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
