"""The papers' empirical claims, and the verdict that the results give on each."""
