from . import images as images
from . import sequences as sequences
from . import vision as vision
from .images import ImageClassifier
from .sequences import (
    Captioner,
    LanguageModel,
    SequenceClassifier,
    SequenceTagger,
    Translator,
)
from .vision import Detector, PoseEstimator, Segmenter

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
