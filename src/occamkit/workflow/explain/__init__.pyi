from ._controls import Control as Control
from ._controls import controls_of as controls_of
from ._profile import profile as profile
