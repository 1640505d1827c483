"""The classes that a model file may hold: dataclasses and scikit-learn style estimators.

Files hold the tag, so a tag never changes and is never reused. The place may change freely.
"""

from importlib import import_module

from occamkit.modelfile._tags import _estimators, _networks, _policies, _table_model

TAGS = _estimators.TAGS | _table_model.TAGS | _policies.TAGS | _networks.TAGS


def class_of(tag: str) -> type:
    """Return the class of a registered tag, importing its module only now."""
    module, name = TAGS[tag].split(":")
    return getattr(import_module(module), name)


def tag_of(cls: type) -> str | None:
    """Return the tag of exactly this class. A subclass has none: its methods would be lost."""
    namesakes = (tag for tag, place in TAGS.items() if place.endswith(f":{cls.__name__}"))
    return next((tag for tag in namesakes if class_of(tag) is cls), None)
