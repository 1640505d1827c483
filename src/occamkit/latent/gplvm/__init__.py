"""The Gaussian process latent variable model."""
