"""Linear models with nested random effects."""
