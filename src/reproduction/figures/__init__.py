"""Figures and tables, drawn from stored results."""
