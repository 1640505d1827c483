"""What the model families share: Moments, likelihoods, Laplace and the GP evidence."""
