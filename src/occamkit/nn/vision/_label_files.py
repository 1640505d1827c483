"""Boxes from Pascal VOC, COCO and YOLO files, and keypoints from COCO's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import yaml
from numpy.typing import NDArray

from occamkit._caller import warn
from occamkit._files import PathLike
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError
from occamkit.nn.images._annotations import Labelled, reading
from occamkit.nn.images._reading import ImageFiles

_SIDES = ("width", "height")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_CLASS_LISTS = ("classes.txt", "*.names", "*.yaml", "*.yml")


class _Objects(NamedTuple):
    """One image's labels. `frame` is the width and height that the boxes refer to, if stated."""

    image: Path
    source: Path
    boxes: list[Any]
    labels: list[Any]
    frame: tuple[float, float]


def read_boxes(
    folder: PathLike, labels: PathLike | None = None
) -> tuple[list[Path], list[Array], list[NDArray[Any]]]:
    """Return a folder's labelled images, and each one's boxes (k, 4) and labels (k,).

    The first of Pascal VOC, COCO and YOLO that is found is read.
    labels : their file or folder, if they are not among the images.
    """
    found = Labelled.find(folder, labels, "boxes")
    items = list(_voc(found)) or list(_coco(found)) or list(_yolo(found))
    if not items:
        raise InputError(
            f"{labels or folder} holds no boxes. Give a COCO .json file, or for each image a "
            "Pascal VOC .xml or a YOLO .txt file of its name. If they lie elsewhere, give their "
            "file or folder as the second argument."
        )
    files = [item.image for item in items]
    found.warn_of_unlabelled(files)
    boxes = list(map(_in_pixels, items, ImageFiles.open(files).sizes))
    kept = [(own[:, 2:] > own[:, :2]).all(axis=1) for own in boxes]
    if flat := [item.source for item, own in zip(items, kept, strict=True) if not own.all()]:
        warn(
            f"Left out {sum(np.sum(~own) for own in kept)} box(es) with no area within the image, "
            f"as in {flat[0]}.",
            DataWarning,
        )
    names = [np.array(item.labels)[own] for item, own in zip(items, kept, strict=True)]
    return files, [own[rows] for own, rows in zip(boxes, kept, strict=True)], names


def _in_pixels(item: _Objects, size: tuple[int, ...]) -> Array:
    with reading(item.source):
        boxes = np.array(item.boxes, float).reshape(-1, 4)
        if not np.isfinite(boxes).all():
            raise ValueError("a box has a coordinate that is not a number")
    if item.frame == (1, 1):
        boxes *= np.tile(size[::-1], 2)
    else:
        _check_frame(item.frame, size, item.image, item.source)
    return boxes.clip(0, np.tile(size[::-1], 2))


def _check_frame(frame: tuple[Any, Any], size: tuple[int, ...], image: Path, source: Path) -> None:
    if all(frame) and frame != size[::-1]:
        raise InputError(
            f"{source} labels an image {frame[0]} wide and {frame[1]} high, but {image} is "
            f"{size[1]} by {size[0]}. Use the image as it was when labelled."
        )


def _voc(found: Labelled) -> Iterator[_Objects]:
    for image, path in found.sidecars(".xml").items():
        with reading(path):
            root = ElementTree.parse(path).getroot()
            if root.tag != "annotation":
                continue
            objects = root.findall("object")
            boxes = [[float(_text(one, f"bndbox/{tag}")) for tag in _CORNERS] for one in objects]
            width, height = (round(float(root.findtext(f"size/{x}") or 0)) for x in _SIDES)
            names = [_text(one, "name") for one in objects]
        yield _Objects(image, path, boxes, names, (width, height))


def _text(node: ElementTree.Element, path: str) -> str:
    if not (text := node.findtext(path, "").strip()):
        raise KeyError(path)
    return text


def _coco(found: Labelled) -> Iterator[_Objects]:
    for image, one in found.coco("bbox").items():
        with reading(one.file):
            # A crowd's box is round many objects, and is none of them.
            notes = [note for note in one.annotations if not note.get("iscrowd")]
            boxes = [[x, y, x + w, y + h] for x, y, w, h in (note["bbox"] for note in notes)]
            names = [one.classes[note["category_id"]] for note in notes]
        yield _Objects(
            image, one.file, boxes, names, (one.entry.get("width", 0), one.entry.get("height", 0))
        )


def _yolo(found: Labelled) -> Iterator[_Objects]:
    if not (files := found.sidecars(".txt")):
        return
    classes = _yolo_classes(found)
    for image in found.images:
        boxes, names, path = [], [], files.get(image, image)
        with reading(path):
            # In this format, an image without a file has no objects.
            lines = path.read_text("utf-8-sig").splitlines() if image in files else []
            for number, fields in enumerate(map(str.split, lines), 1):
                if not fields:
                    continue
                if len(fields) != 5 or max(map(float, fields[1:])) > 1.01:
                    raise ValueError(
                        f"line {number} is not a class, a centre's x and y, a width and a height, "
                        "as fractions of the image's size"
                    )
                code, x, y, w, h = map(float, fields)
                boxes.append([x - w / 2, y - h / 2, x + w / 2, y + h / 2])
                if code % 1 or (classes and code not in classes):
                    raise ValueError(f"the class {fields[0]} at line {number} has no name")
                names.append(classes.get(int(code), int(code)))
        yield _Objects(image, path, boxes, names, (1, 1))


def _yolo_classes(found: Labelled) -> dict[int, str]:
    """Look beside the labels, and in the two folders above, where a data set's own list lies."""
    folders = dict.fromkeys(p.parent for p in found.others if p.suffix.lower() == ".txt")
    top = found.label_folder.resolve()
    for folder in (*folders, top, *top.parents[:2]):
        for path in (p for pattern in _CLASS_LISTS for p in sorted(folder.glob(pattern))):
            with reading(path):
                text = path.read_text("utf-8-sig")
                if path.suffix in (".txt", ".names"):
                    return dict(enumerate(map(str.strip, text.strip().splitlines())))
                try:
                    # This loader leaves a class called "no" or "1.0" as text.
                    content = yaml.load(text, yaml.BaseLoader)
                except yaml.YAMLError as error:
                    raise ValueError("it is not YAML") from error
                if isinstance(content, dict) and (names := content.get("names")):
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    return {int(code): name for code, name in pairs}
    return {}


def read_keypoints(folder: PathLike, labels: PathLike | None = None) -> tuple[list[Path], Array]:
    """Return the images of a COCO file that show a figure, and their keypoints (n, k, 2).

    labels : the file, if it is not among the images.
    """
    found, figures = Labelled.find(folder, labels, "keypoints"), {}
    entries = found.coco("keypoints")
    for image, one in entries.items():
        with reading(one.file):
            triples = [np.reshape(note.get("keypoints", ()), (-1, 3)) for note in one.annotations]
            marked = [np.where(t[:, 2:] > 0, t[:, :2], np.nan) for t in triples if t[:, 2].any()]
        if len(marked) > 1:
            raise InputError(
                f"{one.file} marks {len(marked)} figures in {image}. Crop each to its own image."
            )
        if marked:
            figures[image] = marked[0]
    if len({len(points) for points in figures.values()}) != 1:
        raise InputError(
            f"{labels or folder} needs a COCO .json file whose figures have the same keypoints."
        )
    found.warn_of_unlabelled(figures)
    for image, size in zip(figures, ImageFiles.open(figures).sizes, strict=True):
        one = entries[image]
        _check_frame((one.entry.get("width"), one.entry.get("height")), size, image, one.file)
    return list(figures), np.array([*figures.values()])
