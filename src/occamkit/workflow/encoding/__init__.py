"""Columns to features, and the density of the inputs, for missing cells and implausible rows."""
