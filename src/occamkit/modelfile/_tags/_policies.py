"""The tags of policies and of their parts."""

TAGS: dict[str, str] = {}
