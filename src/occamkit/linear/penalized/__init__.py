"""The lasso and bridge regression."""
