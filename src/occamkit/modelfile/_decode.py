"""From JSON and arrays to a model.

Nothing in the JSON is trusted. A malformed node raises whatever the step that uses it raises,
and `load` reports that as damage.
"""

import dataclasses
import math
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._archive import Archive, ArchiveError
from occamkit.modelfile._checksums import array_checksum
from occamkit.modelfile._tags import TAGS, class_of
from occamkit.modelfile._values import (
    BIT_GENERATORS,
    LABEL_TYPES,
    MAX_DEPTH,
    SCALAR_TYPES,
    constructor_arguments,
    constructor_computes,
)

# What an item of a Python list costs, with its pointer.
_ITEM_BYTES = 64


class UnknownPartError(Exception):
    """A well-formed part that only a later occamkit can have written. The message names it."""


class Decoder:
    """Decodes values, reading each array once and when it is first needed."""

    def __init__(self, archive: Archive, arrays: list[Any]) -> None:
        self._archive = archive
        self._descriptions = dict(enumerate(arrays))
        self._arrays: dict[int, NDArray[Any]] = {}
        self._members_read: set[str] = set()
        self._allowance = archive.allowance
        self._constructor_computes = False

    def decode(self, node: Any, depth: int = 1) -> Any:
        if depth > MAX_DEPTH:
            raise ArchiveError("it is nested too deeply")
        if isinstance(node, list):
            return self._items(node, depth)
        if not isinstance(node, dict):
            return node
        match node:
            case {"type": "object", "tag": str(tag), "names": list(names), "fields": dict(fields)}:
                return self._object(tag, names, fields, depth)
            case {"type": "float", "value": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"type": "tuple", "items": list(items)}:
                return tuple(self._items(items, depth))
            case {"type": "dict", "items": list(pairs)}:
                return dict(self._items(pair, depth) for pair in pairs)
            case {"type": "date", "value": str(text)}:
                return date.fromisoformat(text)
            case {"type": "datetime", "value": str(text)}:
                return datetime.fromisoformat(text)
            case {"type": "array", "index": int(index)}:
                return self._array(index, depth)
            case {"type": "array_scalar", "index": int(index)}:
                return self._array(index, depth).reshape(())[()]
            case {"type": "scalar", "dtype": str(name), "value": value}:
                return SCALAR_TYPES[name](_check_plain(self.decode(value, depth + 1)))
            case {"type": "generator" | "random_state" as kind, "state": state}:
                return _generator(self.decode(state, depth + 1), legacy=kind == "random_state")
        raise ArchiveError("it holds a malformed value")

    def _items(self, nodes: list[Any], depth: int) -> list[Any]:
        return [self.decode(node, depth + 1) for node in nodes]

    def _object(self, tag: str, names: list[str], fields: dict[str, Any], depth: int) -> Any:
        if tag not in TAGS:
            raise UnknownPartError(f"a part of the kind {tag!r}")
        if unmatched := sorted(set(names) ^ set(fields)):
            raise ArchiveError(f"its {tag} has lost or gained {unmatched[0]!r}")
        cls = class_of(tag)
        arguments = constructor_arguments(cls)
        for name in fields:
            # An estimator's attribute may be new, but may not hide a method or a property.
            if name not in arguments and (dataclasses.is_dataclass(cls) or _is_code(cls, name)):
                raise UnknownPartError(f"a {tag} with the field {name!r}")
        outer = self._constructor_computes
        self._constructor_computes = constructor_computes(cls)
        state = {name: self.decode(node, depth + 1) for name, node in fields.items()}
        self._constructor_computes = outer
        instance = cls(**{name: state.pop(name) for name in arguments if name in state})
        if state:
            vars(instance).update(state)
        return instance

    def _array(self, index: int, depth: int) -> NDArray[Any]:
        if index not in self._arrays:
            self._arrays[index] = self._read_array(self._descriptions.pop(index), depth)
        array = self._arrays[index]
        if self._constructor_computes:
            # It may copy an array at each mention, or loop along an axis of an empty one.
            self._allowance -= array.nbytes or _ITEM_BYTES * math.prod(filter(None, array.shape))
            if self._allowance < 0:
                raise ArchiveError("it describes far more data than it holds")
        return array

    def _read_array(self, description: Any, depth: int) -> NDArray[Any]:
        match description:
            # Reading a member only once keeps memory within the size of the archive.
            case {"member": str(name)} if name not in self._members_read:
                self._members_read.add(name)
                array = self._archive.read_array(name)
                if "checksum" in description and description["checksum"] != array_checksum(array):
                    raise ArchiveError(f"its member {name!r} has changed since it was saved")
                return array.transpose(description["axes"]) if "axes" in description else array
            case {"shape": list(shape), "items": list(nodes)}:
                labels = [_check_plain(label) for label in self._items(nodes, depth)]
                return np.array(labels, dtype=object).reshape(shape)
        raise ArchiveError("it holds a malformed array")


def _is_code(cls: type, name: str) -> bool:
    member = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
    return name.startswith("__") or hasattr(member, "__get__")


def _check_plain(value: Any) -> Any:
    if not isinstance(value, LABEL_TYPES):
        raise ArchiveError("it holds a collection in place of a single value")
    return value


def _generator(state: Any, *, legacy: bool) -> np.random.Generator | np.random.RandomState:
    # numpy indexes its buffers with these positions and does not check them.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ArchiveError("it holds an impossible state of a random generator")
    bits = BIT_GENERATORS[state["bit_generator"]](0)
    if legacy:
        generator = np.random.RandomState(bits)
        generator.set_state(state)
        return generator
    bits.state = state
    return np.random.Generator(bits)
