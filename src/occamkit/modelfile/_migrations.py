"""The format's version, and the steps that bring an older document up to it."""

from collections.abc import Callable
from typing import Any

Document = dict[str, Any]


def _add_fields(node: Any, tag: str, fields: Document) -> None:
    """Give every fitted object of this tag the fields, wherever it is nested."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            match node:
                case {"tag": str(found), "names": list(names), "fields": dict(own)} if found == tag:
                    if any(name.endswith("_") for name in own):
                        names += [name for name in fields if name not in own]
                        own.update(fields | own)
            pending += node.values()
        elif isinstance(node, list):
            pending += node


def _without_insights(document: Document) -> Document:
    empty = {"type": "tuple", "items": []}
    _add_fields(document, "table_model", {"insights_": None, "plan_": empty})
    return document


# MIGRATIONS[i] rewrites the parsed model.json of version i + 1 as version i + 2. Append one
# whenever a stored field is renamed, removed or changes its meaning.
MIGRATIONS: tuple[Callable[[Document], Document], ...] = (_without_insights,)
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrate(document: Document, version: int) -> Document:
    """Return a document of the given version in the present format."""
    for step in MIGRATIONS[version - 1 :]:
        document = step(document)
    return document
