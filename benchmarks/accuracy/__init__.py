"""How good the main job's predictions are, beside its peers'. `make accuracy` runs it."""
