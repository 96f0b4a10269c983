"""Models of the target from a partial row, and the sampler of partial rows that trains them."""
