"""The format's version, and the steps that bring an older document up to it."""

from collections.abc import Callable, Iterator
from typing import Any

Document = dict[str, Any]


def _fitted(node: Any, tag: str) -> Iterator[Document]:
    """Yield every fitted object of this tag, wherever it is nested."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            match node:
                case {"tag": str(found), "names": list(), "fields": dict(own)} if found == tag:
                    if any(name.endswith("_") for name in own):
                        yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node


def _add_fields(node: Document, fields: Document) -> None:
    node["names"] += [name for name in fields if name not in node["fields"]]
    node["fields"] = fields | node["fields"]


def _rename_field(node: Document, old: str, new: str) -> None:
    node["names"] = [new if name == old else name for name in node["names"]]
    node["fields"] = {new if name == old else name: one for name, one in node["fields"].items()}


def _table_models_of_format_1(document: Document) -> Document:
    absent = ("saved_insights_", "rule_", "equation_", "comparison_", "region_")
    for model in _fitted(document, "table_model"):
        for name in ("held_out_", "notes_"):
            _rename_field(model, name, f"saved_{name}")
        _add_fields(model, dict.fromkeys(absent) | {"plan_": {"type": "tuple", "items": []}})
    return document


# MIGRATIONS[i] rewrites the parsed model.json of version i + 1 as version i + 2. Append one
# whenever a stored field is renamed, removed or changes its meaning.
MIGRATIONS: tuple[Callable[[Document], Document], ...] = (_table_models_of_format_1,)
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrate(document: Document, version: int) -> Document:
    """Return a document of the given version in the present format."""
    for step in MIGRATIONS[version - 1 :]:
        document = step(document)
    return document
