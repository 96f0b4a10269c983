"""A decision tree that pays for the features on each path: its splits, growth and policy."""
