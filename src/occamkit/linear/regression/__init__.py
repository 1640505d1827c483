"""Least squares and ridge, and the summary of rows that every linear regression keeps."""
