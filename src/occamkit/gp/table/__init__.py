"""A Gaussian process for tables: quick to tune, and linear in the rows beyond a block of them."""
