"""LeNet, AlexNet, Inception and DenseNet, narrowed to suit thousands of images, not millions."""

import copy
from dataclasses import replace

import torch
from torch import Tensor, nn

from occamkit.errors import InputError
from occamkit.nn.images._layers import POOLINGS, Branches, GlobalAverage, Stack

# A stem halves larger images until neither side exceeds this.
_LARGEST = 40


def lenet(stack: Stack) -> list[nn.Module]:
    """Two convolutions, each pooled, and two dense layers."""
    return [
        *stack.pooled_unit(16, 5),
        *stack.pooled_unit(32, 5),
        stack.flatten(),
        *stack.dense(120),
        *stack.dense(84),
    ]


def alexnet(stack: Stack) -> list[nn.Module]:
    """Five convolutions, three overlapping poolings, and two dense layers with dropout."""
    return [
        *stack.pooled_unit(16, 5, overlap=True),
        *stack.pooled_unit(32, 5, overlap=True),
        *stack.unit(48, 3),
        *stack.unit(48, 3),
        *stack.pooled_unit(32, 3, overlap=True),
        stack.flatten(),
        *stack.dense(192),
        nn.Dropout(0.25),
        *stack.dense(192),
        nn.Dropout(0.25),
    ]


def inception(stack: Stack) -> list[nn.Module]:
    """Three of GoogLeNet's blocks, and a global average."""
    return [
        *stack.pooled_unit(16, 5),
        _inception_block(stack, 8),
        stack.pool(),
        _inception_block(stack, 16),
        _inception_block(stack, 32),
        GlobalAverage(),
    ]


def _inception_block(stack: Stack, channels: int) -> nn.Module:
    """Side by side: 1×1, 3×3 and 5×5 convolutions, the last two on fewer channels, and pooling."""
    point, small, large, pooled = paths = [replace(stack) for _ in range(4)]
    branches = [
        [point.convolve(channels, 1)],
        [*small.unit(channels, 1), small.convolve(2 * channels, 3)],
        [*large.unit(channels // 2, 1), large.convolve(channels // 2, 5)],
        [POOLINGS[stack.pooling](3, 1, padding=1), pooled.convolve(channels // 2, 1)],
    ]
    stack.channels = sum(path.channels for path in paths)
    return nn.Sequential(Branches(nn.Sequential(*path) for path in branches), *stack.activate())


def densenet(stack: Stack) -> list[nn.Module]:
    """Two dense blocks with a transition between them, and a global average."""
    return [
        stack.convolve(16, 5),
        stack.pool(),
        *(_dense_layer(stack) for _ in range(2)),
        *stack.activate(),
        stack.convolve(32, 1),
        stack.pool(),
        *(_dense_layer(stack) for _ in range(4)),
        *stack.activate(),
        GlobalAverage(),
    ]


def _dense_layer(stack: Stack) -> nn.Module:
    """Adds new channels to all the earlier ones, which every later layer then sees."""
    earlier = stack.channels
    new = nn.Sequential(*stack.activate(), stack.convolve(16, 3))
    stack.channels += earlier
    return Branches([nn.Identity(), new])


ARCHITECTURES = {"lenet": lenet, "alexnet": alexnet, "inception": inception, "densenet": densenet}


def named_network(name: str, stack: Stack, n_classes: int) -> nn.Module:
    """Return the network from images of the stack's channels and size to a logit for each class."""
    layers: list[nn.Module] = []
    while max(stack.size) > _LARGEST:
        layers += stack.unit(32 if layers else 16, 3, strided=True)
    layers += ARCHITECTURES[name](stack)
    network = nn.Sequential(*layers, nn.Linear(stack.channels, n_classes))
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class _Contiguous(nn.Module):
    """A user's module may call `view`, which fails on channels that lie last in memory."""

    def forward(self, images: Tensor) -> Tensor:
        return images.contiguous()


def backbone_network(backbone: nn.Module, shape: tuple[int, ...], n_classes: int) -> nn.Module:
    """Return a copy of the backbone, for images of `shape` (c, h, w), under a new linear layer."""
    backbone = copy.deepcopy(backbone).cpu().float().eval()
    batch = (2, *shape)
    try:
        with torch.no_grad():
            features = backbone(torch.zeros(batch))
    except (RuntimeError, ValueError, TypeError, AssertionError) as error:
        raise InputError(
            f"The module given as architecture fails on a batch of shape {batch}: {error}. "
            "It must take float32 images (n, channels, height, width)."
        ) from error
    if not (isinstance(features, Tensor) and features.ndim > 1 and len(features) == 2):
        what = tuple(features.shape) if isinstance(features, Tensor) else type(features).__name__
        raise InputError(
            f"The module given as architecture turns a batch of shape {batch} into {what}. "
            "It must return one tensor, (n, features) or (n, features, height, width)."
        )
    head = nn.Linear(features.shape[1], n_classes)
    return nn.Sequential(_Contiguous(), backbone, GlobalAverage(), head)
