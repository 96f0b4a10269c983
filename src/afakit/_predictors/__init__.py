"""Models of y from a partial row."""
