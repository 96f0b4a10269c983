"""The public estimators, and what they are made of."""
