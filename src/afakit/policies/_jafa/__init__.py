"""JAFA: its network, and the Q-learning that trains it."""
