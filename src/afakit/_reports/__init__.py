"""Scores and the HTML page of a user's model."""
