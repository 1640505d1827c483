"""Logistic and softmax regression, plain and Bayesian."""
