"""The estimators, and how they get from a table to a model: `auto`, calibration and baselines."""
