"""The job of `occamkit impute`."""
