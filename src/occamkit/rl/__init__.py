"""Sequential decisions: planning with a model, and learning from a log or a simulator."""

from importlib.util import find_spec

import lazy_loader

# The names of __init__.pyi load on first use, so that planning does not wait for the learners.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __dir__() -> list[str]:
    # help() reads every listed name, and would fail on those of a missing extra.
    return [name for name in __all__ if not name.endswith("_gymnasium") or find_spec("gymnasium")]
