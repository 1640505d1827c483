"""Heat maps: distributions over a grid of cells, of which cell j lies at pixel 2 j - 1/2."""

import torch
from torch import Tensor

STRIDE = 2
_ORIGIN = -0.5
# A peak's position is the mean over the cells this near to it.
_PEAK_CELLS = 2


def spread_points(points: Tensor, cells: tuple[int, ...]) -> Tensor:
    """Return maps (..., rows, columns) that share each point (..., 2) among its four cells.

    The shares are bilinear, so a map's mean is its point exactly.
    """
    x, y = ((1 - gap.abs()).clamp(min=0) for gap in _gaps((points - _ORIGIN) / STRIDE, cells))
    return y[..., :, None] * x[..., None, :]


def read_points(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Return each map's peak (..., 2) to a fraction of a pixel, and its spread (...) in pixels.

    The spread is the root mean squared distance of the whole map from the peak, so a rival peak
    widens it without pulling the point away.
    """
    cells = tuple(maps.shape[-2:])
    best = maps.flatten(-2).argmax(dim=-1)
    peak = torch.stack([best % cells[1], best // cells[1]], dim=-1).to(maps.dtype)
    x, y = _gaps(peak, cells)
    near = maps * (y.abs() <= _PEAK_CELLS)[..., :, None] * (x.abs() <= _PEAK_CELLS)[..., None, :]
    peak = peak + torch.stack(_means(near, x, y), dim=-1) / near.sum(dim=(-2, -1))[..., None]
    x, y = _gaps(peak, cells)
    across, down = _means(maps, x.square(), y.square())
    return peak * STRIDE + _ORIGIN, (across + down).sqrt() * STRIDE


def _gaps(places: Tensor, cells: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Return how far each column, and each row, lies beyond places (..., 2) given in cells."""
    rows, columns = (torch.arange(count, device=places.device) for count in cells)
    return columns - places[..., :1], rows - places[..., 1:]


def _means(maps: Tensor, of_columns: Tensor, of_rows: Tensor) -> tuple[Tensor, Tensor]:
    return (maps.sum(dim=-2) * of_columns).sum(dim=-1), (maps.sum(dim=-1) * of_rows).sum(dim=-1)
