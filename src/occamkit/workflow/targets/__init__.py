"""The kinds of target. Each owns its parsing, calibration, scores and output columns."""

import lazy_loader

# __init__.pyi has what the layers above may use. Each name loads on first use.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
