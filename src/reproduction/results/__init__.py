"""The result tables: gathering them, and reading them back."""
