"""Linear models with a Gaussian prior on the weights."""
