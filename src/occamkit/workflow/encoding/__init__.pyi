from ._features import learn_feature as learn_feature
from ._identifiers import is_identifier as is_identifier
from ._identifiers import note_on_unused as note_on_unused
from ._identifiers import read_inputs as read_inputs
