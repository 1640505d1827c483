"""The models that a fit tries, a family to a file."""
