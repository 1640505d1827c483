"""A Gaussian process in time, whose kernel terms are the states of a Kalman filter."""
