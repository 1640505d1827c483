from ._rule import choose_rule as choose_rule
