from ._region import Region
from ._suggest import suggest

__all__ = ["Region", "suggest"]
