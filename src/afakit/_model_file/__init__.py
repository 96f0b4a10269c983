"""Saved models: the file, its parts, and migrations from earlier formats. Nothing is pickled."""
