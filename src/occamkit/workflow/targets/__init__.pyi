from ._limits import read_limits as read_limits
from ._several import deal_out as deal_out
from ._several import find_target as find_target
