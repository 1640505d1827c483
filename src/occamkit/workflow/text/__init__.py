"""A fitted model as plain values, and in words."""
