"""The default surrogate of a table: a small network that learns from a cross-fitted ensemble."""
