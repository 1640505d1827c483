"""A classifier's costs, the rule that follows from them, and its scores."""
