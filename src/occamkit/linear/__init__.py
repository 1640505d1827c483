"""Linear models for regression and classification."""

import lazy_loader

# The names of __init__.pyi load on first use, so that opening one saved model loads no other.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
