"""The job of `occamkit embed`."""
