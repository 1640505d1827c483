"""The state of a training run between two epochs, and its file."""

import os
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import NDArray

from occamkit._archive import ArchiveError, open_archive, write_archive
from occamkit._files import PathLike
from occamkit.errors import InputError

Weights: TypeAlias = dict[str, NDArray[Any]]

_DOCUMENT = "checkpoint.json"
_VERSION = 1
_GROUPS = ("weights", "best_weights", "moments")


@dataclass
class Run:
    """All that a run needs to go on. Each epoch's randomness follows from `seed` and its number.

    identity : digests of the data and of each setting, by name.
    moments : the optimiser's state, under "<index of the parameter>.<name>".
    """

    identity: dict[str, str]
    seed: int
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    weights: Weights = field(default_factory=dict)
    best_weights: Weights = field(default_factory=dict)
    moments: Weights = field(default_factory=dict)

    @property
    def best_epoch(self) -> int:
        """The first epoch with the least validation loss, from 1; without any, the last."""
        losses = self.validation_losses
        return losses.index(min(losses)) + 1 if losses else len(self.losses)


def write_checkpoint(path: PathLike, run: Run) -> None:
    """Replace the file at `path`, atomically."""
    document = {name: value for name, value in vars(run).items() if name not in _GROUPS}
    names = {group: list(getattr(run, group)) for group in _GROUPS}
    arrays = {
        f"{group}/{i}.npy": array
        for group in _GROUPS
        for i, array in enumerate(getattr(run, group).values())
    }
    write_archive(path, _DOCUMENT, {"version": _VERSION, "run": document, "names": names}, arrays)


def read_checkpoint(path: PathLike, identity: dict[str, str]) -> Run | None:
    """Return the run saved at `path`, or None if there is no file yet. Refuse any other run."""
    if not os.path.exists(path):
        return None
    remedy = "Name another file, or delete this one to start again."
    try:
        with open_archive(path) as archive:
            document = archive.read_json(_DOCUMENT)
            if document["version"] != _VERSION:
                raise ArchiveError("another version of occamkit wrote it")
            groups: dict[str, Any] = {
                group: {
                    name: archive.read_array(f"{group}/{i}.npy")
                    for i, name in enumerate(document["names"][group])
                }
                for group in _GROUPS
            }
        run = Run(**document["run"], **groups)
        changed = [name for name in identity if identity[name] != run.identity.get(name)]
    except (ArchiveError, OSError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a usable checkpoint ({error}). {remedy}") from error
    if changed:
        raise InputError(
            f"The checkpoint {path} comes from a run that differs in: {', '.join(changed)}. "
            f"{remedy}"
        )
    return run
