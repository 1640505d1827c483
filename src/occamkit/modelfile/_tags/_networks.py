"""The tags of neural networks and of their parts."""

TAGS: dict[str, str] = {}
