"""The parts that the architectures are made of."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

NORMALIZATIONS: dict[str | None, Callable[[int], nn.Module]] = {
    "batch": nn.BatchNorm2d,
    "layer": lambda channels: nn.GroupNorm(1, channels),
    "group": lambda channels: nn.GroupNorm(math.gcd(4, channels), channels),
    "instance": lambda channels: nn.GroupNorm(channels, channels),
    None: lambda channels: nn.Identity(),
}
POOLINGS: dict[str, Callable[..., nn.Module]] = {"max": nn.MaxPool2d, "average": nn.AvgPool2d}

# An axis this short is not halved.
_SHORTEST = 3


class Branches(nn.ModuleList):
    """Applies each module to the same input, and stacks their channels."""

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([branch(maps) for branch in self], dim=1)


class GlobalAverage(nn.Module):
    """Turns maps (n, c, ...) into their means (n, c), and leaves vectors (n, c) as they are."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean(tuple(range(2, maps.ndim))) if maps.ndim > 2 else maps


@dataclass
class Stack:
    """Makes layers one after another, keeping track of the channels and size that they give.

    width : the factor on every number of channels or units.
    """

    channels: int
    size: tuple[int, ...]
    width: float
    normalization: str | None
    pooling: str

    def convolve(self, channels: int, span: int, *, strided: bool = False) -> nn.Module:
        """Return a convolution, padded with zeros to keep the size, or to halve it if `strided`."""
        before, self.channels = self.channels, self._widened(channels)
        stride = self._halve() if strided else (1, 1)
        layer = nn.Conv2d(
            before, self.channels, span, stride, span // 2, bias=not self.normalization
        )
        if not self.normalization:
            # Nothing else keeps the signal from fading with depth.
            nn.init.kaiming_normal_(layer.weight)
        return layer

    def activate(self) -> list[nn.Module]:
        """Return the normalisation and the rectifier."""
        norm = NORMALIZATIONS[self.normalization](self.channels)
        return [norm, nn.ReLU(inplace=self.normalization is not None)]

    def pool(self, *, overlap: bool = False) -> nn.Module:
        """Return a pooling that halves the size, over windows of 2, or of 3 if they `overlap`."""
        stride, layer = self._halve(), POOLINGS[self.pooling]
        return layer(3, stride, padding=1) if overlap else layer(stride, ceil_mode=True)

    def unit(self, channels: int, span: int, *, strided: bool = False) -> list[nn.Module]:
        """Return a convolution and its activation."""
        return [self.convolve(channels, span, strided=strided), *self.activate()]

    def pooled_unit(self, channels: int, span: int, *, overlap: bool = False) -> list[nn.Module]:
        """Return a convolution, a pooling and an activation, which then has a quarter the work."""
        return [self.convolve(channels, span), self.pool(overlap=overlap), *self.activate()]

    def flatten(self) -> nn.Module:
        """Return the layer that turns maps into vectors."""
        self.channels, self.size = self.channels * math.prod(self.size), ()
        return nn.Flatten()

    def dense(self, units: int) -> list[nn.Module]:
        """Return a fully connected layer and its rectifier."""
        before, self.channels = self.channels, self._widened(units)
        return [nn.Linear(before, self.channels), nn.ReLU(inplace=True)]

    def _widened(self, count: int) -> int:
        return math.ceil(self.width * count)

    def _halve(self) -> tuple[int, int]:
        down, across = (2 if side > _SHORTEST else 1 for side in self.size)
        self.size = math.ceil(self.size[0] / down), math.ceil(self.size[1] / across)
        return down, across
