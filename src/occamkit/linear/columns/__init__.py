"""Exact linear relations among a table's columns."""
