"""Classifying images with convolutional networks, from arrays or from folders of files."""

from occamkit.nn.images._classifier import ImageClassifier
from occamkit.nn.images._convolution import convolution_matrix
from occamkit.nn.images._folders import find_images, read_folder
from occamkit.nn.images._reading import read_images

__all__ = ["ImageClassifier", "convolution_matrix", "find_images", "read_folder", "read_images"]
