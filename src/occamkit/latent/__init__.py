"""Latent-variable models: a few hidden coordinates that explain many columns."""

import lazy_loader

# The names of __init__.pyi load on first use, since a table model needs only the private modules.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
