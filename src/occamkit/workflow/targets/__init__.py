"""The kinds of target. Each owns its parsing, calibration, scores and output columns."""
