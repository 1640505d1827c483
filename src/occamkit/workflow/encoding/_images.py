"""A column of paths to images, as an input: a pretrained network's vectors, in few dimensions."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.linalg import svd

from occamkit._files import IMAGE_SUFFIXES, PathLike, check_networks
from occamkit._types import Array, Indices, Mask, Progress
from occamkit.errors import InputError
from occamkit.tables import Column, RawTable, find_column
from occamkit.tables._images import IMAGE_COLUMN
from occamkit.tables._text import MISSING_SPELLINGS, quoted, unnamed
from occamkit.workflow._notes import Note

if TYPE_CHECKING:
    from occamkit.nn.images._embedder import Embedder

DEFAULT_BACKBONE = "facebook/dinov2-small"
# Linear models take many components. The others learn a scale for each, so they get few.
_MOST_COMPONENTS, _CODED_COMPONENTS = 96, 12
_MOST_ROWS, _N_STAND_INS, _ROWS_TO_JUDGE = 2000, 16, 50
# The components together vary as much as this many ordinary inputs.
_TOTAL_VARIANCE = 8.0
# An image is unlike the training images if it is this many times as far from them as any of them.
_FAR = 1.3
_BLANKS = {"", *(one.lower() for one in MISSING_SPELLINGS)}

# Several targets read the same images.
_VECTORS: WeakKeyDictionary[RawTable, dict[Any, tuple[Array, NDArray[np.float32]]]] = (
    WeakKeyDictionary()
)


@dataclass(frozen=True, eq=False)
class ImageFeature:
    """The principal components of the vectors, on one common scale, which keeps their distances.

    A cell holds the k components, and then the squared distance that they leave out. Its one
    `value` is its distance from the nearest landmark, as a share of the greatest that is usual.

    mean, axes : (f,) and (k, f). `unit` is the components' scale.
    landmarks : (m, k) the components of training images. The first stand in for a missing one.
    """

    column: Column
    embedder: "Embedder"
    mean: Array
    axes: NDArray[np.float32]
    unit: float
    landmarks: NDArray[np.float32]
    reach: float
    n_missing: int = 0
    marks_missing: bool = False

    # The density of the inputs leaves images out.
    n_coordinates = 0

    @classmethod
    def learn(cls, name: str, embedder: "Embedder", vectors: NDArray[np.float32]) -> Self | None:
        """vectors : (n, f), with NaN for a missing image. Return None if the rest are all alike."""
        known = np.unique(vectors[~np.isnan(vectors[:, 0])], axis=0).astype(np.float64)
        known = np.random.default_rng(0).permutation(known)[:_MOST_ROWS]
        if len(known) < 2 or not np.ptp(known, axis=0).max() > 1e-4 * np.abs(known).max():
            return None
        mean = known.mean(axis=0)
        _, sizes, axes = svd(known - mean, full_matrices=False)
        axes = axes[: min(_MOST_COMPONENTS, np.sum(sizes > 1e-5 * sizes[0]))].astype(np.float32)
        unit = float(np.sqrt(np.sum(sizes**2) / len(known) / _TOTAL_VARIANCE))
        landmarks = ((known - mean) @ axes.T / unit).astype(np.float32)
        n_missing = int(np.isnan(vectors[:, 0]).sum())
        marks = n_missing >= min(10, max(len(vectors) / 5, 3))
        own = cls(Column(name, "image"), embedder, mean, axes, unit, landmarks, 1, n_missing, marks)
        # A landmark's nearest is itself, so the second shows what a new image should expect.
        usual = np.partition(own._distances(own._project(known)), 1, axis=1)[:, 1]
        return replace(own, reach=_FAR * float(np.quantile(usual, 0.99)))

    @property
    def width(self) -> int:
        return len(self.axes) + self.marks_missing

    @property
    def coded_width(self) -> int:
        return min(len(self.axes), _CODED_COMPONENTS) + self.marks_missing

    def parse(self, raw: RawTable) -> pl.Series:
        name = find_column(raw, IMAGE_COLUMN if raw.is_folder else self.column.name)
        # A loaded model's targets have embedders of their own, but share the arrays.
        key = name, id(self.embedder.scaling.mean)
        read = _VECTORS.setdefault(raw, {})
        if key not in read or read[key][0] is not self.embedder.scaling.mean:
            vectors = _embed(self.embedder, _paths(raw, name), len(self.mean))
            read[key] = self.embedder.scaling.mean, vectors
        return self.cells(read[key][1])

    def cells(self, vectors: NDArray[np.float32]) -> pl.Series:
        missing = np.flatnonzero(np.isnan(vectors[:, 0]))
        cells = pl.Series(self._project(vectors))
        places = pl.Series(np.arange(len(cells))).scatter(missing, None)
        return cells.gather(places)

    def values(self, cells: pl.Series) -> Array:
        rows = cells.to_numpy()
        nearest = [
            self._distances(part).min(axis=1)
            for part in np.array_split(rows, 1 + len(rows) // 2000)
        ]
        return np.where(cells.is_null().to_numpy(), np.nan, np.concatenate(nearest) / self.reach)

    def block(self, cells: pl.Series, turns: Indices | None = None) -> Array:
        """Return the encoded columns. A missing image is the mean, or else its turn's stand-in."""
        missing, block = cells.is_null().to_numpy(), cells.to_numpy()[:, :-1].copy()
        stand_ins = self.landmarks[:_N_STAND_INS]
        block[missing] = 0 if turns is None else stand_ins[turns[missing] % len(stand_ins)]
        return np.column_stack([block, *[missing] * self.marks_missing])

    def codes(self, block: Array) -> Array:
        """Return the first components of `block`, and any mark."""
        return np.delete(block, np.s_[_CODED_COMPONENTS : len(self.axes)], axis=1)

    def coordinates(self, values: Array, *, logs: bool) -> Array:
        return np.empty((len(values), 0))

    def from_coordinates(self, coordinates: Array, *, logs: bool, margin: float = 0) -> Array:
        return np.zeros(len(coordinates))

    def stand_ins(self) -> Array:
        return np.zeros(_N_STAND_INS)

    def outside(self, values: Array) -> tuple[Mask, str]:
        return values > 1, f"{self.column.name} is unlike any training image"

    def reading(self) -> str:
        return f"as features from {self.embedder.backbone.name}"

    def _project(self, vectors: NDArray[Any]) -> Array:
        centred = (vectors - self.mean) / self.unit
        components = centred @ self.axes.T.astype(np.float64)
        rest = np.sum(centred**2, axis=1) - np.sum(components**2, axis=1)
        return np.column_stack([components, rest])

    def _distances(self, rows: Array) -> Array:
        points, rest = rows[:, :-1], rows[:, -1]
        squares = (np.sum(points**2, axis=1) + rest)[:, None] - 2 * points @ self.landmarks.T
        return np.sqrt(np.maximum(squares + np.sum(self.landmarks**2, axis=1), 0))


