from ._goals import read_request as read_request
from ._runs import Runs as Runs
from ._suggest import choose as choose
from ._suggest import suggest

__all__ = ["suggest"]
