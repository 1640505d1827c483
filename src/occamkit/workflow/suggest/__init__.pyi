from ._region import Region as Region
from ._suggest import suggest

__all__ = ["suggest"]
