"""Classifiers that need only a summary of each class."""
