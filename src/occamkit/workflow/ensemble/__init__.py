"""What predicts: fitted members, pooled by their weights and calibrated."""
