"""A lone linear or logistic model: an equation that gives its predictions, without the rows."""

import lazy_loader

# The names of __init__.pyi load on first use, so that a prediction imports no code that fits.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
