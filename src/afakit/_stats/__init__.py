"""Metrics, and their standard errors and intervals."""
