"""The format's version, and the steps that bring an older document up to it."""

from collections.abc import Callable
from typing import Any

Document = dict[str, Any]

# MIGRATIONS[i] rewrites the parsed model.json of version i + 1 as version i + 2. Append one
# whenever a stored field is renamed, removed or changes its meaning.
MIGRATIONS: tuple[Callable[[Document], Document], ...] = ()
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrate(document: Document, version: int) -> Document:
    """Return a document of the given version in the present format."""
    for step in MIGRATIONS[version - 1 :]:
        document = step(document)
    return document
