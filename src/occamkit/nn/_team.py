"""Data parallelism: the processes that torchrun starts share each batch."""

import atexit
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, distributed

from occamkit._types import Indices
from occamkit.errors import InputError


@dataclass(frozen=True)
class Team:
    """The processes that train one network together. Without torchrun there is only one."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: torch.device) -> Self:
        """Use the program's process group, or start one if torchrun launched several processes."""
        if not distributed.is_available():
            return cls(device)
        if not distributed.is_initialized():
            if not distributed.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
                return cls(device)
            if device.type == "cuda":
                torch.cuda.set_device(device)
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            atexit.register(_leave)
        return cls(device, distributed.get_rank(), distributed.get_world_size())

    @property
    def leads(self) -> bool:
        """Whether this is the process that prints and writes."""
        return self.rank == 0

    def share(self, rows: Indices) -> Indices:
        """Return this process's part of a batch, which may be empty."""
        return rows[self.rank :: self.size]

    def total(self, *numbers: float) -> list[float]:
        """Return each number summed over the processes."""
        if self.size == 1:
            return list(numbers)
        sums = torch.tensor(numbers, dtype=torch.float64, device=self.device)
        distributed.all_reduce(sums)
        return sums.tolist()

    def leaders(self, number: int) -> int:
        """Return the leader's value of a whole number below 2**53."""
        return int(self.total(number if self.leads else 0)[0])

    def require_same(self, digest: str, what: str) -> None:
        """Raise in every process unless all have this hexadecimal digest."""
        number = int(digest[:13], 16)
        if self.total(number != self.leaders(number))[0]:
            raise InputError(
                f"The processes that torchrun started have different {what}. Give them all the "
                "same: each takes its own share of every batch."
            )

    def average_gradients(self, parameters: list[Tensor], weight: float) -> None:
        """Replace each gradient by the sum over the processes of `weight` times it."""
        if self.size == 1:
            return
        parts = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        flat = torch.cat([part.reshape(-1) for part in parts]).mul_(weight)
        distributed.all_reduce(flat)
        sums = flat.split([part.numel() for part in parts])
        for parameter, part, summed in zip(parameters, parts, sums, strict=True):
            parameter.grad = part.copy_(summed.view(part.shape))

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite the tensors with the leader's."""
        if self.size > 1:
            for tensor in tensors:
                packed = tensor.contiguous()
                distributed.broadcast(packed, 0)
                tensor.copy_(packed)


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
