"""The domains of the lectures."""

import lazy_loader

# The names of __init__.pyi load on first use: some domains need numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