class ImageInput(NamedTuple):
    """A training table's column of images, with a cell and a file for each of its rows."""

    feature: ImageFeature
    cells: pl.Series
    paths: list[Path | None]


@dataclass
class ImageReader:
    """Learns a training table's columns of images, each once for all its targets."""

    backbone: PathLike | None = None
    progress: Progress | None = None
    _read: dict[str, ImageInput | Note] = field(default_factory=dict)

    def __call__(
        self, raw: RawTable, names: Iterable[str]
    ) -> tuple[dict[str, ImageInput], list[Note]]:
        """Return those of the columns that name image files, and notes on any that cannot serve."""
        names = [name for name in names if _names_images(unnamed(raw.cells[name]))]
        self._read |= {name: self._learn(raw, name) for name in names if name not in self._read}
        found = {name: self._read[name] for name in names}
        inputs = {name: one for name, one in found.items() if isinstance(one, ImageInput)}
        notes = [one for one in found.values() if isinstance(one, Note)]
        if not inputs and (self.backbone is not None or raw.is_folder):
            raise InputError(
                " ".join(
                    [
                        "There is nothing for a backbone to read: no input holds images.",
                        *map(str, notes),
                    ]
                )
            )
        return inputs, notes

    def _learn(self, raw: RawTable, name: str) -> ImageInput | Note:
        first = unnamed(raw.cells[name]).drop_nulls().head(_ROWS_TO_JUDGE)
        if raw.image_folder is None:
            why = (
                "only a table that is named to a command, or given to open_with_images, opens files"
            )
        elif not any(_is_file(raw.image_folder / cell.strip()) for cell in first):
            why = "the files were not found. Paths are relative to the table's folder"
        else:
            check_networks(f"Unless it is ignored, the column of images {quoted(name)}")
            from occamkit.nn.images._embedder import Embedder

            paths = _paths(raw, name)
            embedder = Embedder.learn([*filter(None, paths)], self.backbone or DEFAULT_BACKBONE)
            vectors = _embed(embedder, paths, 0, self.progress)
            if feature := ImageFeature.learn(name, embedder, vectors):
                return ImageInput(feature, feature.cells(vectors), paths)
            why = "they are all alike"
        return Note(
            "unread-images", f"{name} names images, which were not used: {why}.", columns=(name,)
        )


def _names_images(cells: pl.Series) -> bool:
    """Say whether most of the first filled cells end as an image's name does."""
    if cells.dtype not in (pl.String, pl.Categorical):
        return False
    first = (cell.strip().lower() for cell in cells.drop_nulls().head(_ROWS_TO_JUDGE))
    ends = [cell.endswith(IMAGE_SUFFIXES) for cell in first if cell not in _BLANKS]
    return 2 * sum(ends) > len(ends)


def _paths(raw: RawTable, name: str) -> list[Path | None]:
    """Return each row's file. This is the only place where a cell becomes a path."""
    paths: list[Path | None] = []
    blanks = {*_BLANKS, *(one.lower() for one in raw.options.missing or ())}
    for row, cell in enumerate(unnamed(raw.cells[name]).cast(pl.String)):
        if cell is None or cell.strip().lower() in blanks:
            paths.append(None)
        elif raw.image_folder is None:
            raise InputError(
                f"Column {quoted(name)} names images, and {raw.source} may not open files. Name "
                "the table to occamkit predict, or pass it through occamkit.open_with_images."
            )
        elif _is_file(path := raw.image_folder / cell.strip()):
            paths.append(path)
        else:
            problem = "which is not an image file. Paths are relative to the table's folder."
            raise raw.cell_error(name, row, problem)
    return paths


def _is_file(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES) and os.path.isfile(path)


def _embed(
    embedder: "Embedder", paths: list[Path | None], width: int, progress: Progress | None = None
) -> NDArray[np.float32]:
    """Return a vector a row, of NaN where there is no image. Each file is read once."""
    places = {path: i for i, path in enumerate(dict.fromkeys(filter(None, paths)))}
    vectors = embedder(list(places), progress) if places else np.empty((0, width), np.float32)
    vectors = np.vstack([vectors, np.full(vectors.shape[1], np.nan, np.float32)])
    return vectors[[places[path] if path else -1 for path in paths]]
