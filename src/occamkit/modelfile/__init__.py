"""Saving models, and loading them without running any code from the file."""

from occamkit.modelfile._file import load, save
from occamkit.modelfile._migrations import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "load", "save"]
