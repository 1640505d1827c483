"""Neural networks for images and sequences. They need torch, which loads on first use."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if find_spec("torch") is None:
    raise ImportError(
        "occamkit's networks need PyTorch. In occamkit's folder, run: pip install \".[nn]\""
    )

if TYPE_CHECKING:
    from occamkit.nn.images import ImageClassifier
    from occamkit.nn.sequences import (
        Captioner,
        LanguageModel,
        SequenceClassifier,
        SequenceTagger,
        Translator,
    )
    from occamkit.nn.vision import Detector, PoseEstimator, Segmenter

__all__ = [
    "Captioner",
    "Detector",
    "ImageClassifier",
    "LanguageModel",
    "PoseEstimator",
    "Segmenter",
    "SequenceClassifier",
    "SequenceTagger",
    "Translator",
]

_HOMES = {
    "Captioner": "sequences",
    "Detector": "vision",
    "ImageClassifier": "images",
    "LanguageModel": "sequences",
    "PoseEstimator": "vision",
    "Segmenter": "vision",
    "SequenceClassifier": "sequences",
    "SequenceTagger": "sequences",
    "Translator": "sequences",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _HOMES.values():
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_HOMES, *_HOMES.values()})
