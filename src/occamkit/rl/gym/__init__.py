"""Gymnasium's environments as our domains, and our domains as its environments."""

try:
    import gymnasium  # noqa: F401
except ImportError as error:
    raise ImportError(
        "from_gymnasium and to_gymnasium need Gymnasium. Install the extra: pip install '.[gym]'"
    ) from error

from occamkit.rl.gym._export import to_gymnasium
from occamkit.rl.gym._import import GymnasiumDomain, from_gymnasium

__all__ = ["GymnasiumDomain", "from_gymnasium", "to_gymnasium"]
