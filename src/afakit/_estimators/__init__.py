"""The estimators: recipes, `auto`, fitted models and live cases."""
