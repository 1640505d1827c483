"""Finding the label files that go with images, and reading COCO's."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self
from xml.etree.ElementTree import ParseError

from occamkit._files import PathLike
from occamkit.errors import InputError, OccamError
from occamkit.nn.images._folders import is_path, sort_files, walk, warn_skipped
from occamkit.nn.images._reading import is_nifti

# Folders that part an image from its labels, and so do not help to pair them.
_ROLES = {"images", "jpegimages", "labels", "annotations", "masks", "captions"}


@dataclass(frozen=True)
class Labelled:
    """A folder's images, and the files that may hold their labels."""

    folder: Path
    images: list[Path]
    label_folder: Path
    others: list[Path]

    @classmethod
    def find(cls, folder: Any, labels: PathLike | None, what: str) -> Self:
        """labels : their file or folder, if they are not among the images."""
        if not (is_path(folder) and os.path.isdir(folder)):
            named = f"{folder} is not a folder" if is_path(folder) else "X is not a folder"
            raise InputError(f"{named} of labelled images. Name one, or pass the {what} too.")
        images, others = sort_files(folder)
        if labels is None:
            return cls(Path(folder), images, Path(folder), others)
        if os.path.isfile(labels):
            return cls(Path(folder), images, Path(labels).parent, [Path(labels)])
        return cls(Path(folder), images, Path(labels), list(walk(Path(labels))))

    def sidecars(self, suffix: str) -> dict[Path, Path]:
        """Return the file of this ending for each image that has one, by their names."""
        files = by_name((p for p in self.others if p.suffix.lower() == suffix), self.label_folder)
        found = ((image, files.get(pairing_name(image, self.folder))) for image in self.images)
        pairs = {image: file for image, file in found if file}
        by_name(pairs, self.folder)
        return pairs

    def coco(self, key: str) -> dict[Path, "CocoImage"]:
        """Return the images of the COCO files in which an annotation has this key."""
        namesakes, found = defaultdict(list), dict[Path, CocoImage]()
        for image in self.images:
            namesakes[image.name].append(image)
        for path in (p for p in self.others if p.suffix.lower() == ".json"):
            with reading(path):
                content = json.loads(path.read_bytes())
                notes = content.get("annotations", ()) if isinstance(content, dict) else ()
                if not any(key in note for note in notes):
                    continue
                classes = {one["id"]: one["name"] for one in content.get("categories", ())}
                images = {one["id"]: CocoImage(path, one, [], classes) for one in content["images"]}
                for note in notes:
                    images[note["image_id"]].annotations.append(note)
                for one in images.values():
                    name = PurePosixPath(one.entry["file_name"].replace("\\", "/"))
                    # Only images that the folder holds are opened, whatever a name says.
                    found.setdefault(_meant(name, namesakes[name.name], path), one)
        return {image: found[image] for image in self.images if image in found}

    def warn_of_unlabelled(self, labelled: Iterable[Path]) -> None:
        warn_skipped(sorted(set(self.images) - set(labelled)), "that have no labels")


@dataclass(frozen=True)
class CocoImage:
    """An item of a COCO file's `images`, its annotations, and the classes' names by id."""

    file: Path
    entry: dict[str, Any]
    annotations: list[dict[str, Any]]
    classes: dict[Any, Any]


def _meant(name: PurePosixPath, namesakes: list[Path], source: Path) -> Path:
    if len(namesakes) > 1:
        beside = [image for image in namesakes if image == source.parent / name]
        ending = [image for image in namesakes if image.parts[-len(name.parts) :] == name.parts]
        namesakes = beside or ending
    if len(namesakes) != 1:
        raise InputError(
            f"{source} names the image {name}, and the folder has {len(namesakes)} of that name. "
            "Give the folder that holds exactly these images, with this file as the second "
            "argument if it lies elsewhere."
        )
    return namesakes[0]


def pairing_name(path: Path, root: Path) -> str:
    """Return the file's place in the folder, without its ending or a subfolder such as `labels`."""
    *folders, _ = path.relative_to(root).parts
    stem = Path(path.stem).stem if is_nifti(path) and path.suffix.lower() == ".gz" else path.stem
    return "/".join([*(part for part in folders if part.lower() not in _ROLES), stem])


def by_name(paths: Iterable[Path], root: Path) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        if (first := named.setdefault(pairing_name(path, root), path)) != path:
            raise InputError(f"{first} and {path} would pair with the same file. Rename one.")
    return named


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever error a malformed one causes."""
    try:
        yield
    except OccamError:
        raise
    except (OSError, ParseError, ValueError, LookupError, TypeError, AttributeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"Cannot read the labels in {path}: {reason}. Correct the file."
        ) from error


def read_captions(folder: PathLike, labels: PathLike | None = None) -> tuple[list[Path], list[str]]:
    """Return a folder's images and their captions, with an image once for each of its own.

    They are in a COCO file, or one a line in a .txt file of the image's name.
    labels : their file or folder, if they are not among the images.
    """
    found, captions = Labelled.find(folder, labels, "captions"), {}
    for image, one in found.coco("caption").items():
        with reading(one.file):
            captions[image] = [note["caption"] for note in one.annotations]
    for image, path in ({} if captions else found.sidecars(".txt")).items():
        with reading(path):
            captions[image] = path.read_text("utf-8-sig").splitlines()
    pairs = [(image, t.strip()) for image, texts in captions.items() for t in texts if t.strip()]
    if not pairs:
        raise InputError(
            f"{labels or folder} holds no captions. Give a COCO .json file, or for each image a "
            ".txt file of its name."
        )
    found.warn_of_unlabelled(image for image, _ in pairs)
    return [image for image, _ in pairs], [text for _, text in pairs]
