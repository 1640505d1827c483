"""Neural networks for images and sequences. They need torch, which loads on first use."""

from importlib.util import find_spec

import lazy_loader

if find_spec("torch") is None:
    raise ImportError(
        "occamkit's networks need PyTorch. In occamkit's folder, run: pip install \".[nn]\""
    )

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name[0].isupper()]
