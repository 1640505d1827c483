"""What estimators of every family share: their inputs, their outputs and common bases."""
